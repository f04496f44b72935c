"""Text that leaves symlab for other programs."""

import re
from typing import Any

_NUMBER = re.compile(r"-(inf|\d+\.?\d*(e[+-]?\d+)?)")


def spreadsheet_text(value: Any) -> Any:
    """Keep a spreadsheet from reading a label as a formula.

    >>> [spreadsheet_text(value) for value in ("-h4", "-0.25", -1)]
    ["'-h4", '-0.25', -1]
    """
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value)
    return f"'{value}" if formula else value
