"""A geometric mean from few costly runs and many cheap ones.

E log T = E log(T / C) + E log C, for any C that is one function of the start in both terms. So the estimate is
unbiased however wrong the control C is, and the closer it is, the less variance is left.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xarray as xr

Mean = Callable[[xr.DataArray, xr.DataArray], xr.DataArray]
"""Resampled means over the dimension `seed`, of the values that a mask keeps."""


def clipped_log(times: xr.DataArray, cap: xr.DataArray | float) -> xr.DataArray:
    """A run that was censored counts as the cap, which must be fixed in advance."""
    return np.log(np.minimum(np.maximum(times, 1), cap))  # type: ignore[return-value]


class Controlled(NamedTuple):
    """Geometric means, each with its resamples."""

    ratio: xr.DataArray  # of the runs over their controls
    control: xr.DataArray  # over the pool of cheap starts

    @property
    def estimate(self) -> xr.DataArray:
        return self.ratio * self.control


def controlled(
    mean: Mean, times: xr.DataArray, controls: xr.DataArray, pool: xr.DataArray, cap: xr.DataArray | float
) -> Controlled:
    """NaN in `controls` and in `pool` leaves a start out. The same rule, on the start alone, must decide both."""
    ratios = mean(clipped_log(times, cap) - clipped_log(controls, cap), controls.notnull())
    return Controlled(np.e**ratios, np.e ** mean(clipped_log(pool, cap), pool.notnull()))
