"""Derivatives, by SymPy. It is handed a tree, and never a user's text."""

import operator
from functools import cache, reduce
from typing import Any

import sympy

from .functions import CONSTANTS, OPERATIONS, Tree
from .reader import read

_ARITHMETIC: dict[str, Any] = {"+": operator.add, "-": operator.sub, "*": operator.mul, "neg": operator.neg}


class _Opaque(sympy.Function):
    """An operation of which SymPy knows only the slopes. So a kink gives no delta, and a sigmoid stays in one piece."""

    def _eval_derivative(self, symbol: Any) -> Any:
        name = type(self).__name__
        if name == "if":
            return self.func(self.args[0], *(branch.diff(symbol) for branch in self.args[1:]))
        names = CONSTANTS | dict(zip("ab", self.args, strict=False))
        pairs = zip(OPERATIONS[name].slopes, self.args, strict=True)
        return sympy.Add(*(_expression(read(slope), names) * of.diff(symbol) for slope, of in pairs if of.has(symbol)))

    def _eval_evalf(self, _precision: int) -> None:
        return None


@cache
def _opaque(name: str) -> Any:
    return type(name, (_Opaque,), {})


def _expression(tree: Tree, names: dict[str, Any]) -> Any:
    if isinstance(tree, str):
        tree = names.get(tree, sympy.Symbol(tree))
    if isinstance(tree, float):
        return sympy.Integer(int(tree)) if tree in (0, 1) else sympy.Float(tree)
    if not isinstance(tree, tuple):
        return tree
    operation = _ARITHMETIC.get(tree[0]) or _opaque(tree[0])
    return operation(*(_expression(argument, names) for argument in tree[1:]))


def _tree(expression: Any) -> Tree:
    if expression.is_Symbol:
        return str(expression.name)
    if expression.is_Number:
        return float(expression)
    arguments = list(map(_tree, expression.args))
    if expression.is_Add or expression.is_Mul:
        return reduce(lambda left, right: ("+" if expression.is_Add else "*", left, right), arguments)
    name = "^" if expression.is_Pow else type(expression).__name__
    return arguments[0] if name == "^" and arguments[1] == 1 else (name, *arguments)


def derivative(tree: Tree, name: str) -> Tree:
    return _tree(_expression(tree, {}).diff(sympy.Symbol(name)))
