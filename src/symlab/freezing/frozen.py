"""`freeze`, the handle that it gives, and the rule of which code may run in this process."""

import importlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import SettingsError, SymlabError, UntrustedCodeError, UserCodeError
from ..paths import located
from .archive import Archive
from .blame import blamed_on_user
from .capture import Capture, home_of, is_installed
from .installed import find, version_of
from .loading import ORIGIN, Loader
from .rebuilding import Rebuilder
from .trees import tree_digest


@dataclass
class _Trusted:
    archive: Archive

    @cached_property
    def value(self) -> Any:
        with blamed_on_user(), _caller_undisturbed():
            return Rebuilder(Loader(self.archive)).entry()


_TRUSTED: dict[str, _Trusted] = {}
"""By digest, the code that this process was asked to run."""
_LOADING: list[None] = []


@contextmanager
def _caller_undisturbed() -> Iterator[None]:
    path = list(sys.path)
    _LOADING.append(None)
    try:
        with chdir(os.curdir):
            yield
    finally:
        _LOADING.pop()
        sys.path[:] = path


@dataclass(frozen=True, order=True)
class Frozen:
    """The name and the digest of some frozen code. Its fields are its JSON form, and hold none of the code."""

    name: str
    digest: str
    parts: dict[str, str] = field(default_factory=dict, compare=False)
    """A digest of each file, function and variable, and each package's version. They say what an edit changed."""
    version: int | None = field(default=None, compare=False)
    """The `version=` of symlab's decorator."""

    @property
    def identity(self) -> str:
        """What a run's hash has of this code."""
        return self.digest if self.version is None else f"{self.name} version {self.version}"

    @property
    def is_trusted(self) -> bool:
        """Whether running it was asked for here: this process froze it, or is a job of a sweep that did."""
        return self.digest in _TRUSTED

    def _trusted(self) -> _Trusted:
        if not self.is_trusted:
            raise UntrustedCodeError(
                f"`{self.name}` is stored code, which symlab never runs. Name its file in the config."
            )
        return _TRUSTED[self.digest]

    def load(self) -> Any:
        """The function, class or object, made from the frozen text. A process makes it once."""
        return self._trusted().value

    def zipped(self) -> bytes:
        """The content of its file in the store."""
        return self._trusted().archive.zipped()

    def changes_since(self, earlier: "Frozen") -> list[str]:
        """The files, functions, variables and packages that differ."""
        changed = sorted({label for label, _ in self.parts.items() ^ earlier.parts.items()})
        return (changed or [f"`{self.name}`"]) if self.digest != earlier.digest else []


def trust(frozen: Frozen, path: Path) -> None:
    """Let this process, a job, run some stored code, once its digest and its packages' versions are checked."""
    try:
        archive = Archive.unzipped(path.read_bytes())
        is_intact = archive.digest() == frozen.digest
    except Exception:
        is_intact = False
    if not is_intact:
        raise SymlabError(f"{path}, the code of `{frozen.name}`, is missing or altered. Start the sweep again.")
    for module, version in archive.packages.items():
        if (here := version_of(module)) != version:
            raise SymlabError(
                f"`{frozen.name}` was frozen with {module} {version}, but this job has {here or 'none'}. "
                "Install the same version, or start the sweep again."
            )
    _TRUSTED[frozen.digest] = _Trusted(archive)


def _from_json(form: dict[str, Any]) -> Frozen:
    match form:
        case {"name": str(name), "digest": str(digest)} if re.fullmatch("[0-9a-f]{16}", digest):
            return Frozen(name, digest, form.get("parts", {}), form.get("version"))
    raise SettingsError('name a function as "mine.py:name".')


def _add_reference(capture: Capture, reference: str) -> Any:
    place, _, name = (part.strip() for part in reference.rpartition(":"))
    if not place or not all(part.isidentifier() for part in name.split(".")):
        raise SettingsError(
            f"'{reference}' names no function. Write \"mine.py:name\", with the file relative to the config."
        )
    if place.endswith(".py") or not all(part.isidentifier() for part in place.split(".")):
        return _add_file(capture, located(place), name)
    capture.modules.folders = [located(".")]
    if not find(place.partition(".")[0], capture.modules.folders):
        raise SettingsError(f'there is no module `{place}`. For a file, write "{place}.py:{name}".')
    capture.modules.add(place)
    return ["named", place, name]


def _add_file(capture: Capture, path: Path, name: str) -> Any:
    return ["named", capture.modules.add_file(path, name.partition(".")[0]), name]


def _add_object(capture: Capture, value: Any) -> Any:
    module, name = home_of(value) or ("", "")
    file = str(getattr(sys.modules.get(module), "__file__", ""))
    if file.endswith(".py") and not is_installed(module):
        return _add_file(capture, Path(file), name)
    return capture.variable(f"`{_name_of(value)}`", value)


def _name_of(value: Any) -> str:
    name = getattr(value, "__name__", None) or getattr(getattr(value, "func", None), "__name__", type(value).__name__)
    return str(name).strip("<>")


def _within_frozen(value: Any) -> Archive | None:
    """Frozen code can name other functions of its own, as a study's class names its analyses."""
    module = sys.modules.get(getattr(getattr(value, "__wrapped__", value), "__module__", ""))
    if (origin := getattr(module, ORIGIN, None)) is None or getattr(module, _name_of(value), None) is not value:
        return None
    archive = origin.loader.archive
    return replace(archive, entry=["named", origin.name, _name_of(value)]) if origin.name in archive.modules else None


def _missing(archive: Archive) -> SettingsError:
    _, module, name = archive.entry
    source = archive.modules.get(module)
    defined = re.findall(r"^(?:def |class )?(\w+)", source.text, re.MULTILINE) if source else []
    hint = "".join(f" Did you mean '{close}'?" for close in get_close_matches(name, defined, n=1) if close != name)
    return SettingsError(f"{source.file if source else module} defines no `{name}`.{hint}")


def freeze(value: Any) -> Frozen:
    """Freeze "mine.py:name", "module:name" or a Python object, and check that the frozen text loads.

    The JSON form of a `Frozen` is read as it is, and nothing is imported or run for it.
    """
    if isinstance(value, Frozen | dict):
        return value if isinstance(value, Frozen) else _from_json(value)
    if value is None or isinstance(value, list | int | float):
        raise SettingsError(f'{value!r} is no code. Name one function, as "mine.py:name".')
    if _LOADING:
        raise SettingsError('a study starts as this file is imported. Put that under `if __name__ == "__main__":`.')
    importlib.invalidate_caches()
    capture = Capture(archive := Archive())
    known = next((one.archive for one in _TRUSTED.values() if vars(one).get("value") is value), None)
    if inner := known or _within_frozen(value):
        archive = inner
    else:
        archive.entry = _add_reference(capture, value) if isinstance(value, str) else _add_object(capture, value)
    digest, trusted = archive.digest(), _Trusted(archive)
    if digest in _TRUSTED and _TRUSTED[digest].archive == archive:
        trusted = _TRUSTED[digest]
    try:
        loaded = trusted.value
    except UserCodeError as error:
        raise SettingsError(str(error)) from None
    except (AttributeError, ImportError):
        if archive.entry[0] != "named":
            raise
        raise _missing(archive) from None
    _TRUSTED[digest] = trusted
    parts = capture.parts | {f"the package {module}": version for module, version in archive.packages.items()}
    for name, source in archive.modules.items():
        parts[name.replace(".", "/") + ("/__init__.py" if source.is_package else ".py")] = tree_digest(source.tree())
    version = getattr(loaded, "version", None) if hasattr(loaded, "__wrapped__") else None
    return Frozen(_name_of(loaded), digest, dict(sorted(parts.items())), version)
