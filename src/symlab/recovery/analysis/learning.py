"""Test error and asymmetry against samples, as medians over seeds at common sample counts."""

import numpy as np
import xarray as xr

from ...estimates.findings import Findings, estimate
from ...estimates.tables import Cell, Table
from ..slices import method, named, slices
from .runs import Runs
from .scaling import recovered_of

COUNTS_A_DECADE = 4


def _at_counts(samples: np.ndarray, values: np.ndarray, after: float, counts: np.ndarray) -> np.ndarray:
    """One run's curve at its first point from each count on, and `after` past its end."""
    known = ~np.isnan(samples)
    return np.append(values[known], after)[np.searchsorted(samples[known], counts)]


def common_curves(cube: xr.Dataset, name: str) -> xr.DataArray:
    """Each run's curve along `samples`. It is NaN once a run has ended, so a median ends with the first that does."""
    decades = np.log10(cube.curve_samples.fillna(1).max().item() + 1)
    counts = np.unique(np.round(10 ** (np.arange(COUNTS_A_DECADE * decades + 1e-9) / COUNTS_A_DECADE)))
    ends = cube.curve_samples.max("point").values[(cube.status == "done").values]
    counts = np.union1d(counts, [ends.min()] if len(ends) else [])
    after = xr.where((cube.status == "diverged") & (name == "error"), np.inf, np.nan)
    return xr.apply_ufunc(
        _at_counts,
        *(cube.curve_samples, cube[f"curve_{name}"], after, xr.DataArray(counts, {"samples": counts})),
        input_core_dims=[["point"], ["point"], [], ["samples"]],
        output_core_dims=[["samples"]],
        vectorize=True,
    )


def last_threshold(runs: Runs) -> Runs:
    return Runs(runs.study, runs.cube.isel(rho=-1, missing_dims="ignore"))


def _medians(runs: Runs, name: str) -> dict[str, xr.DataArray]:
    """One count at a time, so that the resamples of all need not fit in memory."""
    curves = common_curves(runs.cube, name)
    parts = [runs.interval(runs.over_seeds(curves.sel(samples=count)), name) for count in curves.samples]
    return {
        key: xr.concat([part[key] for part in parts], curves.samples, coords="minimal", compat="override")
        for key in parts[0]
    }


def analyse(all_runs: Runs) -> Findings:
    runs, group, findings = last_threshold(all_runs), xr.Dataset(), Findings()
    cube = runs.cube
    for name in ("error", "asymmetry"):
        if f"curve_{name}" in cube:
            group.update(_medians(runs, name))
    if "final_error" in cube:
        group.update(runs.interval(runs.over_seeds(cube.final_error), "final_error"))
        rows: list[list[Cell]] = [
            [named(at), estimate(group.sel(at), "final_error", ".3g"), recovered_of(cube.sel(at)), method(cube.sel(at))]
            for at in slices(runs.used)
            if runs.used.sel(at)
        ]
        header = ["setting", "test error", "recovered", "engine"]
        findings.tables.append(Table("final_error", "the median test error at the end of a run", header, rows))
    return findings + Findings({"learning": group} if group else {})
