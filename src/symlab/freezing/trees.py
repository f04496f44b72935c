"""Digests of code that see what it does, and not its comments, its docstrings or its layout."""

import ast
import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .installed import DEPENDENCIES


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _without_forecasts(decorator: ast.expr) -> ast.expr:
    """What `@experiment` predicts of a run's cost changes no result, so correcting it must keep the runs."""
    if not isinstance(decorator, ast.Call) or ast.unparse(decorator.func) not in ("experiment", "symlab.experiment"):
        return decorator
    kept = [keyword for keyword in decorator.keywords if keyword.arg not in ("seconds", "megabytes")]
    return ast.Call(decorator.func, decorator.args, kept) if kept or decorator.args else decorator.func


def _spelt(node: Any) -> str:
    """A syntax tree as text. Empty fields are left out, since each version of Python adds some."""
    if isinstance(node, list):
        return f"[{','.join(_spelt(child) for child in node if not _is_docstring(child))}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    parts = dict(ast.iter_fields(node))
    if isinstance(node, ast.FunctionDef):
        parts["decorator_list"] = list(map(_without_forecasts, node.decorator_list))
    fields = (f"{name}={_spelt(value)}" for name, value in parts.items() if value is not None and value != [])
    return f"{type(node).__name__}({','.join(fields)})"


def tree_digest(tree: ast.AST) -> str:
    """
    >>> len({tree_digest(ast.parse(text)) for text in ("x = (1)  # one", "'Why.'\\nx=1", "x = 1.0")})
    2
    """
    return hashlib.sha256(_spelt(tree).encode()).hexdigest()[:16]


def _names_in(node: ast.AST) -> set[str]:
    names = set()
    for child in ast.walk(node):
        if isinstance(child, ast.Name):
            names.add(child.id)
        for annotation in filter(None, (getattr(child, "annotation", None), getattr(child, "returns", None))):
            names.update(re.findall(r"\w+", ast.unparse(annotation)))  # It may be quoted.
    return names


def imports_in(tree: ast.AST, package: str = "") -> Iterator[str]:
    """Each dotted name that an import statement may load. Relative imports start from `package`.

    >>> list(imports_in(ast.parse("import a.b\\ndef f(): from ..c import d"), "top.sub"))
    ['a.b', 'top.c.d']
    """
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package.rsplit(".", node.level - 1)[0] if node.level else ""
            yield from (".".join(filter(None, [start, node.module, alias.name])) for alias in node.names)


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _source_of(node: ast.stmt) -> str:
    """The package that a statement imports one name from, if it does."""
    return next(imports_in(node)).partition(".")[0] if isinstance(node, ast.Import | ast.ImportFrom) else ""


def without_main(module: ast.Module) -> ast.Module:
    """A module without the block that runs only in a script."""
    body = []
    for node in module.body:
        tests = ("__name__ == '__main__'", "'__main__' == __name__")
        body += node.orelse if isinstance(node, ast.If) and ast.unparse(node.test) in tests else [node]
    return ast.Module(body, [])


def _one_import_each(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.Import):
            yield from (ast.copy_location(ast.Import([alias]), node) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (ast.copy_location(ast.ImportFrom(node.module, [one], node.level), node) for one in node.names)
        else:
            yield node


def _is_literal(node: ast.expr | None) -> bool:
    kinds = ast.Constant | ast.Tuple | ast.List | ast.Set | ast.Dict | ast.UnaryOp | ast.BinOp
    return node is not None and all(isinstance(part, kinds) for part in ast.walk(node) if isinstance(part, ast.expr))


def _only_defines(node: ast.stmt, symlabs: set[str]) -> str | None:
    """The name that a statement defines, if it has no other effect. `symlabs` are the names imported from symlab."""
    match node:
        case ast.FunctionDef(decorator_list=[]):
            return node.name
        case ast.FunctionDef(decorator_list=[outer, *_]) if re.split(r"\W", ast.unparse(outer))[0] in symlabs:
            return node.name
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)) if _is_literal(node.value):
            return name
        case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias], level=0) if alias.name != "*":
            if _source_of(node) in {"symlab", *DEPENDENCIES, *sys.stdlib_module_names} - {"__future__"}:
                return _bound_by(alias)
    return None


def needed_by(name: str, module: ast.Module) -> ast.Module:
    """A module without the functions, constants and library imports that neither `name` nor any kept code names.

    >>> ast.unparse(needed_by("f", ast.parse("import os, re\\nA = 1\\nB = 2\\ndef g(): os\\ndef f(): re, B")))
    'import re\\nB = 2\\n\\ndef f():\\n    (re, B)'
    """
    body = list(_one_import_each(without_main(module).body))
    symlabs = {_bound_by(node.names[0]) for node in body if _source_of(node) == "symlab"}  # type: ignore[attr-defined]
    if "*" in symlabs:
        symlabs |= {"analysis", "experiment", "measure"}
    unnamed = {node: _only_defines(node, symlabs) for node in body}
    named = {name, None}
    while more := [node for node, defined in unnamed.items() if defined in named]:
        for node in more:
            named |= _names_in(node)
            del unnamed[node]
    if named & {"globals", "eval", "exec"}:  # These can reach any name.
        return ast.Module(body, [])
    return ast.Module([node for node in body if node not in unnamed], [])


def function_digest(function: Callable[..., Any]) -> str:
    """The digest of a function, with all that it uses of its own file."""
    return tree_digest(needed_by(function.__name__, ast.parse(Path(inspect.getfile(function)).read_bytes())))
