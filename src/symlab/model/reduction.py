"""A problem in so few coordinates that d no longer matters, with every <g v, v'> as it was. See `engines.spaces`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .blocks import Blocks, blocks_of
from .groups import TRIVIAL, Group
from .problem import Problem

NEGLIGIBLE = 1e-12
"""What is left of a row that depends on those before it. Were it kept, rounding would choose the frame."""


class Network(NamedTuple):
    """A teacher and a student, in any coordinates that keep the inner products which a run needs.

    The input's covariance is diagonal in them. With `data` they are those of R^d. A head gets u with its biases added.
    """

    directions: np.ndarray  # (k r, n)
    weights: np.ndarray  # (s, n)
    readout: np.ndarray  # (s,)
    biases: np.ndarray | None = None  # (s,)
    deviations: np.ndarray | None = None  # (n,): the input's standard deviation along each coordinate, if it is not 1
    head: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None  # f (batch,) from u (batch, r', s) and lengths


def triangular(rows: np.ndarray) -> np.ndarray:
    """L in rows = L Q, with positive pivots and no column for a dependent row. Q overwrites the first `rows`."""
    factor, rank = np.zeros((len(rows), min(rows.shape)), rows.dtype), 0
    for row, coordinates in zip(rows, factor, strict=True):
        for _ in range(2):  # Once is not orthogonal enough for a row that nearly depends on the others.
            along = (rows[:rank] @ row.conj()).conj()
            coordinates[:rank] += along
            row -= along @ rows[:rank]
        if rank < len(coordinates) and (length := np.linalg.norm(row)) > NEGLIGIBLE:
            coordinates[rank], rows[rank], rank = length, row / length, rank + 1
    return factor


@dataclass(frozen=True)
class Reduction:
    """Vectors are (sites, columns) in the frame of `blocks`. The teacher lies in the first columns of each block."""

    blocks: Blocks
    channels: int  # the columns of a whole vector in R^d
    taught: np.ndarray  # (sites, columns): True on the teacher's columns
    directions: np.ndarray  # (k r, sites, columns)
    starts: np.ndarray  # (s, sites, columns)

    @staticmethod
    def _of(teachers: np.ndarray, starts: np.ndarray, group: Group, sites: int) -> "Reduction":
        blocks, count, channels = blocks_of(group, sites), len(teachers) + len(starts), starts.shape[1] // sites
        sizes = [block.stop - block.start for block in blocks.rows]
        turned = np.empty((count, sites, channels))
        for vector, out in zip([*teachers, *starts], turned, strict=True):
            np.matmul(blocks.frame.T, vector.reshape(sites, channels), out=out)
        # What is negligible depends on a vector's length. Scaling by a power of two rounds nothing.
        scales = np.ldexp(1.0, np.frexp([0.7 * np.linalg.norm(vector) for vector in turned])[1])[:, None, None]
        turned /= scales
        kept = np.zeros((count, sites, min(max(sizes) * count, channels)))
        for block, size in zip(blocks.rows, sizes, strict=True):
            factor = triangular(turned[:, block].reshape(-1, channels))
            kept[:, block, : factor.shape[1]] = factor.reshape(count, size, -1) * scales
        taught = np.arange(kept.shape[2]) < len(teachers) * np.repeat(sizes, sizes)[:, None]
        return Reduction(blocks, channels, taught, kept[: len(teachers)], kept[len(teachers) :])

    @staticmethod
    def of(problem: Problem, group: Group, sites: int, shell: np.ndarray | slice = slice(None)) -> "Reduction":
        """Reduce under a group that holds the teacher's, or the trivial one if the student never meets a group.

        `shell` picks some channels of the teacher's sites, and leaves out the others.
        """
        own = problem.symmetry
        teachers = np.atleast_2d(problem.teacher) if problem.flaws is None else problem.directions()
        teachers, starts = own.in_channels(teachers, shell), own.in_channels(problem.starts, shell)
        # A small problem first, so that the orbit is never written out in R^d.
        small = Reduction._of(teachers, starts, *((own, own.sites) if group == TRIVIAL else (group, sites)))
        directions = small.by_site(small.directions)
        if problem.flaws is None:
            directions = own.orbit(directions).reshape(-1, directions.shape[1])
        if group != TRIVIAL or own.sites == 1:
            return replace(small, directions=small.by_block(directions))
        flat = Reduction._of(directions, small.by_site(small.starts), TRIVIAL, 1)
        return replace(flat, channels=starts.shape[1])

    def in_frame(self, blocks: Blocks) -> "Reduction":
        """In another frame of the same blocks."""
        turn = blocks.frame.T @ self.blocks.frame
        return replace(self, blocks=blocks, directions=turn @ self.directions, starts=turn @ self.starts)

    def by_site(self, vectors: np.ndarray) -> np.ndarray:
        """(n, sites, columns) -> (n, sites x columns), on which the group acts as it does on R^d."""
        return (self.blocks.frame @ vectors).reshape(len(vectors), -1)

    def by_block(self, vectors: np.ndarray) -> np.ndarray:
        return self.blocks.frame.T @ vectors.reshape(len(vectors), len(self.taught), -1)


def span_of(directions: np.ndarray) -> np.ndarray:
    """An orthonormal basis, as rows."""
    _, lengths, basis = np.linalg.svd(directions, full_matrices=False)
    return basis[lengths > 1e-9]


def from_spectrum(r: int, t: np.ndarray, a: np.ndarray, b: np.ndarray) -> Network:
    """The paper's model with one weight, from its `Geometry`, in two channels."""
    spectra = np.array([[t, 0 * t], [a, np.pad(b, (0, len(a) - len(b)))]])
    spectra[..., 1 : (r + 1) // 2] /= np.sqrt(2)
    teacher, weight = np.fft.irfft(spectra, r, norm="ortho").transpose(0, 2, 1).reshape(2, -1)
    return Network(Group.of("cyclic", r).orbit(teacher), weight[None], np.ones(1))
