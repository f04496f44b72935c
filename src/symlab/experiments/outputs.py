"""What a user's code returns, checked and put in the form that a shard holds."""

import sys
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..errors import UserCodeError
from ..kinds import Finished
from ..store.runs import Run

CUBE_VARIABLES = ("status", "run_hash", "cpu_seconds", "exact")
_NEEDED = ("progress", "done", "advance", "arrays")
_OPTIONAL = ("kept", "trained_model", "tolerance")


def check_name(name: Any, taken: Collection[str] = ()) -> None:
    """A variable's name is part of a path in a shard and in a cube."""
    if not isinstance(name, str) or not name.isidentifier() or name.startswith("_") or len(name.encode()) > 100:
        raise ValueError(f"{name!r} cannot be a name in a cube. Use letters, digits and '_', and start with a letter.")
    if name in taken:
        raise ValueError(f"`{name}` is already the name of a setting, or of one of symlab's variables. Rename it.")


def _array(value: Any) -> np.ndarray:
    if hasattr(value, "detach"):  # A tensor may have a gradient, or lie on another device.
        value = value.detach().cpu()
    return np.asarray(value)


def _labels(axis: str, values: Any) -> np.ndarray:
    labels = np.array(values.tolist())
    if values.dtype.kind in "mM" or labels.ndim != 1 or labels.dtype.kind not in "biufU":
        raise ValueError(f"the labels of `{axis}` must be numbers or text.")
    if len(set(labels.tolist())) < len(labels) or (labels != labels).any():
        raise ValueError(f"the labels of `{axis}` must differ from each other, and none may be NaN.")
    return labels


def _entries(results: Mapping[Any, Any]) -> dict[Any, tuple[tuple, np.ndarray]]:
    """Each result as (axes, array). A dimension's labels become an entry that has the dimension's name."""
    xarray = sys.modules.get("xarray")  # Without it there is no DataArray, and importing it takes a second.
    labelled = {name: value for name, value in results.items() if xarray and isinstance(value, xarray.DataArray)}
    entries: dict[Any, tuple[tuple, Any]] = {}
    if xarray and labelled:
        labelled = dict(zip(labelled, xarray.align(*labelled.values(), join="outer"), strict=True))
        for array in labelled.values():
            entries |= {name: (own.dims, own.values) for name, own in array.coords.items() if own.ndim}
    for name, value in results.items():
        if name in labelled:
            entries[name] = labelled[name].dims, labelled[name].values
        elif isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], tuple | list | str):
            entries[name] = (value[0],) if isinstance(value[0], str) else tuple(value[0]), value[1]
        else:
            entries[name] = (), value
    return {name: (axes, _array(value)) for name, (axes, value) in entries.items()}


def _arrays(results: Any, taken: Collection[str], *, is_final: bool) -> dict:
    if not isinstance(results, Mapping) or not results:
        found = "an empty dict" if isinstance(results, Mapping) else f"a value of type {type(results).__name__}"
        raise ValueError(f'it is {found}. Return a dict of numbers or DataArrays, such as {{"error": 0.1}}.')
    arrays, sizes = _entries(results), dict[str, int]()
    for name, (axes, values) in arrays.items():
        for each in (name, *axes):
            check_name(each, taken if is_final else ())
        if axes == (name,):
            arrays[name] = axes, _labels(name, values)
        elif values.dtype.kind not in "biuf":
            raise ValueError(f"`{name}` holds {values.dtype.name} values. Give real numbers.")
        if values.ndim != len(set(axes)) or values.ndim != len(axes):
            raise ValueError(
                f"`{name}` has the shape {values.shape}, but the axes {axes}. Name each, as in "
                'xr.DataArray(values, dims="step").'
            )
        for axis, size in zip(axes, values.shape, strict=True):
            if axis in arrays and arrays[axis][0] != (axis,):
                raise ValueError(f"`{axis}` is both a result and an axis of `{name}`. Rename one.")
            if not size or (axis in arrays and sizes.setdefault(axis, size) != size):
                raise ValueError(f"`{name}` is empty along `{axis}`, or has another length than its labels.")
    return arrays


def is_computation(returned: Any) -> bool:
    return hasattr(returned, "advance") and not isinstance(returned, Mapping | type)


class Checked:
    """A user's `Computation`, or their dict of results, as a computation whose arrays can be stored."""

    def __init__(self, returned: Any, run: Run, name: str, taken: Collection[str]) -> None:
        """`name` is that of the user's code. No result may have one of the `taken` names."""
        self._own: Any = returned if is_computation(returned) else Finished(returned)
        self._run, self._name, self._taken = run, name, {*taken, *CUBE_VARIABLES}
        if lacking := [key for key in _NEEDED if not hasattr(self._own, key)]:
            raise UserCodeError(f"The Computation of `{name}` has no {' and no '.join(lacking)}.")
        vars(self).update({key: getattr(self._own, key) for key in _OPTIONAL if hasattr(self._own, key)})

    @property
    def progress(self) -> float:
        return float(self._own.progress)

    @property
    def done(self) -> bool:
        if callable(done := self._own.done):
            raise UserCodeError(f"`done` is a method in the Computation of `{self._name}`. Make it a @property.")
        return bool(done)

    @property
    def finished(self) -> bool:
        """Without a budget, no larger one can continue it."""
        if not self._run.budget:
            return self.done
        return bool(getattr(self._own, "finished", self.done and self.progress < self._run.budget))

    def advance(self) -> None:
        self._own.advance()

    def arrays(self) -> dict:
        results, done = self._own.arrays(), self.done
        try:
            return _arrays(results, self._taken, is_final=done)
        except (ValueError, TypeError) as error:
            raise UserCodeError(f"What `{self._name}` returned cannot be stored: {error}") from error
