"""Walking through a cube's settings, and naming them for people."""

import itertools
from collections.abc import Iterator
from typing import Any

import xarray as xr

from ..config.values import exactly


def slices(data: xr.Dataset | xr.DataArray, *kept: str) -> Iterator[dict[str, Any]]:
    """Each combination of labels along all the labelled dimensions but the kept ones."""
    dimensions = [str(name) for name in data.dims if name not in kept and name in data.coords]
    for labels in itertools.product(*(data[name].values.tolist() for name in dimensions)):
        yield dict(zip(dimensions, labels, strict=True))


_ZERO = {"leaps": "exact SGD", "support": "full support", "shifts": "all shifts"}


def _words(key: str, value: Any) -> str:
    if isinstance(value, str):
        return f"{key.replace('_', ' ')} {value}" if key in ("activation", "student_group") else value
    if key in _ZERO and value == 0:
        return _ZERO[key]
    return f"{value:,.0f} {key}" if key in ("leaps", "samples") else f"{key} = {exactly(value)}"


def named(selection: dict[str, Any]) -> str:
    """
    >>> named({"p": 4, "procedure": "tied", "rate": 0.10, "leaps": 0})
    'p = 4, tied, rate = 0.1, exact SGD'
    """
    flow = selection.get("engine") == "flow"
    return ", ".join(_words(key, value) for key, value in selection.items() if not (flow and key == "leaps"))


def method(runs: xr.Dataset) -> str:
    """Which engines computed some runs, and whether exactly."""
    asked = (runs.run_engine != "").values
    engines = sorted({engine.split()[0] for engine in runs.run_engine.values[asked]})
    exact = runs.exact.values[asked]
    quality = "exact" if exact.all() else "exact and approximate" if exact.any() else "approximate"
    return f"{' and '.join(engines)} ({quality})"
