"""Digests of code that see what it does, and not its comments, its docstrings or its layout."""

import ast
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _spelt(node: Any) -> str:
    """A syntax tree as text. Empty fields are left out, since each version of Python adds some."""
    if isinstance(node, list):
        return f"[{','.join(_spelt(child) for child in node if not _is_docstring(child))}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = (f"{name}={_spelt(value)}" for name, value in ast.iter_fields(node) if value is not None and value != [])
    return f"{type(node).__name__}({','.join(fields)})"


def tree_digest(tree: ast.AST) -> str:
    """
    >>> len({tree_digest(ast.parse(text)) for text in ("x = (1)  # one", "'Why.'\\nx=1", "x = 1.0")})
    2
    """
    return hashlib.sha256(_spelt(tree).encode()).hexdigest()[:16]


def _names_in(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def needed_by(name: str, module: ast.Module) -> ast.Module:
    """A module without the functions that neither `name`, nor anything else that is kept, ever names."""
    optional = [node for node in module.body if isinstance(node, ast.FunctionDef) and not node.decorator_list]
    kept = [node for node in module.body if node not in optional]
    named = {name}.union(*map(_names_in, kept))
    while more := [node for node in optional if node.name in named and node not in kept]:
        kept += more
        named = named.union(*map(_names_in, more))
    return ast.Module([node for node in module.body if node in kept], [])


def function_digest(function: Callable[..., Any]) -> str:
    """The digest of a function, with all that it uses of its own file."""
    return tree_digest(needed_by(function.__name__, ast.parse(Path(inspect.getfile(function)).read_bytes())))
