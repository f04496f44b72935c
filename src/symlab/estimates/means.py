"""Means over a few seeds, for which a bootstrap would give too narrow an interval."""

import xarray as xr
from scipy.stats import t


def mean_over_seeds(
    name: str, samples: xr.DataArray, asked: xr.DataArray, confidence: float
) -> dict[str, xr.DataArray]:
    """`name`, `name_low` and `name_high`: the mean of the `asked` seeds, with Student's interval.

    One seed has no interval. A seed that was asked for and has no value leaves no mean: it is never dropped.
    """
    count = asked.sum("seed").where(asked.any("seed"))
    mean = samples.where(asked, 0).sum("seed", skipna=False) / count
    freedom = (count - 1).where(count > 1)
    variance = ((samples - mean) ** 2).where(asked, 0).sum("seed", skipna=False) / freedom
    radius = xr.apply_ufunc(t.ppf, (1 + confidence) / 2, freedom) * (variance / count) ** 0.5
    return {name: mean, f"{name}_low": mean - radius, f"{name}_high": mean + radius}
