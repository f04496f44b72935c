"""Tables of findings. They hold numbers, which become text only when they are shown."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..config.values import exactly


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


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: list[str]
    cells: Sequence[Sequence[Cell]]
    note: str = ""

    @property
    def rows(self) -> list[list[str]]:
        return [list(map(str, row)) for row in self.cells]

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
