"""A parsed formula, and all that can be done with one."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from . import printing
from .functions import CONSTANTS, OPERATIONS, Tree
from .reader import read
from .tokens import FormulaError


def _names(tree: Tree) -> frozenset[str]:
    if isinstance(tree, tuple):
        return frozenset().union(*map(_names, tree[1:]))
    return frozenset([tree] if isinstance(tree, str) else [])


def _renamed(tree: Tree, old: str, new: str) -> Tree:
    if isinstance(tree, tuple):
        return (tree[0], *(_renamed(argument, old, new) for argument in tree[1:]))
    return new if tree == old else tree


def _degree(tree: Tree, name: str) -> float:
    if not isinstance(tree, tuple):
        return tree == name
    degrees = [_degree(argument, name) for argument in tree[1:]]
    match tree:
        case ("+" | "-" | "neg", *_):
            return max(degrees)
        case ("*", *_):
            return sum(degrees)
        case ("/", *_) if not degrees[1]:
            return degrees[0]
        case ("^", _, float(power)) if power.is_integer() and power > 0:
            return degrees[0] * power
        case (function, _) if hermite := re.fullmatch(r"he?(\d+)", function):
            return degrees[0] * int(hermite[1])
    return math.inf if any(degrees) else 0


def _in_numpy(tree: Tree, values: Mapping[str, Any]) -> Any:
    if isinstance(tree, tuple):
        return OPERATIONS[tree[0]].in_numpy(*(_in_numpy(argument, values) for argument in tree[1:]))
    return np.asarray(values[tree] if isinstance(tree, str) else tree, float)


def _in_torch(tree: Tree, values: Mapping[str, Any], like: Any) -> Any:
    if not isinstance(tree, tuple):
        return values[tree] if isinstance(tree, str) else tree
    arguments = [_in_torch(argument, values, like) for argument in tree[1:]]
    if tree[0] not in ("+", "-", "*", "/", "^", "neg"):
        arguments = [like.new_full((), each) if isinstance(each, int | float) else each for each in arguments]
    return OPERATIONS[tree[0]].in_torch(*arguments)


def _folded(tree: Tree, values: Mapping[str, float]) -> Tree:
    """The tree with values in the place of their names, and with each part that is then constant worked out."""
    if not isinstance(tree, tuple):
        return float(values[tree]) + 0.0 if isinstance(tree, str) and tree in values else tree
    if tree[0] == "if" and isinstance(condition := _folded(tree[1], values), float):
        return _folded(tree[2 if condition else 3], values)
    folded = (tree[0], *(_folded(argument, values) for argument in tree[1:]))
    match folded:
        case ("log", ("+", 1.0, ("exp", power)) | ("+", ("exp", power), 1.0)):
            return ("softplus", power)  # The same function, which does not overflow.
    if not all(isinstance(argument, float) for argument in folded[1:]):
        return folded
    with np.errstate(all="ignore"):
        value = float(_in_numpy(folded, {}))
    if not math.isfinite(value):
        raise FormulaError(f"its part {printing.label(tree)} is {printing.label(folded)}, which is not finite.")
    # Libraries differ in a function's last digit, and a run's identity must not.
    return (
        value + 0.0 if tree[0] in ("+", "-", "*", "/", "neg", "sqrt") or value.is_integer() else float(f"{value:.14g}")
    )


@dataclass(frozen=True)
class Formula:
    """A function of some named variables. Two spellings of one tree are equal.

    >>> formula = Formula.read("a * z**2").given({"a": 3})
    >>> formula.label, sorted(formula.variables), float(formula(z=2)), formula.derivative("z").label
    ('3*z^2', ['z'], 12.0, '6*z')
    """

    tree: Tree

    @staticmethod
    @lru_cache(maxsize=4096)
    def read(text: str) -> "Formula":
        """The formula as it is written. `given` then works out its constant parts."""
        return Formula(read(text))

    def given(self, values: Mapping[str, float] | None = None) -> "Formula":
        """The formula with these names, and pi and e, replaced by their values."""
        return Formula(_folded(self.tree, {**CONSTANTS, **(values or {})}))

    def renamed(self, old: str, new: str) -> "Formula":
        return Formula(_renamed(self.tree, old, new)) if old in self.variables else self

    @cached_property
    def label(self) -> str:
        """Its canonical text, which reads back as the same formula."""
        return printing.label(self.tree)

    def __str__(self) -> str:
        return self.label

    @cached_property
    def variables(self) -> frozenset[str]:
        return _names(self.tree) - CONSTANTS.keys()

    def __call__(self, **values: Any) -> np.ndarray:
        """Its values in float64, in the shape to which all the arguments broadcast, used or not."""
        with np.errstate(all="ignore"):
            result = _in_numpy(self.tree, CONSTANTS | values)
        shape = np.broadcast_shapes(*map(np.shape, values.values()))
        return np.array(np.broadcast_to(result, shape))

    def degree(self, name: str) -> float:
        """A bound on its degree as a polynomial in one variable. It is infinite if it is not written as one."""
        return _degree(self.tree, name)

    def derivative(self, name: str) -> "Formula":
        """The derivative in one variable. At a kink, relu has the slope 0, as in torch."""
        return _derivative(self, name)

    def in_torch(self) -> Callable[..., Any]:
        """A function of tensors, given by name, that autograd can follow. It broadcasts as a call does."""
        import torch

        tree = self.given().tree

        def function(**values: Any) -> Any:
            tensors = [value for value in values.values() if isinstance(value, torch.Tensor)]
            result = torch.as_tensor(_in_torch(tree, values, tensors[0]), dtype=tensors[0].dtype)
            return torch.broadcast_tensors(result.to(tensors[0].device), *tensors)[0]

        return function


@lru_cache(maxsize=256)
def _derivative(formula: Formula, name: str) -> Formula:
    from .calculus import derivative  # It loads SymPy, which planning does without.

    return Formula(derivative(formula.given().tree, name)).given()
