"""One argument of an experiment's function: what its annotation allows, and its values as a cube's labels."""

import inspect
import math
import typing
from contextlib import suppress
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal, Self

from pydantic import BaseModel

from ..config.values import MAX_RUNS, BadValueError, Parser, as_list, flag, parse_number, plain, text
from .files import data_file


def _integer(value: Any) -> int:
    """Digits are read exactly, since a float has only 15 of them."""
    if str(value).strip().removeprefix("-").isdecimal():
        parsed = int(value)
    elif (parsed := int(parse_number(value))) != parse_number(value):
        raise BadValueError(value, "write a whole number.")
    if abs(parsed) >= 2**63:
        raise BadValueError(value, "choose a whole number that fits in 64 bits.")
    return parsed


_PARSERS: dict[str, Parser] = {"bool": flag, "int": _integer, "float": parse_number, "str": text, "Path": data_file}
_TYPES = (bool, int, float, str, Path)
_ALLOWED = "Annotate it with int, float, bool, str, Path or a Literal, or with one of those `| None`."


def _annotation(parameter: inspect.Parameter, scope: dict[str, Any]) -> Any:
    """Each is evaluated alone, since that of the result may name a module that is imported only for type checkers."""
    if parameter.annotation is parameter.empty:
        return next((kind for kind in _TYPES if isinstance(parameter.default, kind)), None)
    try:
        return typing.get_type_hints(SimpleNamespace(__annotations__={"": parameter.annotation}), scope)[""]
    except Exception as error:
        raise ValueError(f"has an annotation that cannot be read ({error}). {_ALLOWED}") from None


class Argument(BaseModel, frozen=True, extra="forbid"):
    """It is plain data, so that a stored study is read without its function."""

    type: Literal["bool", "int", "float", "str", "Path", "Literal"]
    options: list[bool | int | float | str] = []
    optional: bool = False
    default: list[Any] = []  # empty if there is none

    @classmethod
    def of(cls, parameter: inspect.Parameter, scope: dict[str, Any]) -> Self:
        """A refusal goes on from the argument's name."""
        annotation = _annotation(parameter, scope)
        is_union = typing.get_origin(annotation) in (typing.Union, UnionType)
        members = set(typing.get_args(annotation) if is_union else [annotation])
        optional = NoneType in members or parameter.default is None
        members.discard(NoneType)
        member = float if members == {int, float} else members.pop() if len(members) == 1 else None
        options = typing.get_args(member) if typing.get_origin(member) is Literal else ()
        if member in _TYPES:
            argument = cls(type=member.__name__, optional=optional)
        elif options and all(type(option) in (*_TYPES, NoneType) for option in options):
            given = [option for option in options if option is not None]
            argument = cls(type="Literal", options=given, optional=optional or None in options)
        elif parameter.annotation is parameter.empty:
            raise ValueError(f"has no annotation. {_ALLOWED}")
        else:
            raise ValueError(f"is annotated {inspect.formatannotation(annotation)}. {_ALLOWED}")
        if parameter.default is parameter.empty:
            return argument
        default = plain(parameter.default)
        try:  # A default file need not exist until it is used.
            default = str(default) if member is Path and default is not None else argument._one(default)
        except BadValueError as error:
            raise ValueError(f"cannot have the default {parameter.default!r}: {error}") from None
        return argument.model_copy(update={"default": [default]})

    def _one(self, value: Any) -> Any:
        for option in self.options:
            with suppress(BadValueError):
                if _PARSERS[type(option).__name__](value) == option:
                    return option
        if self.optional and (value is None or str(value).lower() == "none"):
            return None
        if self.type == "Literal":
            raise BadValueError(value, f"choose from {', '.join(map(str, self.options))}.")
        return _PARSERS[self.type](value)

    def _place(self, value: Any) -> tuple:
        if value is None:
            return ()
        return (self.options.index(value) if self.options else value["path"] if self.type == "Path" else value,)

    def parse(self, value: Any) -> Any:
        """One value, or a list of them, which comes back sorted and without repeats."""
        if not isinstance(value := plain(value), list | range):
            return self._one(value)
        if not 0 < len(value) <= MAX_RUNS:
            raise BadValueError(value, f"give at least one value, and at most the limit of {MAX_RUNS:,}.")
        values = {self._place(one): one for one in map(self._one, value)}
        return [values[place] for place in sorted(values)]

    def labels(self, parsed: Any) -> list[Any]:
        """A file's label is its name, unless two share one. None is NaN among numbers, and otherwise "none"."""
        values = as_list(parsed)
        if self.type == "Path":
            names = [value and Path(value["path"]).name for value in values]
            values = names if len(set(names)) == len(names) else [value and value["path"] for value in values]
        kinds = set(map(type, self.options))
        if self.type in ("int", "float") or (kinds and kinds <= {int, float}):
            return [math.nan if value is None else value for value in values]
        if self.type == "bool" and None not in values:
            return values
        return ["none" if value is None else str(value) for value in values]
