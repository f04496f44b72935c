"""Text that leaves symlab for other programs."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

_NUMBER = re.compile(r"-(inf|\d+\.?\d*(e[+-]?\d+)?)")
_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def spreadsheet_text(value: Any) -> Any:
    """Keep a spreadsheet from reading a label as a formula.

    >>> [spreadsheet_text(value) for value in ("-h4", "-0.25", -1)]
    ["'-h4", '-0.25', -1]
    """
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value)
    return f"'{value}" if formula else value


def latex_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    top, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in (header, *rows))
    lines = [rf"\begin{{tabular}}{{{'l' * len(header)}}}", r"\hline", top, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])
