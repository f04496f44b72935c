"""Least-squares power laws."""

import numpy as np
import xarray as xr

from .labels import bare

MIN_POINTS = 3


def logarithm(values: xr.DataArray) -> xr.DataArray:
    """NaN for zero and for infinity: no line passes through either."""
    result: xr.DataArray = np.log(values.where((values > 0) & (values < np.inf)))  # type: ignore[assignment]
    return result


def power_law(x: xr.DataArray, y: xr.DataArray, used: xr.DataArray, dim: str) -> tuple[xr.DataArray, xr.DataArray]:
    """The exponent and prefactor of y = c x^e along `dim`, fitted in logarithms to the `used` points.

    Both are NaN with fewer than MIN_POINTS points, or if a used point is censored: leaving it out would bias the fit.

    >>> x = xr.DataArray([1.0, 2, 4], dims="d")
    >>> [round(float(value), 9) for value in power_law(x, 5 * x**3, x > 0, "d")]
    [3.0, 5.0]
    """
    count = used.sum(dim)

    def mean(values: xr.DataArray) -> xr.DataArray:
        return values.where(used, 0).sum(dim, skipna=False) / count.where(count >= MIN_POINTS)

    log_x, log_y = logarithm(bare(x)), logarithm(y)
    centred = log_x - mean(log_x)
    spread = mean(centred**2)
    exponent = mean(centred * log_y) / spread.where(spread > 1e-20)
    return exponent, np.e ** (mean(log_y) - exponent * mean(log_x))


def joint_power(y: xr.DataArray, used: xr.DataArray, own: str, other: str) -> xr.DataArray:
    """The exponent e of y = c x^e z^f, where x and z are the labels of the dimensions `own` and `other`.

    It is NaN unless each takes MIN_POINTS values, and the two do not move together.
    """
    enough = (used.any(other).sum(own) >= MIN_POINTS) & (used.any(own).sum(other) >= MIN_POINTS)
    count = used.sum([own, other]).where(enough)

    def mean(values: xr.DataArray) -> xr.DataArray:
        return values.where(used, 0).sum([own, other], skipna=False) / count

    x, z = (logarithm(y[dim]) - mean(logarithm(y[dim])) for dim in (own, other))
    determinant = mean(x**2) * mean(z**2) - mean(x * z) ** 2
    return (mean(x * logarithm(y)) * mean(z**2) - mean(z * logarithm(y)) * mean(x * z)) / determinant.where(
        determinant > 1e-12
    )
