"""How a recovery cube's seeds are resampled."""

import zlib

import numpy as np
import xarray as xr

from ..estimates.bootstrap import Bootstrap, Statistic


def _family_code(name: str) -> int:
    """Added to r, it tells families apart."""
    return 0 if name == "cyclic" else zlib.crc32(name.encode()) << 20


def over_seeds(
    bootstrap: Bootstrap, samples: xr.DataArray, asked: xr.DataArray, statistic: Statistic = np.median
) -> xr.DataArray:
    """One seed at one d and group is one teacher and one start, so procedures and rates are resampled together.

    `asked` has those settings as coordinates.
    """
    families = xr.apply_ufunc(_family_code, asked.coords.get("group", "cyclic"), vectorize=True)
    return bootstrap.over_seeds(samples, asked, [asked.d, asked.r + families], statistic)
