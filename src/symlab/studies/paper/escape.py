"""Theorem 5.4: no escape before c / (eta gamma^(p-2)) samples, or r times that for untied."""

from collections.abc import Iterator

import symlab
from symlab import Finding, Runs, Settings
from symlab.theory import COVERED_LINK, EVIDENCE, THEOREM, overlap_scale, to_escape

from .shared import ONE_THRESHOLD, POWER, claim
from .two_steps import TwoSteps, is_bent

PREMISES = (COVERED_LINK, *THEOREM, *EVIDENCE)
NO_EARLY_ESCAPE = claim("Theorem 5.4", "Power of d in the scaled escape time", *PREMISES)


def time_unit(run: Settings) -> float:
    return float(run.samples_per_time / (overlap_scale(run.d, run.r) ** (run.link.p - 2) or 1))


STEPS = TwoSteps(
    "Theorem 5.4", "escape_samples", "escape time", to_escape, time_unit, "scaled escape time", PREMISES, "at_least"
)


@symlab.analysis(needs=ONE_THRESHOLD)
def escape(runs: Runs) -> Iterator[Finding]:
    """Scaled escape times (Theorem 5.4)."""
    scaled = runs.cube.escape_samples / runs.per_cell(time_unit)
    median = runs.median(scaled)
    yield {"scaled_time": scaled, "median": median, "power_of_d": median.power("d")}
    yield from STEPS.findings(runs, {"d": 0})
    yield median.power("d").judge(at_least=0, within=POWER, claim=NO_EARLY_ESCAPE, series=~is_bent(runs))
    caption = "Median samples to escape, as time of the population flow, times gamma^(p-2): the theorem's units."
    yield median.plot("d", hue="procedure", label="scaled escape time", caption=caption, log="x", zero=True)
