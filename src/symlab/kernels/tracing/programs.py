"""A link, an activation or a loss on traced vectors.

The network kernel's interpreter is run here as plain Python, with traced operations in place of its own. Its branches
are then taken once, while the function is written, and only the arithmetic is left.
"""

import types
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ..network import programs
from . import values

_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(values, name) for name in ("sqrt", "where", "maximum", "minimum", "polynomial", "view", "convert")
    },
    "fma": values.fma,
    "full_like": lambda _, number: float(number),
    "item": lambda array, place: array.item(place),
    "load8": lambda rows, place: rows[place],
    "store": lambda rows, place, value: rows.__setitem__(place, value),
    "rolled": lambda: None,
}


@cache
def _as_python(kernel: Any) -> Callable[..., Any]:
    names = kernel.py_func.__globals__
    helpers = {name: partial(_on_values, helper) for name, helper in names.items() if hasattr(helper, "py_func")}
    return types.FunctionType(kernel.py_func.__code__, names | helpers | _OPERATIONS)


def _on_values(kernel: Any, *arguments: Any) -> Any:
    return _as_python(kernel)(*arguments)


def value_and_slope(program: np.ndarray, variables: Sequence[Any]) -> tuple[Any, Any]:
    """The slope is in the first variable. The program must have no instruction that takes one number at a time."""
    value, slope = dict[int, Any](), dict[int, Any]()
    _on_values(programs.evaluate, program, variables, 1, 0, [1.0], value, slope, defaultdict(float))
    return value[0], slope[0]
