"""Follows import statements, and gathers the text of each of the user's modules that they lead to."""

import ast
import pkgutil
import tokenize
from dataclasses import replace
from importlib.machinery import ModuleSpec
from pathlib import Path

from ..errors import SettingsError
from .archive import Archive, Source
from .installed import SYMLABS_VERSIONS, find, find_in, is_users, version_of
from .trees import imports_in


def read_source(path: Path) -> Source:
    try:
        with tokenize.open(path) as file:
            text = file.read()
        compile(text, str(path), "exec", dont_inherit=True)
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}.") from None
    except SyntaxError as error:
        where = f"{path}, line {error.lineno}" if error.lineno else str(path)
        raise SettingsError(f"{where}: SyntaxError: {error.msg}\n    {(error.text or '').strip()}".strip()) from None
    except ValueError as error:
        raise SettingsError(f"{path} is not Python source in UTF-8: {error}.") from None
    return Source(str(path), text, is_package=path.name == "__init__.py")


class Modules:
    """Adds modules to an archive. Imports are looked for in `folders` first, and then where Python would look."""

    def __init__(self, archive: Archive) -> None:
        self.archive, self.folders = archive, list[Path]()
        self._specs: dict[str, ModuleSpec | None] = {}

    def add_file(self, path: Path, only: str) -> str:
        """Add what one name needs of a file that a config names. Return the name of its module."""
        source, root = replace(read_source(path), only=only), path.parent
        while (root / "__init__.py").is_file() and root != root.parent:
            root = root.parent
        parts = (path.parent if source.is_package else path.with_suffix("")).relative_to(root).parts
        # A file counts as part of its package only if it uses the package. Otherwise the folder's name would count.
        imported = {name.partition(".")[0] for name in imports_in(source.tree(), parts[0])}
        if root != path.parent and (source.is_package or parts[0] in imported):
            return self.add_module(".".join(parts), path, only)
        return self.add_module(path.stem.replace(".", "_"), path, only)

    def add_module(self, name: str, path: Path, only: str) -> str:
        """Add what one name needs of the module in a file, or all of it if other modules import it."""
        source = replace(read_source(path), only=only)
        self.folders.insert(0, path.parents[name.count(".") + source.is_package])
        self.add(name.rpartition(".")[0])
        if name not in self.archive.modules:
            self._keep(name, source)
        return name

    def follow(self, tree: ast.AST, package: str = "") -> None:
        for name in imports_in(tree, package):
            self.add(name)
        for alias in (
            node for node in ast.walk(tree) if isinstance(node, ast.alias) and node.name.startswith("symlab")
        ):
            self.add_attributes(tree, alias.asname or "symlab", alias.name if alias.asname else "symlab")

    def add_attributes(self, tree: ast.AST, variable: str, module: str) -> None:
        """The parts of symlab that have versions can be reached as attributes, with no import of their own."""
        for node in ast.walk(tree) if module == "symlab" else ():
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == variable:
                self.add(f"symlab.{node.attr}")

    def _keep(self, name: str, source: Source) -> None:
        self.archive.modules[name] = source
        self.follow(source.tree(), name if source.is_package else name.rpartition(".")[0])

    def add(self, name: str) -> None:
        """Add all of a module and of the packages above it. A name that is no module is passed over."""
        if not name or name in self._specs:
            return
        parent, _, last = name.rpartition(".")
        self.add(parent)
        if name in SYMLABS_VERSIONS:
            self.archive.packages[name] = str(version_of(name))
        if parent:
            folders = list(above.submodule_search_locations or []) if (above := self._specs[parent]) else []
            if last == "*":  # `__all__` may list submodules.
                for module in pkgutil.iter_modules(folders):
                    if f"'{module.name}'" in ast.unparse(self.archive.modules[parent].tree()):
                        self.add(f"{parent}.{module.name}")
            spec = find_in(last, folders)
        elif (spec := find(name, self.folders) if name != "__main__" else None) and not is_users(spec):
            spec = None
            if version := version_of(name):
                self.archive.packages[name] = version
        self._specs[name] = spec
        if spec and not spec.origin:
            self._keep(name, Source(name, "", is_package=True))
        elif spec and spec.origin:
            if not spec.origin.endswith(".py"):
                raise SettingsError(f"{spec.origin} has no source to freeze. Install its package, not as editable.")
            self._keep(name, read_source(Path(spec.origin)))
