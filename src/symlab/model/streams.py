"""Random streams, keyed on (d, r, seed, purpose, the group's family) and a position, and on nothing else."""

import hashlib

import numpy as np

from ..kernels.draws import PADDING, fill_normals
from .groups import Family


def stream_key(d: int, r: int, seed: int, purpose: str, family: Family = "cyclic") -> int:
    digest = hashlib.sha256(f"{d} {r} {seed} {purpose} {family}".removesuffix(" cyclic").encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def normals(key: int, position: int, count: int) -> np.ndarray:
    """The standard normals at one position of a stream."""
    out = np.empty(count + PADDING, np.float32)
    fill_normals(key, position, 0, out, count)
    return out[:count].astype(np.float64)
