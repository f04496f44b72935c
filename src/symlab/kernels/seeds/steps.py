"""SGD for one design, written as the matrix products that it is."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from ..tracing.function import Function, Rows, loop, side_by_side
from ..tracing.linear import LinearMap
from ..tracing.programs import value_and_slope
from ..tracing.values import Value, convert, sqrt, total
from .layout import (
    CONSTANTS,
    MOMENTUM,
    OUTPUT_SCALE,
    READOUT,
    READOUT_RATE,
    READOUT_VELOCITY,
    ROW,
    SCALE,
    STEP,
    TINY,
    Design,
)
from .matrices import Matrices, assembled, by_place, cholesky, gram_of, read, real_parts, row_products, widened


class _Pull(NamedTuple):
    """Minus the loss's gradient in one weight's neuron, times the step size."""

    matrices: Matrices
    radial: Any  # the part along the weight, which the sphere takes away
    readout: Any


class _Step:
    """Writes one step. It changes `stacks` and `scalars`, which hold the state as it is so far."""

    def __init__(self, design: Design, function: Function, state: Rows, draws: list[Rows]) -> None:
        self.design, self.function, self.state, self.draws = design, function, state, draws
        self.places, self.copies = design.places, LinearMap(design.table)
        self.stacks = [read(stack, state.__getitem__) for stack in self.places.stacks]
        self.scalars = [[state[row] for row in rows] for rows in self.places.scalars]

    def constant(self, row: int) -> Value:
        return self.state[self.places.state_rows + row]

    def vector(self, place: int) -> Matrices:
        """A view of one weight, or of one velocity."""
        return [np.split(stack, self.design.vectors)[place] for stack in self.stacks]

    def draws_of(self, sample: Any) -> Callable[[int], Value]:
        builder, lanes = self.function.builder, [lane.moved(sample) for lane in self.draws]
        return lambda row: convert(side_by_side(builder, [lane.number(ROW * row) for lane in lanes]), np.float64)

    def residuals(self, activations: list[list[Any]], label: Value) -> list[Any]:
        """Minus the loss's derivative in the output that each copy adds to, times the step size."""

        def residual(values: list[Any]) -> Any:
            output = sum(value * readout for value, readout in zip(values, self.scalars[READOUT], strict=True))
            slope = value_and_slope(self.design.loss, [output * self.constant(OUTPUT_SCALE), label])[1]
            return slope * self.constant(STEP)

        if self.design.tied:
            return [residual(list(map(total, activations)))] * len(self.design.table)
        return [residual(list(values)) for values in zip(*activations, strict=True)]

    def gains(self, inputs: Matrices, label: Value) -> list[_Pull]:
        """One sample's pulls, with matrices that have yet to be multiplied by its input."""
        design, pulls = self.design, []
        weights = map(self.vector, range(design.width))
        entries = [real_parts(design.blocks, list(map(row_products, weight, inputs))) for weight in weights]
        units = [[value_and_slope(design.activation, [u]) for u in self.copies.times(own)] for own in entries]
        residuals = self.residuals([[value for value, _ in own] for own in units], label)
        for own, products, readout in zip(units, entries, self.scalars[READOUT], strict=True):
            pairs = list(zip(own, residuals, strict=True))
            # A slope that is plainly zero would hide a readout's overflow, which is noticed only through the weights.
            slopes = [label.like(0) if slope == 0 else slope for _, slope in own]
            by_copy = [slope * (residual * readout) for slope, residual in zip(slopes, residuals, strict=True)]
            parts = self.copies.transposed_times(by_copy)
            gains = assembled(design.blocks, [(block.rows, block.rows) for block in design.blocks], iter(parts))
            radial = total([part * product for part, product in zip(parts, products, strict=True)])
            by_readout = total([value * residual for (value, _), residual in pairs])
            pulls.append(_Pull(gains, radial * float(design.sphere), by_readout * float(design.trains_readout)))
        return pulls

    def move(self, pulls: list[_Pull]) -> None:
        """Velocities are kept times the step size."""
        momentum, velocities = self.constant(MOMENTUM), self.scalars[READOUT_VELOCITY]
        for place, (matrices, radial, by_readout) in enumerate(pulls):
            for at, weight in enumerate(self.vector(place)):
                if self.design.has_momentum:
                    velocity = self.vector(self.design.width + place)[at]
                    velocity[:] = velocity * momentum + matrices[at] - weight * radial
                    weight += velocity
                else:
                    weight[:] = weight * (1.0 - radial) + matrices[at]
            if self.design.trains_readout:
                velocities[place] = velocities[place] * momentum + by_readout
                self.scalars[READOUT][place] += velocities[place] * self.constant(READOUT_RATE)

    def normalise(self, squares: list[Any]) -> None:
        """A free weight keeps its length, and only notes the factor that would give it unit length."""
        for place, own in enumerate(squares):
            # A free weight may be zero. After an overflow the scale is NaN, and not 0.
            scale = 1.0 / sqrt(own if self.design.sphere else own + TINY**2) + (own - own)
            if self.design.sphere:
                for weight in self.vector(place):
                    weight *= scale
            else:
                self.scalars[SCALE][place] = scale

    def learn_from_sample(self) -> None:
        """The stacks gain the columns that the sample opens."""
        design, places, draw = self.design, self.places, self.draws_of(0)
        inputs = [read(np.hstack(both), draw) for both in zip(places.inputs, places.triangles, strict=True)]
        self.stacks = [widened(stack, len(x)) for stack, x in zip(self.stacks, inputs, strict=True)]
        for repeat in range(design.repeats):
            if repeat:
                weights = (real_parts(design.blocks, self.vector(place)) for place in range(design.width))
                self.normalise([total([part * part for part in weight]) for weight in weights])
            pulls = self.gains(inputs, draw(places.label))
            self.move([pull._replace(matrices=list(map(np.matmul, pull.matrices, inputs))) for pull in pulls])

    def _terms_of(self, sample: Any) -> list[Any]:
        """One sample's share of what a batch adds up: the pulls in the columns in use, and the gains' Gram matrix."""
        draw = self.draws_of(sample)
        inputs = [read(each, draw) for each in self.places.inputs]
        gains, radials, readouts = zip(*self.gains(inputs, draw(self.places.label)), strict=True)
        stacked = map(np.vstack, zip(*gains, strict=True))
        matrices = [np.hstack([gain @ x, gram_of(gain)]) for gain, x in zip(stacked, inputs, strict=True)]
        return [*radials, *readouts, *real_parts(self.design.blocks, matrices)]

    def learn_from_batch(self) -> None:
        """In the columns that the stacks do not use, the gradient is normal, with the Gram matrix of the gains."""
        width, triangles = self.design.width, self.places.triangles
        sums, by_block = self.function.sums(self.design.batch, self._terms_of), []
        self.stacks = [widened(stack, len(own)) for stack, own in zip(self.stacks, triangles, strict=True)]
        shapes = [(len(own), stack.shape[1]) for stack, own in zip(self.stacks, triangles, strict=True)]
        for both, own in zip(assembled(self.design.blocks, shapes, iter(sums[2 * width :])), triangles, strict=True):
            known, gram = np.hsplit(both, [-len(own)])
            by_block.append(np.split(np.hstack([known, cholesky(gram) @ read(own, self.draws_of(0))]), width))
        by_weight = map(list, zip(*by_block, strict=True))
        self.move(list(map(_Pull, by_weight, sums[:width], sums[width : 2 * width])))

    def compress(self) -> list[Any]:
        """Bring the stacks back to as few columns as at first. Return the weights' squared lengths."""
        terms: list[list[Any]] = [[] for _ in range(self.design.vectors)]
        for at, block in enumerate(self.design.blocks):
            taught, rest = np.hsplit(self.stacks[at], [block.taught])
            self.stacks[at] = np.hstack([taught, cholesky(gram := gram_of(rest))])
            for row, own in enumerate(taught):
                terms[row // block.rows] += [gram[row, row].real, *(x * x for x in real_parts([block], [own]))]
        return list(map(total, terms[: self.design.width]))

    def store(self) -> dict[int, Any]:
        numbers = dict(zip(self.places.scalars.flat, (each for own in self.scalars for each in own), strict=True))
        for own, stack in zip(self.places.stacks, self.stacks, strict=True):
            numbers |= by_place(own, stack)
        for row, number in numbers.items():
            self.state[row] = number
        return numbers


def trace_steps(design: Design, lanes: int) -> ir.Module:
    """(state, draws, offsets, count): take that many steps, or stop after one that leaves a weight far from its anchor.

    The anchor is the teacher's columns of the unit weight at the last look. No overlap moves further than they do.
    """
    function, taught, slacks = Function(3), design.places.taught, design.places.state_rows + CONSTANTS
    state, offsets = function.array(0, np.float64, lanes), function.array(2, np.int64, 1)
    draws = [function.array(1, np.float32, 1).moved(offsets.number(lane)) for lane in range(lanes)]
    with loop(function.builder, function.count) as turn:
        step = _Step(design, function, state, [lane.moved(turn, design.batch) for lane in draws])
        if design.batch > 1:
            step.learn_from_batch()
        else:
            step.learn_from_sample()
        step.normalise(step.compress())
        numbers = step.store()
        for weight in range(design.width):
            scale = 1.0 if design.sphere else step.scalars[SCALE][weight]
            rows = range(weight * taught, (weight + 1) * taught)
            gaps = [numbers[row] * scale - state[slacks + design.width + row] for row in rows]
            function.return_unless(state[slacks + weight] > total([gap * gap for gap in gaps]), turn)
    return function.finished()
