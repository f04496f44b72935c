"""Test error and asymmetry against samples, as medians over seeds at common sample counts."""

import numpy as np
import xarray as xr

from ...findings import Findings, estimate
from ...tables import Cell, Table
from ..slices import method, named, slices
from .runs import Runs
from .scaling import recovered_of

COUNTS_A_DECADE = 4


def _at_counts(samples: np.ndarray, values: np.ndarray, after: float, counts: np.ndarray) -> np.ndarray:
    """One run's curve at its first point from each count on, and `after` past its end."""
    known = ~np.isnan(samples)
    return np.append(values[known], after)[np.searchsorted(samples[known], counts)]


def _medians(runs: Runs, name: str) -> dict[str, xr.DataArray]:
    """They end with the first run that recovers or spends its budget: the others alone would be a biased sample."""
    cube = runs.cube
    decades = np.log10(cube.curve_samples.fillna(1).max().item() + 1)
    counts = np.unique(np.round(10 ** (np.arange(COUNTS_A_DECADE * decades + 1e-9) / COUNTS_A_DECADE)))
    after = xr.where((cube.status == "diverged") & (name == "error"), np.inf, np.nan)
    axes = {"input_core_dims": [["point"], ["point"], [], ["samples"]], "output_core_dims": [["samples"]]}
    grid = xr.DataArray(counts, {"samples": counts})
    curves = xr.apply_ufunc(_at_counts, cube.curve_samples, cube[f"curve_{name}"], after, grid, vectorize=True, **axes)  # type: ignore[arg-type]
    parts = [xr.Dataset(runs.interval(runs.over_seeds(curves.sel(samples=count)), name)) for count in counts]
    return dict(xr.concat(parts, "samples", data_vars="all", coords="minimal", compat="override").data_vars)  # type: ignore[arg-type]


def analyse(all_runs: Runs) -> Findings:
    cube = all_runs.cube.isel(rho=-1) if "rho" in all_runs.cube.dims else all_runs.cube
    runs, group, findings = Runs(all_runs.study, cube), xr.Dataset(), Findings()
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
