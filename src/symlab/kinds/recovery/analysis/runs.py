"""A study's runs, with the resampling that their design calls for."""

from functools import cached_property

import numpy as np
import xarray as xr

from ....stats.bootstrap import Bootstrap, Statistic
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
        asked = self.asked.any([name for name in self.asked.dims if name not in samples.dims])
        samples = samples.broadcast_like(asked)
        return self.bootstrap.over_seeds(samples, asked, [self.cube.d, self.cube.r], statistic)

    @cached_property
    def medians(self) -> xr.DataArray:
        return self.over_seeds(self.cube.recovery_samples)

    def has(self, *procedures: str) -> bool:
        return set(procedures) <= set(self.cube.procedure.values)
