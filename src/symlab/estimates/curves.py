"""Curves that each run recorded at its own counts of samples, brought to counts that all share."""

import numpy as np
import xarray as xr

COUNTS_A_DECADE = 4
LINEAR_COUNTS = 64


def _at_counts(samples: np.ndarray, values: np.ndarray, after: float, counts: np.ndarray) -> np.ndarray:
    """One run's curve at its first point from each count on, and `after` past its end."""
    known = ~np.isnan(samples)
    return np.append(values[known], after)[np.searchsorted(samples[known], counts)]


def _between_points(samples: np.ndarray, values: np.ndarray, after: float, counts: np.ndarray) -> np.ndarray:
    """One run's curve, interpolated. Cells may differ in `curve_every`, and a coarse one must not turn into stairs."""
    known = ~np.isnan(samples)
    return np.interp(counts, samples[known], values[known], right=after) if known.any() else np.full_like(counts, after)


def at_common_counts(cube: xr.Dataset, name: str) -> xr.DataArray:
    """A curve is NaN once its run has ended, so a median ends with the first that does. A diverged error is +inf."""
    decades = np.log10(cube.curve_samples.fillna(1).max().item() + 1)
    counts = np.unique(np.round(10 ** (np.arange(COUNTS_A_DECADE * decades + 1e-9) / COUNTS_A_DECADE)))
    if "curve_every" in cube.coords:
        counts = np.unique(cube.curve_samples.values[cube.curve_samples.values > 0])
        counts = counts[:: -(-len(counts) // LINEAR_COUNTS) or 1]
    ends = cube.curve_samples.max("point").where(cube.status == "done").values
    counts = np.union1d(counts, ends[~np.isnan(ends)])
    after = xr.where((cube.status == "diverged") & name.endswith("error"), np.inf, np.nan)
    curves: xr.DataArray = xr.apply_ufunc(
        _between_points if "curve_every" in cube.coords else _at_counts,
        *(cube.curve_samples, cube[f"curve_{name}"], after, xr.DataArray(counts, {"samples": counts})),
        input_core_dims=[["point"], ["point"], [], ["samples"]],
        output_core_dims=[["samples"]],
        vectorize=True,
    )
    return curves
