"""Lets a job run stored code, and keeps everything else of the user's from it."""

import linecache
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from importlib.machinery import ModuleSpec
from itertools import zip_longest
from pathlib import Path

from ..errors import SymlabError
from .archive import Archive, read_archive
from .installed import is_users, version_of
from .loading import not_frozen
from .trust import SOURCES


class _Guard:
    """Refuses the user's modules where they are loaded without an import statement, as by importlib or pickle."""

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        finders = [finder for finder in sys.meta_path if finder is not self] if path is None else []
        spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
        if spec and is_users(spec):
            raise not_frozen(name)
        return spec


@cache
def _isolate(scratch: Path) -> None:
    scratch.mkdir(parents=True, exist_ok=True)
    os.chdir(tempfile.mkdtemp(dir=scratch))
    sys.meta_path.insert(0, _Guard())


def _check_packages(archive: Archive) -> None:
    for module, version in archive.packages.items():
        if (here := version_of(module)) != version:
            raise SymlabError(
                f"The code was frozen with {module} {version}, but this job has {here or 'none'}. "
                "Install the same version, or start the sweep again."
            )


def _show_frozen_text(archive: Archive) -> None:
    """Tracebacks and `inspect` would read the user's file, which may have been edited since."""
    for source in [*archive.modules.values(), *archive.definitions]:
        known = linecache.cache.get(source.file, (0, None, [], ""))
        pairs = zip_longest(source.text.split("\n"), known[2] if len(known) == 4 else [], fillvalue="\n")
        lines = [f"{new}\n" if new.strip() else old for new, old in pairs]
        linecache.cache[source.file] = (0, None, lines, source.file)


def run_stored_code(path_of: Callable[[str], Path], scratch: Path) -> None:
    """Let this process, a job, load the code that its task names. `path_of` gives the file for a digest.

    Before the first is loaded, the job moves to an empty folder under `scratch`, and loses the user's modules.
    """

    def fetch(digest: str) -> Archive:
        if (archive := read_archive(path_of(digest), digest)) is None:
            raise SymlabError(f"{path_of(digest)} is missing or altered. Start the sweep again, which rewrites it.")
        _check_packages(archive)
        _isolate(scratch)
        _show_frozen_text(archive)
        return archive

    SOURCES.append(fetch)
