"""The flow from each run's own start, as a control variate. docs/statistics.md gives the method.

E log T = E log(T / C) + E log C, for any C that is one function of the start in both terms. So the estimate is unbiased
however wrong the control C is, and the closer it is, the less variance is left.

Both times are clipped between 1 and the budget. A start is left out if it is already past rho, or if it has no positive
overlap under a link that is not even. Above r = 25 the other starts are fewer than 4000, down to 400. Both means are
resampled.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xarray as xr

from ..engines.settings import RunSettings
from ..estimates.estimate import Estimate
from ..estimates.runs import Runs
from ..lazy import lazily
from ..model.links import Link
from ..model.theory import ESCAPE_FACTOR, overlap_scale
from .premises import HAS_CONTROL

if TYPE_CHECKING:
    from ..engines import many_flows
else:  # It loads Numba, which most analyses do without.
    (many_flows,) = lazily("symlab.engines", "many_flows")

POOL = 4000
"""The cheap starts at each size. Above r = 25 there are fewer, in proportion, down to a tenth."""

PassageOf = Callable[[RunSettings], "many_flows.Passage"]


def to_recovery(run: RunSettings) -> "many_flows.Passage":
    return many_flows.Passage("size" if run.even and run.recovery != "subspace" else run.recovery, run.rho[-1])


def to_escape(run: RunSettings) -> "many_flows.Passage":
    return many_flows.Passage("size", ESCAPE_FACTOR * overlap_scale(run.d, run.r))


@lru_cache(maxsize=1024)
def _times(d: int, r: int, link: Link, passage: "many_flows.Passage", seeds: tuple[int, ...] | None) -> np.ndarray:
    count = max(min(POOL, 25 * POOL // r), POOL // 10)
    starts = many_flows.Starts.of_seeds(d, r, list(seeds)) if seeds else many_flows.Starts.draw(d, r, count)
    times, leaning = (
        many_flows.flow_times(link, starts, passage),
        many_flows.Passage("size" if link.even else "directional", 0).score(starts),
    )
    return np.where((times > 0) & ((leaning > 0) | (passage.notion == "subspace")), times, np.nan)


def flow_samples(
    run: RunSettings, passage: PassageOf = to_recovery, seeds: tuple[int, ...] | None = None
) -> np.ndarray:
    """The flow's samples from the starts of some seeds, or from a pool of others.

    NaN leaves out a start that has arrived already, or that has no positive overlap and may never arrive.
    """
    return _times(run.d, run.r, run.link, passage(run), seeds) * run.samples_per_time


def flow_controls(runs: Runs, passage: PassageOf = to_recovery) -> tuple[xr.DataArray, xr.DataArray]:
    """`flow_samples` for each run, and for each cell's pool. NaN where the paper's flow is no control."""
    controls = xr.full_like(runs.asked, np.nan, float)
    pool = xr.full_like(runs.used, np.nan, float).expand_dims(seed=POOL, axis=-1).copy()
    for at in runs.series():
        if HAS_CONTROL.holds(run := runs.settings(**at)[0]):
            seeds = runs.asked.seed[runs.asked.sel(at)].values.tolist()
            controls.loc[at | {"seed": seeds}] = flow_samples(run, passage, tuple(seeds))
            others = flow_samples(run, passage)
            pool.loc[at][: len(others)] = others
    return controls, pool


def clipped_log(times: xr.DataArray, cap: xr.DataArray | float) -> Any:
    """A run that was censored counts as the cap, which must be fixed in advance."""
    return np.log(np.minimum(np.maximum(times, 1), cap))


class Controlled(NamedTuple):
    ratio: Estimate  # the geometric mean of the runs over their controls
    estimate: Estimate  # the geometric mean of the runs
    quality: dict[str, xr.DataArray]  # how well the control did


def controlled(
    runs: Runs, times: xr.DataArray, controls: xr.DataArray, pool: xr.DataArray, cap: xr.DataArray | float
) -> Controlled:
    """NaN in `controls` and in `pool` leaves a start out. The same rule, on the start alone, must decide both."""
    kept, logs = controls.notnull(), clipped_log(times, cap)
    gaps = logs - clipped_log(controls, cap)
    ratio = np.e ** runs.statistic(gaps, np.mean, among=kept)
    control = np.e ** runs.statistic(clipped_log(pool, cap), np.mean, among=pool.notnull())
    counted = kept & (logs.notnull() | ~kept).all("seed")
    quality = {
        "variance_ratio": logs.where(counted).var("seed") / gaps.where(counted).var("seed"),
        "left_out": 1 - kept.sum("seed") / runs.seeds.where(runs.used),
        "at_cap": (kept & (times >= cap)).sum("seed"),
    }
    return Controlled(ratio, ratio * control, quality)


@lru_cache(maxsize=2)
def against_flow(runs: Runs, variable: str = "recovery_samples", passage: PassageOf = to_recovery) -> Controlled:
    """The geometric mean of some times, with the flow's times to the same passage as their control."""
    return controlled(runs, runs.cube[variable], *flow_controls(runs, passage), runs.cube.budget.max("seed"))
