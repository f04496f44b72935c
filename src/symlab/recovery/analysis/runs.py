"""A study's runs, with the resampling that their design calls for."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ...engines.settings import RunSettings
from ...estimates.bootstrap import Bootstrap, Statistic
from ...estimates.chances import share
from ...model.theory import overlap_scale
from ...store.upgrade import with_coordinates
from ..cube import coordinates_of
from ..design import Combination, Design
from ..premises import Premise, objection
from ..resampling import over_seeds
from ..slices import slices


class Runs:
    def __init__(self, study: Design, cube: xr.Dataset, resamples: int | None = None) -> None:
        self.study, self.cube = study, cube
        self.bootstrap = Bootstrap(resamples or study.fit.resamples, study.fit.confidence)
        self.interval, self.ratio = self.bootstrap.interval, self.bootstrap.ratio
        self.asked = cube.status != "unused"
        self.used = self.asked.any("seed")

    @classmethod
    def of(cls, study: Design, stored: xr.Dataset) -> "Runs":
        return cls(study, with_coordinates(stored, coordinates_of(study)))

    def over_seeds(self, samples: xr.DataArray, statistic: Statistic = np.median) -> xr.DataArray:
        return over_seeds(self.bootstrap, samples, self.asked, statistic)

    def of_settings(self, value_of: Callable[[RunSettings], Any], unused: Any = np.nan) -> xr.DataArray:
        """A function of each cell's settings."""
        cells = self.used.isel(rho=0, drop=True) if "rho" in self.used.dims else self.used
        places = [{label: place for place, label in enumerate(cells[name].values.tolist())} for name in cells.dims]
        values = np.full(cells.shape, unused)
        for each in self.combinations({}):
            values[tuple(at[each.point[str(name)]] for name, at in zip(cells.dims, places, strict=True))] = value_of(
                each.settings
            )
        return cells.copy(data=values)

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
        return self.of_settings(lambda run: run.samples_per_time)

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
        found = [each._replace(settings=each.as_asked) for each in found]
        if "rho" in selection:
            found = [each._replace(settings=replace(each.settings, rho=(selection["rho"],))) for each in found]
        return found

    def holds(self, premises: Iterable[Premise], *over: str) -> xr.DataArray:
        """Whether the premises hold throughout each series that runs over some dimensions."""
        return (
            self.of_settings(lambda run: not objection(premises, [run]), True).broadcast_like(self.used).all(list(over))
        )

    def cells_of(self, group: xr.Dataset, *kept: str) -> list[tuple[dict[str, Any], xr.Dataset]]:
        """Each setting in use, along all dimensions but the kept ones, with its part of a group."""
        used = self.used.any([name for name in kept if name in self.used.dims])
        return [(at, group.sel(at)) for at in slices(used) if used.sel(at)]

    def has(self, *procedures: str) -> bool:
        return set(procedures) <= set(self.cube.procedure.values)
