"""Translates a built-in link or a formula into a program for the compiled kernel."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..formulas import Formula
from ..formulas.functions import HERMITES, Tree
from ..kernels.network import programs as kernel
from ..model.links import Link

_MAX_DEGREE = 32

_OPERATIONS = {
    **{"exp": kernel.EXP, "log": kernel.LOG, "sqrt": kernel.SQRT, "abs": kernel.ABS, "relu": kernel.RELU},
    **{"tanh": kernel.TANH, "sigmoid": kernel.SIGMOID, "softplus": kernel.SOFTPLUS, "normal_erf": kernel.ERF},
    **{"sin": kernel.SIN, "cos": kernel.COS, "atan": kernel.ATAN, "floor": kernel.FLOOR, "^": kernel.POWER},
    **{"+": kernel.ADD, "*": kernel.MULTIPLY, "/": kernel.DIVIDE, ">": kernel.GREATER, "keep": kernel.KEEP},
}
_NORMAL_CDF = ("*", 0.5, ("+", 1.0, ("normal_erf", "a")))
_DEFINITIONS: dict[str, Tree] = {
    "neg": ("*", -1.0, "a"),
    "-": ("+", "a", ("neg", "b")),
    "<": (">", "b", "a"),
    "<=": ("-", 1.0, (">", "a", "b")),
    ">=": ("<=", "b", "a"),
    "!=": ("+", (">", "a", "b"), (">", "b", "a")),
    "==": ("-", 1.0, ("!=", "a", "b")),
    "if": ("+", ("keep", "b", ("abs", "a")), ("keep", "c", ("<=", ("abs", "a"), 0.0))),
    "min": ("if", ("<", "b", "a"), "b", "a"),
    "max": ("if", (">", "b", "a"), "b", "a"),
    "sign": ("-", (">", "a", 0.0), ("<", "a", 0.0)),
    "ceil": ("neg", ("floor", ("neg", "a"))),
    "log2": ("/", ("log", "a"), math.log(2)),
    "log10": ("/", ("log", "a"), math.log(10)),
    "tan": ("/", ("sin", "a"), ("cos", "a")),
    "sinh": ("*", ("tanh", "a"), ("cosh", "a")),
    "cosh": ("*", 0.5, ("+", ("exp", "a"), ("exp", ("neg", "a")))),
    "erf": ("normal_erf", ("*", math.sqrt(2), "a")),
    "normal_cdf": _NORMAL_CDF,
    "gelu": ("*", "a", _NORMAL_CDF),
}
"""The other operations of a formula, in terms of the kernel's. Their arguments are a, b and c."""


class _Instruction(NamedTuple):
    operation: int
    first: int = 0
    second: int = 0
    scale: float = 1
    shift: float = 0
    numbers: tuple[float, ...] = ()


_FIRST_VARIABLE = _Instruction(kernel.VARIABLE)


class _Term(NamedTuple):
    """A polynomial of an instruction that is not written down yet, so that sums and multiples can fold into it."""

    base: _Instruction
    powers: tuple[float, ...] = (1.0, 0.0)  # highest first

    @property
    def degree(self) -> int:
        return len(self.powers) - 1

    @property
    def is_monomial(self) -> bool:
        return not any(self.powers[1:])


def _polynomial(result: int, powers: Sequence[float]) -> _Instruction:
    pairs = np.column_stack([powers, [0, *np.polyder(np.array(powers))]])
    return _Instruction(kernel.POLYNOMIAL, result, len(powers), numbers=tuple(pairs.ravel().tolist()))


class _Translation:
    def __init__(self) -> None:
        self.results = {_FIRST_VARIABLE: 0}  # An instruction is written down once, however often it is used.

    def instruction(self, term: _Term) -> _Instruction:
        if term.degree > 1:
            return _polynomial(self.result(_Term(term.base)), term.powers)
        scale, shift = (0.0, *term.powers)[-2:]
        return term.base._replace(scale=scale * term.base.scale, shift=scale * term.base.shift + shift)

    def result(self, term: _Term) -> int:
        instruction = self.instruction(term)
        return self.results.setdefault(instruction, len(self.results))

    def compose(self, powers: Sequence[float], inner: _Term) -> _Term:
        """A polynomial of a term. A sum is never multiplied out, since that could lose digits."""
        return _Term(self.instruction(inner), tuple(powers))

    def apply(self, name: str, terms: list[_Term]) -> _Term:
        a, b = terms[0], terms[-1]
        alike = a.base == b.base or not a.degree or not b.degree
        base, number = a.base if a.degree else b.base, None if b.degree else b.powers[0]
        if name == "+" and alike:
            return _Term(base, tuple(np.polyadd(a.powers, b.powers).tolist()))
        if name == "*" and alike and (a.is_monomial or b.is_monomial) and a.degree + b.degree <= _MAX_DEGREE:
            return _Term(base, tuple(np.convolve(a.powers, b.powers).tolist()))
        if name == "/" and number:
            return _Term(base, tuple(power / number for power in a.powers))
        if name == "^" and number is not None and number.is_integer() and abs(number) <= _MAX_DEGREE:
            power = self.compose([1.0, *[0.0] * abs(int(number))], a)
            return power if number >= 0 else self.apply("/", [self.term(1.0, {}), power])
        if name == "^" and number == 0.5:
            return self.apply("sqrt", [a])
        if name == "^" and not a.degree and a.powers[0] > 0:
            return self.term(("exp", ("*", math.log(a.powers[0]), "b")), {"b": b})
        if name in _DEFINITIONS:
            return self.term(_DEFINITIONS[name], dict(zip("abc", terms, strict=False)))
        if name in _OPERATIONS:
            # The first is written down last, since the kernel still holds the latest result.
            second, first = self.result(b), self.result(a)
            return _Term(_Instruction(_OPERATIONS[name], first, second))
        return self.compose(HERMITES[name], a)

    def term(self, tree: Tree, names: Mapping[str, _Term]) -> _Term:
        if isinstance(tree, tuple):
            return self.apply(tree[0], [self.term(argument, names) for argument in tree[1:]])
        return names[tree] if isinstance(tree, str) else _Term(_FIRST_VARIABLE, (float(tree),))


def _program(instructions: list[_Instruction]) -> np.ndarray:
    rows = np.zeros((len(instructions), kernel.NUMBERS + 1 + max(len(each.numbers) for each in instructions)))
    for row, (*columns, numbers) in zip(rows, instructions, strict=True):
        row[: kernel.NUMBERS + len(numbers)] = [*columns, *numbers]
    return rows


_NAMED = {
    "relu": _Instruction(kernel.RELU, shift=-kernel.MEAN_SIZE / 2, numbers=(0.5,)),
    "abs": _Instruction(kernel.ABS, shift=-kernel.MEAN_SIZE),
    "tanh": _Instruction(kernel.TANH),
    "erf": _Instruction(kernel.ERF),
}


@lru_cache(maxsize=256)
def program_of(function: Link | Formula, *variables: str) -> np.ndarray:
    """The function as a program. The kernel gets a formula's variables in this order.

    >>> len(program_of(Formula.read("(u^4 - 6 * u^2 + 3) / sqrt(24)"), "u"))
    1
    """
    if isinstance(function, Link):
        return _program([_polynomial(0, function.powers.tolist()) if function.polynomial else _NAMED[function.label]])
    translation = _Translation()
    names = {name: _Term(_Instruction(kernel.VARIABLE, second=place)) for place, name in enumerate(variables)}
    last = translation.instruction(translation.term(function.given().tree, names))
    return _program([*list(translation.results)[1:], last])
