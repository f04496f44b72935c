"""Compiler options, set in one place.

There is no `fastmath`: the compiler may not reorder arithmetic, so a run gives the same bits wherever it pauses.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs

from ..errors import SymlabError
from ..machine import compiler_target
from .cache import CheckedCache
from .linking import LinkedOnly

if numba.config.DISABLE_JIT:
    raise SymlabError(
        "NUMBA_DISABLE_JIT is set, and symlab's kernels exist only as compiled code. Unset it, and start Python again."
    )

# Kernels allocate nothing, so they need no reference counts, whose atomic updates would dominate the short ones.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _cache_folder() -> Path:
    """One folder for each target of the compiler and each state of this package.

    Numba notices an edit only in a cached function's own file, and few changes of its own settings.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("symlab")
    return Path(root, "kernels", hashlib.sha256(compiler_target().encode() + sources).hexdigest()[:16])


CACHE = _cache_folder()


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Left alone, Numba compiles a function again for each constant that it is called with."""
    dispatcher = numba.njit(function, **_OPTIONS, **options)
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
    return dispatcher


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper that melts into its callers. Python cannot call it: its wrapper would take long to compile."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True, pipeline_class=LinkedOnly)


def part(function: Callable[..., Any]) -> Any:
    """A helper with one caller, into which it is pasted before compiling."""
    return _compiled(function, inline="always")


class _Kernel:
    """The wrapper through which Python calls a kernel is slow to compile, so kernels call a copy that has none."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._wrapped = _compiled(function)
        self._bare = _compiled(function, no_cpython_wrapper=True, pipeline_class=LinkedOnly)
        self._numba_type_ = numba.typeof(self._bare)
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._wrapped(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._wrapped, name)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop that other kernels call."""
    return _Kernel(function)


def entry(function: Callable[..., Any]) -> Any:
    """Compile a kernel that Python calls, and keep its machine code on disk."""
    users_choice, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE)
    try:
        compiled = _compiled(function)
        with contextlib.suppress(RuntimeError):  # No folder can be written to, so each process compiles for itself.
            compiled._cache = CheckedCache(function)
            compiled.compile = compiled._cache.turn()(compiled.compile)
        return compiled
    finally:
        numba.config.CACHE_DIR = users_choice
