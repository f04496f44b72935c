"""A constant matrix times traced vectors, with the savings of a fast Fourier transform wherever the matrix has them.

In a group's table, many rows are equal up to sign on one set of columns, and up to the other sign on the rest. So
the sums over each set are computed once, and then added or subtracted. The same is tried again within each set.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .function import constants, loop, scratch
from .values import Value

MAX_WRITTEN_OUT = 600
"""A matrix with more entries is run as a loop, which keeps the machine code short."""
_ROWS_AT_ONCE = 8
_DIGITS = 11  # Entries that agree to so many count as equal.
_PAIRS_TRIED = 12


def _rounded(matrix: np.ndarray) -> np.ndarray:
    return np.round(matrix, _DIGITS) + 0.0


def _product(matrix: np.ndarray, values: Sequence[Any]) -> list[Any]:
    matrix = np.where(_rounded(matrix) == np.round(matrix), np.round(matrix), matrix)
    is_sparse = np.count_nonzero(matrix) <= max(MAX_WRITTEN_OUT, matrix.size / 4)
    if is_sparse or not (known := [value for value in values if isinstance(value, Value)]):
        return [sum((values[at] * float(row[at]) for at in np.flatnonzero(row).tolist()), 0.0) for row in matrix]
    padded = np.pad(matrix, [(0, -len(matrix) % _ROWS_AT_ONCE), (0, 0)])
    results = scratch(known[0], len(padded))
    table = constants(results, padded.reshape(-1, _ROWS_AT_ONCE, len(values)).swapaxes(1, 2))
    with loop(results.builder, len(padded) // _ROWS_AT_ONCE) as turn:
        entries, sums = table.moved(turn, _ROWS_AT_ONCE * len(values)), [0.0] * _ROWS_AT_ONCE
        for column, value in enumerate(values):
            sums = [each + entries.spread(_ROWS_AT_ONCE * column + row) * value for row, each in enumerate(sums)]
        out = results.moved(turn, _ROWS_AT_ONCE * results.stride)
        for row, each in enumerate(sums):
            out[row] = each
    return [results[row] for row in range(len(matrix))]


def _distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that differ by more than their sign, and the matrix of signs that gives all rows from those."""
    rounded, rows = _rounded(matrix), np.arange(len(matrix))
    signs = np.sign(rounded[rows, (rounded != 0).argmax(1)])
    firsts: dict[bytes, int] = {}
    which = [firsts.setdefault(row.tobytes(), place) for place, row in enumerate(rounded * signs[:, None] + 0.0)]
    kept = [place for place in firsts.values() if signs[place]]
    return matrix[kept] * signs[kept, None], np.equal.outer(which, kept) * signs[:, None]


def _best_split(matrix: np.ndarray) -> np.ndarray | None:
    """A set of columns such that it and the rest take fewer operations apart than together."""
    rounded, alike = _rounded(matrix), dict[bytes, list[int]]()
    for place in np.argsort((rounded == 0).sum(1), kind="stable"):
        alike.setdefault(np.abs(rounded[place]).tobytes(), []).append(int(place))
    pairs = [(places[0], other) for places in alike.values() for other in places[1:]]
    best, least = None, int(np.count_nonzero(rounded))
    for first, second in pairs[:_PAIRS_TRIED]:
        same = rounded[first] == rounded[second]
        if same.any() and not same.all():
            parts = (_distinct_rows(matrix[:, columns])[0] for columns in (same, ~same))
            if (cost := len(matrix) + sum(int(np.count_nonzero(_rounded(part))) for part in parts)) < least:
                best, least = same, cost
    return best


class _Part(NamedTuple):
    columns: np.ndarray
    distinct: "LinearMap"
    signs: np.ndarray


class LinearMap:
    """
    >>> LinearMap(np.array([[1, 2, 3], [1, -2, -3.0]])).transposed_times([1.0, 10.0])
    [11.0, -18.0, -27.0]
    """

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix, self.parts = matrix, list[_Part]()
        if (split := _best_split(matrix)) is not None:
            for columns in map(np.flatnonzero, (split, ~split)):
                distinct, signs = _distinct_rows(matrix[:, columns])
                self.parts.append(_Part(columns, LinearMap(distinct), signs))

    def times(self, values: Sequence[Any]) -> list[Any]:
        if not self.parts:
            return _product(self.matrix, values)
        halves = (_product(part.signs, part.distinct.times([values[at] for at in part.columns])) for part in self.parts)
        return [first + second for first, second in zip(*halves, strict=True)]

    def transposed_times(self, values: Sequence[Any]) -> list[Any]:
        if not self.parts:
            return _product(self.matrix.T, values)
        results: dict[int, Any] = {}
        for part in self.parts:
            results |= zip(part.columns, part.distinct.transposed_times(_product(part.signs.T, values)), strict=True)
        return [results[column] for column in sorted(results)]
