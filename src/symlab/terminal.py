"""Printing for people."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

# No markup: a path or a name in brackets is text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def duration(seconds: float) -> str:
    """
    >>> [duration(seconds) for seconds in (5, 600, 9000, 1e8)]
    ['5 s', '10 min', '2.5 h', '3.2 years']
    """
    for unit, size, limit in (("s", 1, 120), ("min", 60, 120), ("h", 3600, 10_000)):
        if seconds / size < limit:
            return f"{seconds / size:,.{int(unit == 'h')}f} {unit}"
    return f"{seconds / 31_557_600:.2g} years"


def counted(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun.

    >>> [counted(1, "run"), counted(1200, "run"), counted(0, "study", "studies")]
    ['1 run', '1,200 runs', '0 studies']
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def print_table(title: str | None, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*row)
    if title:
        out.print(f"\n{title}", style="bold")
    Console(markup=False, highlight=False, emoji=False, width=None if out.is_terminal else 1000).print(table)


def shown_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
