"""The parsers of settings that may be formulas. A study holds their text, and each of its runs their values."""

import re
from collections.abc import Callable
from typing import Any

from ..config.values import BadValueError, Parser, number, parse_number, suggestion, swept, whole
from ..formulas import Formula, FormulaError
from ..freezing import Frozen, freeze


class Written(str):
    """The canonical text of a formula whose names have no values yet."""


class WrittenCount(Written):
    """A formula whose value is rounded to the nearest whole number."""


def label_of(value: Any) -> Any:
    """A setting as a cube labels it: a number, or a piece of text."""
    if isinstance(value, Frozen):
        return value.name
    if isinstance(value, Formula) and isinstance(value.tree, float):
        return value.tree
    return str(value) if isinstance(value, Written) else getattr(value, "label", value)


def numbers_first(value: Any) -> tuple[bool, Any]:
    return isinstance(label := label_of(value), str), label


def several(parse: Parser) -> Parser:
    """One value or a list, in which numbers, formulas and code may mix."""
    return swept(parse, numbers_first)


def read_formula(value: Any) -> Formula:
    if not isinstance(value, str | Formula):
        return Formula(parse_number(value))
    try:
        return Formula.read(str(value))
    except FormulaError as error:
        raise BadValueError(value, str(error)) from None


def bound_formula(value: Any) -> Formula:
    """A run's own formula, from its stored form."""
    return read_formula(value).given()


def number_or_formula(value: Any) -> float | Written:
    try:
        return parse_number(value)
    except BadValueError:
        if not isinstance(value, str) or value.strip().lower() in ("", "nan", "inf", "-inf", "infinity"):
            raise
    formula = read_formula(value)
    try:
        return Written(formula.label) if formula.variables else float(formula.given()())
    except FormulaError as error:
        raise BadValueError(value, str(error)) from None


def real(low: float, high: float, check: Callable[[Any], float] | None = None) -> Parser:
    """A number in a range, or a formula for one."""

    def parse(value: Any) -> float | Written:
        parsed = number_or_formula(value)
        return parsed if isinstance(parsed, Written) else (check or number(low, high))(_as_typed(value, parsed))

    return parse


def count(low: int, high: float) -> Parser:
    """A whole number in a range, or a formula for one."""

    def parse(value: Any) -> int | Written:
        if isinstance(parsed := number_or_formula(value), Written):
            return WrittenCount(parsed)
        typed = _as_typed(value, parsed)
        return int(whole(low, high)(value if typed is value else nearest(parsed)))

    return parse


def _as_typed(value: Any, parsed: float) -> Any:
    """A plain number as it was typed, so that a refusal shows that, or else a formula's value."""
    try:
        parse_number(value)
    except BadValueError:
        return parsed
    return value


def nearest(value: float) -> int:
    return int(value) if value.is_integer() else int((value + 0.5) // 1)


def names_code(value: Any) -> bool:
    """Whether it is "mine.py:name", a Python object, or the stored form of either."""
    if isinstance(value, str):
        return ":" in value and not value.lstrip().startswith(("lambda", "{"))
    return isinstance(value, Frozen) or bool(Frozen.from_json(value)) or callable(value)


def part(*words: str, code: bool = False) -> Parser:
    """One of some words, or a number, a formula or, with `code`, a user's function."""

    def parse(value: Any) -> Any:
        if code and not isinstance(value, Formula) and names_code(value):
            return freeze(value)
        if (word := str(value).strip().lower()) in words:
            return word
        if re.fullmatch("[a-z_]{4,}", word) and "?" in (hint := suggestion(word, words)):
            raise BadValueError(value, f"not one of {', '.join(words)}. {hint}")
        return number_or_formula(str(value) if isinstance(value, Formula) else value)

    return parse


def read_part(*words: str) -> Parser:
    """The run's value of what `part` gives, once its names have their values."""

    def read(value: Any) -> Any:
        if isinstance(value, dict | Frozen):
            return freeze(value)
        return value if value in words else bound_formula(value)

    return read
