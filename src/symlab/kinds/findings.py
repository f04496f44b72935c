"""What an analysis hands back."""

from dataclasses import dataclass, field

import xarray as xr


@dataclass(frozen=True)
class Table:
    """Text, ready for the terminal or the report."""

    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


@dataclass
class Findings:
    groups: dict[str, xr.Dataset] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)

    def extend(self, other: "Findings") -> None:
        self.groups.update(other.groups)
        self.tables += other.tables
