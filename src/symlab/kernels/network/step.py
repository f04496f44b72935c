"""One step of SGD on a batch that has been taken in."""

from typing import Any

import numpy as np

from ..jit import inline, part
from ..simd import fma, full_like, item, load8, sqrt, store, total
from ..variations import Variation
from .activation import activate
from .layout import COUNT, FIRST, Batch, State, Student, Work, combine, inner, live_columns


@inline
def _two_inner(weights: np.ndarray, at: int, inputs: np.ndarray, first: int, count: int) -> Any:
    """`inner` with two input rows at once, which halves the loads of weights."""
    a0 = a1 = b0 = b1 = full_like(load8(weights, 0), 0)
    for column in range(first, first + count, 2):
        w0, w1, below = load8(weights, at), load8(weights, at + 8), column + inputs.shape[2]
        a0, a1 = fma(w0, item(inputs, column), a0), fma(w1, item(inputs, column + 1), a1)
        b0, b1, at = fma(w0, item(inputs, below), b0), fma(w1, item(inputs, below + 1), b1), at + 16
    return a0 + a1, b0 + b1


@part
def _meet(rows: np.ndarray, weights: np.ndarray, inputs: np.ndarray, work: Work, slot: int, samples: int) -> int:
    """Fill in the entries. Return their number."""
    columns, lanes, entry = inputs.shape[2], work.entries.shape[1], 0
    for row in range(len(rows)):
        live, count = live_columns(rows, row, samples), item(rows, 6 * row + COUNT)
        for lane in range(0, lanes, 8):
            at, out = (lane * len(rows) + 8 * row) * columns, entry * lanes + lane
            first = (slot * inputs.shape[1] + item(rows, 6 * row + FIRST)) * columns
            for _ in range(count >> 1):
                upper, lower = _two_inner(weights, at, inputs, first, live)
                store(work.entries, out, upper)
                store(work.entries, out + lanes, lower)
                first, out = first + 2 * columns, out + 2 * lanes
            if count & 1:
                store(work.entries, out, inner(weights, at, inputs, first, live, 8, 1))
        entry += count
    return entry


@inline
def _mix(table: np.ndarray, identity: bool, rows: np.ndarray, lanes: int, count: int, out: np.ndarray, at: int) -> None:
    """Write out the first `count` rows of the table's transpose times some rows of lanes."""
    for row in range(count):
        for lane in range(0, lanes, 8):
            if identity:
                store(out, at + row * lanes + lane, load8(rows, row * lanes + lane))
            else:
                store(out, at + row * lanes + lane, inner(rows, lane, table, row, len(table), lanes, table.shape[1]))


@part
def _learn_across_weights(
    student: Student, variation: Variation, readout: np.ndarray, batch: Batch, work: Work, slot: int, entries: int
) -> None:
    """Fill in a slot's gains. The lanes go on holding weights."""
    lanes, used, outputs, whole = len(student.real), slot * batch.used.shape[1], work.second, 0.0
    _mix(student.synthesis, student.identity, work.entries, lanes, student.copies, work.values, 0)
    activate(student.activation, work.values, work.slopes, student.copies * lanes)
    for copy in range(student.copies * variation.squared):
        output = full_like(load8(readout, 0), 0)
        for lane in range(0, lanes, 8):
            output = fma(load8(work.values, copy * lanes + lane), load8(readout, lane), output)
        outputs[copy] = student.scale * total(output)
        whole += item(outputs, copy)
    for copy in range(student.copies):
        predicted = item(outputs, copy) if variation.squared and not variation.tied else whole
        residual = (item(batch.labels, slot) - predicted) * item(batch.used, used + copy)
        for lane in range(0, lanes, 8):
            at = copy * lanes + lane
            store(work.sums, lanes + lane, fma(load8(work.values, at), residual, load8(work.sums, lanes + lane)))
            store(work.slopes, at, load8(work.slopes, at) * load8(readout, lane) * residual)
    _mix(
        student.analysis, student.identity, work.slopes, lanes, entries, work.gains, slot * work.gains.shape[1] * lanes
    )


@part
def _learn_across_copies(
    student: Student, variation: Variation, readout: np.ndarray, batch: Batch, work: Work, slot: int, entries: int
) -> None:
    """Learn from one sample with copies in the lanes, so that a narrow student fills them too."""
    lanes, copies, residuals = len(student.real), batch.used.shape[1], work.second
    label, outputs = batch.labels[slot], full_like(load8(readout, 0), 0)
    for j in range(student.width):
        combine(student.synthesis, work.entries, j, lanes, work.values, j * copies)
    activate(student.activation, work.values, work.slopes, student.width * copies)
    for copy in range(0, copies, 8):
        output = full_like(outputs, 0)
        for j in range(student.width * variation.squared):
            output = fma(load8(work.values, j * copies + copy), student.scale * item(readout, j), output)
        store(residuals, copy, (label - output) * load8(batch.used, slot * copies + copy))
        outputs = fma(output, load8(batch.used, slot * copies + copy), outputs)
    if variation.squared and variation.tied:
        for copy in range(0, copies, 8):
            store(residuals, copy, (label - total(outputs)) * load8(batch.used, slot * copies + copy))
    for j in range(student.width):
        together = full_like(outputs, 0)
        for copy in range(0, copies, 8):
            at, residual = j * copies + copy, load8(residuals, copy)
            store(work.slopes, at, load8(work.slopes, at) * (residual * item(readout, j)))
            together = fma(load8(work.values, at), residual, together)
        if student.readout_rate:
            work.sums[1, j] += total(together)
        combine(student.analysis, work.slopes, j * copies, 1, work.first, 0)
        for entry in range(np.uint64(entries)):
            work.gains[np.uint64(slot), entry, np.uint64(j)] = work.first[entry]


@inline
def _load4(array: np.ndarray, at: int) -> Any:
    return load8(array, at), load8(array, at + 8), load8(array, at + 16), load8(array, at + 24)


@inline
def _store4(array: np.ndarray, at: int, x: Any) -> None:
    store(array, at, x[0])
    store(array, at + 8, x[1])
    store(array, at + 16, x[2])
    store(array, at + 24, x[3])


@inline
def _fma4(x: Any, factor: Any, y: Any) -> Any:
    return fma(x[0], factor, y[0]), fma(x[1], factor, y[1]), fma(x[2], factor, y[2]), fma(x[3], factor, y[3])


@inline
def _times4(x: Any, factor: Any) -> Any:
    return x[0] * factor, x[1] * factor, x[2] * factor, x[3] * factor


@inline
def _along_one(weights: np.ndarray, place: int, x: np.ndarray, first: int, count: int, keep: Any, gain: Any) -> Any:
    """The commonest step, on one row: along a single input row, with no velocity. Return its squared length."""
    even = odd = full_like(keep, 0)
    for at in range(first, first + count, 2):
        w0 = fma(load8(weights, place), keep, gain * item(x, at))
        w1 = fma(load8(weights, place + 8), keep, gain * item(x, at + 1))
        store(weights, place, w0)
        store(weights, place + 8, w1)
        even, odd, place = fma(w0, w0, even), fma(w1, w1, odd), place + 16
    return even + odd


@part
def _descend(
    rows: np.ndarray, student: Student, weights: np.ndarray, x: np.ndarray, work: Work, samples: int, step: float
) -> None:
    """Move each weight, and note its new squared length."""
    (slots, entries, lanes), columns = work.gains.shape, x.shape[2]
    velocities, zero = lanes * len(rows) * columns, full_like(load8(weights, 0), 0)
    for lane in range(0, lanes, 8):
        radial = load8(work.sums, lane) * (-1.0 if student.sphere else 0.0)
        squares, entry = 1.0 - load8(student.real, lane), 0
        for row in range(len(rows)):
            first, count = item(rows, 6 * row + FIRST), item(rows, 6 * row + COUNT)
            start, live = (lane * len(rows) + 8 * row) * columns, live_columns(rows, row, samples)
            if slots * count == 1 and not student.momentum:
                gain = load8(work.gains, entry * lanes + lane) * step
                squares = squares + _along_one(weights, start, x, first * columns, live, fma(radial, step, 1.0), gain)
                live = 0
            for column in range(0, live, 4):
                place, g = start + 8 * column, (zero, zero, zero, zero)
                for slot in range(slots):
                    gains, at = (slot * entries + entry) * lanes + lane, (slot * x.shape[1] + first) * columns + column
                    for _ in range(count):
                        gain = load8(work.gains, gains)
                        g0, g1 = fma(gain, item(x, at), g[0]), fma(gain, item(x, at + 1), g[1])
                        g = g0, g1, fma(gain, item(x, at + 2), g[2]), fma(gain, item(x, at + 3), g[3])
                        gains, at = gains + lanes, at + columns
                g = _fma4(_load4(weights, place), radial, g)
                if student.momentum:
                    g = _fma4(_load4(weights, velocities + place), student.momentum, g)
                    _store4(weights, velocities + place, g)
                w = _fma4(g, step, _load4(weights, place))
                _store4(weights, place, w)
                squares = squares + fma(w[0], w[0], fma(w[1], w[1], fma(w[2], w[2], w[3] * w[3])))
            entry += count
        store(work.sums, 2 * lanes + lane, squares)


@inline
def normalise(rows: np.ndarray, weights: np.ndarray, work: Work, samples: int) -> None:
    lanes = work.sums.shape[1]
    for lane in range(0, lanes, 8):
        scale = 1.0 / sqrt(load8(work.sums, 2 * lanes + lane))
        for row in range(len(rows)):
            first = (lane * len(rows) + 8 * row) * weights.shape[2]
            for place in range(first, first + 8 * live_columns(rows, row, samples), 32):
                _store4(weights, place, _times4(_load4(weights, place), scale))


@inline
def take_step(
    rows: np.ndarray,
    student: Student,
    variation: Variation,
    state: State,
    batch: Batch,
    work: Work,
    samples: int,
    step: float,
) -> None:
    """`samples` counts those of the block, up to the end of the batch."""
    lanes, readout = len(student.real), state.readout
    for at in range(0, 2 * lanes, 8):
        store(work.sums, at, full_like(load8(readout, 0), 0))
    for slot in range(variation.batch):
        entries, gains = (
            _meet(rows, state.weights, batch.inputs, work, slot, samples),
            slot * work.gains.shape[1] * lanes,
        )
        if student.copies == 1 or student.width > 4:
            _learn_across_weights(student, variation, readout, batch, work, slot, entries)
        else:
            _learn_across_copies(student, variation, readout, batch, work, slot, entries)
        for lane in range(0, lanes, 8):
            radial = load8(work.sums, lane)
            for at in range(lane, entries * lanes, lanes):
                radial = fma(load8(work.gains, gains + at), load8(work.entries, at), radial)
            store(work.sums, lane, radial)
    _descend(rows, student, state.weights, batch.inputs, work, samples, step)
    if student.sphere:
        normalise(rows, state.weights, work, samples)
    for lane in range(0, lanes if student.readout_rate else 0, 8):
        gradient = load8(work.sums, lanes + lane) * load8(student.real, lane)
        velocity = fma(load8(readout, lanes + lane), student.momentum, gradient)
        store(readout, lanes + lane, velocity)
        store(readout, lane, fma(velocity, student.readout_rate * step, load8(readout, lane)))
