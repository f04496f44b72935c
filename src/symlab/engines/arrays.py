"""Settings that are arrays. They are frozen as a user's code is, so that they reach jobs and count in an identity."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..config.values import BadValueError, Parser, whole
from ..freezing import Frozen, freeze
from .written import count, part

MAX_DATA_VALUES = 2 * 10**8

_DATA_FORM = "give a count, or from Python {'inputs': X, 'labels': y, 'held_out': the number of last rows to test on}."


@dataclass(frozen=True)
class Rows:
    """A user's array of vectors, with all that a study must know of it without loading it."""

    code: Frozen  # of the vectors, and their labels or None
    shape: tuple[int, int]
    labelled: bool = False
    held_out: int = 0

    @property
    def label(self) -> str:
        return f"array {self.code.digest[:8]}" + (f" less {self.held_out}" if self.held_out else "")

    @property
    def training_rows(self) -> int:
        return self.shape[0] - self.held_out

    def stored(self) -> dict[str, Any]:
        code = {"name": self.code.name, "digest": self.code.digest}
        return {"code": code, "shape": list(self.shape), "labelled": self.labelled, "held_out": self.held_out}

    def load(self) -> tuple[np.ndarray, np.ndarray | None]:
        vectors, labels = self.code.load()
        return vectors.copy(), None if labels is None else labels.copy()


def real_array(name: str, given: Any) -> np.ndarray:
    """A user's array, from NumPy, torch or lists, in float64."""
    try:
        array = np.array(given.detach().cpu().numpy() if hasattr(given, "detach") else given, order="C")
        array = array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of real numbers.") from None
    if len(bad := np.argwhere(~np.isfinite(np.atleast_1d(array)))):
        raise ValueError(f"{name} holds NaN or infinity, first at {bad[0].tolist()}. Give finite numbers.")
    return array


def _frozen(name: str, vectors: np.ndarray, labels: np.ndarray | None) -> Frozen:
    return replace(freeze((vectors, labels)), name=name)


def _stored_rows(value: Any) -> Rows | None:
    if isinstance(value, Mapping) and isinstance(value.get("code"), dict):
        return Rows(freeze(value["code"]), tuple(value["shape"]), value["labelled"], value["held_out"])
    return value if isinstance(value, Rows) else None


def _holds_numbers(value: Any) -> bool:
    """Whether it is an array, and not a list of values to sweep."""
    while isinstance(value, list | tuple) and len(value):
        value = value[0]
    return isinstance(value, int | float | np.number) or np.ndim(value) > 0


def _features(given: Any) -> Rows:
    vectors = np.atleast_2d(real_array("features", given))
    if vectors.ndim != 2 or not vectors.size:
        raise ValueError(f"features has shape {vectors.shape}. Give one row of length d for each feature.")
    if not vectors.any(1).all():
        raise ValueError("features has a row that is zero, and so has no direction. Give another.")
    return Rows(_frozen("features", vectors, None), vectors.shape)


def _data_set(given: Mapping[str, Any]) -> Rows:
    if "inputs" not in given or not given.keys() <= {"inputs", "labels", "held_out"}:
        raise BadValueError(sorted(given), _DATA_FORM)
    inputs = real_array("the array `inputs`", given["inputs"])
    if inputs.ndim != 2 or not inputs.size:
        raise ValueError(f"`inputs` has shape {inputs.shape}. Give one row of length d for each sample.")
    labels = None if given.get("labels") is None else real_array("the array `labels`", given["labels"])
    if labels is not None and labels.shape not in ((len(inputs),), (len(inputs), 1)):
        raise ValueError(f"`labels` has shape {labels.shape}. Give one number for each of the {len(inputs)} inputs.")
    try:
        held_out = whole(0, len(inputs) - 1)(given.get("held_out", 0))
    except BadValueError as error:
        raise ValueError(f"`held_out` counts the last rows, which only the test error sees: {error}") from None
    code = _frozen("data", inputs, None if labels is None else labels.ravel())
    return Rows(code, inputs.shape, labels is not None, held_out)


def parse_features(value: Any) -> Any:
    return _stored_rows(value) or part("random", "orthonormal")(value)


def parse_data(value: Any) -> Any:
    if isinstance(value, list):
        raise BadValueError(value, _DATA_FORM)
    return _stored_rows(value) or (_data_set(value) if isinstance(value, Mapping) else count(1, 10**9)(value))


def frozen_arrays(key: str, value: Any) -> Any:
    """A setting with its array frozen. This comes first, since any other array stands for a list of values."""
    if key == "features" and np.iterable(value) and _holds_numbers(value):
        return _features(value)
    if key == "data" and isinstance(value, tuple) and len(value) == 2 and np.ndim(value[0]) == 2:
        return _data_set({"inputs": value[0], "labels": value[1]})
    if key == "data" and len(getattr(value, "shape", ())) == 2 and not isinstance(value, Rows):
        return _data_set({"inputs": value})
    return value


def read_arrays(otherwise: Parser) -> Parser:
    return lambda value: _stored_rows(value) or otherwise(value)
