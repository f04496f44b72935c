"""Questions on the test error. With a list of rates, each count of samples takes the rate that does best by then."""

from typing import Any

import numpy as np
import xarray as xr

from ...config.values import exactly
from ...estimates.findings import Findings, estimate
from ...estimates.tables import Cell, Table
from ...estimates.verdicts import FEW_SEEDS
from ..slices import named
from .learning import common_curves, last_threshold
from .runs import Runs
from .scaling import untied_and_tied

INVARIANT, ASYMMETRIC = 0.05, 0.5
"""A network counts as invariant below the first asymmetry, and as not at all above the second."""
_UNFINISHED = "These runs do not tell: some are pending or failed."


def _best_places(runs: Runs) -> Any:
    choosing = Runs(runs.study, runs.cube.isel(seed=slice(0, None, 2)), resamples=1)
    errors = choosing.over_seeds(common_curves(runs.cube, "error").isel(seed=slice(0, None, 2)))
    return errors.isel(resample=0, drop=True).fillna(np.inf).argmin("rate")


def _is_unfinished(runs: Runs) -> bool:
    return bool(runs.cube.status.isin(["pending", "failed"]).any())


def _unbracketed(runs: Runs) -> list[str]:
    """A warning if the final error may be less at a rate outside the list."""
    if "rate" not in runs.cube.dims:
        return []
    at_an_end = _best_places(runs).isel(samples=-1).isin([0, runs.cube.sizes["rate"] - 1]) & runs.used.any("rate")
    count = int(at_an_end.sum())
    return [f"In {count} of the settings the best rate is at an end of the list, so may be beaten."] if count else []


def _tuned(runs: Runs, *names: str) -> dict[str, xr.DataArray]:
    """Resampled medians of some curves. Every other seed chooses the rate, and the rest measure."""
    curves = {name: common_curves(runs.cube, name) for name in names}
    if "rate" not in runs.cube.dims:
        return {name: runs.over_seeds(values) for name, values in curves.items()}
    best = _best_places(runs)
    measuring = Runs(runs.study, runs.cube.isel(seed=slice(1, None, 2), rate=0).drop_vars("rate"))
    chosen = {name: values.isel(seed=slice(1, None, 2), rate=best).drop_vars("rate") for name, values in curves.items()}
    return {name: measuring.over_seeds(values) for name, values in chosen.items()}


def _crossing(x: np.ndarray, y: np.ndarray) -> float:
    """Where y first reaches zero from below, by linear interpolation. +inf if it never does."""
    if np.isnan(y).any():
        return np.nan
    after = int(np.argmax(y >= 0))
    if y[after] < 0 or not after:
        return np.inf if y[after] < 0 else float(x[0])
    return float(np.interp(0, y[after - 1 : after + 1], x[after - 1 : after + 1]))


def _first(x: xr.DataArray, y: Any) -> xr.DataArray:
    return xr.apply_ufunc(_crossing, x, y, input_core_dims=[x.dims] * 2, vectorize=True)


def _opening(at: dict[str, Any]) -> str:
    varied = named({key: label for key, label in at.items() if key != "d"})
    return f"For {varied}: " if varied else ""


def _break_even(cell: xr.Dataset) -> str:
    limit = f"more than {float(cell.imperfection[-1]):g}" if cell.break_even == np.inf else estimate(cell, "break_even")
    return f"{limit} after {float(cell.samples):,.0f} samples"


def wrong_symmetry(all_runs: Runs) -> Findings:
    runs = last_threshold(all_runs)
    if _is_unfinished(runs):
        return Findings(answer=_UNFINISHED)
    errors, r = _tuned(runs, "error")["error"], int(runs.cube.r)
    errors = errors.sel(samples=errors.samples[-1].item() / np.array([1, 10]), method="nearest").drop_duplicates(
        "samples"
    )
    untied, tied = untied_and_tied(errors.sel(student_r=r, drop=True))
    perfect = errors.sel(procedure="tied", imperfection=0, drop=True)
    group = xr.Dataset(
        runs.interval(errors, "error")
        | runs.interval(_first(errors.imperfection, np.log(tied / untied)), "break_even")
        | runs.interval(perfect / perfect.sel(student_r=r, drop=True), "over_right_group")
    )
    answers = []
    for at, line in runs.cells_of(group, "procedure", "imperfection", "student_r", "rate"):
        limits = [_break_even(line.sel(samples=count)) for count in line.samples.values]
        last = line.isel(samples=0)
        costs = [
            f"{estimate(last.sel(student_r=order), 'over_right_group', '.3g')} at order {order}"
            for order in last.student_r.values
            if order != r
        ]
        answers.append(
            f"{_opening(at)}Tying stops paying in test error at an imperfection of {', and '.join(limits)}. "
            f"With a perfect teacher of order {r}, the wrong group multiplies the final error by {'; '.join(costs)}."
        )
    last = group.isel(samples=0)
    rows: list[list[Cell]] = [[named(at), estimate(cell, "error", ".3g")] for at, cell in runs.cells_of(last, "rate")]
    rate = "the best of the rates" if "rate" in runs.cube.dims else f"rate {exactly(float(runs.cube.rate))}"
    title = f"the median test error after {exactly(float(last.samples))} samples, at {rate}"
    return Findings(
        {"wrong_symmetry": group},
        [Table("wrong_symmetry", title, ["setting", "error"], rows)],
        answer=" ".join(answers + _unbracketed(runs)),
    )


def _invariance_word(last: xr.Dataset, runs: Runs) -> str:
    low, high = last.asymmetry_low, last.asymmetry_high
    if runs.cube.sizes["seed"] >= FEW_SEEDS * (2 if "rate" in runs.cube.dims else 1):
        if high < INVARIANT:
            return "Yes"
        if low > ASYMMETRIC:
            return "No"
        if low >= INVARIANT and high <= ASYMMETRIC:
            return "In part"
    return "These runs do not tell"


def _reaching(procedure: str, own: xr.Dataset) -> str:
    if own.sooner > 0:
        return f"the {procedure} one with {estimate(own, 'sooner', '.3g')} times fewer samples"
    return f"the {procedure} one never" if own.sooner == 0 else f"the {procedure} one at an unknown count"


def invariance(all_runs: Runs) -> Findings:
    runs = last_threshold(all_runs)
    if _is_unfinished(runs):
        return Findings(answer=_UNFINISHED)
    medians = _tuned(runs, "error", "asymmetry")
    errors, counts = medians["error"], medians["error"].samples
    # The count at which each procedure has the error that the untied one ends with.
    level = errors.sel(procedure="untied", drop=True).isel(samples=-1, drop=True)
    sooner = counts[-1].item() / np.exp(_first(np.log(counts), np.log(level / errors)))
    group = xr.Dataset(
        runs.interval(errors, "error")
        | runs.interval(medians["asymmetry"], "asymmetry")
        | runs.interval(sooner, "sooner")
    )
    answers = []
    for at, line in runs.cells_of(group, "procedure", "rate"):
        first, last = (line.sel(procedure="untied").isel(samples=place) for place in (0, -1))
        others = [_reaching(name, line.sel(procedure=name)) for name in line.procedure.values if name != "untied"]
        answers.append(
            f"{_opening(at)}{_invariance_word(last, runs)}: "
            f"in {float(last.samples):,.0f} samples the untied student's "
            f"asymmetry goes from {float(first.asymmetry):.2f} to {estimate(last, 'asymmetry', '.2g')}, "
            f"and its test error from {float(first.error):.2g} to {estimate(last, 'error', '.2g')}."
        )
        if "rate" in runs.cube.dims:  # At one rate, the step sizes would decide this.
            answers.append(f"The others reach that error: {', and '.join(others)}.")
    return Findings({"invariance": group}, answer=" ".join(answers + _unbracketed(runs)))
