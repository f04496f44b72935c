"""Estimates that travel with their bootstrap resamples, so that any function of them has an interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

RESAMPLE = "resample"
"""Position 0 along this dimension is the data itself; the others are its resamples."""

Statistic = Callable[..., np.ndarray]


@dataclass(frozen=True)
class Bootstrap:
    resamples: int = 2000
    confidence: float = 0.95

    def _replicates(self, samples: np.ndarray, stream: Sequence[int], statistic: Statistic) -> np.ndarray:
        count = len(samples)
        if not count or np.isnan(samples).any():
            return np.full(self.resamples + 1, np.nan)
        generator = np.random.default_rng([*stream, count])
        values, rows = [statistic(samples[None], axis=1)], max(10**6 // count, 1)
        for done in range(0, self.resamples, rows):
            picks = generator.integers(count, size=(min(rows, self.resamples - done), count))
            # One seed says nothing about the spread.
            values.append(statistic(samples[picks], axis=1) if count > 1 else np.full(len(picks), np.nan))
        return np.concatenate(values)

    def over_seeds(
        self,
        samples: xr.DataArray,
        asked: xr.DataArray,
        strata: Sequence[xr.DataArray],
        statistic: Statistic = np.median,
    ) -> xr.DataArray:
        """A statistic of each cell's `asked` seeds, and of their resamples.

        Cells with equal `strata` (whole numbers) and equally many seeds resample the same seeds, so they stay paired.
        Other cells are resampled independently.
        """

        def cell(values: np.ndarray, used: np.ndarray, *stratum: Any) -> np.ndarray:
            return self._replicates(values[used], [int(np.nan_to_num(label)) for label in stratum], statistic)

        result: xr.DataArray = xr.apply_ufunc(
            cell,
            samples.astype(float),
            asked,
            *strata,
            input_core_dims=[["seed"], ["seed"], *[[] for _ in strata]],
            output_core_dims=[[RESAMPLE]],
            vectorize=True,
            keep_attrs=False,
        )
        return result

    def interval(self, replicates: xr.DataArray, name: str) -> dict[str, xr.DataArray]:
        """`name`, `name_low` and `name_high`: the estimate and its percentile interval.

        A resample with no value, such as a slope through a censored median, counts as extreme on both sides.
        """
        estimate, resampled = replicates.isel({RESAMPLE: 0}), replicates.isel({RESAMPLE: slice(1, None)})
        tail, axis = (1 - self.confidence) / 2, resampled.get_axis_num(RESAMPLE)
        known = estimate.notnull() & resampled.notnull().any(RESAMPLE)
        low = np.quantile(resampled.fillna(-np.inf).values, tail, axis, method="lower")
        high = np.quantile(resampled.fillna(np.inf).values, 1 - tail, axis, method="higher")
        return {
            name: estimate,
            f"{name}_low": estimate.copy(data=low).where(known),
            f"{name}_high": estimate.copy(data=high).where(known),
        }

    def ratio(self, above: xr.DataArray, below: xr.DataArray, name: str) -> dict[str, xr.DataArray]:
        """`interval` for a ratio of counts. It has no value where the lower one is censored, or zero."""
        estimate = below.isel({RESAMPLE: 0})
        parts = self.interval((above / below).where((estimate > 0) & (estimate < np.inf)), name)
        return parts | {f"{name}_low": parts[f"{name}_low"].clip(min=0)}
