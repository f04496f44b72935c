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


@dataclass(frozen=True)
class Claim:
    """A row of the table of verdicts."""

    source: str  # where the paper makes it
    order: int  # its place in the table
    statement: str
    prediction: str
    measured: str
    engine: str
    verdict: str


@dataclass
class Findings:
    groups: dict[str, xr.Dataset] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)

    def extend(self, other: "Findings") -> None:
        self.groups.update(other.groups)
        self.tables += other.tables
        self.claims += other.claims
        self.sentences += [sentence[0].upper() + sentence[1:] for sentence in other.sentences]
