"""Walking through a cube's settings, and naming them for people."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import xarray as xr

from ..config.values import exactly
from ..engines.settings import DECLARED

Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)
At = dict[str, Any]
"""A label for each of some dimensions."""

_PLAIN = ("link", "procedure", "loss", "recovery", "group", "weights", "optimiser")
"""The settings whose labels speak for themselves."""
_ZERO = {"leaps": "exact SGD", "support": "full support", "shifts": "all shifts"}


def slices(data: xr.Dataset | xr.DataArray, *kept: str) -> Iterator[At]:
    """Each combination of labels along all the labelled dimensions but the kept ones."""
    dimensions = [str(name) for name in data.dims if name not in kept and name in data.coords]
    for labels in itertools.product(*(data[name].values.tolist() for name in dimensions)):
        yield dict(zip(dimensions, labels, strict=True))


def bare(values: Any) -> Any:
    """An array without its single-valued coordinates. A cube has dozens, and xarray copies them in every operation."""
    if not isinstance(values, xr.DataArray):
        return values
    single = [name for name, labels in values.coords.variables.items() if not labels.ndim]
    return values.drop_vars(single) if single else values


def part(data: Labelled, at: Mapping[str, Any]) -> Labelled:
    """The data at some labels. One for a dimension that the data lack is passed over."""
    return data.sel({name: label for name, label in at.items() if name in data.dims})


def _words(key: str, value: Any) -> str:
    if isinstance(value, str):
        if key in DECLARED and key not in _PLAIN:
            return f"{key.replace('_', ' ')} {value}"
        return value
    if key in _ZERO and value == 0:
        return _ZERO[key]
    return f"{value:,.0f} {key}" if key in ("leaps", "samples") else f"{key} = {exactly(value)}"


def named(at: Mapping[str, Any]) -> str:
    """Some settings in words.

    >>> named({"p": 4, "procedure": "tied", "rate": 0.10, "leaps": 0})
    'p = 4, tied, rate = 0.1, exact SGD'
    """
    flow = at.get("engine") == "flow"
    return ", ".join(_words(key, value) for key, value in at.items() if not (flow and key == "leaps"))
