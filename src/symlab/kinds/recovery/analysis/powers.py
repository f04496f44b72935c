"""Verdicts on the fitted powers of d."""

import xarray as xr

from ....stats.verdicts import POWER
from ...findings import Findings
from .claims import independent_sgd, judge
from .runs import Runs
from .scaling import PUBLISHED, fit_group, is_figure_1


def against_theory(runs: Runs) -> Findings:
    """The log-corrected power is that of 1 / (eta gamma^(p-2)), so this also tests the theorem's finer form."""
    fit, claims = fit_group(runs), []
    for source, notion, degrees in (("Theorem 3.2", "direction", range(3, 99)), ("Theorem 3.7", "subspace", [2])):

        def admits(own: xr.Dataset, degrees: range | list[int] = degrees) -> bool:
            # A pure link that stands beside mixed ones is their control, and has its verdict elsewhere.
            control = "link" in runs.cube.dims and "+" not in own.link.item()
            return int(own.p) in degrees and independent_sgd(own) and not control

        damping = runs.cube.damping
        damped = f", A = {float(damping):g}" if not damping.ndim and damping else ""
        statement = f"Log-corrected power of d in the samples to recover the {notion}{damped}"
        options = {"statement": statement, "rule": POWER, "prediction": fit.theory_exponent, "admits": admits}
        claims += judge(runs, fit, "corrected_exponent", source=source, **options)
    return Findings(claims=claims)


def against_figure_1(runs: Runs) -> Findings:
    fit = fit_group(runs)
    seeds = fit.seeds.where(fit.seeds > 0)
    counts = " to ".join(f"{count:.0f}" for count in sorted({float(seeds.min()), float(seeds.max())}))
    claims = judge(
        runs,
        fit,
        "exponent",
        source="Figure 1",
        statement=f"Fitted power of d, {counts} seeds",
        rule=POWER,
        prediction=fit.procedure.copy(data=[PUBLISHED[name] for name in fit.procedure.values]),
        admits=lambda own: independent_sgd(own) and is_figure_1(own),
    )
    return Findings(claims=claims)
