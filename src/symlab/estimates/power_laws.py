"""Least-squares power laws."""

import numpy as np
import xarray as xr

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

    log_x, log_y = logarithm(x), logarithm(y)
    centred = log_x - mean(log_x)
    spread = mean(centred**2)
    exponent = mean(centred * log_y) / spread.where(spread > 1e-20)
    return exponent, np.e ** (mean(log_y) - exponent * mean(log_x))


def joint_power_law(y: xr.DataArray, used: xr.DataArray, dims: tuple[str, str]) -> dict[str, xr.DataArray]:
    """Both exponents of y = c x1^e1 x2^e2, where x1 and x2 are the labels of two dimensions.

    They are NaN unless each takes MIN_POINTS values, and the two do not move together.
    """
    enough = (used.any(dims[1]).sum(dims[0]) >= MIN_POINTS) & (used.any(dims[0]).sum(dims[1]) >= MIN_POINTS)
    count = used.sum(dims).where(enough)

    def mean(values: xr.DataArray) -> xr.DataArray:
        return values.where(used, 0).sum(dims, skipna=False) / count

    first, second = (logarithm(y[dim]) - mean(logarithm(y[dim])) for dim in dims)
    determinant = mean(first**2) * mean(second**2) - mean(first * second) ** 2
    return {
        dim: (mean(own * logarithm(y)) * mean(other**2) - mean(other * logarithm(y)) * mean(own * other))
        / determinant.where(determinant > 1e-12)
        for dim, own, other in ((dims[0], first, second), (dims[1], second, first))
    }
