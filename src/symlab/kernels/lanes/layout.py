"""The arrays of a *window*: sixteen consecutive blocks of samples, one in each lane.

A *row* is sixteen float32 numbers, one for each lane. A *point* is a weight as a (packed), then b^2: one number if
untied, and `half` if tied. Within a window it is not scaled back to unit length, so that a step is a pure addition.
"""

from typing import NamedTuple

import numpy as np

from ..layout import BLOCK

LANES = 16
WINDOW = LANES * BLOCK

# The places in `Model.constants`. From TEACHER on it has the teacher's length t_j at each frequency.
STEP, TEACHER = range(2)
# The rows of `Solution.extremes`, over the steps of a round: of |move of a|^2, of the length, and of 1 - c u.
OFFSET, SHORTEST, LONGEST, LEAST_KEEP = range(4)


def waves(r: int) -> np.ndarray:
    """(r, r): turns a packed spectrum into the values at the r shifts."""
    angles = 2 * np.pi * (np.outer(np.arange(r), np.arange(r // 2 + 1)) % r) / r
    return np.hstack([np.cos(angles), -np.sin(angles[:, 1 : (r + 1) // 2])])


class Shape(NamedTuple):
    """All that the traced functions have compiled in."""

    untied: bool
    r: int
    has_rest: bool  # whether d is above r
    link: np.ndarray  # highest power first
    squared: bool
    one_residual: bool  # under the squared loss, a tied network has one for all its shifts
    shifts: bool  # whether a sample uses only some

    @property
    def normals(self) -> int:
        """How many a sample has."""
        return self.r + 1 if self.untied else 2 * self.r

    @property
    def rests(self) -> int:
        return 1 if self.untied else self.r // 2 + 1


class Model(NamedTuple):
    """Constants of one run."""

    untied: bool
    key: int
    d: int
    r: int
    tolerance: float  # the error that may be left, relative to a window's movement
    labels: int  # the addresses of the traced functions
    rough_round: int
    round: int
    constants: np.ndarray
    lookout: np.ndarray  # (r, r): gives the overlaps from a
    taught: np.ndarray  # (r,): 1 for each number of a along which the teacher has anything


class Samples(NamedTuple):
    """A window's samples. Each array has the entries of a block, in their order, as rows."""

    normals: np.ndarray
    rests: np.ndarray
    labels: np.ndarray
    used: np.ndarray  # with `shifts`: (BLOCK, r) rows of bytes, 1 for each shift of the weight that is in use


class Solution(NamedTuple):
    origin: np.ndarray  # (point,), in float64: where the window begins
    offsets: np.ndarray  # (point,) rows: the sum of the moves of the lanes before
    starts: np.ndarray  # (point,) rows: origin + offsets
    moves: np.ndarray  # (point,) rows: what each lane adds
    extremes: np.ndarray
    clearances: np.ndarray  # one row: how far each lane stays from the fence, at least
