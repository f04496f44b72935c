"""Shards: small Zarr groups in one zip file each, sealed with a checksum.

Each array is a single uncompressed chunk, so this writes and reads the Zarr v3 layout directly. The Zarr library takes
some thirty times as long for a shard, longer than a short run takes to train. It and xarray open these as usual.
"""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .files import FORMAT_VERSION, DamagedFileError, check_format, read_bytes, write_bytes

_FIRST_ENTRY = 30 + len("zarr.json")  # where the data of the zip's first file begin
_SEAL = 64  # The zip comment holds the SHA-256, in hexadecimal, of all the bytes before it.


@dataclass(frozen=True)
class Record:
    """Arrays, each with the names of its axes, and attributes that JSON can hold."""

    arrays: dict[str, tuple[tuple[str, ...], np.ndarray]]
    attrs: dict[str, Any]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name][1]


def _array_metadata(axes: tuple[str, ...], values: np.ndarray) -> dict[str, Any]:
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": values.shape,
        "data_type": values.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [max(n, 1) for n in values.shape]}},
        "chunk_key_encoding": {"name": "default"},
        "fill_value": {"f": "NaN", "b": False}.get(values.dtype.kind, 0),
        "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}],
        "dimension_names": axes,
    }


def _chunk_name(name: str, axes: tuple[str, ...]) -> str:
    return f"{name}/c" + "/0" * len(axes)


def write_shard(path: Path, record: Record) -> None:
    metadata = {name: _array_metadata(*array) for name, array in record.arrays.items()}
    consolidated = {"kind": "inline", "must_understand": False, "metadata": metadata}
    group = {"zarr_format": 3, "node_type": "group", "attributes": record.attrs, "consolidated_metadata": consolidated}
    memory, undated = io.BytesIO(), zipfile.ZipInfo
    with zipfile.ZipFile(memory, "w") as archive:
        archive.comment = bytes(_SEAL)
        archive.writestr(undated("zarr.json"), json.dumps(group), zipfile.ZIP_DEFLATED)
        for name, (axes, values) in record.arrays.items():
            archive.writestr(undated(f"{name}/zarr.json"), json.dumps(metadata[name]))
            content = values.astype(values.dtype.newbyteorder("<")).tobytes()
            archive.writestr(undated(_chunk_name(name, axes)), content)
    body = memory.getvalue()[:-_SEAL]
    write_bytes(path, body + hashlib.sha256(body).hexdigest().encode())


def sealed_bytes(path: Path) -> tuple[bytes, str]:
    """A shard's content and its checksum, if they agree."""
    try:
        content = read_bytes(path)
    except (PermissionError, IsADirectoryError) as error:
        raise DamagedFileError(f"{path} cannot be read: {error.strerror}.") from None
    checksum = hashlib.sha256(content[:-_SEAL]).hexdigest()
    if checksum.encode() != content[-_SEAL:]:
        raise DamagedFileError(f"{path} is damaged: it does not match its checksum.")
    return content, checksum


def says(content: bytes, run_hash: str, progress: str | None) -> bool:
    """Whether a shard is plainly this run's, finished or at this progress. Opening its zip takes ten times as long."""
    try:
        text = zlib.decompressobj(wbits=-15).decompress(content[_FIRST_ENTRY:]).decode()
    except (zlib.error, UnicodeDecodeError):
        return False
    states = [f'false, "progress": {progress}{end},' for end in ("", ".0")] if progress else ["true"]
    identity = f'"format_version": {FORMAT_VERSION}, "hash": "{run_hash}"'
    return identity in text and any(f'"finished": {state}' in text for state in states)


def read_header(path: Path) -> tuple[dict[str, Any], str]:
    """An intact shard's attributes and checksum."""
    content, checksum = sealed_bytes(path)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        attrs = json.loads(archive.read("zarr.json"))["attributes"]
    check_format(attrs["format_version"], path)
    return attrs, checksum


def read_shard(path: Path) -> Record:
    with zipfile.ZipFile(io.BytesIO(sealed_bytes(path)[0])) as archive:
        group = json.loads(archive.read("zarr.json"))
        check_format(group["attributes"]["format_version"], path)
        arrays = {}
        for name, array in group["consolidated_metadata"]["metadata"].items():
            axes, dtype = tuple(array["dimension_names"]), np.dtype(array["data_type"]).newbyteorder("<")
            arrays[name] = axes, np.frombuffer(archive.read(_chunk_name(name, axes)), dtype).reshape(array["shape"])
    return Record(arrays, group["attributes"])
