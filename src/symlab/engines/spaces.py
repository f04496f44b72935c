"""Where the compiled engine trains: in R^d itself, or in a reduction of it.

Rotating the channels commutes with the group, and leaves the law of x as it is. So a run needs few channels:

1. Blocks. The sites split into subspaces that the group keeps apart: the eigenspaces of a matrix that has been averaged
   over it. A vector becomes one small-by-D matrix for each block, where D is the number of channels.
2. Compress. An LQ factorisation turns the channels, so that the teacher, the weights and their velocities fill only the
   first few.
3. Draw a few samples. In those channels they are normals. Their other channels matter only through their inner products
   with each other, so Bartlett's triangle of normals and roots of chi-squares stands in for them, exactly.
4. Train on them, with the kernel that the compiled ambient engine uses, and compress again.

With a covariance, each large shell of equal variances is compressed apart, and the other channels stay as they are.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.layout import padded_to
from ..kernels.network.layout import GROWTH, KEPT, WITHIN, Space
from ..model.blocks import blocks_of
from ..model.problem import Problem
from ..model.reduction import Reduction
from ..model.streams import stream_key
from .settings import AMBIENT_BLOCK, RunSettings
from .shells import shells_of


class Setting(NamedTuple):
    """Vectors here are (n, rows, columns), with as many columns as they need."""

    space: Space
    columns: int  # of a row in the kernel
    table: np.ndarray  # (entries, copies)
    input_rows: int
    taught: np.ndarray  # (rows, columns): True on the teacher's columns
    directions: np.ndarray
    starts: np.ndarray
    by_site: Callable[[np.ndarray], np.ndarray]  # to (n, coordinates), on which the groups act
    by_block: Callable[[np.ndarray], np.ndarray]  # and back
    deviations: np.ndarray | None  # of the input, along each of those coordinates, if they are not all 1


def up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _space(settings: RunSettings, purpose: str, block: int, rows: np.ndarray, **rest: object) -> Space:
    counts = rows[:, [KEPT, WITHIN]].sum() + rows[:, GROWTH].sum() * np.arange(block)
    offsets = np.zeros(block + 1, int) if settings.data else np.append(0, counts.cumsum())
    key = stream_key(settings.d, settings.r, settings.seed, purpose, settings.group)
    return Space(key=key, block=block, rows=rows, offsets=offsets, **rest)  # type: ignore[arg-type]


def literal(settings: RunSettings, problem: Problem) -> Setting:
    d, group, copies = settings.d, settings.student.group, settings.shifts_used
    moved, (sources, signs), columns = int(group.order > 1), group.sources(group.sites), up(d, 4) + 8
    deviations = settings.deviations if settings.covariance else None
    space = _space(
        settings,
        "inputs",
        AMBIENT_BLOCK,
        np.array([[moved, copies, d, d, 0, 0]]),
        literal=True,
        channels=np.array([d // group.sites]),
        deviations=np.zeros((0, 0)) if deviations is None else padded_to(deviations[None], 1, columns),
        sources=sources,
        signs=signs.astype(float),
    )
    return Setting(
        space,
        columns,
        np.eye(copies),
        1 + moved * copies,
        np.ones((1, d), bool),
        problem.directions()[:, None],
        problem.starts[:, None],
        by_site=lambda vectors: vectors[:, 0, :d],
        by_block=lambda vectors: vectors[:, None],
        deviations=deviations,
    )


def _unreduced(settings: RunSettings, problem: Problem, channels: np.ndarray) -> Reduction:
    """Some channels as they are, in the frame of the blocks."""
    blocks, (sites, group) = blocks_of(*settings.frame), (settings.frame[1], problem.symmetry)
    starts = group.in_channels(problem.starts, channels)
    if problem.flaws is None:
        directions = group.orbit(group.in_channels(np.atleast_2d(problem.teacher), channels))
    else:
        directions = group.in_channels(problem.directions(), channels)
    columns = starts.shape[1] // sites
    turned = (blocks.frame.T @ vectors.reshape(-1, sites, columns) for vectors in (directions, starts))
    return Reduction(blocks, columns, np.ones((sites, columns), bool), *turned)


def _pieces(settings: RunSettings, problem: Problem) -> list[tuple[Reduction, np.ndarray]]:
    """A reduction of each shell, and then all the other channels. Each comes with its columns' deviations."""
    if not settings.covariance:
        return [(Reduction.of(problem, *settings.frame), np.ones(1))]
    (shells, rest), deviations = shells_of(settings), np.sqrt(settings.variances)
    pieces = [(Reduction.of(problem, *settings.frame, shell), deviations[shell[:1]]) for shell in shells]
    if len(rest):
        pieces.append((_unreduced(settings, problem, rest), deviations[rest]))
    return pieces


def _rows(settings: RunSettings, reduction: Reduction, first: int) -> list[list[int]]:
    rows = []
    for part in reduction.blocks.rows:
        size, taught = part.stop - part.start, int(reduction.taught[part.start].sum())
        kept = taught + size * settings.moving_vectors
        # Where the triangle would fill the block, nothing is gained.
        compressed = kept + size * settings.block_samples < reduction.channels
        kept, growth = (kept, size) if compressed else (reduction.channels, 0)
        for row in range(part.start, part.stop):
            met = (first + part.start, size) if settings.student.group.order > 1 else (first + row, 1)
            rows.append([*met, taught, kept, growth, row - part.start if growth else 0])
    return rows


def reduced(settings: RunSettings, problem: Problem) -> Setting:
    """Each piece has a row for each site."""
    group, sites, block = settings.student.group, settings.frame[1], settings.block_samples
    pieces, levels = zip(*_pieces(settings, problem), strict=True)
    rows = np.array([row for at, piece in enumerate(pieces) for row in _rows(settings, piece, at * sites)])
    widest = max(piece.starts.shape[2] for piece in pieces)
    columns = up(max(widest, int((rows[:, KEPT] + block * rows[:, GROWTH]).max())), 4) + 8

    def stacked(arrays: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([padded_to(each, *each.shape[:-1], widest) for each in arrays], -2)

    def by_site(vectors: np.ndarray) -> np.ndarray:
        by_piece = vectors.reshape(len(vectors), len(pieces), sites, -1)
        return pieces[0].by_site(by_piece.swapaxes(1, 2).reshape(len(vectors), sites, -1))

    # Repeating a piece's deviations gives those of its further sites, where they are columns, and fills its padding.
    deviations = np.array([np.resize(level, columns) for level in levels])
    space = _space(
        settings,
        "blocks",
        block,
        rows,
        literal=False,
        channels=np.repeat([piece.channels for piece in pieces], sites),
        deviations=deviations.repeat(sites, 0) if settings.covariance else np.zeros((0, 0)),
        sources=np.zeros((0, 0), int),
        signs=np.zeros((0, 0)),
    )
    table = np.tile(pieces[0].blocks.entries(group), (len(pieces), 1)) if group.order > 1 else np.ones((len(rows), 1))
    return Setting(
        space,
        columns,
        table,
        len(rows),
        stacked([piece.taught for piece in pieces]).astype(bool),
        stacked([piece.directions for piece in pieces]),
        stacked([piece.starts for piece in pieces]),
        by_site,
        pieces[0].by_block,  # Only leaps use it, and they take no covariance.
        np.tile(deviations.ravel(), sites) if settings.covariance else None,
    )
