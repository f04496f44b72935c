"""Writing files so that no reader, and no crash, ever finds half of one, and reading them without trust."""

import errno
import hashlib
import io
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ..errors import SymlabError

FORMAT_VERSION = 1
TEMPORARY_SUFFIX = ".tmp"

_SORTING = json.JSONEncoder(sort_keys=True)

Content = TypeVar("Content")


class StoreError(SymlabError):
    """A file that cannot be read or written."""


class DamagedFileError(StoreError):
    """A file that is not what was written."""


def check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format version {version}, and this symlab reads up to {FORMAT_VERSION}. Upgrade symlab."
        )


def digest(value: Any) -> str:
    """A short hash of anything that JSON can hold. The order of keys does not matter."""
    return hashlib.sha256(_SORTING.encode(value).encode()).hexdigest()[:16]


def _read_once(path: Path | str) -> bytes:
    with io.FileIO(path) as file:  # A buffer would double the time for a shard.
        return file.readall()


def read_bytes(path: Path | str) -> bytes:
    """On NFS, a file that another host replaces by rename is stale until it is opened again."""
    for _ in range(3):
        try:
            return _read_once(path)
        except OSError as error:
            if error.errno != errno.ESTALE:
                raise
    return _read_once(path)


def file_checksum(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def temporary_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a message that names the file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror or error}. Finished work is kept.") from None


def write_all(files: Mapping[Path, bytes], *, durable: bool = True) -> None:
    """Replace none of the files until all of their successors are on disk."""
    temporaries = {path: temporary_beside(path) for path in files}
    try:
        for path, temporary in temporaries.items():
            with writing(path), temporary.open("wb") as file:
                file.write(files[path])
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        for path, temporary in temporaries.items():
            with writing(path):
                temporary.replace(path)
    finally:
        for temporary in filter(os.path.exists, temporaries.values()):
            temporary.unlink()


def write_bytes(path: Path, content: bytes, *, durable: bool = True) -> None:
    write_all({path: content}, durable=durable)


def write_json(path: Path, value: Any, *, durable: bool = True, indent: int | None = None) -> None:
    write_bytes(path, json.dumps(value, indent=indent).encode(), durable=durable)


_adapter: Any = cache(TypeAdapter)


def read_checked(path: Path, shape: type[Content]) -> Content | None:
    """A JSON file that must have a certain shape, or None if there is no such file."""
    try:
        content: Content = _adapter(shape).validate_json(read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise DamagedFileError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError:
        raise DamagedFileError(f"{path} is damaged, or is not symlab's.") from None
    return content


def read_json(path: Path, shape: Any = Any) -> Any:
    """A file of bookkeeping that can be made again, or None if it is absent or damaged."""
    try:
        return read_checked(path, shape)
    except DamagedFileError:
        return None


def walk(folder: Path, _seen: set[Path] | None = None) -> Iterator[Path]:
    """The files under a folder, through links. What cannot be listed is an error, since it may hold anything."""
    seen = set() if _seen is None else _seen
    if folder.is_symlink() and not folder.exists():
        raise StoreError(
            f"{folder} is a link to {folder.readlink()}, which is not there. Mount it, or remove the link."
        )
    if not folder.is_dir() or folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if not path.is_file():
            yield from walk(path, seen)
        elif not path.name.startswith("._") and path.name != ".DS_Store":  # macOS leaves these wherever it copies.
            yield path
