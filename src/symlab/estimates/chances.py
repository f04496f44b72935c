"""Probabilities: estimated from counts, and the coupon collector's."""

from statistics import NormalDist

import numpy as np
import xarray as xr


def share(name: str, hits: xr.DataArray, trials: xr.DataArray, confidence: float) -> dict[str, xr.DataArray]:
    """`name`, `name_low` and `name_high`: hits over trials, with Wilson's score interval."""
    z, trials = NormalDist().inv_cdf((1 + confidence) / 2), trials.where(trials > 0)
    centre = (hits + z * z / 2) / (trials + z * z)
    radius = z * (hits * (trials - hits) / trials + z * z / 4) ** 0.5 / (trials + z * z)
    return {
        name: hits / trials,
        f"{name}_low": (centre - radius).clip(0, 1),
        f"{name}_high": (centre + radius).clip(0, 1),
    }


def coupon_collector(r: int, widths: int) -> np.ndarray:
    """The chance that s uniform picks cover all r directions, for s = 1 to `widths`.

    This equals sum_j (-1)^j C(r, j) (1 - j/r)^s, but follows the number covered, which avoids that sum's cancellation.

    >>> coupon_collector(2, 3).tolist()
    [0.0, 0.5, 0.75]
    """
    covered, repeat, chances = np.eye(1, r + 1)[0], np.arange(r + 1) / r, []
    for _ in range(widths):
        covered = covered * repeat + np.roll(covered * (1 - repeat), 1)
        chances.append(covered[-1])
    return np.array(chances)
