"""Where the compiled engine trains: in R^d itself, or in a reduction of it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.network.layout import COUNT, GROWTH, KEPT, WITHIN, Space
from ..model.problem import Problem
from ..model.reduction import Reduction
from ..model.streams import stream_key
from .settings import AMBIENT_BLOCK, RunSettings


class Setting(NamedTuple):
    """Vectors here are (n, rows, columns), with as many columns as they need."""

    space: Space
    table: np.ndarray  # (entries, copies)
    input_rows: int
    taught: np.ndarray  # (rows, columns): True on the teacher's columns
    directions: np.ndarray
    starts: np.ndarray
    by_site: Callable[[np.ndarray], np.ndarray]  # to (n, coordinates), on which the groups act
    by_block: Callable[[np.ndarray], np.ndarray]  # and back


def _space(settings: RunSettings, purpose: str, block: int, rows: np.ndarray, **rest: object) -> Space:
    counts = rows[:, [KEPT, WITHIN]].sum() + rows[:, GROWTH].sum() * np.arange(block)
    key = stream_key(settings.d, settings.r, settings.seed, purpose, settings.group)
    return Space(key=key, block=block, rows=rows, offsets=np.append(0, counts.cumsum()), **rest)  # type: ignore[arg-type]


def literal(settings: RunSettings, problem: Problem) -> Setting:
    d, group, copies = settings.d, settings.student.group, settings.shifts_used
    moved, (sources, signs) = int(group.order > 1), group.sources(group.sites)
    rows = np.array([[moved, copies, d, d, 0, 0]])
    action = {"literal": True, "channels": d // group.sites, "sources": sources, "signs": signs.astype(float)}
    return Setting(
        _space(settings, "inputs", AMBIENT_BLOCK, rows, **action),
        np.eye(copies),
        1 + moved * copies,
        np.ones((1, d), bool),
        problem.directions()[:, None],
        problem.starts[:, None],
        by_site=lambda vectors: vectors[:, 0, :d],
        by_block=lambda vectors: vectors[:, None],
    )


def reduced(settings: RunSettings, problem: Problem) -> Setting:
    reduction, group, block = Reduction.of(problem, *settings.frame), settings.student.group, settings.block_samples
    rows = []
    for part in reduction.blocks.rows:
        size, taught = part.stop - part.start, int(reduction.taught[part.start].sum())
        kept = taught + size * settings.moving_vectors
        # Where the triangle would fill the block, nothing is gained.
        kept, growth = (kept, size) if kept + size * block < reduction.channels else (reduction.channels, 0)
        for row in range(part.start, part.stop):
            met = (part.start, size) if group.order > 1 else (row, 1)
            rows.append([*met, taught, kept, growth, row - part.start if growth else 0])
    nowhere = {"sources": np.zeros((0, 0), int), "signs": np.zeros((0, 0))}
    space = _space(settings, "blocks", block, np.array(rows), literal=False, channels=reduction.channels, **nowhere)
    table = reduction.blocks.entries(group) if group.order > 1 else np.ones((space.rows[:, COUNT].sum(), 1))
    vectors = reduction.taught, reduction.directions, reduction.starts
    return Setting(space, table, len(rows), *vectors, reduction.by_site, reduction.by_block)
