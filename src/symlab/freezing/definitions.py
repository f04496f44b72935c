"""Finds the source of a live function or class, and the names that it reads."""

import __future__

import ast
import dis
import inspect
import linecache
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any

from .archive import Source

Node = ast.FunctionDef | ast.ClassDef | ast.Lambda


class UnfreezableError(Exception):
    """The reason why a value cannot be frozen, as the end of a sentence about it."""


NO_SOURCE = "has no source that Python can find. Define it in a file or in a notebook's cell"


@dataclass(frozen=True)
class Definition:
    """A `def`, a `class` or a `lambda`, with the variables that it can see."""

    file: str
    lines: list[str]
    node: Node
    scope: dict[str, Any]
    lazy_annotations: bool

    def source(self, decorators: int, replaced: dict[ast.expr, str]) -> Source:
        """Its own text, on the lines where it stands in its file, with only its innermost `decorators`.

        `replaced` gives names to put in the place of expressions.
        """
        node, lines = self.node, [line.encode() for line in self.lines[: self.node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        for old in sorted(replaced, key=lambda old: (old.lineno, old.col_offset), reverse=True):
            first, last = old.lineno - 1, (old.end_lineno or 0) - 1
            line = lines[first][: old.col_offset] + replaced[old].encode() + lines[last][old.end_col_offset :]
            lines[first : last + 1] = [line] + [b"\n"] * (last - first)
        start = getattr(node, "decorator_list", [])[-decorators].lineno if decorators else node.lineno
        text = b"".join(lines[start - 1 :])
        if isinstance(node, ast.Lambda):
            text = b"(" + text[node.col_offset :] + b")"
        return Source(self.file, "\n" * (start - 1) + text.decode(), is_indented=text[:1].isspace())


def _first_line(node: Node) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _parsed(file: str, scope: dict[str, Any] | None = None) -> tuple[list[str], ast.Module]:
    lines = linecache.getlines(file, scope)
    try:
        return lines, ast.parse("".join(lines))
    except SyntaxError:
        return lines, ast.Module([], [])


def _words(code: CodeType) -> set[Any]:
    constants = (one for inner in _codes(code) for one in inner.co_consts if isinstance(one, int | float))
    return {*constants, *(name for inner in _codes(code) for name in inner.co_names)}


def _holds(node: ast.Lambda, code: CodeType) -> bool:
    """Whether a lambda's body has all of some code. Several lambdas can share a line."""
    start, end = (node.body.lineno, node.body.col_offset), (node.body.end_lineno, node.body.end_col_offset)
    spans = [one.positions for one in dis.get_instructions(code) if one.opname != "RETURN_VALUE"]
    return all(start <= (at.lineno, at.col_offset) <= end for at in spans if at and at.end_col_offset)


def _scope_of(function: FunctionType) -> dict[str, Any]:
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        scope.pop(name, None)
        with suppress(ValueError):  # It has no value yet.
            scope[name] = cell.cell_contents
    return scope


def _is_lazy(scope: dict[str, Any]) -> bool:
    return scope.get("annotations") is __future__.annotations


def of_function(function: FunctionType) -> Definition:
    code = function.__code__
    lines, tree = _parsed(code.co_filename, function.__globals__)
    found: list[Node] = []
    for node in ast.walk(tree):
        if not isinstance(node, ast.FunctionDef | ast.Lambda) or _first_line(node) != code.co_firstlineno:
            continue
        if node.name == code.co_name if isinstance(node, ast.FunctionDef) else _holds(node, code):
            found.append(node)
    if not lines:
        raise UnfreezableError(NO_SOURCE)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | code.co_flags & __future__.annotations.compiler_flag
    again = _codes(compile(tree, code.co_filename, "exec", flags, dont_inherit=True))
    if not found or not any(
        _words(one) <= _words(code)
        for one in again
        if one.co_firstlineno == code.co_firstlineno and one.co_name == code.co_name
    ):
        raise UnfreezableError(f"is no longer what {code.co_filename} holds. Start Python again")
    return Definition(code.co_filename, lines, found[-1], _scope_of(function), _is_lazy(function.__globals__))


def _methods(cls: type) -> Iterator[FunctionType]:
    for member in vars(cls).values():
        function = inspect.unwrap(getattr(member, "fget", None) or getattr(member, "func", member))
        if isinstance(function, FunctionType) and f"{cls.__name__}." in function.__code__.co_qualname:
            yield function


def of_class(cls: type) -> Definition:
    """A class does not know where it was written, but its methods do. Without any, the latest cell that fits has it."""
    methods, module = list(_methods(cls)), sys.modules.get(cls.__module__)
    scope = dict(vars(module)) if module else {}
    for method in methods:
        scope |= method.__globals__
    for method in methods:
        scope |= {name: value for name, value in _scope_of(method).items() if name in method.__code__.co_freevars}
    cells = [file for file, entry in linecache.cache.items() if len(entry) == 4 and entry[1] is None]
    files = [methods[0].__code__.co_filename] if methods else [scope.get("__file__", ""), *reversed(cells)]
    for file in files:
        lines, tree = _parsed(file)
        found = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.name == cls.__name__]
        if methods:
            line = methods[0].__code__.co_firstlineno
            found = [node for node in found if node.lineno <= line <= (node.end_lineno or 0)]
        if len(found) > 1:
            raise UnfreezableError(f"is one of several classes of its name in {file}. Rename it")
        if found:
            return Definition(file, lines, found[0], scope, _is_lazy(scope))
    raise UnfreezableError(NO_SOURCE)


def names_read(tree: ast.Module, *, lazy_annotations: bool = False) -> dict[str, bool]:
    """The outer names that a definition reads, and for each whether it does so already as it is defined."""
    flags = __future__.annotations.compiler_flag if lazy_annotations else 0
    try:
        top = compile(tree, "", "exec", flags, dont_inherit=True)
    except SyntaxError:
        raise UnfreezableError("assigns to a `nonlocal` variable, so one run could change the next") from None
    names: dict[str, bool] = {}
    for code in _codes(top):
        own = {"__name__", "__annotations__"}
        for step in dis.get_instructions(code):
            if step.opname == "STORE_GLOBAL":
                raise UnfreezableError(f"assigns to the global `{step.argval}`, so one run could change the next")
            if step.opname == "STORE_NAME":
                own.add(step.argval)
            elif step.opname in ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS") and step.argval not in own:
                names[step.argval] = names.get(step.argval, False) or step.opname == "LOAD_NAME"
    return dict(sorted(names.items()))
