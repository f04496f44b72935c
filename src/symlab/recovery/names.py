"""The names that a study's formulas use: its sizes, and those of `let`. Here they get their values."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..config.values import BadValueError, Parser, exactly, suggestion
from ..engines.settings import DECLARED
from ..engines.written import Written, WrittenCount, nearest, number_or_formula, several
from ..formulas import CONSTANTS, Formula, FormulaError
from ..formulas.reader import function_named
from ..formulas.tokens import NAME

SIZES = ("d", "r", "p", "width", "orbits", "batch", "data")
"""The keys that any formula may name."""

_FEATURE = re.compile(r"z([1-9]\d*)")


def parse_let(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise BadValueError(value, "give each name its value or values, as in {alpha: [1, 2, 4]}.")
    for name in map(str, value):
        if not re.fullmatch(NAME, name):
            raise BadValueError(name, "a name begins with a letter, and holds only letters, digits and _.")
        if function_named(name) or name in (*CONSTANTS, "π", "if", "else") or re.fullmatch(r"z_?\d*", name):
            raise BadValueError(name, "this name has a meaning in formulas already. Choose another.")
    return {str(name): several(number_or_formula)(entry) for name, entry in value.items()}


def features_in(link: Any) -> int:
    """The k of a link that is written in z1 ... zk, or 0."""
    names = Formula.read(link).variables if isinstance(link, Written) else ()
    return max((int(found[1]) for name in names if (found := _FEATURE.fullmatch(name))), default=0)


class Binding:
    """One value of each key, as it was asked for. Indexing gives it with the names in its formula replaced."""

    def __init__(
        self, asked: dict[str, Any], parsers: Mapping[str, Parser], derived: Mapping[str, Callable[["Binding"], Any]]
    ) -> None:
        """`parsers` has every key but the names of `let`. `derived` says how some sizes follow from other keys."""
        self.asked, self.parsers, self.derived = asked, parsers, derived
        self.own = [name for name in asked if name not in parsers and asked[name] is not None]
        self._pending: list[str] = []

    def __getitem__(self, key: str) -> Any:
        if not isinstance(text := self.asked[key], Written):
            return text
        if key in self._pending:
            raise ValueError(f"{' needs '.join([*self._pending, key])}. Give one of them as a number.")
        self._pending.append(key)
        try:
            return self._bound(key, text)
        except FormulaError as error:
            raise ValueError(f"{key} = {text}: {error}") from None
        finally:
            self._pending.pop()

    def _named(self, name: str) -> float:
        value = self.derived[name](self) if name in self.derived else self[name]
        if not isinstance(value, int | float):
            raise FormulaError(f"this study gives `{name}` no number. Write the number, or name it under `let`.")
        return value

    def _bound(self, key: str, text: Written) -> Any:
        formula, variables = Formula.read(text), DECLARED[key].variables if key in DECLARED else ()
        values = {}
        for name in sorted(formula.variables):
            place = found.start() if (found := re.search(rf"(?<!\w){name}(?!\w)", text)) else 0
            if name in variables and name in self.own:
                raise FormulaError.at(text, place, f"{name} is this key's own variable. Rename it under `let`.")
            if name in variables or (key == "link" and _FEATURE.fullmatch(name)):
                continue
            if name not in (*SIZES, *self.own):
                raise FormulaError.at(text, place, self._unknown(name, key, variables))
            values[name] = self._named(name)
        bound = formula.given(values)
        if variables:
            return bound
        number = nearest(float(bound())) if isinstance(text, WrittenCount) else float(bound())
        try:
            return self.parsers[key](number) if key in self.parsers else number
        except BadValueError as error:
            where = ", ".join(f"{name} = {exactly(value)}" for name, value in values.items())
            raise FormulaError(f"it is {exactly(number)} at {where}: {error}") from None

    def _unknown(self, name: str, key: str, variables: tuple[str, ...]) -> str:
        known = [*variables, *(["z1", "z2"] if key == "link" else []), *SIZES, *self.own]
        if re.fullmatch(f"(?:{'|'.join(known)}){{2,}}", name):
            hint = " Write a product with *."
        elif "?" in (guess := suggestion(name, known)):
            hint = f" {guess}"
        elif self.asked[key] == name and variables:  # It may be meant as a word, and the key's meaning lists those.
            hint = " About this key: " + re.sub(r"\[(.*?)\]\(.*?\)", r"\1", DECLARED[key].meaning)
        else:
            hint = ""
        return f"the name {name} is unknown.{hint} This formula may use {', '.join(known)}, and any name under `let`."
