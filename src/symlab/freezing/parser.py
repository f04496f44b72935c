"""`freeze`, the parser of every setting that names code."""

import importlib
import re
import sys
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..errors import SettingsError, UserCodeError
from ..paths import located
from .archive import Archive
from .capture import Capture, home_of, is_installed
from .frozen import Frozen
from .installed import find, find_in, is_users
from .loading import ORIGIN
from .trust import TRUSTED, Trusted, check_may_freeze


def _add_reference(capture: Capture, reference: str) -> Any:
    place, _, name = (part.strip() for part in reference.rpartition(":"))
    if not place or not all(part.isidentifier() for part in name.split(".")):
        raise SettingsError(
            f"'{reference}' names no function. Write \"mine.py:name\", with the file relative to the config."
        )
    modules, only = capture.modules, name.partition(".")[0]
    modules.folders.append(located("."))
    if place.endswith(".py") or not all(part.isidentifier() for part in place.split(".")):
        return ["named", modules.add_file(located(place), only), name]
    top, *rest = place.split(".")
    spec = find(top, modules.folders)
    if spec and not is_users(spec):
        modules.add(place)
        return ["named", place, name]
    for part in rest:
        spec = spec and find_in(part, spec.submodule_search_locations or [])
    if not spec or not spec.origin:
        raise SettingsError(f'there is no module `{place}`. For a file, write "{place}.py:{name}".')
    return ["named", modules.add_module(place, Path(spec.origin), only), name]


def _add_object(capture: Capture, value: Any) -> Any:
    module, name = home_of(value) or ("", "")
    file = str(getattr(sys.modules.get(module), "__file__", ""))
    if file.endswith(".py") and not is_installed(module):
        return ["named", capture.modules.add_module(module, Path(file).absolute(), name.partition(".")[0]), name]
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


def _archive_of(value: Any) -> Archive:
    if loaded := next((one for one in TRUSTED.values() if vars(one).get("value") is value), None):
        return loaded.archive
    if archive := _within_frozen(value):
        return archive
    importlib.invalidate_caches()
    capture = Capture(archive := Archive())
    archive.entry = _add_reference(capture, value) if isinstance(value, str) else _add_object(capture, value)
    return archive


def digest_of(reference: str) -> str:
    """The digest that "mine.py:name" has now. Nothing is run."""
    return _archive_of(reference).digest()


def freeze(value: Any) -> Frozen:
    """Freeze "mine.py:name", "module:name" or a Python object, and check that the frozen text loads.

    The JSON form of a `Frozen` is read as it is, and nothing is imported or run for it.
    """
    if frozen := value if isinstance(value, Frozen) else Frozen.from_json(value):
        return frozen
    if value is None or isinstance(value, dict | list | int | float):
        raise SettingsError(f'{value!r} is no code. Name one function, as "mine.py:name".')
    check_may_freeze(value)
    archive = _archive_of(value)
    trusted = TRUSTED.get(digest := archive.digest())
    if trusted is None or trusted.archive != archive:  # A new comment moves the lines that errors name.
        trusted = Trusted(archive)
    try:
        loaded = trusted.value
    except UserCodeError as error:
        raise SettingsError(str(error)) from None
    except (AttributeError, ImportError):
        if archive.entry[0] != "named":
            raise
        raise _missing(archive) from None
    TRUSTED[digest] = trusted
    version = getattr(loaded, "version", None) if hasattr(loaded, "__wrapped__") else None
    return Frozen(_name_of(loaded), digest, archive.parts(), version)
