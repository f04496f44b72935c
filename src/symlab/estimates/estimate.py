"""Labelled values that travel with their intervals. Censored is +inf, and unknown is NaN."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partialmethod
from typing import Any, Self

import numpy as np
import xarray as xr

from ..errors import SettingsError
from . import plots, tables, verdicts
from .bootstrap import DRAW
from .cells import Cells
from .labels import At, bare, part, slices
from .power_laws import joint_power, power_law

Mask = xr.DataArray | bool


@dataclass(frozen=True, eq=False, repr=False)
class Interval:
    """Values with their intervals. It has no resamples, and so no arithmetic."""

    _layers: xr.DataArray  # the value, and along DRAW whatever gives its interval
    used: xr.DataArray  # the cells that the study asked for. Fits, tables and plots skip the others
    runs: Cells | None = None
    resampled: bool = False  # whether a bootstrap gave the ends, which then mean little with few seeds

    @staticmethod
    def between(value: Any, low: Any = None, high: Any = None, *, runs: Cells | None = None) -> "Interval":
        """Values with ends that you computed. Without ends they have no sampling error."""
        parts = xr.broadcast(*(_array(value if end is None else end) for end in (None, low, high)))
        layers = xr.concat(parts, DRAW, coords="minimal", compat="override").transpose(..., DRAW)
        return Interval(layers, _within(runs.used, layers) if runs else xr.DataArray(True), runs)

    @property
    def value(self) -> xr.DataArray:
        return self._layers.isel({DRAW: 0})

    @cached_property
    def _ends(self) -> tuple[xr.DataArray, xr.DataArray]:
        return self._layers.isel({DRAW: 1}), self._layers.isel({DRAW: 2})

    def interval(self) -> tuple[xr.DataArray, xr.DataArray]:
        """The lower and the upper ends."""
        return self._ends

    @property
    def low(self) -> xr.DataArray:
        return self._ends[0]

    @property
    def high(self) -> xr.DataArray:
        return self._ends[1]

    def to_dataset(self, name: str = "value") -> xr.Dataset:
        """The variables `name`, `name_low` and `name_high`."""
        return xr.Dataset({name: self.value, f"{name}_low": self.low, f"{name}_high": self.high})

    def sel(self, **labels: Any) -> Self:
        used = self.used.sel({name: at for name, at in labels.items() if name in self.used.dims}, drop=True)
        return replace(self, _layers=self._layers.sel(labels, drop=True), used=used.reset_coords(drop=True))

    def where(self, condition: Mask) -> Self:
        """Make the other values unknown. A fit through one of them is then unknown too."""
        return replace(self, _layers=self._layers.where(bare(condition)).transpose(..., DRAW))

    def only(self, cells: Mask) -> Self:
        """Count the other cells as not asked for, so that fits, tables and plots skip them."""
        return replace(self, used=self.used & bare(cells))

    def series(self, *kept: str) -> Iterator[tuple[At, Self]]:
        """Each setting in use, along all dimensions but the kept ones, with its part of the values."""
        return ((at, self.sel(**at)) for at in slices(self.value, *kept) if part(self.used, at).any())

    def number(self, form: str = ".2f", words: str = "{}") -> tables.Number:
        """A single value with its interval, as a cell of a table."""
        return tables.Number(self.value.item(), form, self.low.item(), self.high.item(), words)

    def judge(
        self,
        equals: Any = None,
        *,
        at_least: Any = None,
        at_most: Any = None,
        covers: Any = None,
        within: float = 0,
        claim: verdicts.Claim | str = "The estimate",
        series: Mask = True,
        at: At | None = None,
        form: str = ".2f",
    ) -> verdicts.Verdicts:
        """Hold each series against one prediction: a value that it `equals`, a bound, or a value that it `covers`.

        It is consistent if all its interval is `within` that distance, inconsistent if none is, and else inconclusive.
        Only the `series` of a mask are judged, and only `at` some labels. `form` is the format of the measured value.
        """
        given = {"equals": equals, "at_least": at_least, "at_most": at_most, "covers": covers}
        if len(given := {kind: value for kind, value in given.items() if value is not None}) != 1:
            raise SettingsError("judge takes one prediction: a value, or one of at_least, at_most and covers.")
        ((kind, prediction),) = given.items()
        estimates = self.to_dataset().assign(prediction=_array(prediction))
        claim = verdicts.Claim(claim) if isinstance(claim, str) else claim
        trial = verdicts.Trial(claim, verdicts.Rule(kind, within), self.runs, self.resampled, form)
        return trial.of(estimates, xr.DataArray(series), at or {})

    def table(self, title: str = "estimates", *, form: str = ".3g", name: str = "", note: str = "") -> tables.Table:
        """A row for each setting. `Runs.table` takes several columns."""
        return tables.tabulate(name, title, {"estimate": (self, form)}, self.used, note=note)

    def plot(
        self,
        x: str | xr.DataArray | None = None,
        *,
        hue: str | Sequence[str] | None = None,
        col: str | Sequence[str] | None = None,
        ax: Any = None,
        **look: Any,
    ) -> plots.Plot:
        """Describe a figure with a series for each label of `hue`, and a panel for each of `col`. Nothing is pooled.

        `look` takes the fields of `Look`. With matplotlib axes as `ax`, the one panel is also drawn there.
        """
        plot = plots.describe(self.to_dataset(), self.used, self.runs, x, hue, col, plots.Look(**look))
        if ax is not None:
            plot.draw(ax)
        return plot

    def __format__(self, form: str) -> str:
        return str(self.number(form or ".2f")) if self.value.size == 1 else repr(self)

    def __repr__(self) -> str:
        return f"{self:.3g}" if self.value.size == 1 else repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def _array(values: Any) -> Any:
    return (bare(values) if isinstance(values, xr.DataArray) else xr.DataArray(values)).astype(float)


def _within(used: xr.DataArray, values: xr.DataArray) -> xr.DataArray:
    """A mask without the dimensions that some values have lost, and on their labels."""
    used = used.any([name for name in used.dims if name not in values.dims])
    return used.reindex({name: values[name].values for name in used.dims if name in values.coords}, fill_value=False)


def _draws_of(other: Any) -> Any:
    if isinstance(other, Estimate):
        return other.draws
    if isinstance(other, Interval):
        raise SettingsError("An Interval has no resamples, and so no arithmetic. Use mean(..., bootstrap=True).")
    if not isinstance(other, xr.DataArray) and np.ndim(other):
        raise SettingsError("Write the estimate first, as in estimate * cube.r, and give arrays their labels.")
    return bare(other)


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Interval):
    """Values with their bootstrap resamples. Whatever you compute from one has its own interval."""

    resampled: bool = True
    floor: float = -np.inf  # no interval reaches below it

    @property
    def draws(self) -> xr.DataArray:
        """Along the dimension `draw`: the value, and then its resamples."""
        return self._layers

    @cached_property
    def _ends(self) -> tuple[xr.DataArray, xr.DataArray]:
        """A resample with no value, such as a slope through a censored median, counts as extreme on both sides."""
        value, rest = self.value, self.draws.transpose(..., DRAW).values[..., 1:]
        tail, missing = (1 - (self.runs.confidence if self.runs else 0.95)) / 2, np.isnan(rest)
        low = np.quantile(np.where(missing, -np.inf, rest), tail, -1, method="lower").clip(min=self.floor)
        high = np.quantile(np.where(missing, np.inf, rest), 1 - tail, -1, method="higher")
        known = ~np.isnan(value.values) & ~missing.all(-1)
        return value.copy(data=np.where(known, low, np.nan)), value.copy(data=np.where(known, high, np.nan))

    def apply(self, function: Callable[..., Any], *others: Any) -> "Estimate":
        """A function of labelled arrays, applied to every resample. It must leave the dimension `draw` alone."""
        with np.errstate(all="ignore"):
            draws = function(self.draws, *map(_draws_of, others))
        if not isinstance(draws, xr.DataArray) or draws.sizes.get(DRAW) != self.draws.sizes[DRAW]:
            raise SettingsError("apply needs a function that keeps the dimension `draw`. Name what it reduces over.")
        used = self.used
        for other in others:
            used = used & other.used if isinstance(other, Estimate) else used
        return Estimate(_array(draws).transpose(..., DRAW), _within(used, draws), self.runs)

    def _combine(self, operation: Callable[[Any, Any], Any], other: Any) -> "Estimate":
        return self.apply(operation, other)

    __add__ = __radd__ = partialmethod(_combine, operator.add)
    __mul__ = __rmul__ = partialmethod(_combine, operator.mul)
    __sub__, __rsub__ = partialmethod(_combine, operator.sub), partialmethod(_combine, lambda own, other: other - own)
    __pow__, __rpow__ = partialmethod(_combine, operator.pow), partialmethod(_combine, lambda own, other: other**own)

    def __neg__(self) -> "Estimate":
        return self.apply(operator.neg)

    def __abs__(self) -> "Estimate":
        return self.apply(abs)

    def __truediv__(self, other: Any) -> "Estimate":
        """Division by a censored value is unknown. Plain arithmetic would give 0."""
        quotient = self.apply(operator.truediv, other)
        return quotient.where(_can_divide(other.value if isinstance(other, Estimate) else other))

    def __rtruediv__(self, other: Any) -> "Estimate":
        return self.apply(lambda own, above: above / own, other).where(_can_divide(self.value))

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """This lets `numpy.log(estimate)` work, and a NumPy number stand on the left."""
        if method != "__call__" or options or len(inputs) > 2:
            return NotImplemented
        if inputs[0] is self:
            return self / inputs[1] if function is np.divide else self.apply(function, *inputs[1:])
        if function is np.divide:
            return self.__rtruediv__(inputs[0])
        return self.apply(lambda own, other: function(other, own), inputs[0])

    def ratio(self, below: "Estimate | None" = None, **pair: tuple[Any, Any]) -> "Estimate":
        """For positive values: this over another, or one label over another: `procedure=("untied", "tied")`."""
        if (below is not None) + len(pair) != 1:
            raise SettingsError('ratio takes another estimate, or one pair of labels: procedure=("untied", "tied").')
        if below is None:
            ((name, labels),) = pair.items()
            return self.sel(**{name: labels[0]}).ratio(self.sel(**{name: labels[1]}))
        return replace(self / below, floor=0)

    def _along(self, dimension: str) -> xr.DataArray:
        if dimension not in self.value.dims:
            raise SettingsError(
                f"There is no dimension `{dimension}`. There are: {', '.join(map(str, self.value.dims))}."
            )
        return self.used.broadcast_like(self.value[dimension])

    def power(self, dimension: str, *, x: xr.DataArray | None = None, beside: str = "") -> "Estimate":
        """The least-squares slope of log value against log `dimension`, or against log `x`, which lies along that.

        It needs three points, and one that is censored makes it unknown. `beside` fits a second power with it.
        """
        used = self._along(dimension)
        if beside:
            return self.apply(lambda draws: joint_power(draws, used & self._along(beside), dimension, beside))
        return self.apply(lambda draws: power_law(draws[dimension] if x is None else x, draws, used, dimension)[0])

    def prefactor(self, dimension: str) -> "Estimate":
        """The c in the fit c x^e whose e `power` gives."""
        return self.apply(lambda draws: power_law(draws[dimension], draws, self._along(dimension), dimension)[1])


def _can_divide(divisor: Any) -> Any:
    return ((divisor := bare(divisor)) != 0) & (abs(divisor) < np.inf)
