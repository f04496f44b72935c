"""The folder from which settings name files."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_FOLDER: ContextVar[Path] = ContextVar("folder", default=Path())


@contextmanager
def relative_to(folder: Path) -> Iterator[None]:
    """Read the settings that name files as relative to a folder. The working directory is the caller's, and stays."""
    token = _FOLDER.set(folder)
    try:
        yield
    finally:
        _FOLDER.reset(token)


def located(name: str) -> Path:
    """The file or folder that a setting names."""
    return (_FOLDER.get() / Path(name.strip()).expanduser()).absolute()
