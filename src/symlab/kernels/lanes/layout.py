"""The arrays of a *window*: sixteen consecutive blocks of samples, one in each lane.

A *row* is sixteen float32 numbers, one for each lane. A *point* is a weight as a (packed), then b^2: one number if
untied, and `half` if tied. Within a window it is not scaled back to unit length, so that a step is a pure addition.
"""

from typing import NamedTuple

import numpy as np

from ..layout import BLOCK

LANES = 16
WINDOW = LANES * BLOCK
SPARE = 3
"""Sums are made four at a time, so a *section*, with a row for each frequency, has this many more."""


class Model(NamedTuple):
    """Constants of one run, in float32."""

    untied: bool
    key: int
    d: int
    r: int
    step: float  # eta / sqrt(r)
    tolerance: float  # the error that may be left, relative to a window's movement
    squared: bool
    one_residual: bool  # under the squared loss, a tied network has one for all its shifts
    shifts: int
    link: np.ndarray  # highest power first, from a multiple of 4
    slope: np.ndarray
    waves: np.ndarray  # (4, section, section): cosines, sines, and both again with row j times t_j
    paired: np.ndarray  # (half,)


class Samples(NamedTuple):
    """A window's samples. Each array has the entries of a block, in their order, as rows."""

    normals: np.ndarray
    rests: np.ndarray
    labels: np.ndarray
    used: np.ndarray  # with `shifts`: (BLOCK, half, 2) rows of bytes, 1 where the shift k, or -k, is in use


class Solution(NamedTuple):
    origin: np.ndarray  # (point,), in float64: where the window begins
    offsets: np.ndarray  # (point,) rows: the sum of the moves of the lanes before
    starts: np.ndarray  # (point,) rows: origin + offsets
    moves: np.ndarray  # (point,) rows: what each lane adds
    reach: np.ndarray  # one row: no overlap, nor the projection's length, strays further from its start
    work: np.ndarray  # five sections
