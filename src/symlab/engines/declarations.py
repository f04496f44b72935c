"""How a setting of a run is declared. A study's key, its row in the docs and its stored form all come from that."""

from dataclasses import MISSING, field
from typing import Any, NamedTuple

from ..config.values import Parser


class Declaration(NamedTuple):
    parse: Parser  # checks what the user gives. With `swept`, that may be a list
    meaning: str
    asked: Any  # a study's default
    read: Parser  # makes the run's value from what `parse` gives, or from its stored form
    by_value: bool  # whether engines take its values one by one, as in "loss=squared"
    per_study: bool  # whether it has one value for a whole study, and so cannot be a dimension
    variables: tuple[str, ...]  # those of its formula, if it is a function and not a number


def declare(
    default: Any,
    parse: Parser,
    meaning: str,
    *,
    asked: Any = MISSING,
    read: Parser = lambda value: value,
    by_value: bool = False,
    per_study: bool = False,
    variables: tuple[str, ...] = (),
) -> Any:
    """Declare a field of `RunSettings`. Its default must never change, since stored runs leave defaults out."""
    asked = default if asked is MISSING else asked
    declaration = Declaration(parse, meaning, asked, read, by_value, per_study, variables)
    return field(default=default, metadata={"declaration": declaration})
