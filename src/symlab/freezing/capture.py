"""Writes a live value as JSON: a function with its source and the present value of each variable that it reads.

A number or a text stands for itself. Anything else is a list that starts with its kind. `rebuilding` reads them.
"""

import ast
import builtins
import inspect
import io
import json
import sys
from collections import OrderedDict
from collections.abc import Iterator
from enum import Enum
from fractions import Fraction
from functools import partial, reduce
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..errors import SettingsError
from .archive import Archive, checksum
from .definitions import Definition, UnfreezableError, names_read, of_class, of_function
from .installed import find, is_users
from .modules import Modules
from .trees import tree_digest

ALLOWED = "Frozen code can read numbers, text, arrays, functions, classes and containers of them"
_DATA = (type(None), bool, int, float, str, tuple, list, dict, set, np.ndarray, np.float64, np.int64)


def is_installed(module: str) -> bool:
    spec = find(module.partition(".")[0]) if module != "__main__" else None
    return spec is not None and not is_users(spec)


def home_of(value: Any) -> tuple[str, str] | None:
    """The module and the name by which a value can be imported, if it can."""
    names = [name for key in ("__qualname__", "__name__") if isinstance(name := getattr(value, key, None), str)]
    homes = [getattr(one, "__module__", None) for one in (value, getattr(value, "__wrapped__", None), type(value))]
    for home in [*homes, "numpy", "scipy.special"]:  # Their ufuncs name no module.
        if home != "__main__" and getattr(module := sys.modules.get(str(home)), "__spec__", None):
            for name in names:
                if reduce(lambda outer, part: getattr(outer, part, None), name.split("."), module) is value:
                    return (str(home), name) if find(str(home).partition(".")[0]) else None
    return None


def _symlabs_constant(value: Any) -> tuple[str, str] | None:
    """The place of a constant of symlab, such as a premise, which has no name of its own."""
    if not type(value).__module__.startswith("symlab."):
        return None
    modules = [type(value).__module__, *sorted(name for name in sys.modules if name.startswith("symlab."))]
    return next(((home, key) for home in modules for key, one in vars(sys.modules[home]).items() if one is value), None)


def _submodules(module: str, attributes: set[str]) -> Iterator[str]:
    """After `import a.b`, a function reads only the variable `a`."""
    for name in (f"{module}.{attribute}" for attribute in sorted(attributes)):
        if getattr(sys.modules.get(name), "__name__", None) == name:
            yield from (name, *_submodules(name, attributes))


def _has_plain_state(value: Any) -> bool:
    """Whether an object's `__dict__` is all that there is to it."""
    is_layer = "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)
    homes = {base.__module__ for base in type(value).__mro__[:-1]} - {"abc", "typing"}
    has_slots = any(vars(base).get("__slots__") for base in type(value).__mro__)
    is_ours = all(home.startswith("symlab.") or not is_installed(home) for home in homes)
    return hasattr(value, "__dict__") and not has_slots and (is_layer or is_ours)


class Capture:
    """Adds values to an archive."""

    def __init__(self, archive: Archive) -> None:
        self.archive, self.modules = archive, Modules(archive)
        self._seen: dict[int, tuple[int, Any]] = {}  # Holding each value keeps its id from being used again.

    def variable(self, label: str, value: Any) -> Any:
        try:
            return self._write(value)
        except UnfreezableError as error:
            raise SettingsError(f"{label} cannot be frozen: it {error}.") from None

    def _write(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind in (bytes, complex, range, Fraction):
            return [kind.__name__, _arguments(value)]
        if kind is tuple:
            return ["tuple", list(map(self._write, value))]
        if isinstance(value, np.generic):
            return ["scalar", self._array(np.asarray(value))]
        if isinstance(value, ModuleType):
            return self._named(value.__name__, "")
        if kind.__module__ == "torch" and kind.__name__ == "dtype":
            return self._named("torch", str(value).removeprefix("torch."))
        if isinstance(value, np.dtype) and not value.names:
            return ["call", self._write(np.dtype), [value.str]]
        if home := home_of(value) or _symlabs_constant(value):
            return self._named(*home)
        if isinstance(value, Enum):
            return ["attribute", self._write(kind), value.name]
        if isinstance(value, MethodType):
            return ["attribute", self._write(value.__self__), value.__name__]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["call", self._write(kind), list(map(self._write, value))]
        if id(value) not in self._seen:
            self._seen[id(value)] = (place := len(self.archive.shared)), value
            self.archive.shared.append(None)
            self.archive.shared[place] = self._shared(value)
        return ["shared", self._seen[id(value)][0]]

    def _named(self, module: str, name: str) -> Any:
        if module == "__main__":
            raise UnfreezableError("is the script itself. Read its variables by their own names")
        self.modules.add(module)
        return ["named", module, name]

    def _array(self, array: np.ndarray) -> str:
        if array.dtype.hasobject:
            raise UnfreezableError(f"is an array of Python objects. {ALLOWED}")
        np.save(buffer := io.BytesIO(), array.copy(order="C"), allow_pickle=False)
        self.archive.arrays[name := checksum(buffer.getvalue())] = buffer.getvalue()
        return name

    def _shared(self, value: Any) -> Any:
        """A value that must stay one object, however many others hold it."""
        kind = type(value)
        if kind is list:
            return ["list", list(map(self._write, value))]
        if kind in (set, frozenset):
            return [kind.__name__, sorted(map(self._write, sorted(value, key=repr)), key=json.dumps)]
        if kind in (dict, OrderedDict):
            return [kind.__name__, list(map(self._write, value.items()))]
        if kind is np.ndarray:
            return ["array", self._array(value)]
        if kind.__module__.partition(".")[0] == "torch" and kind.__name__ in ("Tensor", "Parameter"):
            return [kind.__name__, self._array(value.detach().cpu().numpy()), value.requires_grad]
        if kind is partial:
            return ["partial", *map(self._write, (value.func, value.args, value.keywords))]
        if isinstance(value, type):
            return self._class(value)
        is_own = kind is FunctionType and not is_installed(value.__globals__.get("__name__", "__main__"))
        if hasattr(value, "__wrapped__") and not is_own and (decorated := self._decorated(value)):
            return decorated
        if kind is FunctionType:
            state = {key: getattr(value, key) for key in ("__name__", "__qualname__") if hasattr(value, "__wrapped__")}
            return ["with", self._function(value, 0), self._write(state | vars(value))]
        if _has_plain_state(value):
            state = {
                key: self.variable(f"the attribute `{key}` of a {kind.__name__}", one)
                for key, one in vars(value).items()
            }
            return ["with", ["new", self._write(kind)], ["dict", [["tuple", list(item)] for item in state.items()]]]
        if isinstance(value, PurePath):
            raise UnfreezableError(
                "holds a path. Make it an argument annotated `Path`, so that the file's content counts"
            )
        raise UnfreezableError(f"holds a {kind.__name__}. {ALLOWED}. Make this one inside the function")

    def _class(self, cls: type) -> Any:
        """Its attributes may have been changed since its source was run."""
        found, state = of_class(cls), []
        definition = self._definition(found, len(getattr(found.node, "decorator_list", [])), {})
        for key, value in vars(cls).items():
            is_foreign = isinstance(value, FunctionType) and f"{cls.__name__}." not in value.__qualname__
            if not key.startswith("_") and (is_foreign or type(value) in _DATA):
                label = f"the variable `{cls.__name__}.{key}`"
                state.append(["tuple", [key, written := self.variable(label, value)]])
                self._note(label, checksum(self._expanded(written, set())))
        return ["with", definition, ["dict", state]]

    def _decorated(self, value: Any) -> Any:
        """What a library's decorators made of a function is made again by running them, if the source shows them."""
        depth = 0
        while hasattr(value, "__wrapped__"):
            value, depth = value.__wrapped__, depth + 1
        if isinstance(value, FunctionType):
            found = of_function(value)
            decorators = getattr(found.node, "decorator_list", [])[-depth:]
            read = names_read(ast.Module([ast.copy_location(ast.Expr(one), one) for one in decorators], []))
            if len(decorators) == depth and all(name in found.scope or hasattr(builtins, name) for name in read):
                return self._function(value, depth)
        return None

    def _function(self, function: FunctionType, decorators: int) -> Any:
        """A default is the value that it was given, whatever its expression would give now."""
        found, defaults = of_function(function), {}
        assert not isinstance(found.node, ast.ClassDef)
        arguments = found.node.args
        written = dict(
            zip(reversed(arguments.posonlyargs + arguments.args), reversed(arguments.defaults), strict=False)
        )
        written |= {one: old for one, old in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if old}
        parameters = inspect.signature(function, follow_wrapped=False).parameters
        for argument, expression in written.items():
            if any(isinstance(part, ast.Name) for part in ast.walk(expression)):
                defaults[expression] = (f"default_of_{argument.arg}", parameters[argument.arg].default)
        return self._definition(found, decorators, defaults)

    def _definition(self, found: Definition, decorators: int, defaults: dict[ast.expr, tuple[str, Any]]) -> Any:
        source = found.source(decorators, {old: name for old, (name, _) in defaults.items()})
        tree, scope, place = source.tree(), found.scope | dict(defaults.values()), len(self.archive.definitions)
        title = getattr(found.node, "name", "lambda")
        self.archive.definitions.append(source)
        self._note(f"`{title}`", tree_digest(tree))
        self.modules.follow(tree)
        needed = names_read(tree, lazy_annotations=found.lazy_annotations)
        attributes = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        variables, imports = [], []
        for name in names_read(tree):
            label = f"the variable `{name}`, which `{title}` reads,"
            if name not in scope:
                if name in needed and not hasattr(builtins, name):
                    raise SettingsError(f"{label} is not defined. Define it first, or at the top level.")
                continue
            variables.append([name, written := self.variable(label, scope[name]), needed.get(name, False)])
            if isinstance(scope[name], ModuleType):
                self.modules.add_attributes(tree, name, scope[name].__name__)
                imports += [self._named(module, "") for module in _submodules(scope[name].__name__, attributes)]
            elif not callable(scope[name]):
                self._note(f"the variable `{name}`", checksum(self._expanded(written, set())))
        return ["definition", place, found.lazy_annotations, variables, imports]

    def _expanded(self, written: Any, seen: set[int]) -> Any:
        """A written value without its places in the archive, which shift when another value changes."""
        match written:
            case ["definition", *_] | ["with", ["definition", *_], _]:
                return None
            case ["shared", int(place)]:
                return None if place in seen else self._expanded(self.archive.shared[place], seen | {place})
            case list():
                return [self._expanded(part, seen) for part in written]
        return written

    def _note(self, label: str, digest: str) -> None:
        notes = self.archive.notes
        notes[label] = digest if notes.get(label, digest) == digest else checksum([notes[label], digest])


def _arguments(value: bytes | complex | range | Fraction) -> Any:
    if isinstance(value, range):
        return [value.start, value.stop, value.step]
    return [list(value)] if isinstance(value, bytes) else [str(value)]
