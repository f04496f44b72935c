"""Modules that are imported on first use. Planning a sweep then pays for neither torch, xarray nor matplotlib."""

import importlib
import pkgutil
from typing import Any


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # Tools that inspect a module's globals ask for these.
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self._name), attribute)


def lazily(package: str, *names: str) -> list[Any]:
    """Call it in the `else` of an `if TYPE_CHECKING` that imports the same modules, so that mypy sees the real ones."""
    return [_LazyModule(f"{package}.{name}") for name in names]


class _Deferred:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, *_: object) -> Any:
        return pkgutil.resolve_name(self._name)


def deferred(name: str) -> Any:
    """A static method that is the installed function "module:name". Its module is imported on first use."""
    return _Deferred(name)
