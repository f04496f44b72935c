"""Walking through a cube's settings, and naming them for people."""

import itertools
from collections.abc import Iterator
from typing import Any

import xarray as xr

from ...config.values import exactly


def slices(data: xr.Dataset | xr.DataArray, *kept: str) -> Iterator[dict[str, Any]]:
    """Each combination of labels along all the labelled dimensions but the kept ones."""
    dimensions = [str(name) for name in data.dims if name not in kept and name in data.coords]
    for labels in itertools.product(*(data[name].values.tolist() for name in dimensions)):
        yield dict(zip(dimensions, labels, strict=True))


def named(selection: dict[str, Any]) -> str:
    """
    >>> named({"p": 4, "procedure": "tied", "rate": 0.10})
    'p = 4, tied, rate = 0.1'
    """
    return ", ".join(
        value if isinstance(value, str) else f"{key} = {exactly(value)}" for key, value in selection.items()
    )


def method(runs: xr.Dataset) -> str:
    """Which engines computed some runs, and whether exactly."""
    asked = (runs.run_engine != "").values
    engines = sorted({engine.split()[0] for engine in runs.run_engine.values[asked]})
    exact = runs.exact.values[asked]
    quality = "exact" if exact.all() else "exact and approximate" if exact.any() else "approximate"
    return f"{' and '.join(engines)} ({quality})"
