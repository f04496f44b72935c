"""Tables of findings. They hold numbers, which become text only when they are shown."""

import html
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ..config.values import exactly

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Number:
    """
    >>> [str(n) for n in (Number(2.914, ".2f", 2.75, 3.21), Number(1 / 3), Number(math.nan), Number(1, words="{}/5"))]
    ['2.91 [2.75, 3.21]', '1/3', '-', '1/5']
    """

    value: float
    form: str = ""  # as `format` takes it. Without one, it has all the digits that it needs
    low: float = math.nan
    high: float = math.nan
    words: str = "{}"  # the text around it, or in its place

    def __str__(self) -> str:
        value, low, high = (
            format(x, self.form) if self.form else exactly(x) for x in (self.value, self.low, self.high)
        )
        exact = math.isnan(self.low) or self.low == self.high == self.value
        return self.words.format("-" if math.isnan(self.value) else value if exact else f"{value} [{low}, {high}]")

    def stored(self) -> dict[str, Any]:
        """JSON has no NaN and no infinity."""
        numbers = {key: float(getattr(self, key)) for key in ("value", "low", "high")}
        return asdict(self) | {key: x if math.isfinite(x) else str(x) for key, x in numbers.items()}

    @classmethod
    def from_stored(cls, cell: dict[str, Any]) -> "Number":
        return cls(float(cell["value"]), cell["form"], float(cell["low"]), float(cell["high"]), cell["words"])


Cell = str | Number
Column = Any
"""An estimate or an array, alone or with its format, or a function from a row's labels to its cell."""


def file_name(words: str) -> str:
    """
    >>> file_name("Gain / r, at d = 64")
    'gain_r_at_d_64'
    """
    return re.sub(r"\W+", "_", words.lower())[:60].strip("_") or "untitled"


@dataclass(frozen=True, repr=False)
class Table:
    name: str
    title: str
    header: list[str]
    cells: Sequence[Sequence[Cell]]
    note: str = ""

    @property
    def rows(self) -> list[list[str]]:
        return [list(map(str, row)) for row in self.cells]

    def __repr__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (self.header, *self.rows))
        return "\n".join([self.title, *lines, self.note]).strip()

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = row("th", self.header) + "".join(row("td", cells) for cells in self.rows)
        return f"<table><caption>{html.escape(self.title)}</caption>{body}</table><p>{html.escape(self.note)}</p>"

    def stored(self) -> dict[str, Any]:
        """An entry of a cube's attribute `tables`. `cells` has the numbers, and `rows` the same as text."""
        cells = [[cell.stored() if isinstance(cell, Number) else str(cell) for cell in row] for row in self.cells]
        return asdict(self) | {"cells": cells, "rows": self.rows}

    @classmethod
    def from_stored(cls, table: dict[str, Any]) -> "Table":
        rows = table["cells"]
        cells = [[Number.from_stored(cell) if isinstance(cell, dict) else cell for cell in row] for row in rows]
        return cls(table["name"], table["title"], table["header"], cells, table["note"])

    def columns(self) -> list[tuple[str, list[Any]]]:
        """The columns for a spreadsheet: numbers in full, and the ends of an interval in columns of their own."""
        columns = []
        for name, *cells in zip(self.header, *self.cells, strict=True):
            columns.append((str(name), [cell.value if isinstance(cell, Number) else cell for cell in cells]))
            for end in ("low", "high"):
                bounds = [getattr(cell, end, math.nan) for cell in cells]
                if not all(map(math.isnan, bounds)):
                    columns.append((f"{name} {end}", bounds))
        return columns


def _cells(arrays: "list[xr.DataArray]", form: str, used: "xr.DataArray") -> list[Cell]:
    """One column, from its values and perhaps the ends of their intervals."""
    value, *ends = (array.broadcast_like(used).transpose(*used.dims).values[used.values] for array in arrays)
    if value.dtype.kind not in "iuf":
        return list(map(str, value))
    return [Number(x, form, *bounds) for x, *bounds in zip(*(x.tolist() for x in (value, *ends)), strict=True)]


def tabulate(name: str, title: str, columns: Mapping[str, Column], used: "xr.DataArray", *, note: str = "") -> Table:
    """A row for each combination of the columns' labels that is `used`. A column that is all blank is left out."""
    import xarray as xr  # The report reads tables too, and starts faster without it.

    from .labels import named, slices

    data = {}
    for header, column in columns.items():
        if not callable(column):
            values, form = column if isinstance(column, tuple) else (column, ".2f")
            data[header] = [values] if isinstance(values, xr.DataArray) else [values.value, *values.interval()], form
    shape = xr.broadcast(*(arrays[0].reset_coords(drop=True) for arrays, _ in data.values()))[0] if data else used
    order = [name for name in dict.fromkeys([*used.dims, *shape.dims]) if name in shape.dims]
    used = used.any([name for name in used.dims if name not in order]).reset_coords(drop=True)
    used = used.reindex_like(shape, fill_value=False).broadcast_like(shape).transpose(*order)
    labelled = used.assign_coords({name: used[name].values for name in used.dims})
    rows = [at for at, is_used in zip(slices(labelled), used.values.flat, strict=True) if is_used]
    cells = [
        list(map(column, rows)) if callable(column) else _cells(*data[header], used)
        for header, column in columns.items()
    ]
    shown: dict[str, Sequence[Cell]] = {"setting": list(map(named, rows))}
    for place, (header, column) in enumerate(zip(columns, cells, strict=True)):
        if not place or any(str(cell).strip("-") for cell in column):
            shown[header] = column
    return Table(name or file_name(title), title, list(shown), list(map(list, zip(*shown.values(), strict=True))), note)
