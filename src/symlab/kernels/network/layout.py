"""The arrays that these kernels share.

A weight is some rows of `columns` numbers. Each lane of a vector holds one weight, so no sum over columns crosses
lanes: `weights` has shape (bundles, rows, columns, 8). Spare lanes and spare columns are zero.

The student meets an input through *entries*: the inner products of each weight row with some input rows. A table turns
those into u_c = <w, g_c x>, for each copy c of the input. In R^d there is one weight row, the input rows are the copies
themselves, and the table is the identity. In a reduction, rows come in blocks, and it holds the group's matrices.
With a covariance, each shell of channels of equal variance has its own rows.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import inline
from ..simd import fma, full_like, item, load8, store

# The columns of `Space.rows`. A weight row meets COUNT input rows from FIRST on. Its first TAUGHT columns hold the
# teacher, and its first KEPT all the weights once they are compressed. Each sample then adds GROWTH, the number of rows
# in its block, among which it has the place WITHIN. GROWTH is 0 where nothing is compressed.
FIRST, COUNT, TAUGHT, KEPT, GROWTH, WITHIN = range(6)

SGD, SIGN, ADAM = range(3)

# The rows of `Work.sums`. The first four are minus the loss's derivative: along each weight, and in its readout, its
# bias and its length. The last two are the weight's squared length after a step, and its length before it.
ALONG, BY_READOUT, BY_BIAS, BY_LENGTH, SQUARES, LENGTHS = range(6)

ROUND = 32
"""The blocks of samples whose chi-squares are drawn at once."""


class Space(NamedTuple):
    key: int
    literal: bool  # whether this is R^d
    channels: np.ndarray  # (rows,): the columns that each would have, were nothing compressed. In R^d, those of a site
    deviations: np.ndarray  # (rows, columns): the standard deviation of each, or nothing if all are 1
    block: int  # the samples that are drawn at once. A reduction is compressed after as many
    rows: np.ndarray
    offsets: np.ndarray  # (block + 1,): where each sample's normals begin
    sources: np.ndarray  # (copies, sites), only in R^d: the site from which each one of g x comes
    signs: np.ndarray


class Teacher(NamedTuple):
    link: np.ndarray  # a program of z, or of z1 ... zk
    places: np.ndarray  # (taught,): the teacher's columns, as places within a weight or an input
    features: np.ndarray  # (taught, k r): the directions, at their own lengths
    directions: np.ndarray  # the same at unit length
    span: np.ndarray  # (taught, rank), orthonormal
    order: int  # r
    shares: np.ndarray  # the factor on each of the link's k r values, or its r values if it takes all k features
    real: np.ndarray  # 1 for each of those values, and 0 on padding


class Rule(NamedTuple):
    """An optimiser. Gradients are in the kernel's own unit, and so are `decay` and `epsilon`."""

    kind: int
    momentum: float  # or Adam's first beta
    square_momentum: float
    epsilon: float
    decay: float  # is added to the gradient
    decoupled_decay: float


class Student(NamedTuple):
    activation: np.ndarray  # a program of u and n
    loss: np.ndarray  # minus the loss, as a program of f and y. It is empty for the correlation and the squared loss
    width: int
    copies: int
    scale: float  # of its output
    synthesis: np.ndarray  # (entries, copies)
    analysis: np.ndarray  # its transpose
    identity: bool  # whether both are
    real: np.ndarray  # (8 x bundles,): 1 on the lanes that hold a weight
    across_copies: (
        bool  # whether pre-activations are laid out as (weights, copies), so that a narrow student fills lanes
    )
    real_units: np.ndarray  # 1 for each pre-activation, and 0 on padding
    real_copies: np.ndarray
    reads_lengths: bool
    biased: bool
    support: np.ndarray  # laid out as the weights are: 1 where they may move. It is empty if that is everywhere
    step: float  # the step size. For SGD, times the unit in which the kernel counts gradients
    sphere: bool
    readout_rate: float
    rule: Rule
    repeats: int


class State(NamedTuple):
    weights: np.ndarray  # as many bundles follow for each moment that the optimiser keeps
    readout: np.ndarray  # (3, 8 x bundles): its values and their two moments
    biases: np.ndarray
    clock: np.ndarray  # with leaps: the samples that they stand for, and those drawn


class Feed(NamedTuple):
    """What Python works out for a window of batches. An array is empty where a run has no use for it."""

    first: int  # the number of batches before the window
    factors: np.ndarray  # (batches, repeats): the schedule's
    order: np.ndarray  # (batches, batch): rows of a finite data set
    inputs: np.ndarray  # (n, d and padding): that set
    labels: np.ndarray  # of that set. Without one, of the window's samples, if the link is in Python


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
    sums: np.ndarray  # (6, 8 x bundles)
    pulls: np.ndarray  # minus the weights' gradient, or nothing where plain SGD moves them at once
    results: np.ndarray  # of the instructions of a program
    values: np.ndarray  # for each unit and copy: u, and then the activation. Its second half holds n
    outputs: np.ndarray  # for each copy: f. Its second half holds y
    slopes: np.ndarray  # in u
    length_slopes: np.ndarray
    residuals: np.ndarray  # for each copy: minus the loss's derivative in f
    first: np.ndarray  # a spare row


class Watch(NamedTuple):
    """The last look at the weights."""

    anchors: np.ndarray  # (bundles, taught, 8): the teacher's columns of each weight, over its length
    overlaps: np.ndarray  # (s, k r)
    lengths: np.ndarray  # (s,)
    slacks: np.ndarray  # (2, 8 x bundles): how far each may lie from its anchor, and how much of that is surely left
    any_length: bool  # whether a free weight may be as short as it likes, down to 0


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
