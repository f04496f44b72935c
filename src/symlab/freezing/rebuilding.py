"""Makes the values that `capture` wrote."""

import ast
import io
from collections import OrderedDict
from contextlib import suppress
from fractions import Fraction
from functools import partial, reduce
from importlib import import_module
from typing import Any

import numpy as np

from ..errors import SettingsError
from .loading import Loader

_CONTAINERS = {kind.__name__: kind for kind in (tuple, list, set, frozenset, dict, OrderedDict)}
_SIMPLE = {kind.__name__: kind for kind in (bytes, complex, range, Fraction)}


class _CycleError(SettingsError):
    """A value is needed while it is still being made."""


class Rebuilder:
    def __init__(self, loader: Loader) -> None:
        self.loader, self.archive = loader, loader.archive
        self._made: dict[int, Any] = {}
        self._making: set[int] = set()
        self._unbound: list[tuple[dict[str, Any], str, Any]] = []

    def entry(self) -> Any:
        value = self._make(self.archive.entry)
        while self._unbound:  # Nothing is being made now, so a cycle is in the value itself.
            scope, name, written = self._unbound.pop()
            scope[name] = self._make(written)
        return value

    def _bind(self) -> None:
        """Give functions the variables that they read. Those that are still being made must wait."""
        waiting, self._unbound = self._unbound, []
        for variable in waiting:
            scope, name, written = variable
            with suppress(_CycleError):
                scope[name] = self._make(written)
                continue
            self._unbound.append(variable)

    def _array(self, name: str) -> np.ndarray:
        array: np.ndarray = np.load(io.BytesIO(self.archive.arrays[name]), allow_pickle=False)
        return array

    def _make(self, written: Any) -> Any:
        match written:
            case ["shared", place]:
                return self._shared(place)
            case ["named", module, name]:
                return reduce(getattr, filter(None, name.split(".")), self.loader.module(module))
            case ["definition", *parts]:
                return self._definition(*parts)
            case ["attribute", owner, name]:
                return getattr(self._make(owner), name)
            case ["call", function, arguments]:
                return self._make(function)(*map(self._make, arguments))
            case ["partial", function, arguments, keywords]:
                return partial(self._make(function), *self._make(arguments), **self._make(keywords))
            case ["new", kind]:
                return object.__new__(self._make(kind))
            case ["with", bare, state]:
                attributes, value = self._make(state), self._make(bare)
                for name, attribute in attributes.items():  # Frozen dataclasses and torch's layers override setattr.
                    (setattr if isinstance(value, type) else object.__setattr__)(value, name, attribute)
                return value
            case ["array", name]:
                return self._array(name)
            case ["scalar", name]:
                return self._array(name)[()]
            case ["Tensor", name, learns]:
                return import_module("torch").from_numpy(self._array(name)).requires_grad_(learns)
            case ["Parameter", name, learns]:
                return import_module("torch.nn").Parameter(self._make(["Tensor", name, False]), learns)
            case [kind, entries] if kind in _CONTAINERS:
                return _CONTAINERS[kind](map(self._make, entries))
            case [kind, arguments]:
                return _SIMPLE[kind](*arguments)
        return written

    def _shared(self, place: int) -> Any:
        if place in self._making:
            raise _CycleError("a value that holds itself cannot be frozen.")
        if place not in self._made:
            self._making.add(place)
            try:
                self._made[place] = self._make(self.archive.shared[place])
            finally:
                self._making.remove(place)
        return self._made[place]

    def _definition(self, place: int, lazy_annotations: bool, variables: list[Any], imports: list[Any]) -> Any:
        """Each has a module to itself, since two closures can read different values by one name."""
        source = self.archive.definitions[place]
        early = {name: self._make(written) for name, written, is_early in variables if is_early}
        scope = vars(self.loader.new_module(f"definition {place}", source))
        scope.update(early)
        for module in imports:
            self._make(module)
        self._unbound += [(scope, name, written) for name, written, is_early in variables if not is_early]
        self._bind()
        [node] = source.tree().body
        if isinstance(node, ast.Expr):
            return eval(compile(ast.Expression(node.value), source.file, "eval", dont_inherit=True), scope)
        self.loader.execute(source, scope, lazy_annotations=lazy_annotations)
        return scope[node.name]  # type: ignore[attr-defined]
