"""Theorem 5.4: no escape before c / (eta gamma^(p-2)) samples, or r times that for untied."""

from ...engines.settings import RunSettings
from ...estimates.findings import Findings
from ...estimates.power_laws import power_law
from ...estimates.verdicts import DECAY
from ...model.theory import overlap_scale
from ..premises import COVERED_LINK, EVIDENCE, THEOREM
from . import control
from .claims import judge
from .runs import Runs
from .two_steps import TwoSteps, is_bent


def _unit(run: RunSettings) -> float:
    return float(run.samples_per_time / (overlap_scale(run.d, run.r) ** (run.link.p - 2) or 1))


# The theorem is a lower bound, so only a power below zero would go against it.
_STEPS = TwoSteps(
    "Theorem 5.4",
    "escape time",
    control.escape,
    _unit,
    "scaled escape time",
    (COVERED_LINK, *THEOREM, *EVIDENCE),
    DECAY,
)


def analyse(runs: Runs) -> Findings:
    cube = runs.cube
    scaled = cube.escape_samples / runs.samples_per_time * runs.gamma ** (cube.p - 2)
    medians = runs.over_seeds(scaled)
    power, _ = power_law(cube.d, medians, runs.used, "d")
    group, findings = _STEPS.findings(
        runs, control.against_flow(runs, cube.escape_samples, control.escape)[0], {"d": 0}
    )
    group.update({"scaled_time": scaled} | runs.interval(medians, "median") | runs.interval(power, "power_of_d"))
    return (
        Findings({"escape": group})
        + findings
        + judge(
            runs,
            group,
            "power_of_d",
            source=_STEPS.source,
            statement="Power of d in the scaled escape time",
            rule=DECAY,
            prediction=0,
            premises=_STEPS.premises,
            concerns=lambda own: not is_bent(own),
        )
    )
