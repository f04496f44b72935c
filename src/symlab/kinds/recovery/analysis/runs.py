"""A study's runs, with the resampling that their design calls for."""

from functools import cached_property

import numpy as np
import xarray as xr

from ....model.theory import overlap_scale, reference_rate
from ....stats.bootstrap import Bootstrap, Statistic
from ....stats.chances import share
from ..settings import Study


class Runs:
    def __init__(self, study: Study, cube: xr.Dataset) -> None:
        self.study, self.cube = study, cube
        self.bootstrap = Bootstrap(study.fit.resamples, study.fit.confidence)
        self.interval = self.bootstrap.interval
        self.asked = cube.status != "unused"
        self.used = self.asked.any("seed")

    def over_seeds(self, samples: xr.DataArray, statistic: Statistic = np.median) -> xr.DataArray:
        """One seed at one (d, r) is one teacher and one start, so procedures and rates are resampled together."""
        return self.bootstrap.over_seeds(samples, self.asked, [self.cube.d, self.cube.r], statistic)

    def share(
        self, name: str, event: xr.DataArray, over: list[str], among: xr.DataArray | bool = True
    ) -> dict[str, xr.DataArray]:
        """How often an event happened, with its interval. NaN while any of the runs has no result."""
        counted = self.asked & among
        complete = ~self.cube.status.isin(["pending", "failed"]).any(over)
        trials = counted.broadcast_like(event).sum(over).where(complete)
        return share(name, (event & counted).sum(over), trials, self.bootstrap.confidence)

    @cached_property
    def medians(self) -> xr.DataArray:
        return self.over_seeds(self.cube.recovery_samples)

    @property
    def gamma(self) -> xr.DataArray:
        gamma: xr.DataArray = xr.apply_ufunc(overlap_scale, self.cube.d, self.cube.r, vectorize=True)
        return gamma

    @property
    def samples_per_time(self) -> xr.DataArray:
        """1 / eta for tied SGD on single samples: r times that for untied, and r/q times with q of the shifts."""
        cube = self.cube
        eta: xr.DataArray = xr.apply_ufunc(reference_rate, cube.d, cube.p, cube.rate, cube.damping, vectorize=True)
        shifts = cube.r.where((cube.procedure != "augmented") | (cube.shifts == 0), cube.shifts)
        return cube.batch * cube.r / shifts.where(cube.procedure != "untied", 1) / eta

    @property
    def best_sampled_d(self) -> int:
        """The largest d among those with the most seeds."""
        seeds = self.asked.sum("seed")
        seeds = seeds.max([name for name in seeds.dims if name != "d"])
        return int(seeds.d[seeds == seeds.max()].max())

    def has(self, *procedures: str) -> bool:
        return set(procedures) <= set(self.cube.procedure.values)
