"""A cube as the files of a Zarr store, laid out so that a lazy reader never mixes two versions of it.

xarray reads the metadata when it opens a cube, and the values later, by their paths. If a sweep has replaced the cube
in between, those paths lead to the new one. Three standard features of Zarr v3 make that safe:

- A single value is stored as its array's fill value, so the reader already has it.
- Any other array is one file in Zarr's sharding format, which ends in an index with a checksum. Each *generation* of a
  cube gives the index more rows, so a reader of an earlier one reads the wrong bytes, and the checksum fails.
- Zarr reads a missing file as empty, so a file that a new generation does not have leaves a stub that is no index.
"""

import json
import math
from collections.abc import Collection, Iterable
from typing import Any

import google_crc32c
import numpy as np
import xarray as xr
from numcodecs import Zstd

from .files import digest
from .zarr_files import BYTES, array_metadata, as_fill_value, chunks_of, group_metadata, regular_grid

STUB = b"This cube has been replaced. Open it again."

_CHUNK_VALUES = 250_000
_COMPRESSION = {"level": 5, "checksum": True}
_CODECS = [BYTES, {"name": "zstd", "configuration": _COMPRESSION}]


def listing(names: Iterable[str]) -> str:
    return digest(sorted(names))


def _json(value: Any) -> bytes:
    return json.dumps(value, default=np.generic.item).encode()


class _Array:
    def __init__(self, variable: xr.Variable) -> None:
        values, shape = variable.values, variable.shape
        self.metadata = array_metadata(tuple(map(str, variable.dims)), values) | {
            "attributes": variable.attrs,
            # With slashes, a chunk's file would be a folder in a version that has one more dimension.
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        }
        # Few chunks, yet a slice of a large cube reads only part of it.
        self.chunk = [max(1, min(n, _CHUNK_VALUES // max(math.prod(shape[i + 1 :]), 1))) for i, n in enumerate(shape)]
        self.counts = [math.ceil(size / step) for size, step in zip(shape, self.chunk, strict=True)]
        self.chunks = list(map(Zstd(**_COMPRESSION).encode, chunks_of(values, self.chunk))) if shape else []
        if not shape:
            self.metadata["fill_value"] = as_fill_value(values)

    def plain(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The metadata, and a file for each chunk."""
        keys = (".".join(map(str, ("c", *place))) for place in np.ndindex(*self.counts))
        metadata = self.metadata | {"chunk_grid": regular_grid(self.chunk), "codecs": _CODECS}
        return metadata, dict(zip(keys, self.chunks, strict=False))

    def sharded(self, rows: int) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The metadata, and one file whose index has room for so many chunks along the first axis."""
        if not self.chunks:
            return self.plain()
        counts, sizes = [rows, *self.counts[1:]], np.array(list(map(len, self.chunks)))
        index = np.full((math.prod(counts), 2), 2**64 - 1, "<u8")
        index[: len(sizes)] = np.column_stack([sizes.cumsum() - sizes, sizes])
        checksum = google_crc32c.value(index.tobytes()).to_bytes(4, "little")
        inner = {"chunk_shape": self.chunk, "codecs": _CODECS, "index_codecs": [BYTES, {"name": "crc32c"}]}
        metadata = self.metadata | {
            "chunk_grid": regular_grid(np.multiply(counts, self.chunk).tolist()),
            "codecs": [{"name": "sharding_indexed", "configuration": inner | {"index_location": "end"}}],
        }
        return metadata, {"c" + ".0" * len(counts): b"".join([*self.chunks, index.tobytes(), checksum])}


class Encoded:
    """A cube's groups, compressed. Their text must have a fixed width."""

    def __init__(self, cube: dict[str, xr.Dataset]) -> None:
        self._groups, self._arrays = {}, {}
        for name, group in sorted(cube.items()):
            # xarray tells coordinates from data by this attribute.
            labels = " ".join(sorted(str(key) for key in group.coords if key not in group.dims))
            self._groups[name] = group.attrs | ({"coordinates": labels} if labels else {})
            for key in sorted(map(str, group.variables)):
                self._arrays[f"{name}/{key}".lstrip("/")] = _Array(group.variables[key])
        self.first_generation = max((array.counts[0] for array in self._arrays.values() if array.chunks), default=1)

    def files(self, generation: int = 0, earlier: Collection[str] = ()) -> dict[str, bytes]:
        """The store's files, with the root's last. One without a generation is never to be replaced in place.

        `earlier` names the files of the generation before.
        """
        members = {name: group_metadata(attrs) for name, attrs in self._groups.items() if name}
        files = {name: STUB for name in earlier if name.rpartition("/")[2].startswith("c.")}
        for name, array in self._arrays.items():
            members[name], chunks = array.sharded(generation) if generation else array.plain()
            files |= {f"{name}/{key}": content for key, content in chunks.items()}
        files |= {f"{name}/zarr.json": _json(metadata) for name, metadata in members.items()}
        attrs = self._groups[""] | {"listing": listing([*files, "zarr.json"]), "generation": generation}
        return dict(sorted(files.items())) | {"zarr.json": _json(group_metadata(attrs, members))}
