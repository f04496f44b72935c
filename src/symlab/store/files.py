"""Writing files so that no reader, and no crash, ever finds half of one."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import SymlabError

FORMAT_VERSION = 1
TEMPORARY_SUFFIX = ".tmp"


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
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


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


def write_bytes(path: Path, content: bytes, *, durable: bool = True) -> None:
    temporary = temporary_beside(path)
    with writing(path):
        try:
            with temporary.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def write_json(path: Path, value: Any, *, durable: bool = True, indent: int | None = None) -> None:
    write_bytes(path, json.dumps(value, indent=indent).encode(), durable=durable)


def read_json(path: Path) -> Any:
    """A file of bookkeeping, or None if it is absent or unreadable: all of them can be made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
