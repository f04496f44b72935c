"""What single runs do along their paths: the identity of two procedures, the race, and its two phases."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

import symlab
from symlab import Finding, Interval, Number, Runs
from symlab.theory import DIRECTIONAL, SHARING, THEOREM, Premise, includes, only

from . import figures
from .shared import CHANCE, CURVES, ONE_THRESHOLD, claim, leader_won

# Any link, rate, batch or label noise will do.
SAME_UPDATE = Premise(
    lambda run: not run.shifts and run.loss == "correlation",
    "the identity needs the correlation loss over all r shifts",
)
SAME_PATH = claim("Section 8.1", "Largest gap between augmented and tied overlaps along the path", SAME_UPDATE)
# The flow does not build the winner in: its orbit is not orthonormal, and a leader can lose.
CLEAR_WIN = claim(
    "Figure 2",
    "By our own criterion: the chance that the leader reaches rho with every competitor below rho / 2",
    SHARING,
    DIRECTIONAL,
    *THEOREM,
)
PULLS_AWAY = claim(
    "Figure 3",
    "By our own criterion: the share of runs whose leader pulls away before and after escape",
    DIRECTIONAL,
    *THEOREM,
)
_LITERAL = [only("engine", "ambient"), only("compiled", False), includes("procedure", "tied", "augmented"), CURVES]


@symlab.analysis(needs=_LITERAL, figures=[figures.identity])
def identity(runs: Runs) -> Iterator[Finding]:
    """Augmented against tied, along the path."""
    tied, augmented = (runs.sel(procedure=name).cube for name in ("tied", "augmented"))
    gap = xr.full_like(tied.samples_used, np.nan)
    if "curve_samples" in tied:
        # Curves that take their points at different samples have parted ways.
        same_points = tied.curve_samples.fillna(-1) == augmented.curve_samples.fillna(-1)
        gaps = [abs(tied[name] - augmented[name]).fillna(0) for name in ("curve_overlap", "curve_competitor")]
        gap = xr.concat(gaps, "curve").max("curve").where(same_points, 1).max("point").where(tied.samples_used >= 0)
    largest = Interval.between(gap.where(tied.status != "unused", 0).max(("d", "seed"), skipna=False), runs=runs)
    yield {"gap": gap, "largest_gap": largest}
    yield largest.judge(0, within=1e-6, claim=SAME_PATH, form=".1g")  # Stored curves have that precision.


@symlab.analysis(needs=[*ONE_THRESHOLD, CURVES], figures=[figures.race])
def race(runs: Runs) -> Iterator[Finding]:
    """The leader against its largest competitor (Figure 2)."""
    clear = runs.share(leader_won(runs.cube) & (runs.cube.competitor_at_recovery < runs.cube.rho / 2))
    yield {"clear_win": clear}
    yield clear.judge(1, within=CHANCE, claim=CLEAR_WIN)


def _lead_widens(cube: xr.Dataset) -> xr.DataArray:
    """Whether the leader's margin over its competitor grows until escape, and grows again until recovery."""
    margin = cube.curve_overlap - cube.curve_competitor
    escape, end = (
        margin.isel(point=(cube.curve_samples >= cube[name]).argmax("point"))
        for name in ("escape_samples", "recovery_samples")
    )
    return (cube.status == "recovered") & (margin.isel(point=0) <= escape) & (escape <= end)


@symlab.analysis(needs=[*ONE_THRESHOLD, includes("engine", "flow", "reduced"), CURVES], figures=[figures.phases])
def phases(runs: Runs) -> Iterator[Finding]:
    """Selection and growth (Figure 3), and SGD against the flow."""
    if "curve_samples" not in runs.cube:
        return
    sgd = runs.sel(engine="reduced")
    times, flow = sgd.cube.recovery_samples, runs.sel(engine="flow").cube.recovery_samples
    relative = (times / flow).where(times != flow, 1)
    selecting = (sgd.cube.escape_samples / times).where(times > 0, 0).where(times != np.inf, 1).clip(max=1)
    median, share, widens = (
        sgd.median(relative),
        sgd.median(selecting),
        sgd.share(_lead_widens(sgd.cube), over=["d", "seed"]),
    )
    yield {
        "sgd_over_flow": relative,
        "median_sgd_over_flow": median,
        "share_before_escape": share,
        "lead_widens": widens,
    }
    known = relative.where(median.value.notnull())
    columns = {
        "SGD / flow, median": median,
        "range": lambda at: " to ".join(
            str(Number(float(end), ".2f")) for end in (known.sel(at).min(), known.sel(at).max())
        ),
        "share of the time before escape": share,
    }
    yield sgd.table("exact SGD against the flow from the same start", columns, name="phases")
    yield widens.judge(1, within=CHANCE, claim=PULLS_AWAY, at={"engine": "reduced"})
