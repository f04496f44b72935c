"""The traced parts of a window: its labels, and one round, in which each lane steps through its block from its start.

With n the weight's length, SGD's step is W <- W + k x, where k = n c / (1 - c u). That needs c u < 1.
A rough round holds each lane's weight at its start, which spares much of the work of a first guess.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from ..layout import BLOCK
from ..tracing.function import Function, Rows, loop
from ..tracing.linear import LinearMap
from ..tracing.values import Complex, convert, maximum, minimum, polynomial, sqrt, total
from .layout import LANES, LEAST_KEEP, LONGEST, OFFSET, SHORTEST, STEP, TEACHER, Shape, waves


def _frequency(r: int, numbers: Sequence[Any] | Rows, j: int, first: int = 0) -> Complex:
    """One frequency of the packed spectrum that begins at `first`."""
    return Complex(numbers[first + j], numbers[first + r // 2 + j] if 2 * j % r else 0.0)


def _unpacked(r: int, numbers: Sequence[Any] | Rows, first: int = 0) -> list[Complex]:
    return [_frequency(r, numbers, j, first) for j in range(r // 2 + 1)]


def _packed(r: int, spectrum: list[Complex]) -> list[Any]:
    return [z.real for z in spectrum] + [z.imag for j, z in enumerate(spectrum) if 2 * j % r]


def _squared(z: Complex) -> Any:
    return z.real * z.real + z.imag * z.imag


def _link_sum(shape: Shape, values: list[Any]) -> Any:
    return total([polynomial(shape.link / math.sqrt(shape.r), value) for value in values])


def trace_labels(shape: Shape, lanes: int) -> ir.Module:
    """(normals, labels, constants): add the teacher's output to each label."""
    function, r = Function(3), shape.r
    constants, frequencies = function.array(2, np.float32, lanes), [*range(r // 2 + 1), *range(1, (r + 1) // 2)]
    with loop(function.builder, BLOCK) as sample, loop(function.builder, LANES // lanes) as part:
        normals = function.array(0, np.float32, lanes, LANES).moved(sample, LANES * shape.normals).moved(part, lanes)
        labels = function.array(1, np.float32, lanes).moved(sample, LANES).moved(part, lanes)
        seen = [normals[row] * constants.spread(TEACHER + j) for row, j in enumerate(frequencies)]
        labels[0] = labels[0] + _link_sum(shape, LinearMap(waves(r)).times(seen))
    return function.finished()


class _Round:
    """The arrays of some of the lanes."""

    def __init__(self, function: Function, shape: Shape, lanes: int, part: Any, rough: bool) -> None:
        self.shape, self.rough, self.step = shape, rough, function.array(7, np.float32, lanes).spread(STEP)
        kinds = [np.float32] * 3 + [np.uint8] + [np.float32] * 3
        arrays = (function.array(at, kind, lanes, LANES).moved(part, lanes) for at, kind in enumerate(kinds))
        *self.samples, self.starts, self.moves, self.extremes = arrays
        self.at_start = self._weight([self.starts[row] for row in range(shape.r + shape.rests)])

    def _weight(self, point: list[Any]) -> tuple[list[Any], list[Any], Any]:
        """A point's a and b, and its squared length."""
        a, b_squared = point[: self.shape.r], point[self.shape.r :]
        return a, list(map(sqrt, b_squared)), total([part * part for part in a] + b_squared)

    def _gains(self, u: list[Any], label: Any, used: Rows) -> list[Any]:
        """eta c at each shift."""
        shape = self.shape
        if shape.squared and shape.one_residual:
            label = label - _link_sum(shape, u)
        residuals = [label * self.step] * len(u)
        if shape.squared and not shape.one_residual:
            residuals = [(label - polynomial(shape.link, each)) * self.step for each in u]
        if shape.shifts:
            residuals = [residual * convert(used[k], np.float32) for k, residual in enumerate(residuals)]
        slope = np.polyder(shape.link)
        return [polynomial(slope, each) * residual for each, residual in zip(u, residuals, strict=True)]

    def take(self, sample: Any) -> None:
        shape, r, moves = self.shape, self.shape.r, self.moves
        sizes = shape.normals, shape.rests, 1, r
        normals, rests, label, used = (
            rows.moved(sample, LANES * size) for rows, size in zip(self.samples, sizes, strict=True)
        )
        point = (self.starts[row] + moves[row] for row in range(r + shape.rests))
        a, b, squares = self.at_start if self.rough else self._weight(list(point))
        length = sqrt(squares)
        scale = length * (1.0 / squares)  # This division need not wait for the root.
        if shape.untied:
            beta = normals[r] * float(shape.has_rest)
            u = [(total([a[row] * normals[row] for row in range(r)]) + b[0] * beta) * scale]
        else:
            alphas, betas, transform = _unpacked(r, normals), _unpacked(r, normals, r), LinearMap(waves(r))
            parts = zip(_unpacked(r, a), alphas, b, betas, strict=True)
            seen = [own.conjugate() * alpha + beta * rest for own, alpha, rest, beta in parts]
            u = [each * scale for each in transform.times(_packed(r, seen))]
        gains = self._gains(u, label[0], used)
        keep = 1.0 - total([gain * each for gain, each in zip(gains, u, strict=True)])
        factor = length / keep
        if not self.rough:
            self._note(total([moves[row] * moves[row] for row in range(r)]), length, keep)
        if shape.untied:
            k = gains[0] * factor
            for row in range(r):
                moves[row] = moves[row] + k * normals[row]
            moves[r] = moves[r] + k * (k * (beta * beta + rests[0]) + (b[0] + b[0]) * beta)
            return
        for j, kappa in enumerate(_unpacked(r, transform.transposed_times(gains))):
            k, alpha, beta = kappa.conjugate() * factor, _frequency(r, normals, j), _frequency(r, normals, j, r)
            moves[j] = moves[j] + k.real * alpha.real - k.imag * alpha.imag
            if 2 * j % r:
                moves[r // 2 + j] = moves[r // 2 + j] + k.real * alpha.imag + k.imag * alpha.real
            if shape.has_rest:
                across = rests[j] + beta.real * beta.real + beta.imag * beta.imag
                moves[r + j] = moves[r + j] + (_squared(k) * across + (b[j] + b[j]) * (k * beta).real)

    def _note(self, offset: Any, length: Any, keep: Any) -> None:
        seen = self.extremes
        seen[OFFSET], seen[LEAST_KEEP] = maximum(seen[OFFSET], offset), minimum(seen[LEAST_KEEP], keep)
        seen[SHORTEST], seen[LONGEST] = minimum(seen[SHORTEST], length), maximum(seen[LONGEST], length)


def trace_round(shape: Shape, lanes: int, rough: bool) -> ir.Module:
    """(the four arrays of `Samples`, starts, moves, extremes, constants): add each lane's steps to its moves."""
    function = Function(8)
    with loop(function.builder, LANES // lanes) as part:
        some = _Round(function, shape, lanes, part, rough)
        with loop(function.builder, BLOCK) as sample:
            some.take(sample)
    return function.finished()
