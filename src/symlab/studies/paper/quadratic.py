"""Subspace recovery for h_2, beside its closed form and the theorem's bound."""

from collections.abc import Iterator

import numpy as np

import symlab
from symlab import Finding, Runs
from symlab.theory import EVIDENCE, PAPERS_MODEL, QUADRATIC, SHARING, THEOREM, THEORY, only, single

from .shared import claim

BOUND = claim(
    "Theorem 3.7",
    "Median samples over the bound log(d/r) / eta, at the worst d",
    SHARING,
    QUADRATIC,
    *THEOREM,
    *EVIDENCE,
)
FORMULA = "log((d/r - 1) rho / (1 - rho)) / (4 eta), times r if untied"


@symlab.analysis(needs=[PAPERS_MODEL, only("link", "h2"), single("rho")])
def quadratic(runs: Runs) -> Iterator[Finding]:
    """Subspace recovery beside its closed form."""
    cube, unit = runs.cube, runs.per_cell(lambda run: run.samples_per_time)
    # With an orthonormal orbit, the squared projection follows dR/dt = 4 R (1 - R) from r/d.
    odds = (cube.d / cube.r - 1) * cube.rho / (1 - cube.rho)
    predicted = np.log(odds.where((odds > 1) & runs.holds(THEORY))) / 4 * unit
    over_bound = runs.median() / unit / np.log((cube.d / cube.r).where(cube.d > cube.r))
    worst = over_bound.apply(lambda values: values.where(runs.used, -np.inf).max("d", skipna=False))
    yield {"predicted_samples": predicted, "over_prediction": (ratio := runs.median() / predicted), "over_bound": worst}
    yield runs.table(f"median samples over {FORMULA}", {"ratio": ratio}, name="quadratic")
    yield worst.judge(at_most=1, claim=BOUND)
    caption = (
        "Median samples to subspace recovery with the quadratic link, and the closed form with no fitted constant."
    )
    plot = runs.median().plot(
        "d", hue="procedure", label="samples to subspace recovery", caption=caption, marks="points", log="xy"
    )
    yield plot.guide(predicted, label=FORMULA)
