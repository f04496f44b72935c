"""Resampling seeds, so that any function of a statistic has an interval."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from .labels import bare

DRAW = "draw"
"""Position 0 along this dimension is the data itself, and the others are its resamples."""

Statistic = Callable[..., np.ndarray]
"""It takes an array and an `axis`, as `numpy.median` does."""


def _draws(samples: np.ndarray, stream: Sequence[int], statistic: Statistic, resamples: int) -> np.ndarray:
    count = len(samples)
    if not count or np.isnan(samples).any():
        return np.full(resamples + 1, np.nan)
    generator = np.random.default_rng([*stream, count])
    values, rows = [statistic(samples[None], axis=1)], max(10**6 // count, 1)
    for done in range(0, resamples, rows):
        picks = generator.integers(count, size=(min(rows, resamples - done), count))
        # One seed says nothing about the spread.
        values.append(statistic(samples[picks], axis=1) if count > 1 else np.full(len(picks), np.nan))
    return np.concatenate(values)


def resampled(
    samples: xr.DataArray, asked: xr.DataArray, strata: Sequence[xr.DataArray], statistic: Statistic, resamples: int
) -> xr.DataArray:
    """A statistic of each cell's `asked` seeds, and of their resamples.

    Cells with equal `strata` (whole numbers) and equally many seeds resample the same seeds, so they stay paired.
    Other cells are resampled independently.
    """

    def cell(values: np.ndarray, taken: np.ndarray, *stratum: Any) -> np.ndarray:
        return _draws(values[taken], [int(np.nan_to_num(label)) for label in stratum], statistic, resamples)

    core = [["seed"], ["seed"], *[[] for _ in strata]]
    draws: xr.DataArray = xr.apply_ufunc(
        cell,
        *map(bare, (samples.astype(float), asked, *strata)),
        input_core_dims=core,
        output_core_dims=[[DRAW]],
        vectorize=True,
    )
    return draws.drop_attrs(deep=False)


def shortfalls(doubts: xr.DataArray, resamples: int) -> xr.DataArray:
    """Factors by which a chosen rate may be worse than the best: half-normal in logarithms, and 1 for the data."""

    def cell(doubt: float) -> np.ndarray:
        generator = np.random.default_rng(round(doubt * 1e9))  # So a cell has the same ones in any selection.
        return np.exp(doubt * np.append(0, np.abs(generator.standard_normal(resamples))))

    factors: xr.DataArray = xr.apply_ufunc(cell, bare(doubts).fillna(0), output_core_dims=[[DRAW]], vectorize=True)
    return factors.reset_coords(drop=True)


def _family_code(name: str) -> int:
    """Added to r, it tells families apart."""
    return 0 if name == "cyclic" else zlib.crc32(name.encode()) << 20


def strata_of(cube: xr.Dataset) -> list[xr.DataArray]:
    """In a recovery study, one seed at one d and group is one teacher and one start. Elsewhere all cells are paired."""
    if "recovery_samples" not in cube and cube.attrs.get("kind") != "recovery":
        return []
    families = xr.apply_ufunc(_family_code, cube.coords.get("group", "cyclic"), vectorize=True)
    return [cube.coords.get("d", xr.DataArray(0)), cube.coords.get("r", xr.DataArray(0)) + families]
