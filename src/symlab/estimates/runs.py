"""A study's runs, and the estimates that can be made from them."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import xarray as xr

from ..config.values import suggestion
from ..errors import SettingsError
from ..kinds.study import MAX_RESAMPLED
from .bootstrap import Statistic, resampled, shortfalls, strata_of
from .cells import UNFINISHED, Cells
from .curves import at_common_counts
from .estimate import Estimate, Interval, Mask
from .labels import bare
from .tables import Column, Table, tabulate

Values = str | xr.DataArray
"""A variable of the cube by its name, or any array along its seeds."""


class Runs(Cells):
    """The runs of a cube. A censored run counts as +inf, and one without a result leaves its cell unknown.

    Cells with equal `strata` and equally many seeds are resampled together, so paired seeds stay paired. By default
    those are the cells of a recovery study that share a teacher, and all the cells of any other study.
    """

    def __init__(self, cube: xr.Dataset, *, strata: Sequence[xr.DataArray] | None = None, **options: Any) -> None:
        super().__init__(cube, **options)
        self._strata = strata_of(cube) if strata is None else list(strata)

    def sel(self, **labels: Any) -> "Runs":
        chosen = super().sel(**labels)
        chosen._strata = [x.sel({k: at for k, at in labels.items() if k in x.dims}, drop=True) for x in self._strata]
        return chosen

    def _values(self, values: Values) -> xr.DataArray:
        if isinstance(values, str) and values not in self.cube:
            raise SettingsError(f"The cube has no variable '{values}'. {suggestion(values, map(str, self.cube))}")
        array = self.cube[values] if isinstance(values, str) else values
        if not isinstance(array, xr.DataArray) or "seed" not in array.dims or array.dtype.kind not in "biuf":
            raise SettingsError("An estimate needs numbers along the dimension `seed`: a variable's name, or an array.")
        return bare(array)

    def statistic(self, values: Values, function: Statistic, *, among: xr.DataArray | None = None) -> Estimate:
        """Any statistic of each cell's seeds, or of those `among` a mask. `function` takes an array and an `axis`."""
        asked = self.asked if among is None else among
        return Estimate(resampled(self._values(values), asked, self._strata, function, self.resamples), self.used, self)

    def median(self, values: Values = "recovery_samples") -> Estimate:
        if not isinstance(values, str):
            return self.statistic(values, np.median)
        if values not in self._remembered:  # Most analyses start from the same medians.
            self._remembered[values] = self._at_the_best_rate(values, self.statistic(values, np.median))
        median: Estimate = self._remembered[values]
        return median

    def _at_the_best_rate(self, name: str, median: Estimate) -> Estimate:
        """Widen the interval of what a search minimised, since the rate that it chose may not be the best."""
        minimised = "final_error" if (self.cube.status == "done").any() else "recovery_samples"
        if "rate_doubt" not in self.cube.coords or name != minimised:
            return median
        return median / shortfalls(self.cube.rate_doubt, self.resamples)

    def quantile(self, values: Values, q: float) -> Estimate:
        """It lies midway between two order statistics. NumPy's default gives NaN beside a censored run."""
        if not 0 <= q <= 1:
            raise SettingsError(f"q = {q}: choose a number from 0 to 1.")

        def midway(samples: np.ndarray, axis: int) -> np.ndarray:
            lower, higher = (
                np.quantile(samples, q, axis, method="lower"),
                np.quantile(samples, q, axis, method="higher"),
            )
            return np.asarray((lower + higher) / 2)

        return self.statistic(values, midway)

    def mean(self, values: Values, *, bootstrap: bool = False) -> Any:
        """An `Interval` by Student's t, which suits few seeds. With `bootstrap`, an `Estimate` to compute with."""
        if bootstrap:
            return self.statistic(values, np.mean)
        from scipy.special import stdtrit

        samples, count = self._values(values), self.seeds.where(self.used)
        mean = samples.where(self.asked, 0).sum("seed", skipna=False) / count
        freedom = (count - 1).where(count > 1)
        variance = ((samples - mean) ** 2).where(self.asked, 0).sum("seed", skipna=False) / freedom
        radius = stdtrit(freedom, (1 + self.confidence) / 2) * (variance / count) ** 0.5
        return Interval.between(mean, mean - radius, mean + radius, runs=self)

    def share(self, event: xr.DataArray, *, over: Sequence[str] = ("seed",), among: Mask = True) -> Interval:
        """How often an event happened, or how often `among` some runs, with Wilson's score interval."""
        event, counted, z = bare(event), self.asked & bare(among), NormalDist().inv_cdf((1 + self.confidence) / 2)
        hits, trials = (event & counted).sum(over), counted.broadcast_like(event).sum(over)
        trials = trials.where(~self.cube.status.isin(UNFINISHED).any(over) & (trials > 0))
        centre = (hits + z * z / 2) / (trials + z * z)
        radius = z * (hits * (trials - hits) / trials + z * z / 4) ** 0.5 / (trials + z * z)
        return Interval.between(hits / trials, (centre - radius).clip(0, 1), (centre + radius).clip(0, 1), runs=self)

    def choose(
        self, dimension: str, values: Values = "recovery_samples", *, allowed: Mask | Callable[[Any], Any] = True
    ) -> "Choice":
        """The label with the least median. Every other seed chooses it, and the rest are left to measure.

        `allowed` rules labels out. It is a mask, or a function that gives one from the choosing seeds' medians.
        """
        if dimension not in self.used.dims or self.cube.sizes.get("seed", 0) < 2:
            raise SettingsError(f"A choice needs a list of `{dimension}`, and two seeds.")
        choosing, measuring = (self.sel(seed=self.cube.seed.values[first::2]) for first in (0, 1))
        choosing.resamples = 1
        medians = choosing.median(self._values(values).sel(seed=choosing.cube.seed)).value
        complete = (medians.notnull() | ~choosing.used).all(dimension)  # A label without a result may be the best.
        medians = medians.where(complete).fillna(np.inf)
        mask = allowed(medians) if callable(allowed) else allowed
        return Choice(dimension, medians, xr.DataArray(mask).broadcast_like(medians), complete, measuring, self)

    def best(
        self, dimension: str, values: Values = "recovery_samples", *, allowed: Mask | Callable[[Any], Any] = True
    ) -> Estimate:
        """The least median along a dimension, measured on seeds that did not choose it. `choose` gives the label."""
        return self.choose(dimension, values, allowed=allowed).median(values)

    def stored(self, group: str, name: str) -> Interval:
        """An estimate that an earlier analysis has stored in a group, such as `fit`."""
        ends = (self.groups[group][name + end] for end in ("", "_low", "_high"))
        return replace(Interval.between(*ends, runs=self), resampled=True)

    def curves(self, name: str) -> xr.DataArray:
        """Each run's `curve_<name>` along `samples`, at counts that all share. It is NaN once a run has ended."""
        self._values(f"curve_{name}")
        return at_common_counts(self.cube, name)

    def in_pieces(self, estimate: Callable[["Runs"], xr.Dataset], *whole: str) -> xr.Dataset:
        """A function's results on parts of the cube whose resamples fit in memory. `whole` dimensions are not cut."""
        sizes = {str(name): size for name, size in self.used.sizes.items() if name not in whole and size > 1}
        runs = self
        if not self.used.any():  # Most cells of a large cube are usually not in use.
            (runs := copy.copy(self)).resamples = 1
        if not sizes or self.used.size * runs.resamples <= MAX_RESAMPLED:
            return estimate(runs)
        name = max(sizes, key=sizes.__getitem__)
        halves = (self.sel(**{name: labels}) for labels in np.array_split(self.cube[name].values, 2))
        pieces = [half.in_pieces(estimate, *whole) for half in halves]
        return xr.concat(pieces, name, data_vars="minimal", coords="minimal", compat="override", join="exact")

    def table(
        self, title: str, columns: Mapping[str, Column], *, name: str = "", note: str = "", where: Mask = True
    ) -> Table:
        """A row for each setting in use, or for those `where` a mask holds.

        A column is an estimate or an array, alone or with its format, or a function from a row's labels to its cell.
        """
        return tabulate(name, title, columns, self.used & where, note=note)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {size}" for name, size in self.asked.sizes.items())
        return f"Runs({sizes}). {self.provenance(intervals=False)}"


@dataclass(frozen=True)
class Choice:
    """The best label along one dimension, as half of the seeds chose it."""

    dimension: str
    medians: xr.DataArray  # of the choosing seeds
    allowed: xr.DataArray
    complete: xr.DataArray  # whether every label has a result
    measuring: Runs  # the other seeds
    runs: Runs

    @property
    def _allowed_medians(self) -> xr.DataArray:
        return self.medians.where(self.allowed, np.inf)

    @property
    def found(self) -> xr.DataArray:
        """Whether some allowed label has a finite median."""
        return self._allowed_medians.min(self.dimension) < np.inf

    def at_best(self, values: xr.DataArray) -> xr.DataArray:
        """Some values at the chosen label."""
        place = self._allowed_medians.argmin(self.dimension)
        return values.isel({self.dimension: place}).drop_vars(self.dimension)

    @property
    def label(self) -> xr.DataArray:
        return self.at_best(self.medians[self.dimension]).where(self.found)

    @property
    def bracketed(self) -> xr.DataArray:
        """Whether worse labels lie on both sides. At the edge of the sweep, or of those allowed, it may be beaten."""
        labels = self.medians[self.dimension].where(self.runs.used)
        inside = (labels.min(self.dimension) < self.label) & (self.label < labels.max(self.dimension))
        return inside & (self.at_best(self.medians) == self.medians.min(self.dimension))

    def median(self, values: Values = "recovery_samples") -> Estimate:
        """The measuring seeds' median at the chosen label."""
        samples, runs = self.runs._values(values).sel(seed=self.measuring.cube.seed), self.measuring
        strata = [self.at_best(x) if self.dimension in x.dims else x for x in runs._strata]
        draws = resampled(self.at_best(samples), self.at_best(runs.asked), strata, np.median, runs.resamples)
        known = self.complete & (self.found | self.allowed.all(self.dimension))
        return Estimate(draws, self.runs.used.any(self.dimension), self.runs).where(known)
