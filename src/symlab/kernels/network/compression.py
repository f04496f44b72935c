"""Turns the columns of each block, so that the weights and velocities fit in the kept ones again."""

import math

import numpy as np

from ..jit import kernel, part
from ..simd import fma, full_like, item, lane, load8, store
from .layout import GROWTH, KEPT, TAUGHT, WITHIN, inner


@part
def _reflect(weights: np.ndarray, at: int, pivot: np.ndarray, count: int, length: float) -> None:
    """Householder's reflection, which takes the pivot row to its first column, on eight rows."""
    along = inner(weights, at, pivot, 0, count, 8, 1)
    factor = fma(load8(weights, at), math.copysign(length, pivot[0]), along) * (-1 / (length + abs(pivot[0])) / length)
    for column in range(1, count):
        store(weights, at + 8 * column, fma(factor, item(pivot, column), load8(weights, at + 8 * column)))
    store(weights, at, along * (1 / length))


@kernel
def compress(
    rows: np.ndarray, weights: np.ndarray, width: int, samples: int, pivot: np.ndarray, any_length: bool
) -> None:
    """An LQ factorisation of the columns past the teacher's, after so many samples. Dependent rows take no column."""
    bundles, columns = len(weights), weights.shape[2]
    for first in range(len(rows)):
        size, done = rows[first, GROWTH], rows[first, TAUGHT]
        if not size or rows[first, WITHIN]:
            continue
        end = rows[first, KEPT] + size * samples
        for bundle in range(bundles):
            squares = full_like(load8(weights, 0), 0 if any_length else 1)
            if any_length:  # What counts as negligible is then relative to each vector's length in this block.
                start = 8 * (bundle * len(rows) + first) * columns
                for at in range(start, start + 8 * size * columns, 8):
                    squares = fma(load8(weights, at), load8(weights, at), squares)
            for unit in range(min(width - 8 * (bundle % ((width + 7) >> 3)), 8)):
                for row in range(first, first + size):
                    count, at = (end - done + 3) & -4, 8 * ((bundle * len(rows) + row) * columns + done) + unit
                    for column in range(np.uint64(count)):
                        pivot[column] = item(weights, at + 8 * np.int64(column))
                    length = math.sqrt(lane(inner(weights, at - unit, pivot, 0, count, 8, 1), unit))
                    if not length > 1e-12 * math.sqrt(lane(squares, unit)):
                        continue
                    for later in range(bundle, bundles):
                        for other in range(later * len(rows) + first, later * len(rows) + first + size):
                            _reflect(weights, 8 * (other * columns + done), pivot, count, length)
                    done += 1
        for bundle in range(bundles):
            for row in range(bundle * len(rows) + first, bundle * len(rows) + first + size):
                for at in range(8 * (row * columns + done), 8 * (row * columns + end), 8):
                    store(weights, at, full_like(load8(weights, 0), 0))
