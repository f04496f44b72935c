"""Runs an archive's modules under private names, so that they mix neither with the caller's nor with other versions."""

import __future__

import builtins
import importlib
import itertools
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from .archive import Archive, Source
from .installed import find, is_users

ORIGIN = "__frozen__"
"""The global by which a frozen module knows its `Origin`."""
_NUMBERS = itertools.count()


@dataclass(frozen=True)
class Origin:
    loader: "Loader"
    name: str
    source: Source


def not_frozen(name: str) -> ImportError:
    return ImportError(
        f"the module `{name}` is your own, and was not frozen. Name it in an import statement, and keep it beside "
        "your file or on PYTHONPATH.",
        name=name,
    )


class Loader:
    def __init__(self, archive: Archive) -> None:
        self.archive, self._prefix = archive, f"symlab_frozen_{next(_NUMBERS)}"
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._installed: set[str] = set()
        sys.modules[self._prefix] = ModuleType(self._prefix)

    def new_module(self, name: str, source: Source) -> ModuleType:
        """It is listed in `sys.modules`, where dataclasses, pickle and type hints look for it."""
        module = sys.modules[f"{self._prefix}.{name}"] = ModuleType(f"{self._prefix}.{name}")
        vars(module).update({"__builtins__": self._builtins, ORIGIN: Origin(self, name, source)})
        module.__file__ = f"<frozen>/{Path(source.file).name}"  # The files beside it were not frozen with it.
        if source.is_package:
            module.__path__ = []
        return module

    def execute(self, source: Source, scope: dict[str, Any], *, lazy_annotations: bool = False) -> None:
        flags = __future__.annotations.compiler_flag if lazy_annotations else 0
        exec(compile(source.tree(), source.file, "exec", flags, dont_inherit=True, optimize=0), scope)

    def _is_frozen(self, name: str) -> bool:
        """Refuses a module that is the user's, and is not."""
        if (top := name.partition(".")[0]) in self.archive.modules:
            return True
        if top not in self._installed:
            if top == "__main__" or ((spec := find(top)) and is_users(spec)):
                raise not_frozen(top)
            self._installed.add(top)
        return False

    def module(self, name: str) -> ModuleType:
        if not self._is_frozen(name):
            return importlib.import_module(name)
        if name not in self.archive.modules:
            raise ModuleNotFoundError(f"No module named '{name}'", name=name)
        parent, _, last = name.rpartition(".")
        package = self.module(parent) if parent else None
        if (private := f"{self._prefix}.{name}") not in sys.modules:
            module = self.new_module(name, self.archive.modules[name])
            try:
                self.execute(self.archive.modules[name], vars(module))
            except BaseException:
                del sys.modules[private]
                raise
            if package:
                setattr(package, last, module)
        return sys.modules[private]

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        """What an import statement in frozen code calls. Compiled libraries call it too, on behalf of that code."""
        if level:
            origin = globals[ORIGIN]
            package = origin.name if origin.source.is_package else origin.name.rpartition(".")[0]
            if not package or level > package.count(".") + 1:
                raise ImportError("a relative import needs a package, which is a folder with an __init__.py")
            name = ".".join(filter(None, [package.rsplit(".", level - 1)[0], name]))
        if name.startswith(self._prefix) or not self._is_frozen(name):
            return builtins.__import__(name, globals, locals, fromlist)
        module = self.module(name)
        for member in getattr(module, "__all__", []) if "*" in (fromlist or ()) else fromlist or ():
            if f"{name}.{member}" in self.archive.modules and not hasattr(module, member):
                self.module(f"{name}.{member}")
        return module if fromlist else self.module(name.partition(".")[0])
