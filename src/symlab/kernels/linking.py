"""Compiles a helper only as far as its callers need it.

Numba optimises each function together with all that it calls, and turns the whole into machine code, at every level
of calls. A helper that Python cannot call is only ever linked into others, so here it stops short of both.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Leave this to the kernel that Python calls."""

    def _finalize_final_module(self) -> None:
        """Keep a copy of the functions for callers. Only the variables become machine code: Numba writes to one."""
        self._finalized = True
        self._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class LinkedOnly(Compiler):
    """Numba's own pipeline, with a library that is fit only for linking."""

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, library or _LinkedLibrary(target.codegen(), "helper"), *rest)
