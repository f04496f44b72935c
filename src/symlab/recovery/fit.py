"""The group `fit`, which every recovery study has: median times, their power of d, and the untied/tied ratio."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ..estimates.analysis import Finding, analysis, as_dataset
from ..estimates.cells import FEW_SEEDS
from ..estimates.estimate import Estimate
from ..estimates.labels import bare, named, slices
from ..estimates.power_laws import MIN_POINTS, power_law
from ..estimates.runs import Runs
from ..model.theory import predicted_exponent
from .premises import PAPERS_MODEL, THEORY

STATUSES = ("recovered", "censored", "done", "diverged", "failed", "pending")


def log_factor(cube: xr.Dataset) -> xr.DataArray:
    """The logarithms that theory expects beside the power of d. The floor at 2 keeps r = 1 and r = d finite."""
    d, r, p, damping = (bare(cube[name]) for name in ("d", "r", "p", "damping"))
    selection, growth = np.log(np.maximum(r, 2)) ** (-np.maximum(p - 2, 0) / 2), np.log(np.maximum(d / r, 2))
    factor: xr.DataArray = xr.where(p == 2, growth, selection) * np.log(d) ** damping
    return factor


def log_corrected(runs: Runs) -> Estimate:
    """The medians without those logarithms. Beyond the paper's model, theory expects none in particular."""
    return (runs.median() / log_factor(runs.cube)).where(runs.holds([PAPERS_MODEL]))


def _theory(runs: Runs) -> xr.DataArray:
    d, r, p, procedure = (bare(runs.cube[name]) for name in ("d", "r", "p", "procedure"))
    delta, _ = power_law(d, r.broadcast_like(runs.used), runs.used, "d")
    power = delta.where(procedure == "untied", 0) + xr.apply_ufunc(predicted_exponent, p.fillna(0), vectorize=True)
    theory: xr.DataArray = power.round(6).where(runs.holds(THEORY, "d") & runs.used.any("d"))
    return theory


def _misses(group: xr.Dataset, precision: float) -> xr.DataArray:
    """Where an exponent lacks the precision that was asked for."""
    return ~((group.exponent_high - group.exponent_low) / 2 <= precision) & group.seeds.any("d")


def _obstacle(line: xr.Dataset, precision: float | None) -> str:
    """Why one series has no exponent, or what to keep in mind about it."""
    line = line.isel(d=line.seeds.values > 0)
    for reason, affected in (
        ("`recovery` is never", line.done.values > 0),
        ("runs are pending or failed", np.isnan(line["median"].values)),
        ("half or more of the runs did not recover", line["median"].values == np.inf),
        ("half or more of the starts are already past rho", line["median"].values == 0),
    ):
        if affected.any():
            return f"no fit: {reason} at d = {', '.join(map(str, line.d.values[affected]))}"
    if line.sizes["d"] < MIN_POINTS:
        return f"no fit: too few values of d ({line.sizes['d']}, of {MIN_POINTS} needed)"
    if precision and _misses(line, precision):
        return f"the precision {precision:g} was missed"
    return f"under {FEW_SEEDS} seeds: the interval is unreliable" if line.seeds.min() < FEW_SEEDS else ""


def _estimates(runs: Runs) -> xr.Dataset:
    median = runs.median()
    estimates = {"median": median, "exponent": median.power("d"), "corrected_exponent": log_corrected(runs).power("d")}
    if {"tied", "untied"} <= set(runs.cube.procedure.values):
        estimates["ratio"] = median.ratio(procedure=("untied", "tied"))
    statuses = bare(runs.cube.status)
    counts = {status: (statuses == status).sum("seed") for status in STATUSES}
    return as_dataset(estimates | {"prefactor": median.prefactor("d").value, "seeds": runs.seeds} | counts)


@analysis
def fit(runs: Runs) -> Iterator[Finding]:
    group, precision = runs.in_pieces(_estimates, "d", "procedure"), runs.study.precision
    group = group.assign(theory_exponent=_theory(runs), papers_model=runs.holds([PAPERS_MODEL], "procedure"))
    notes = [_obstacle(group.sel(series), precision) for series in slices(group.exponent)]
    group["note"] = group.exponent.copy(data=np.array(notes, object).reshape(group.exponent.shape))
    powers = [name + end for name in ("exponent", "corrected_exponent") for end in ("", "_low", "_high")]
    yield group.assign_attrs(
        method="Medians over seeds, with censored runs as +inf; least squares in logarithms; percentile bootstrap",
        headline=[*powers, "note"],
        resamples=runs.resamples,
        confidence=runs.confidence,
    )
    if precision and not runs.is_unfinished and (missed := _misses(group, precision)).any():
        series = "; ".join(named(at) for at in slices(missed) if missed.sel(at))
        doubt = (
            " The doubt about the best rates widens it too, and takes more search_seeds." if runs.study.searches else ""
        )
        yield (
            f"The precision {precision:g} was missed ({series}): the seeds reached max_seeds = "
            f"{runs.study.max_seeds}, or a median is censored.{doubt}"
        )
