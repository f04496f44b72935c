"""`@symlab.experiment`."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from ..config.sections import Section, setting
from ..config.values import number, whole
from ..errors import SettingsError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class Forecast(Section):
    seconds: float = setting(1.0, number(1e-6, 1e9), "The CPU time of one run.")
    megabytes: float = setting(600.0, number(1, 1e8), "The memory of one run.")


class _Options(Forecast):
    version: int | None = setting(None, whole(0, 10**9), "It stands for the code in each run's identity.")


@overload
def experiment(function: Callable[Arguments, Returned], /) -> Callable[Arguments, Returned]: ...
@overload
def experiment(
    *, seconds: float = ..., megabytes: float = ..., version: int | None = ...
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]: ...
def experiment(function: Any = None, /, **options: Any) -> Any:
    """Mark a function as an experiment: its arguments are settings, and it returns one run's results as a dict.

    `seconds` and `megabytes` forecast the cost of one run. With a `version`, an edit keeps the stored runs until that
    number is raised. The function can still be called as before. docs/code.md has the rest.

    An optional argument is annotated with `| None`. In the cube, `None` has the label NaN among numbers, and otherwise
    `none`. No argument may be named like one of symlab's keys or variables, such as `name`, `path` or `status`. The
    study's `seeds` are 5 by default, and its `device` is no part of a run's identity. A result may also be a pair of
    axis names and an array, such as `(["step"], losses)`. The cube holds all results as floats.

    >>> @experiment(seconds=20)
    ... def square(x: float):
    ...     return {"y": x * x}
    >>> square(3)
    {'y': 9}
    """
    chosen = _Options.parse(options, "@experiment")

    def decorate(function: Any) -> Any:
        if isinstance(function, type) or not callable(function):
            raise SettingsError(f"@experiment marks a function, not {function!r}. Give its options by keyword.")

        @functools.wraps(function)
        def marked(*arguments: Any, **keywords: Any) -> Any:
            return function(*arguments, **keywords)

        vars(marked).update(chosen.model_dump())
        return marked

    return decorate if function is None else decorate(function)
