"""A reduction in the fewest numbers: each block on its own, and complex where the group only rotates it."""

from typing import NamedTuple

import numpy as np

from .blocks import Blocks
from .groups import Group
from .reduction import Reduction, triangular


class Piece(NamedTuple):
    """One block. Vectors are (rows, columns), and the teacher lies in their first columns."""

    directions: np.ndarray  # (k r, rows, the teacher's columns)
    starts: np.ndarray  # (s, rows, columns). Stacked, they are a lower triangle past the teacher's columns

    @property
    def is_complex(self) -> bool:
        return np.iscomplexobj(self.starts)


def rotating_blocks(blocks: Blocks, group: Group) -> list[bool]:
    """Whether each block is a plane that the group only rotates. It then acts on x + i y as a phase."""
    return [
        len(own) == 2 and np.allclose(own[0, 0], own[1, 1]) and np.allclose(own[0, 1], -own[1, 0])
        for own in blocks.matrices(group)
    ]


def table_of(blocks: Blocks, group: Group, rotating: list[bool]) -> np.ndarray:
    """(order, entries): gives <w, g x> from the real numbers in the products of w's rows with x's conjugate rows."""
    matrices = zip(blocks.matrices(group), rotating, strict=True)
    return np.vstack([own[:, 0] if rotates else own.reshape(-1, group.order) for own, rotates in matrices]).T


def pieces_of(reduction: Reduction, rotating: list[bool], stride: int) -> list[Piece]:
    """Every `stride`-th direction is a feature, and the group gives the others from those."""
    pieces, vectors = [], np.vstack([reduction.directions[::stride], reduction.starts])
    lengths = np.linalg.norm(vectors, axis=(1, 2))  # What is negligible in a vector depends on its length.
    for rows, rotates in zip(reduction.blocks.rows, rotating, strict=True):
        directions, starts = (each[:, rows] for each in (reduction.directions, reduction.starts))
        if rotates:
            directions, starts = (each[:, :1] + 1j * each[:, 1:] for each in (directions, starts))
        features = np.vstack(list(directions[::stride]))
        scales = np.where(lengths, lengths, 1).repeat(starts.shape[1])[:, None]
        factor = scales * triangular(basis := np.vstack([features, *starts]) / scales)
        taught, count = int(factor[: len(features)].any(0).sum()), len(basis) - len(features)
        own = np.pad(factor[len(features) :], [(0, 0), (0, count)])[:, : taught + count]
        pieces.append(Piece(directions @ basis[:taught].conj().T, own.reshape(*starts.shape[:2], -1)))
    return pieces


def real_rows(matrices: list[np.ndarray], columns: int) -> np.ndarray:
    """Some vectors, given block by block, as (vectors, sites, columns) in the frame of the blocks."""
    parts = (np.hstack([own.real, own.imag]) if np.iscomplexobj(own) else own for own in matrices)
    return np.hstack([np.pad(part, [(0, 0), (0, 0), (0, columns - part.shape[2])]) for part in parts])
