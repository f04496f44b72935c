"""Parsers for single settings. Each takes text or a Python value, and gives one canonical form or a remedy."""

import difflib
import math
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


def suggestion(word: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.55)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(known) or '(none)'}."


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
    """A count, or a list of seeds."""
    return swept(whole(0, 2**32))(value) if isinstance(value, list | range) else whole(1, MAX_RUNS)(value)


def seed_list(value: int | list[int]) -> list[int]:
    return value if isinstance(value, list) else list(range(value))
