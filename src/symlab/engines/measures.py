"""The quantities that a run records at each point of its curves: symlab's own, and a user's."""

import inspect
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

from ..config.values import BadValueError, as_list
from ..errors import SettingsError, UserCodeError
from ..freezing import Frozen, blamed_on_user, freeze

MAX_VALUES = 256
"""In one measure at one point. A cube holds them for every point of every run."""

_MARK = "symlab_measure_needs"

Function = TypeVar("Function", bound=Callable[..., Any])


class Measure(NamedTuple):
    name: str
    function: Callable[[Any], Any]  # of a `State`
    meaning: str
    dtype: type = np.float64  # in a cube

    @property
    def variable(self) -> str:
        return f"curve_{self.name}"

    def axes(self, count: int = 0) -> tuple[str, ...]:
        """The axes of its curve, if each value has so many of its own."""
        return ("point", *(f"{self.name}_{place}" for place in range(count)))


BUILT_IN = {
    "error_curve": Measure(
        "error", lambda state: state.test_error(), "The test error E (y - f)^2, without label noise"
    ),
    "asymmetry": Measure(
        "asymmetry",
        lambda state: state.asymmetry(),
        "The share of E f^2 that averaging f over the group removes",
        np.float32,
    ),
    "asymmetric_share": Measure(
        "asymmetric_share",
        lambda state: state.asymmetric_share(),
        "The share of the test error that averaging f over the group removes",
        np.float32,
    ),
    "train_error": Measure("train_error", lambda state: state.train_error(), "The mean of (y - f)^2 over `data`"),
    "ridge": Measure("refitted_error", lambda state: state.refitted.value, "The test error with the readout refitted"),
    "self_overlap": Measure(
        "self_overlap",
        lambda state: others.mean() if (others := state.self_overlaps[:, 1:]).size else np.nan,
        "The mean cosine between a weight and its other copies under the student's group; NaN without a group",
        np.float32,
    ),
    "gram": Measure("gram", lambda state: state.gram, "All inner products: the directions first, and then the weights"),
}
"""Each under the setting that turns it on."""

STANDARD_ERRORS = {
    "error_curve": Measure(
        "error_se", lambda state: state.error.standard_error, "The standard error of a test error that is sampled"
    ),
    "ridge": Measure(
        "refitted_error_se", lambda state: state.refitted.standard_error, "The same for the refitted test error"
    ),
}
"""Recorded beside those of BUILT_IN where the test error has no closed form."""


@overload
def measure(function: Function, /) -> Function: ...
@overload
def measure(*, needs: str | None = None) -> Callable[[Function], Function]: ...
def measure(function: Any = None, /, *, needs: str | None = None) -> Any:
    """Mark a function of a `State` as a measure, which a study can name under `measures`.

    It returns a number or a small array, and is recorded at each point of a run's curves, as `curve_<its name>`.
    With `needs="weights"` it may read the weights in R^d, which only the ambient engine forms.

    The docstring's first line describes that variable, and an array's axes are named `<its name>_0` and so on. A
    measure cannot have the name of a setting or of a cube's variable. The state's arrays are copies. Its
    `train_error()` needs `data`, and its two asymmetries need `asymmetry: true`.
    """
    if needs not in (None, "weights"):
        raise SettingsError(f'measure(needs={needs!r}): write needs="weights", or leave it out.')

    def mark(function: Function) -> Function:
        try:
            inspect.signature(function).bind("state")
            setattr(function, _MARK, needs)
        except (TypeError, ValueError, AttributeError):
            name = getattr(function, "__name__", repr(function))
            raise SettingsError(f"{name} cannot be a measure. Write a function of one argument, the state.") from None
        return function

    return mark if function is None else mark(function)


@dataclass(frozen=True)
class OwnMeasure:
    """A user's measure, with all that a study must know of it without running its code."""

    code: Frozen
    needs: str | None = None
    meaning: str = field(default="", compare=False)

    @property
    def label(self) -> str:
        return self.code.name

    def stored(self) -> dict[str, Any]:
        """Its part of a run's identity."""
        return {"code": {"name": self.code.name, "digest": self.code.digest}, "needs": self.needs}

    def as_measure(self) -> Measure:
        return Measure(self.label, self._value, self.meaning or f"The measure `{self.label}`")

    def _value(self, state: Any) -> np.ndarray:
        with blamed_on_user():
            returned = self.code.load()(state)
        try:
            value = np.array(returned.detach().cpu().numpy() if hasattr(returned, "detach") else returned)
            value = value.astype(np.float64, casting="same_kind")
        except (TypeError, ValueError):
            raise UserCodeError(
                f"The measure `{self.label}` returned {reprlib.repr(returned)}. Return a real number, or an array."
            ) from None
        if not 0 < value.size <= MAX_VALUES:
            raise UserCodeError(
                f"The measure `{self.label}` returned {value.size:,} numbers. Return 1 to {MAX_VALUES}."
            )
        return value


def _own_measure(value: Any) -> OwnMeasure:
    if isinstance(value, OwnMeasure):
        return value
    if isinstance(value, dict):  # As a stored study has it. Nothing is run for it.
        if not isinstance(value.get("code"), dict):
            raise BadValueError(value, 'name a function as "mine.py:name".')
        return OwnMeasure(freeze(value["code"]), value.get("needs"), value.get("meaning", ""))
    function = (code := freeze(value)).load()
    if not hasattr(function, _MARK):
        raise BadValueError(code.name, "it is not a measure. Put @symlab.measure above its `def`.")
    if not code.name.isidentifier() or code.name == "lambda":
        raise BadValueError(code.name, "a measure's name is that of its curve. Write it with `def`.")
    meaning = (inspect.getdoc(function) or "").partition("\n")[0]
    return OwnMeasure(code, getattr(function, _MARK), meaning)


def parse_measures(value: Any) -> tuple[OwnMeasure, ...]:
    """Read one measure or several. Their order does not count."""
    named: dict[str, OwnMeasure] = {}
    for own in map(_own_measure, value if isinstance(value, tuple) else as_list(value)):
        if named.setdefault(own.label, own) != own:
            raise BadValueError(own.label, "two measures have this name, and so would their curves. Rename one.")
    return tuple(named[name] for name in sorted(named))
