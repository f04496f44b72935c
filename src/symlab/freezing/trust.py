"""Which frozen code may run in this process: what it froze itself, and in a job what its sweep stored."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..errors import SettingsError, UntrustedCodeError
from .archive import Archive
from .blame import blamed_on_user
from .loading import Loader
from .rebuilding import Rebuilder

_ONLY_READING = ContextVar("only reading", default=False)
_LOADING = ContextVar("loading", default=False)


@contextmanager
def _setting(flag: ContextVar[bool]) -> Iterator[None]:
    token = flag.set(True)
    try:
        yield
    finally:
        flag.reset(token)


@contextmanager
def never_running_code() -> Iterator[None]:
    """While results are read, `freeze` and `load` raise `UntrustedCodeError`, whatever this process trusts."""
    with _setting(_ONLY_READING):
        yield


def check_may_freeze(what: Any) -> None:
    """Freezing runs the code's top level."""
    if _ONLY_READING.get():
        raise UntrustedCodeError(f"{what} is code, which symlab never runs in order to open results.")
    if _LOADING.get():
        raise SettingsError('a study starts as this file is imported. Put that under `if __name__ == "__main__":`.')


@dataclass
class Trusted:
    archive: Archive

    @cached_property
    def value(self) -> Any:
        """Whatever the code's top level does to `sys.path` and to the working directory is undone."""
        path = list(sys.path)
        try:
            with blamed_on_user(), _setting(_LOADING), chdir(os.curdir):
                return Rebuilder(Loader(self.archive)).entry()
        finally:
            sys.path[:] = path


TRUSTED: dict[str, Trusted] = {}
"""By digest, the code that this process was asked to run."""
SOURCES: list[Callable[[str], Archive]] = []
"""In a job, what fetches the code with a digest."""


def is_trusted(digest: str) -> bool:
    return not _ONLY_READING.get() and (digest in TRUSTED or bool(SOURCES))


def trusted(name: str, digest: str) -> Trusted:
    if not is_trusted(digest):
        raise UntrustedCodeError(f"`{name}` is stored code. symlab runs only code that your config or your call names.")
    if digest not in TRUSTED:
        TRUSTED[digest] = Trusted(SOURCES[-1](digest))
    return TRUSTED[digest]
