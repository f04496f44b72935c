"""A study's runs, with the resampling that their design calls for."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ....model.theory import overlap_scale, reference_rate
from ....stats.bootstrap import Bootstrap, Statistic
from ....stats.chances import share
from ..design import Combination, Design
from ..premises import Premise, objection


class Runs:
    def __init__(self, study: Design, cube: xr.Dataset, resamples: int | None = None) -> None:
        self.study, self.cube = study, cube
        self.bootstrap = Bootstrap(resamples or study.fit.resamples, study.fit.confidence)
        self.interval, self.ratio = self.bootstrap.interval, self.bootstrap.ratio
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

    def combinations(self, selection: dict[str, Any]) -> list[Combination]:
        """The settings behind the cells at some labels. Each keeps only the threshold that is selected."""
        axes = [name for name in self.study.axes if name != "seed" and name in self.cube.coords]
        labels = {name: set(np.ravel(selection.get(name, self.cube[name])).tolist()) for name in axes}
        found = [each for each in self.study.combinations if all(each.point[name] in labels[name] for name in axes)]
        if "rho" in selection:
            found = [each._replace(settings=replace(each.settings, rho=(selection["rho"],))) for each in found]
        return found

    def holds(self, premises: Iterable[Premise], *over: str) -> xr.DataArray:
        """Whether the premises hold throughout each series that runs over some dimensions."""
        met = xr.ones_like(self.used)
        dimensions = [str(name) for name in met.dims if name != "rho"]
        for combination in self.combinations({}):
            if objection(premises, [combination.settings]):
                met.loc[{name: combination.point[name] for name in dimensions}] = False
        return met.all(list(over))

    def has(self, *procedures: str) -> bool:
        return set(procedures) <= set(self.cube.procedure.values)
