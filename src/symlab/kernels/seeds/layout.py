"""What runs must share to train side by side, and where their numbers lie. `engines.spaces` derives them.

In each block of the group, a vector is a matrix with a row for each of the block's sites. Its first columns are the
teacher's. The weights and their velocities are stacked, and the rest of that stack is a lower triangle. A block that
the group only rotates is one complex row in place of two real ones.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

ROW = 160
"""The samples that are drawn at once. As many of one draw lie in a row. A power of two would crowd the cache."""
DIRECTIONS_AT_ONCE = 4
ABSENT = -1
TINY = 1e-150
"""Is added to the length of a free weight, so that one which is zero has overlaps of zero."""

# The numbers that each weight has beside its vectors. SCALE is 1 over its length.
SCALE, READOUT, READOUT_VELOCITY = range(3)
SCALARS = 3
# The constants of each lane, which follow its state.
STEP, MOMENTUM, OUTPUT_SCALE, READOUT_RATE = range(4)
CONSTANTS = 4


class Block(NamedTuple):
    rows: int
    taught: int  # columns
    is_complex: bool


class Design(NamedTuple):
    """All that is compiled in. The sizes of the problem, its teacher and its step size may differ between lanes."""

    blocks: tuple[Block, ...]
    table: np.ndarray  # (copies, entries): gives u at each copy from the products of a weight's and an input's rows
    width: int
    activation: np.ndarray  # a program
    loss: np.ndarray  # a program of f and y
    tied: bool  # whether all copies share one output
    sphere: bool
    trains_readout: bool
    has_momentum: bool
    batch: int
    repeats: int

    @property
    def vectors(self) -> int:
        return self.width * (1 + self.has_momentum)

    @property
    def places(self) -> "Places":
        # In the other columns, a batch's samples add up to one Gaussian matrix with the rows of all weights.
        return _places(self.blocks, self.width, self.vectors, self.width if self.batch > 1 else 1)


class Places(NamedTuple):
    """The row in which each number lies, as one array (rows, columns, real and imaginary part) for each block."""

    stacks: list[np.ndarray]  # in the state. The teacher's columns of each weight come first, weight after weight
    scalars: np.ndarray  # (SCALARS, s), in the state
    inputs: list[np.ndarray]  # in the draws: a sample in the columns of the stack. The teacher's come first
    triangles: list[np.ndarray]  # in the draws: Bartlett's, for all other columns
    taught: int  # the numbers that one vector has in the teacher's columns
    normals: int  # the rows of normals, of which the last is the label's noise. The roots of chi-squares follow
    roots: list[tuple[int, int]]  # for each of those, its block and its place on the diagonal

    @property
    def state_rows(self) -> int:
        return int(self.scalars.max()) + 1

    @property
    def label(self) -> int:
        return self.normals + len(self.roots)


def _number(places: np.ndarray, chosen: np.ndarray | bool, block: Block, counter: Iterator[int]) -> None:
    for cell in np.argwhere(np.broadcast_to(chosen, places.shape[:2])):
        for part in range(1 + block.is_complex):
            places[(*cell, part)] = next(counter)


def _empty(rows: int, columns: int) -> np.ndarray:
    return np.full((rows, columns, 2), ABSENT)


def _state(blocks: tuple[Block, ...], width: int, vectors: int) -> tuple[list[np.ndarray], np.ndarray]:
    counter = count()
    stacks = [_empty(vectors * block.rows, block.taught + vectors * block.rows) for block in blocks]
    for vector in range(vectors):
        for block, stack in zip(blocks, stacks, strict=True):
            _number(stack[vector * block.rows :][: block.rows, : block.taught], True, block, counter)
    for block, stack in zip(blocks, stacks, strict=True):
        _number(stack[:, block.taught :], np.tri(len(stack), k=-1, dtype=bool), block, counter)
        for row in range(len(stack)):
            stack[row, block.taught + row, 0] = next(counter)
    return stacks, next(counter) + np.arange(SCALARS * width).reshape(SCALARS, width)


@lru_cache(maxsize=16)
def _places(blocks: tuple[Block, ...], width: int, vectors: int, noisy_vectors: int) -> Places:
    counter, inputs = count(), [_empty(block.rows, block.taught + vectors * block.rows) for block in blocks]
    sizes = [block.rows * noisy_vectors for block in blocks]
    triangles = [_empty(size, size) for size in sizes]
    for block, sample in zip(blocks, inputs, strict=True):
        _number(sample[:, : block.taught], True, block, counter)
    taught = sum(int((sample >= 0).sum()) for sample in inputs)
    for block, sample, triangle in zip(blocks, inputs, triangles, strict=True):
        _number(sample[:, block.taught :], True, block, counter)
        _number(triangle, np.tri(len(triangle), k=-1, dtype=bool), block, counter)
    normals = next(counter) + 1
    # Chi-squares with equal degrees of freedom are neighbours, so that they are drawn at once.
    roots = [(at, row) for at, size in enumerate(sizes) for row in range(size)]
    roots.sort(key=lambda root: (blocks[root[0]], root[1]))
    for place, (at, row) in enumerate(roots, normals):
        triangles[at][row, row, 0] = place
    return Places(*_state(blocks, width, vectors), inputs, triangles, taught, normals, roots)


class Lanes(NamedTuple):
    """The first axis is the lane, except in `state`."""

    steps: int  # the addresses of the traced functions
    labels: int
    batch: int
    normals: int
    keys: np.ndarray
    freedoms: np.ndarray  # (lanes, roots)
    teachers: np.ndarray  # (lanes, numbers): the label's noise, and then the directions as `trace_labels` takes them
    lookouts: np.ndarray  # (lanes, taught, directions and span): unit vectors in the teacher's columns
    drawn: np.ndarray  # the number of the block that each lane's draws hold
    draws: np.ndarray  # (lanes, rows, ROW)
    offsets: np.ndarray  # where each lane's next sample lies among all draws
    state: np.ndarray  # (rows, lanes): the state, the constants, each weight's slack squared, and then its anchor
    scales: int  # the row of the first weight's scale
    slacks: int  # and that of its slack
    taught: int
    overlaps: np.ndarray  # (lanes, s, k r)
    lengths: np.ndarray  # (lanes, s)
    spare: np.ndarray


class Goals(NamedTuple):
    """Where each lane is, and where it pauses. The last three are its fence."""

    samples: np.ndarray
    until: np.ndarray
    paused: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    length: np.ndarray
