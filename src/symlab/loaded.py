"""Whether the code that this process runs is still the code on disk.

Python reads a module once. After an edit, a long-lived process holds the old code, or a mixture of old and new.
"""

import os
from collections.abc import Iterator

PACKAGE = os.path.dirname(__file__)  # noqa: PTH120 (every import of symlab runs this, and pathlib would triple its time)


def _states(folder: str) -> Iterator[tuple[str, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py") and not entry.name.startswith("."):  # Editors leave hidden links.
                yield entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
            elif entry.name not in ("__pycache__", "bundled") and entry.is_dir():
                yield from _states(entry.path)


def state_on_disk() -> frozenset[tuple[str, int, int]]:
    """The path, time and size of each of symlab's source files."""
    return frozenset(_states(PACKAGE))


_AT_IMPORT = state_on_disk()


def edited_files() -> set[str]:
    """The files of symlab that have been written, added or removed since this process imported it."""
    return {path for path, *_ in _AT_IMPORT ^ state_on_disk()}
