"""Shards: small Zarr groups in one zip file each, sealed with a checksum.

Each array is a single uncompressed chunk, so this reads the layout directly. Zarr and xarray open shards as usual.
"""

import hashlib
import io
import json
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import upgrade
from .files import FORMAT_VERSION, DamagedFileError, check_format, read_bytes, write_bytes
from .zarr_files import array_metadata, dtype_of, group_metadata, little_endian

_FIRST_ENTRY = 30 + len("zarr.json")  # where the data of the zip's first file begin
_USUAL_ATTRIBUTES = 1200  # characters. The arrays' metadata, which follow, are several times as long.
_STATE = re.compile(r'"finished": (true|false), "progress": ([\d.e+-]+), "cpu_seconds": ')
_PEEKED = 2**14
_SEAL = 64  # The zip comment holds the SHA-256, in hexadecimal, of all the bytes before it.


@dataclass(frozen=True)
class Record:
    """Arrays, each with the names of its axes, and attributes that JSON can hold."""

    arrays: dict[str, tuple[tuple[str, ...], np.ndarray]]
    attrs: dict[str, Any]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name][1]


def _chunk_name(name: str, axes: tuple[str, ...]) -> str:
    return f"{name}/c" + "/0" * len(axes)


def write_shard(path: Path, record: Record) -> None:
    metadata = {name: array_metadata(*array) for name, array in record.arrays.items()}
    group = group_metadata(record.attrs, metadata)
    memory, undated = io.BytesIO(), zipfile.ZipInfo
    with zipfile.ZipFile(memory, "w") as archive:
        archive.comment = bytes(_SEAL)
        archive.writestr(undated("zarr.json"), json.dumps(group), zipfile.ZIP_DEFLATED)
        for name, (axes, values) in record.arrays.items():
            archive.writestr(undated(f"{name}/zarr.json"), json.dumps(metadata[name]))
            archive.writestr(undated(_chunk_name(name, axes)), little_endian(values))
    body = memory.getvalue()[:-_SEAL]
    write_bytes(path, body + hashlib.sha256(body).hexdigest().encode())


def sealed_bytes(path: Path | str) -> tuple[bytes, str]:
    """A shard's content and its checksum, if they agree."""
    try:
        content = read_bytes(path)
    except (PermissionError, IsADirectoryError) as error:
        raise DamagedFileError(f"{path} cannot be read: {error.strerror}.") from None
    checksum = hashlib.sha256(memoryview(content)[:-_SEAL]).hexdigest()
    if checksum.encode() != content[-_SEAL:]:
        raise DamagedFileError(f"{path} is damaged: it does not match its checksum.")
    return content, checksum


def _opening(content: bytes, length: int = 0) -> str:
    """The text of a shard's first file, which begins with its attributes: all of it, or so many characters."""
    return zlib.decompressobj(wbits=-15).decompress(memoryview(content)[_FIRST_ENTRY:], length).decode()


def stated_progress(content: bytes, run_hash: str, progress: str | None) -> float | None:
    """How far a shard went, if it is plainly this run's, finished or at this progress. Its zip is slow to open."""
    try:
        text = _opening(content, _USUAL_ATTRIBUTES)
        if '"cpu_seconds": ' not in text:  # It follows the progress.
            text = _opening(content)
    except (zlib.error, UnicodeDecodeError):
        return None
    state = _STATE.search(text)
    if not state or f'"format_version": {FORMAT_VERSION}, "hash": "{run_hash}"' not in text:
        return None
    finished, stated = state[1] == "true", float(state[2])
    return stated if (not finished and stated == int(progress) if progress else finished) else None


def peek_identity(path: Path) -> tuple[dict[str, Any], int] | None:
    """The settings and version that a shard begins with, unchecked. It takes a tenth of the time of its header."""
    try:
        with path.open("rb") as file:
            text = _opening(file.read(_PEEKED))
        rest = text.partition('"settings": ')[2]
        settings, end = json.JSONDecoder().raw_decode(rest)
        return settings, int(rest[end:].partition('"version": ')[2].partition(",")[0])
    except (OSError, zlib.error, ValueError):
        return None


def peek_attributes(path: Path) -> dict[str, Any] | None:
    """The attributes that a shard begins with, unchecked, however large the rest is."""
    try:
        with path.open("rb") as file:
            text = _opening(file.read(_PEEKED))
        return dict(json.JSONDecoder().raw_decode(text.partition('"attributes": ')[2])[0])
    except (OSError, zlib.error, ValueError, TypeError):
        return None


def read_header(path: Path) -> tuple[dict[str, Any], str]:
    """An intact shard's attributes and checksum."""
    content, checksum = sealed_bytes(path)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        attrs = json.loads(archive.read("zarr.json"))["attributes"]
    check_format(attrs["format_version"], path)
    return upgrade.shard_attributes(attrs), checksum


def read_shard(path: Path) -> Record:
    with zipfile.ZipFile(io.BytesIO(sealed_bytes(path)[0])) as archive:
        group = json.loads(archive.read("zarr.json"))
        check_format(group["attributes"]["format_version"], path)
        arrays = {}
        for name, array in group["consolidated_metadata"]["metadata"].items():
            axes, dtype = tuple(array["dimension_names"]), dtype_of(array)
            arrays[name] = axes, np.frombuffer(archive.read(_chunk_name(name, axes)), dtype).reshape(array["shape"])
    return Record(arrays, upgrade.shard_attributes(group["attributes"]))
