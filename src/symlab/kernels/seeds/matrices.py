"""Small matrices of traced numbers. In a real block every imaginary part is a plain zero, and costs nothing."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..tracing.values import Complex, sqrt, total, where
from .layout import ABSENT, Block

Matrices = list[np.ndarray]
"""One array of `Complex` for each block."""

_NEGLIGIBLE = 1e-14
"""A row that adds less than this share of its squared length to those before it depends on them."""


def read(places: np.ndarray, number: Callable[[int], Any]) -> np.ndarray:
    """The matrix whose numbers lie at some places."""
    matrix = np.empty(places.shape[:2], object)
    for cell in np.ndindex(matrix.shape):
        matrix[cell] = Complex(*(0.0 if place == ABSENT else number(place) for place in places[cell]))
    return matrix


def by_place(places: np.ndarray, matrix: np.ndarray) -> dict[int, Any]:
    """The reverse of `read`."""
    cells = ((tuple(cell), part) for *cell, part in np.argwhere(places != ABSENT))
    return {places[cell][part]: (matrix[cell].real, matrix[cell].imag)[part] for cell, part in cells}


def zeros(rows: int, columns: int) -> np.ndarray:
    return np.full((rows, columns), Complex(0.0))


def widened(matrix: np.ndarray, columns: int) -> np.ndarray:
    return np.hstack([matrix, zeros(len(matrix), columns)])


def real_parts(blocks: Sequence[Block], matrices: Matrices) -> list[Any]:
    """The real numbers that some matrices are made of."""
    cells = ((cell, block.is_complex) for block, matrix in zip(blocks, matrices, strict=True) for cell in matrix.flat)
    return [part for cell, is_complex in cells for part in (cell.real, cell.imag)[: 1 + is_complex]]


def assembled(blocks: Sequence[Block], shapes: Sequence[tuple[int, ...]], parts: Iterator[Any]) -> Matrices:
    """The reverse of `real_parts`."""
    matrices = [zeros(*shape) for shape in shapes]
    for block, matrix in zip(blocks, matrices, strict=True):
        for cell in np.ndindex(matrix.shape):
            matrix[cell] = Complex(next(parts), next(parts) if block.is_complex else 0.0)
    return matrices


def row_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The inner product of each row of one matrix with each row of another."""
    products = zeros(len(first), len(second))
    for row, column in np.ndindex(products.shape):
        products[row, column] = total(list(first[row] * second[column].conj()))
    return products


def gram_of(rows: np.ndarray) -> np.ndarray:
    """The lower triangle of the rows' products with each other."""
    gram = zeros(len(rows), len(rows))
    for row in range(len(rows)):
        gram[row, : row + 1] = row_products(rows[row, None], rows[: row + 1])[0]
        gram[row, row] = Complex(gram[row, row].real)
    return gram


def cholesky(gram: np.ndarray) -> np.ndarray:
    """A row that depends on those before it leaves its column empty."""
    factor = zeros(*gram.shape)
    for column in range(len(gram)):
        left = gram[column:, column] - row_products(factor[column:, :column], factor[column, None, :column])[:, 0]
        counts = left[0].real > _NEGLIGIBLE * gram[column, column].real
        pivot = sqrt(where(counts, left[0].real, 0.0) if column else left[0].real)
        factor[column, column] = Complex(pivot)
        if len(left) > 1:
            factor[column + 1 :, column] = left[1:] * where(counts, 1.0 / pivot, 0.0)
    return factor
