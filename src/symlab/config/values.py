"""Parsers for single settings. Each takes text or a Python value, and gives one canonical form or a remedy."""

import math
import re
import reprlib
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np

Parser = Callable[[Any], Any]

MAX_RUNS = 100_000
"""In one study."""


class BadValueError(ValueError):
    """A refusal that names the offending value, which may be one entry of a list."""

    def __init__(self, value: Any, remedy: str) -> None:
        super().__init__(remedy)
        self.value = value


def shown(value: Any) -> str:
    if value is None:
        return "(empty)"
    return (value[:60] if isinstance(value, str) else reprlib.repr(value).replace("'", "")) or '""'


def exactly(value: Any) -> str:
    """A setting in the fewest digits that read back as the same value, so that no two print alike.

    >>> [exactly(value) for value in (0.1, 0.1000001, 1 / 3, 2.5e-05, 64.0, 1700000001, "h4")]
    ['0.1', '0.1000001', '1/3', '2.5e-05', '64', '1700000001', 'h4']
    """
    if not isinstance(value, float) or not math.isfinite(value):
        return str(value)
    spellings = [f"{value:g}", str(Fraction(value).limit_denominator(100))]
    return next((text for text in spellings if parse_number(text) == value), repr(float(value)).removesuffix(".0"))


def plain(value: Any) -> Any:
    """Arrays and their entries, from NumPy, xarray or torch, as lists and single values."""
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if not hasattr(value, "__array__") or isinstance(value, np.generic):
        return value
    # Entries stay NumPy's, so that a float32 is read from its short spelling, as 0.1.
    array = np.asarray(value)
    return plain(list(array)) if array.ndim else array[()]


def _slips(typed: str, meant: str) -> int:
    """The fewest letters to add, drop, change or swap with a neighbour that turn one word into another."""
    cost = [[i + j for j in range(len(meant) + 1)] for i in range(len(typed) + 1)]
    for i, letter in enumerate(typed, 1):
        for j, other in enumerate(meant, 1):
            cost[i][j] = min(cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (letter != other))
            if i > 1 and j > 1 and typed[i - 2 : i] == meant[j - 2 : j][::-1]:
                cost[i][j] = min(cost[i][j], cost[i - 2][j - 2] + 1)
    return cost[-1][-1]


def _likely_meant(word: str, known: list[str]) -> str | None:
    """A name that is a slip or two away. Failing that, the only one that shortens the word, or lengthens it."""
    allowed = min(len(word) // 3, 2)
    slips = {name: _slips(word, name.lower()) for name in known if abs(len(name) - len(word)) <= allowed}
    if slips and min(slips.values()) <= allowed:
        return min(slips, key=slips.__getitem__)
    parts = word.split("_")
    related = [name for name in known if (len(name) > 2 and name in parts) or (len(word) > 2 and word in name)]
    return related[0] if len(related) == 1 else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence for someone who gave an unknown name. It guesses only where the guess is likely to be right.

    >>> [suggestion(word, ["rate", "search_seeds"]) for word in ("raet", "learning_rate", "teacher_scale")]
    ["Did you mean 'rate'?", "Did you mean 'rate'?", 'Choose from: rate, search_seeds.']
    """
    known = list(known)
    meant = _likely_meant(word.lower(), known)
    return f"Did you mean '{meant}'?" if meant else f"Choose from: {', '.join(known) or '(none)'}."


def parse_number(value: Any) -> float:
    """A finite number, in any of its spellings.

    >>> {parse_number(text) for text in ("1e-1", "0.10", " .1", "1/10", 0.1)}
    {0.1}
    """
    if isinstance(value, list):
        raise BadValueError(value, "write one number here, not a list.")
    try:
        numerator, slash, denominator = str(value).partition("/")
        number = float(numerator) / float(denominator) if slash else float(numerator)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if not math.isfinite(number):
        commas = " Use a point for decimals and brackets for a list, as in [0.1, 0.2]." if "," in str(value) else ""
        raise BadValueError(value, f"write one number, such as 64, 1e-3 or 1/2.{commas}")
    return number + 0.0  # -0.0 and 0.0 are one setting


def number(low: float, high: float, *, strict: bool = False) -> Parser:
    def parse(value: Any) -> float:
        parsed = parse_number(value)
        if not (low < parsed < high if strict else low <= parsed <= high):
            span = f"strictly between {low:g} and {high:g}" if strict else f"from {low:g} to {high:g}"
            raise BadValueError(value, f"choose a number {span}.")
        return parsed

    return parse


def whole(low: int, high: float) -> Parser:
    def parse(value: Any) -> int:
        parsed = parse_number(value)
        if not parsed.is_integer() or not low <= parsed <= high:
            raise BadValueError(value, f"choose a whole number from {low} to the limit of {high:,}.")
        return int(parsed)

    return parse


def multiple_of(step: int, high: int) -> Parser:
    def parse(value: Any) -> int:
        if (parsed := whole(step, high)(value)) % step:
            raise BadValueError(value, f"choose a multiple of {step}.")
        return int(parsed)

    return parse


def among(*options: int) -> Parser:
    def parse(value: Any) -> int:
        if parse_number(value) not in options:
            raise BadValueError(value, f"choose from {', '.join(map(str, options))}.")
        return int(parse_number(value))

    return parse


def choice(*options: str) -> Parser:
    def parse(value: Any) -> str:
        word = str(value).strip().lower()
        if word not in options:
            hint = suggestion(word, options)
            raise BadValueError(value, f"not one of {', '.join(options)}." + (f" {hint}" if "?" in hint else ""))
        return word

    return parse


def flag(value: Any) -> bool:
    if isinstance(value, list):
        raise BadValueError(value, "write true or false here, not a list.")
    return choice("true", "false", "yes", "no", "on", "off")(value) in ("true", "yes", "on")


def text(value: Any) -> str:
    if isinstance(value, dict | list) or value is None:
        raise BadValueError(value, "write one piece of text.")
    return str(value)


def swept(parse: Parser, order: Callable[[Any], Any] | None = None) -> Parser:
    """One value, or a list of them, which comes back sorted and without repeats."""

    def parse_all(value: Any) -> Any:
        if not isinstance(value := plain(value), list | range):
            return parse(value)
        if len(value) == 0:
            raise BadValueError(value, "give at least one value.")
        return sorted({parse(entry) for entry in value}, key=order)

    return parse_all


def listed(parse: Parser, order: Callable[[Any], Any] | None = None) -> Parser:
    """A list, for which one value may stand."""
    return lambda value: as_list(swept(parse, order)(value)) if value != [] else []


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def seeds(value: Any) -> Any:
    """A count, a list of seeds, or the first and the last of some, as in `1000 to 1099`."""
    if isinstance(value, str) and (ends := re.fullmatch(r"\s*(\d+)\s+to\s+(\d+)\s*", value.lower())):
        if not 0 <= int(ends[2]) - int(ends[1]) < MAX_RUNS:
            raise BadValueError(value, f"give the first seed and then the last, for at most {MAX_RUNS:,} seeds.")
        value = range(int(ends[1]), int(ends[2]) + 1)
    return swept(whole(0, 2**32))(value) if isinstance(value, list | range) else whole(1, MAX_RUNS)(value)


def seed_list(value: int | list[int]) -> list[int]:
    return value if isinstance(value, list) else list(range(value))
