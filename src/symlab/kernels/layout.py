"""The arrays that the reduced chain's kernels share. `engines.reduced` derives the coordinates.

A real vector's DFT is conjugate-symmetric, so only the frequencies j < half = r // 2 + 1 are kept, scaled so that
lengths are Euclidean and every draw is N(0, 1). A *packed* spectrum has r numbers: `half` real parts, then the
imaginary parts of j = 1 .. r - half, so that frequency j has its own at half - 1 + j. Shifts k and -k share their
cosines and sines, so each transform is two products of size half x half.
"""

from typing import NamedTuple

import numpy as np

BLOCK = 128
"""Samples drawn at once. Their draws stay in the first-level cache."""


class Chain(NamedTuple):
    """Constants of one run. `padded` is `half` rounded up to a multiple of 16."""

    untied: bool
    key: int
    d: int
    r: int
    half: int
    padded: int
    imaginary: int  # state[imaginary + j] is the imaginary part of a_j
    step: float  # eta / sqrt(r)
    slope: np.ndarray  # sigma', highest power first
    cosines: np.ndarray  # (half + 1, padded), of 2 pi j k / r; the last row is padding
    sines: np.ndarray
    teacher: np.ndarray  # (padded,), the length t_j of the teacher at each frequency
    kept: np.ndarray  # 1 on the lanes that hold a coordinate, 0 on padding
    paired: np.ndarray  # (padded,), 1 where j differs from -j
    share: np.ndarray  # (padded,), 1 where k differs from -k, 1/2 where it does not, 0 on padding


class Draws(NamedTuple):
    """One block of samples, and the teacher that labels them, all in the draws' precision."""

    normals: np.ndarray  # a row for each sample: alpha packed, then beta (packed, or one number if untied)
    rests: np.ndarray  # a row for each sample: the squared length left over, at each frequency or in all
    spare: np.ndarray
    labels: np.ndarray
    link: np.ndarray  # sigma / sqrt(r), highest power first
    synthesis: np.ndarray  # (r, padded): what each entry of alpha adds to the teacher's pre-activations
    share: np.ndarray


class Fence(NamedTuple):
    """Training pauses once an overlap leaves (lower, upper) or a weight's projection on the span reaches `length`."""

    lower: np.ndarray  # (s, r)
    upper: np.ndarray
    length: float


def aligned(values: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    size = values.size * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy: np.ndarray = memory[start : start + size].view(dtype).reshape(values.shape)
    copy[...] = values
    return copy


def padded_to(values: np.ndarray, *shape: int) -> np.ndarray:
    """An aligned copy, filled out with zeros."""
    padded = np.zeros(shape)
    padded[tuple(map(slice, values.shape))] = values
    return aligned(padded)
