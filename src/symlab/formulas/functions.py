"""Every operation that a formula can hold, in NumPy and in torch, with its derivatives."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import hermite_e

Tree = float | str | tuple[Any, ...]
"""A number, a name, or (an operation, its arguments...)."""

CONSTANTS = {"pi": math.pi, "e": math.e}
MAX_DEGREE = 12

HERMITES: dict[str, list[float]] = {
    f"{prefix}{n}": (scale * hermite_e.herme2poly([0] * n + [1])[::-1]).tolist()
    for n in range(1, MAX_DEGREE + 1)
    for prefix, scale in (("h", math.factorial(n) ** -0.5), ("he", 1))
}
"""The coefficients of each Hermite polynomial that a formula can call, highest first."""


class Operation(NamedTuple):
    in_numpy: Callable[..., Any]
    in_torch: Callable[..., Any]  # of tensors
    slopes: tuple[str, ...]  # its derivative in each argument, as a formula in a and b


def _special(name: str) -> Callable[[Any], Any]:
    def call(x: Any) -> Any:
        import scipy.special  # Planning does without it, unless a formula needs it.

        return getattr(scipy.special, name)(x)

    return call


def _alike(name: str, slope: str, in_numpy: Callable[[Any], Any] | None = None) -> Operation:
    """A function that NumPy and torch know by one name."""
    return Operation(in_numpy or getattr(np, name), lambda x: getattr(x, name)(), (slope,))


def _normal_cdf(x: Any) -> Any:
    return (-x / math.sqrt(2)).erfc() / 2


def _hermite(degree: int, prefix: str) -> Operation:
    """He_n for the prefix `he`, and He_n / sqrt(n!) for `h`."""
    factor = degree if prefix == "he" else math.sqrt(degree)
    top, *lower = HERMITES[f"{prefix}{degree}"]

    def value(x: Any) -> Any:
        total = top
        for coefficient in lower:
            total = total * x + coefficient
        return total

    return Operation(value, value, (f"{factor!r} * {prefix}{degree - 1}(a)" if degree > 1 else "1",))


def _comparison(compare: Callable[[Any, Any], Any]) -> Operation:
    return Operation(lambda a, b: 1.0 * compare(a, b), lambda a, b: compare(a, b).to(a.dtype), ("0", "0"))


def _arithmetic(function: Callable[..., Any], *slopes: str) -> Operation:
    return Operation(function, function, slopes)


_DENSITY = "exp(-a^2 / 2) / sqrt(2 * pi)"

FUNCTIONS: dict[str, Operation] = {
    "exp": _alike("exp", "exp(a)"),
    "log": _alike("log", "1 / a"),
    "log2": _alike("log2", "1 / (a * log(2))"),
    "log10": _alike("log10", "1 / (a * log(10))"),
    "sqrt": _alike("sqrt", "0.5 / sqrt(a)"),
    "sin": _alike("sin", "cos(a)"),
    "cos": _alike("cos", "-sin(a)"),
    "tan": _alike("tan", "1 + tan(a)^2"),
    "atan": _alike("atan", "1 / (1 + a^2)"),
    "sinh": _alike("sinh", "cosh(a)"),
    "cosh": _alike("cosh", "sinh(a)"),
    "tanh": _alike("tanh", "1 - tanh(a)^2"),
    "erf": _alike("erf", "2 / sqrt(pi) * exp(-a^2)", _special("erf")),
    "abs": Operation(np.abs, abs, ("sign(a)",)),
    "sign": Operation(np.sign, lambda x: x.sign(), ("0",)),
    "floor": Operation(np.floor, lambda x: x.floor(), ("0",)),
    "ceil": Operation(np.ceil, lambda x: x.ceil(), ("0",)),
    "relu": Operation(lambda x: np.maximum(x, 0), lambda x: x.relu(), ("a > 0",)),
    "sigmoid": Operation(_special("expit"), lambda x: x.sigmoid(), ("sigmoid(a) * (1 - sigmoid(a))",)),
    "softplus": Operation(
        lambda x: np.logaddexp(x, 0),
        lambda x: x.logaddexp(x.new_zeros(())),
        ("sigmoid(a)",),
    ),
    "normal_cdf": Operation(_special("ndtr"), _normal_cdf, (_DENSITY,)),
    "gelu": Operation(
        lambda x: x * _special("ndtr")(x),
        lambda x: x * _normal_cdf(x),
        (f"normal_cdf(a) + a * {_DENSITY}",),
    ),
    # At a tie the first argument counts, in autograd as in the derivative.
    "min": Operation(np.minimum, lambda a, b: b.where(b < a, a), ("a <= b", "a > b")),
    "max": Operation(np.maximum, lambda a, b: b.where(b > a, a), ("a >= b", "a < b")),
    **{f"{prefix}{n}": _hermite(n, prefix) for prefix in ("h", "he") for n in range(1, MAX_DEGREE + 1)},
}
"""What a formula can call by name."""

OPERATIONS: dict[str, Operation] = FUNCTIONS | {
    "+": _arithmetic(lambda a, b: a + b, "1", "1"),
    "-": _arithmetic(lambda a, b: a - b, "1", "-1"),
    "*": _arithmetic(lambda a, b: a * b, "b", "a"),
    "/": _arithmetic(lambda a, b: a / b, "1 / b", "-a / b^2"),
    "^": _arithmetic(lambda a, b: a**b, "b * a^(b - 1)", "log(a) * a^b"),
    "neg": _arithmetic(lambda a: -a, "-1"),
    "<": _comparison(lambda a, b: a < b),
    "<=": _comparison(lambda a, b: a <= b),
    ">": _comparison(lambda a, b: a > b),
    ">=": _comparison(lambda a, b: a >= b),
    "==": _comparison(lambda a, b: a == b),
    "!=": _comparison(lambda a, b: a != b),
    # ("if", condition, then, otherwise). Its derivative is taken branch by branch.
    "if": Operation(lambda c, a, b: np.where(c != 0, a, b), lambda c, a, b: a.where(c != 0, b), ()),
}
