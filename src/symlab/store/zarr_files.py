"""The files of a Zarr v3 store, written directly.

The Zarr library takes some thirty times as long for many small arrays, and what it writes depends on its caller's
settings. It and xarray read these files as usual.
"""

import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}


def little_endian(values: np.ndarray) -> bytes:
    return values.astype(values.dtype.newbyteorder("<")).tobytes()


def regular_grid(shape: Any) -> dict[str, Any]:
    return {"name": "regular", "configuration": {"chunk_shape": [max(size, 1) for size in shape]}}


def array_metadata(axes: tuple[str, ...], values: np.ndarray) -> dict[str, Any]:
    """The metadata of an array in one uncompressed chunk."""
    text = {"name": "fixed_length_utf32", "configuration": {"length_bytes": values.dtype.itemsize}}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": values.shape,
        "data_type": text if values.dtype.kind == "U" else values.dtype.name,
        "chunk_grid": regular_grid(values.shape),
        "chunk_key_encoding": {"name": "default"},
        "fill_value": {"f": "NaN", "b": False, "U": ""}.get(values.dtype.kind, 0),
        "codecs": [BYTES],
        "dimension_names": axes,
    }


def dtype_of(metadata: dict[str, Any]) -> np.dtype:
    """The type of the bytes of an array that `array_metadata` describes."""
    kind = metadata["data_type"]
    name = kind if isinstance(kind, str) else f"U{kind['configuration']['length_bytes'] // 4}"
    return np.dtype(name).newbyteorder("<")


def group_metadata(attrs: dict[str, Any], members: dict[str, Any] | None = None) -> dict[str, Any]:
    """The metadata of a group. A root also holds that of all its `members`, so that one read opens the store."""
    group = {"zarr_format": 3, "node_type": "group", "attributes": attrs}
    if members is None:
        return group
    return group | {"consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": members}}


def as_fill_value(value: np.ndarray) -> Any:
    """One value as Zarr's metadata spells it: "NaN" and "Infinity" are text."""
    plain = value.item()
    return json.dumps(plain) if isinstance(plain, float) and not math.isfinite(plain) else plain


def chunks_of(values: np.ndarray, shape: list[int]) -> Iterator[bytes]:
    """An array's chunks in row-major order. One at an edge is padded to the full shape."""
    for corner in itertools.product(*map(range, itertools.repeat(0), values.shape, shape)):
        part = values[tuple(slice(first, first + size) for first, size in zip(corner, shape, strict=True))]
        chunk = np.zeros(shape, values.dtype)
        chunk[tuple(map(slice, part.shape))] = part
        yield little_endian(chunk)
