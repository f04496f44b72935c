"""SGD on the sphere for one design, written as the matrix products that it is."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from ..tracing.function import Function, Rows, loop, side_by_side
from ..tracing.linear import LinearMap
from ..tracing.programs import value_and_slope
from ..tracing.values import Complex, Value, convert, sqrt, total, where
from .layout import ABSENT, MOMENTUM, OUTPUT_SCALE, READOUT, ROW, STEP, Block, Design

Matrices = list[np.ndarray]
"""One array of `Complex` for each block."""

_NEGLIGIBLE = 1e-14
"""A row that adds less than this share of its squared length to those before it depends on them."""


def _read(places: np.ndarray, number: Callable[[int], Any]) -> np.ndarray:
    matrix = np.empty(places.shape[:2], object)
    for cell in np.ndindex(matrix.shape):
        matrix[cell] = Complex(*(0.0 if place == ABSENT else number(place) for place in places[cell]))
    return matrix


def _zeros(rows: int, columns: int) -> np.ndarray:
    return np.full((rows, columns), Complex(0.0))


def _parts(blocks: Sequence[Block], matrices: Matrices) -> list[Any]:
    """The real numbers that some matrices are made of."""
    cells = ((cell, block.is_complex) for block, matrix in zip(blocks, matrices, strict=True) for cell in matrix.flat)
    return [part for cell, is_complex in cells for part in (cell.real, cell.imag)[: 1 + is_complex]]


def _assembled(blocks: Sequence[Block], shapes: Sequence[tuple[int, ...]], parts: Iterator[Any]) -> Matrices:
    matrices = [_zeros(*shape) for shape in shapes]
    for block, matrix in zip(blocks, matrices, strict=True):
        for cell in np.ndindex(matrix.shape):
            matrix[cell] = Complex(next(parts), next(parts) if block.is_complex else 0.0)
    return matrices


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The inner product of each row of one matrix with each row of another."""
    products = _zeros(len(first), len(second))
    for row, column in np.ndindex(products.shape):
        products[row, column] = total(list(first[row] * second[column].conj()))
    return products


def _gram(rows: np.ndarray) -> np.ndarray:
    """The lower triangle of the rows' products with each other."""
    gram = _zeros(len(rows), len(rows))
    for row in range(len(rows)):
        gram[row, : row + 1] = _products(rows[row, None], rows[: row + 1])[0]
        gram[row, row] = Complex(gram[row, row].real)
    return gram


def _cholesky(gram: np.ndarray) -> np.ndarray:
    factor = _zeros(*gram.shape)
    for column in range(len(gram)):
        left = gram[column:, column] - _products(factor[column:, :column], factor[column, None, :column])[:, 0]
        counts = left[0].real > _NEGLIGIBLE * gram[column, column].real
        pivot = sqrt(where(counts, left[0].real, 0.0) if column else left[0].real)
        factor[column, column] = Complex(pivot)
        if len(left) > 1:
            factor[column + 1 :, column] = left[1:] * where(counts, 1.0 / pivot, 0.0)
    return factor


class _Writer:
    def __init__(self, design: Design, lanes: int) -> None:
        self.design, self.places, self.copies = design, design.places, LinearMap(design.table)
        self.function = function = Function(3)
        self.state, draws = function.array(0, np.float64, lanes), function.array(1, np.float32, 1, ROW)
        self.draws = [draws.moved(function.array(2, np.int64, 1).number(lane)) for lane in range(lanes)]

    def constant(self, row: int) -> Value:
        return self.state[self.places.state_rows + row]

    def vector(self, stacks: Matrices, place: int) -> Matrices:
        """A view of one weight, or of one velocity."""
        return [np.split(stack, self.design.vectors)[place] for stack in stacks]

    def draw(self, draws: list[Rows]) -> Callable[[int], Value]:
        builder = self.function.builder
        return lambda row: convert(side_by_side(builder, [lane.number(ROW * row) for lane in draws]), np.float64)

    def gains(self, stacks: Matrices, inputs: Matrices, label: Value) -> tuple[list[Matrices], list[Any]]:
        """For each weight, the matrices that turn the input into its step, and the step's part along the weight."""
        design, entries, units = self.design, [], []
        for weight in range(design.width):
            entries.append(_parts(design.blocks, list(map(_products, self.vector(stacks, weight), inputs))))
            units.append([value_and_slope(design.activation, [u]) for u in self.copies.times(entries[-1])])
        readouts = [self.constant(READOUT + weight) for weight in range(design.width)]
        groups = [range(len(design.table))] if design.tied else [[copy] for copy in range(len(design.table))]
        residuals = []
        for group in groups:  # Copies in one group share an output.
            outputs = (total([own[copy][0] for copy in group]) * a for own, a in zip(units, readouts, strict=True))
            slope = value_and_slope(design.loss, [sum(outputs) * self.constant(OUTPUT_SCALE), label])[1]
            residuals.append(slope * self.constant(STEP))
        gains, radials = [], []
        for own, products, readout in zip(units, entries, readouts, strict=True):
            factors = [residual * readout for residual in residuals] * len(groups[0])
            parts = self.copies.transposed_times([unit[1] * factor for unit, factor in zip(own, factors, strict=True)])
            gains.append(_assembled(design.blocks, [(block.rows,) * 2 for block in design.blocks], iter(parts)))
            radials.append(total([part * product for part, product in zip(parts, products, strict=True)]))
        return gains, radials

    def move(self, stacks: Matrices, pulls: list[Matrices], radials: list[Any]) -> None:
        """Step along the tangent. A velocity is kept times the step size."""
        width = self.design.width
        for place, (pull, radial) in enumerate(zip(pulls, radials, strict=True)):
            keep = 1.0 - radial
            for at, weight in enumerate(self.vector(stacks, place)):
                if self.design.has_momentum:
                    velocity = self.vector(stacks, width + place)[at]
                    velocity[:] = velocity * self.constant(MOMENTUM) + pull[at] - weight * radial
                    weight += velocity
                else:
                    weight[:] = weight * keep + pull[at]

    def normalise(self, stacks: Matrices, squares: list[Any]) -> None:
        for place, own in enumerate(squares):
            scale = 1.0 / sqrt(own) + (own - own)  # After an overflow it is NaN, and not 0.
            for weight in self.vector(stacks, place):
                weight *= scale

    def squares(self, stacks: Matrices) -> list[Any]:
        weights = (_parts(self.design.blocks, self.vector(stacks, place)) for place in range(self.design.width))
        return [total([part * part for part in weight]) for weight in weights]

    def learn_from_sample(self, stacks: Matrices, draws: list[Rows]) -> Matrices:
        """The stacks after the steps, with the columns that the sample has opened."""
        draw, places = self.draw(draws), self.places
        inputs = [
            np.hstack([_read(each, draw) for each in both])
            for both in zip(places.inputs, places.triangles, strict=True)
        ]
        stacks = [np.hstack([stack, _zeros(len(stack), len(x))]) for stack, x in zip(stacks, inputs, strict=True)]
        for repeat in range(self.design.repeats):
            if repeat:
                self.normalise(stacks, self.squares(stacks))
            gains, radials = self.gains(stacks, inputs, draw(places.label))
            self.move(stacks, [list(map(np.matmul, own, inputs)) for own in gains], radials)
        return stacks

    def learn_from_batch(self, stacks: Matrices, draws: list[Rows]) -> Matrices:
        """In the columns that the stacks do not use, the gradient is normal, with the Gram matrix of the gains."""
        design, places = self.design, self.places

        def terms(sample: Any) -> list[Any]:
            draw = self.draw([lane.moved(sample) for lane in draws])
            inputs = [_read(each, draw) for each in places.inputs]
            gains, radials = self.gains(stacks, inputs, draw(places.label))
            stacked = map(np.vstack, zip(*gains, strict=True))
            both = [np.hstack([gain @ x, _gram(gain)]) for gain, x in zip(stacked, inputs, strict=True)]
            return radials + _parts(design.blocks, both)

        sums, pulls = self.function.sums(design.batch, terms), []
        shapes = [(len(own), stack.shape[1] + len(own)) for own, stack in zip(places.triangles, stacks, strict=True)]
        for both, own in zip(
            _assembled(design.blocks, shapes, iter(sums[design.width :])), places.triangles, strict=True
        ):
            known, gram = np.hsplit(both, [-len(own)])
            pulls.append(np.split(np.hstack([known, _cholesky(gram) @ _read(own, self.draw(draws))]), design.width))
        stacks = [np.hstack([stack, _zeros(len(stack), shape[0])]) for stack, shape in zip(stacks, shapes, strict=True)]
        self.move(stacks, list(map(list, zip(*pulls, strict=True))), sums[: design.width])
        return stacks

    def compress(self, stacks: Matrices) -> tuple[Matrices, list[Any]]:
        """The stacks in as few columns as at first, and the weights' squared lengths."""
        design, compressed, terms = self.design, [], list[list[Any]]([] for _ in range(self.design.vectors))
        for block, stack in zip(design.blocks, stacks, strict=True):
            taught, rest = np.hsplit(stack, [block.taught])
            compressed.append(np.hstack([taught, _cholesky(gram := _gram(rest))]))
            for row in range(len(stack)):
                own = [part * part for part in _parts([block], [taught[row]])]
                terms[row // block.rows] += [gram[row, row].real, *own]
        return compressed, list(map(total, terms[: design.width]))

    def write(self) -> ir.Module:
        design, places, state = self.design, self.places, self.state
        slacks = places.state_rows + READOUT + design.width
        with loop(state.builder, self.function.count) as turn:
            stacks = [_read(stack, state.__getitem__) for stack in places.stacks]
            learn = self.learn_from_batch if design.batch > 1 else self.learn_from_sample
            stacks, squares = self.compress(learn(stacks, [lane.moved(turn, design.batch) for lane in self.draws]))
            self.normalise(stacks, squares)
            numbers = {}
            for own, stack in zip(places.stacks, stacks, strict=True):
                for *cell, part in np.argwhere(own != ABSENT):
                    numbers[own[(*cell, part)]] = (stack[tuple(cell)].real, stack[tuple(cell)].imag)[part]
            for row, number in numbers.items():
                state[row] = number
            for weight in range(design.width):
                rows = range(weight * places.taught, (weight + 1) * places.taught)
                gaps = [numbers[row] - state[slacks + design.width + row] for row in rows]
                self.function.return_unless(state[slacks + weight] > total([gap * gap for gap in gaps]), turn)
        return self.function.finished()


def trace_steps(design: Design, lanes: int) -> ir.Module:
    """(state, draws, offsets, count): take that many steps, or stop after one that leaves a weight far from its anchor.

    The anchor is where the teacher's columns of a weight were at the last look. No overlap moves further than they do.
    """
    return _Writer(design, lanes).write()
