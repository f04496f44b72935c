"""A user's data, which enters a run's identity by its content and not by its place."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from ..config.values import BadValueError, text
from ..errors import MissingDataError
from ..paths import located
from ..store.files import digest


@cache
def _file_checksum(path: Path, *_state: int) -> str:
    """A job's many runs read a file once, unless its state changes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(path: Path) -> str:
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    checksums = {}
    for file in files:
        state = file.stat()
        if not file.is_file():
            raise OSError(0, "It is neither a file nor a folder")
        checksums[file.relative_to(path).as_posix()] = _file_checksum(file, state.st_size, state.st_ctime_ns)
    return digest(checksums)


def data_file(value: Any) -> dict[str, str]:
    """A setting that names a file or a folder. It keeps the absolute `path`, and the `checksum` of the content.

    Put the checksum in a run's `settings`, and both in its `options`. In a job, `unchanged` then gives the path.
    """
    if isinstance(value, dict) and set(value) == {"path", "checksum"}:
        return {key: text(entry) for key, entry in value.items()}
    path = located(text(value))
    try:
        return {"path": str(path), "checksum": _checksum(path)}
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise BadValueError(value, f"cannot read {path}: {reason}. Name a file, relative to the config.") from None


def unchanged(data: dict[str, str]) -> Path:
    """The path of a `data_file`, if its content is still what the study was planned with."""
    try:
        if _checksum(path := Path(data["path"])) == data["checksum"]:
            return path
    except OSError as error:
        raise MissingDataError(f"Cannot read {data['path']}: {error.strerror}.") from None
    raise MissingDataError(f"{path} has changed since the study was planned. Run it again.")
