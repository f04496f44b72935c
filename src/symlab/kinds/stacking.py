"""Laying runs out along a cube's dimensions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..store.runs import Run
from ..store.shards import Record

Position = tuple[int, ...]
OutcomeOf = Callable[[Run], Record | str]
"""Gives a run's record, or else its status: pending or failed."""

WORDS = {
    "status": ("recovered", "learnt", "done", "censored", "diverged", "failed", "pending", "unused"),
    "censoring": ("rising", "stalled", "wrong_sign", "trapped"),
}
"""The values that a variable of text can take."""


def stack(shape: Position, cells: Mapping[Position, Any], dtype: Any, missing: Any) -> np.ndarray:
    """One array from a value in each of some cells. Axes of the values' own are padded to the longest."""
    # A measure may return a number in one run, and an array in another.
    if len(axes := set(map(np.ndim, cells.values()))) > 1:
        cells = {at: np.expand_dims(value, tuple(range(np.ndim(value), max(axes)))) for at, value in cells.items()}
    sizes = [max(lengths) for lengths in zip(*map(np.shape, cells.values()), strict=True)]
    array: Any = np.full((*shape, *sizes), missing, dtype)
    for position, value in cells.items():
        array[*position, *map(slice, np.shape(value)), ...] = value
    return array


def labels_of(axes: Mapping[str, list[Any]]) -> dict[str, np.ndarray]:
    return {name: np.array(labels, object if isinstance(labels[0], str) else None) for name, labels in axes.items()}
