"""The flow from each run's own start, as a control variate. docs/statistics.md gives the method."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import xarray as xr

from ...engines.many_flows import Passage, Starts, flow_times
from ...engines.settings import RunSettings
from ...estimates.control_variates import Controlled, clipped_log, controlled
from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import power_law
from ...estimates.tables import Cell, Number, Table
from ...model.links import Link
from ...model.theory import ESCAPE_FACTOR, overlap_scale
from ..premises import HAS_CONTROL
from ..resampling import over_seeds
from ..slices import named, slices
from .runs import Runs
from .scaling import log_factor

POOL = 4000
"""The cheap starts at each size. Above r = 25 there are fewer, in proportion, down to a tenth."""

PassageOf = Callable[[RunSettings], Passage]


def recovery(run: RunSettings) -> Passage:
    return Passage("size" if run.even and run.recovery != "subspace" else run.recovery, run.rho[-1])


def escape(run: RunSettings) -> Passage:
    return Passage("size", ESCAPE_FACTOR * overlap_scale(run.d, run.r))


@lru_cache(maxsize=1024)
def _times(d: int, r: int, link: Link, passage: Passage, seeds: tuple[int, ...] | None) -> np.ndarray:
    starts = (
        Starts.of_seeds(d, r, list(seeds)) if seeds else Starts.draw(d, r, max(min(POOL, 25 * POOL // r), POOL // 10))
    )
    times, leaning = flow_times(link, starts, passage), Passage("size" if link.even else "directional", 0).score(starts)
    return np.where((times > 0) & ((leaning > 0) | (passage.notion == "subspace")), times, np.nan)


def flow_samples(run: RunSettings, passage: PassageOf, seeds: tuple[int, ...] | None = None) -> np.ndarray:
    """The flow's samples from the starts of some seeds, or from a pool of others.

    NaN leaves out a start that has arrived already, or that has no positive overlap and may never arrive.
    """
    return _times(run.d, run.r, run.link, passage(run), seeds) * run.samples_per_time


def controls_and_pool(runs: Runs, passage: PassageOf) -> tuple[xr.DataArray, xr.DataArray]:
    """`flow_samples` for each run, and for each cell's pool. NaN where the paper's flow is no control."""
    controls = xr.full_like(runs.asked, np.nan, float)
    pool = xr.full_like(runs.used, np.nan, float).expand_dims(seed=POOL, axis=-1).copy()
    for cell in slices(runs.used):
        if runs.used.sel(cell) and HAS_CONTROL.holds(run := runs.combinations(cell)[0].settings):
            seeds = runs.asked.seed[runs.asked.sel(cell)].values.tolist()
            controls.loc[cell | {"seed": seeds}] = flow_samples(run, passage, tuple(seeds))
            others = flow_samples(run, passage)
            pool.loc[cell][: len(others)] = others
    return controls, pool


def against_flow(runs: Runs, times: xr.DataArray, passage: PassageOf) -> tuple[Controlled, xr.Dataset]:
    """The estimate, and how well the control did."""
    (controls, pool), cap = controls_and_pool(runs, passage), runs.cube.budget.max("seed")
    kept, logs = controls.notnull(), clipped_log(times, cap)
    complete = (logs.notnull() | ~kept).all("seed")
    spreads = [values.where(kept & complete).var("seed") for values in (logs, logs - clipped_log(controls, cap))]
    quality = {
        "variance_ratio": spreads[0] / spreads[1],
        "left_out": 1 - kept.sum("seed") / runs.asked.sum("seed").where(runs.used),
        "at_cap": (kept & (times >= cap)).sum("seed"),
    }
    estimate = controlled(
        lambda values, mask: over_seeds(runs.bootstrap, values, mask, np.mean), times, controls, pool, cap
    )
    return estimate, xr.Dataset(quality)


@lru_cache(maxsize=1)
def recovery_against_flow(runs: Runs) -> tuple[Controlled, xr.Dataset]:
    return against_flow(runs, runs.cube.recovery_samples, recovery)


def _range(values: xr.DataArray, form: str) -> str:
    return " to ".join(dict.fromkeys(f"{float(value):{form}}" for value in (values.min(), values.max())))


def analyse(runs: Runs) -> Findings:
    (means, group), d = recovery_against_flow(runs), runs.cube.d
    group = group.assign(runs.interval(means.estimate, "geometric_mean") | runs.interval(means.ratio, "over_flow"))
    for name, values in (("exponent", means.estimate), ("corrected_exponent", means.estimate / log_factor(runs.cube))):
        group.update(runs.interval(power_law(d, values, runs.used, "d")[0], name))
    rows: list[list[Cell]] = []
    for series in slices(group.exponent):
        if (line := group.sel(series)).geometric_mean.notnull().any():
            powers = [estimate(line, name, ".3f") for name in ("exponent", "corrected_exponent")]
            gains, left_out = _range(line.variance_ratio, ".0f"), _range(line.left_out, ".0%")
            rows.append([named(series), *powers, gains, left_out, Number(float(line.at_cap.sum()))])
    header = ["series", "exponent", "log-corrected", "variance cut by", "starts left out", "runs at the cap"]
    note = "A run that did not recover counts as its budget, the cap. Ranges are over the sizes."
    table = Table(
        "controlled", "the power of d in the geometric mean, with the flow as a control variate", header, rows, note
    )
    return Findings({"control_variate": group}, [table])
