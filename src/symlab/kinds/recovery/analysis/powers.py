"""Verdicts on the fitted powers of d."""

import xarray as xr

from ....config.values import exactly
from ....stats.verdicts import POWER
from ...findings import Findings
from ..premises import EVIDENCE, THEOREM, figure_1, has_a_theorem
from .claims import judge
from .runs import Runs
from .scaling import PUBLISHED, PUBLISHED_SIZES, fit_group


def against_theory(runs: Runs) -> Findings:
    """The log-corrected power is that of 1 / (eta gamma^(p-2)), so this also tests the theorem's finer form."""
    fit, findings, damping = fit_group(runs), Findings(), runs.cube.damping
    damped = f", A = {exactly(float(damping))}" if not damping.ndim and damping else ""
    for source, notion, concerns in (
        ("Theorem 3.2", "direction", lambda own: (own.p != 2).any()),
        ("Theorem 3.7", "subspace", lambda own: (own.p == 2).all()),
    ):
        findings += judge(
            runs,
            fit,
            "corrected_exponent",
            source=source,
            statement=f"Log-corrected power of d in the samples to recover the {notion}{damped}",
            rule=POWER,
            prediction=fit.theory_exponent,
            premises=(has_a_theorem, *THEOREM, *EVIDENCE),
            concerns=concerns,
        )
    return findings


def _other_sizes(runs: xr.Dataset) -> str | None:
    sizes = runs.d.values[(runs.status != "unused").any("seed").values]
    # Logarithms bend the slope, so it depends on the range.
    return (
        None if (sizes[0], sizes[-1]) == PUBLISHED_SIZES else "its powers are for d = {} to {}".format(*PUBLISHED_SIZES)
    )


def against_figure_1(runs: Runs) -> Findings:
    fit = fit_group(runs)
    seeds = fit.seeds.where(fit.seeds > 0)
    counts = " to ".join(f"{count:.0f}" for count in sorted({float(seeds.min()), float(seeds.max())}))
    return judge(
        runs,
        fit,
        "exponent",
        source="Figure 1",
        statement=f"Fitted power of d, {counts} seeds",
        rule=POWER,
        prediction=fit.procedure.copy(data=[PUBLISHED[name] for name in fit.procedure.values]),
        premises=(figure_1, *EVIDENCE),
        objects=_other_sizes,
    )
