"""The arrays that these kernels share.

A weight is some rows of `columns` numbers. Each lane of a vector holds one weight, so no sum over columns crosses
lanes: `weights` has shape (bundles, rows, columns, 8). Spare lanes and spare columns are zero.

The student meets an input through *entries*: the inner products of each weight row with some input rows. A table turns
those into u_c = <w, g_c x>, for each copy c of the input. In R^d there is one weight row, the input rows are the copies
themselves, and the table is the identity. In a reduction, rows come in blocks, and it holds the group's matrices.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import inline
from ..simd import fma, full_like, item, load8, store

# The columns of `Space.rows`. A weight row meets COUNT input rows from FIRST on. Its first TAUGHT columns hold the
# teacher, and its first KEPT all the weights once they are compressed. Each sample then adds GROWTH, the number of rows
# in its block, among which it has the place WITHIN. GROWTH is 0 where nothing is compressed.
FIRST, COUNT, TAUGHT, KEPT, GROWTH, WITHIN = range(6)

POLYNOMIAL, RELU, ABS, TANH, ERF = range(5)

ROUND = 32
"""The blocks of samples whose chi-squares are drawn at once."""


class Shape(NamedTuple):
    """A link or an activation."""

    kind: int
    powers: np.ndarray  # of a polynomial, highest first
    slope_powers: np.ndarray


class Space(NamedTuple):
    key: int
    literal: bool  # whether this is R^d
    channels: int  # the columns of a site in R^d
    block: int  # the samples that are drawn at once. A reduction is compressed after as many
    rows: np.ndarray
    offsets: np.ndarray  # (block + 1,): where each sample's normals begin
    sources: np.ndarray  # (copies, sites), only in R^d: the site from which each one of g x comes
    signs: np.ndarray


class Teacher(NamedTuple):
    link: Shape
    places: np.ndarray  # (taught,): the teacher's columns, as places within a weight or an input
    directions: np.ndarray  # (taught, k r)
    span: np.ndarray  # (taught, rank), orthonormal
    shares: np.ndarray  # (k r,): (k r)^(-1/2), and 0 on padding


class Student(NamedTuple):
    activation: Shape
    width: int
    copies: int
    scale: float  # of its output
    synthesis: np.ndarray  # (entries, copies)
    analysis: np.ndarray  # its transpose
    identity: bool  # whether both are
    real: np.ndarray  # (8 x bundles,): 1 on the lanes that hold a weight
    step: float  # eta / (sqrt(r) batch)
    sphere: bool
    readout_rate: float
    momentum: float
    repeats: int


class State(NamedTuple):
    weights: np.ndarray  # with momentum, as many bundles of velocities follow
    readout: np.ndarray  # (2, 8 x bundles): its values and its velocities
    clock: np.ndarray  # with leaps: the samples that they stand for, and those drawn


class Batch(NamedTuple):
    """The samples of one step, and the draws that they come from."""

    drawn: np.ndarray  # the block that `normals` holds, and the round that `chi_squares` does
    normals: np.ndarray
    chi_squares: np.ndarray  # (block x rows, ROUND and padding)
    inputs: np.ndarray  # (batch, input rows, columns)
    labels: np.ndarray
    used: np.ndarray  # (batch, copies): 1 for the copies that count


class Work(NamedTuple):
    entries: np.ndarray  # (entries, 8 x bundles)
    gains: np.ndarray  # (batch, entries, 8 x bundles): minus the loss's derivative in each entry
    sums: np.ndarray  # (3, 8 x bundles): its part along each weight, its derivative in the readout, squared lengths
    values: np.ndarray  # for each unit and copy
    slopes: np.ndarray
    first: np.ndarray  # spare rows
    second: np.ndarray


class Watch(NamedTuple):
    """The last look at the weights."""

    anchors: np.ndarray  # (bundles, taught, 8): the teacher's columns of each weight, over its length
    overlaps: np.ndarray  # (s, k r)
    lengths: np.ndarray  # (s,)
    slacks: np.ndarray  # (2, 8 x bundles): how far each may lie from its anchor, and how much of that is surely left


@inline
def live_columns(rows: np.ndarray, row: int, samples: int) -> int:
    """The columns in use after so many samples of a block, rounded up to a multiple of 4."""
    return (item(rows, 6 * row + KEPT) + samples * item(rows, 6 * row + GROWTH) + 3) & -4


@inline
def inner(vectors: np.ndarray, at: int, numbers: np.ndarray, first: int, count: int, step: int, stride: int) -> Any:
    """The sum of `count` vectors that lie `step` apart, times numbers that lie `stride` apart. `count` is 4 n."""
    s0 = s1 = s2 = s3 = full_like(load8(vectors, 0), 0)
    for _ in range(count >> 2):
        s0 = fma(load8(vectors, at), item(numbers, first), s0)
        s1 = fma(load8(vectors, at + step), item(numbers, first + stride), s1)
        s2 = fma(load8(vectors, at + 2 * step), item(numbers, first + 2 * stride), s2)
        s3 = fma(load8(vectors, at + 3 * step), item(numbers, first + 3 * stride), s3)
        at, first = at + 4 * step, first + 4 * stride
    return (s0 + s1) + (s2 + s3)


@inline
def combine(table: np.ndarray, numbers: np.ndarray, first: int, stride: int, out: np.ndarray, at: int) -> None:
    """Write out the sum of a table's rows, each times a number. Tables are padded to 4 n rows of 8 m."""
    count, width = table.shape
    for column in range(0, width, 8):
        store(out, at + column, inner(table, column, numbers, first, count, width, stride))
