"""One step of SGD on a batch that has been taken in."""

from typing import Any

import numpy as np

from ..jit import inline, kernel, part
from ..simd import fma, full_like, item, load8, maximum, sqrt, store
from ..variations import Variation
from .gains import fill_gains
from .layout import (
    ALONG,
    BY_BIAS,
    BY_LENGTH,
    BY_READOUT,
    COUNT,
    FIRST,
    LENGTHS,
    SQUARES,
    Batch,
    State,
    Student,
    Work,
    inner,
    live_columns,
)
from .optimisers import move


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
    """Move each weight by plain SGD, and note its new squared length. Or only fill in `work.pulls`, if it has room."""
    (slots, entries, lanes), columns = work.gains.shape, x.shape[2]
    velocities, zero = lanes * len(rows) * columns, full_like(load8(weights, 0), 0)
    momentum, at_once = student.rule.momentum, len(work.pulls) == 0
    for lane in range(0, lanes, 8):
        # The multiple of the weight itself in minus its gradient.
        radial = zero - (student.rule.decay if at_once else 0.0)  # `move` adds the decay itself.
        if student.sphere:
            radial = radial - load8(work.sums, ALONG * lanes + lane)
        elif student.reads_lengths:
            length = load8(work.sums, LENGTHS * lanes + lane)
            radial = radial + load8(work.sums, BY_LENGTH * lanes + lane) / maximum(length, 1e-300)
        squares, entry = 1.0 - load8(student.real, lane), 0
        for row in range(len(rows)):
            first, count = item(rows, 6 * row + FIRST), item(rows, 6 * row + COUNT)
            start, live = (lane * len(rows) + 8 * row) * columns, live_columns(rows, row, samples)
            if slots * count == 1 and at_once and not momentum:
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
                if not at_once:
                    _store4(work.pulls, place, g)
                    continue
                if momentum:
                    g = _fma4(_load4(weights, velocities + place), momentum, g)
                    _store4(weights, velocities + place, g)
                w = _fma4(g, step, _load4(weights, place))
                _store4(weights, place, w)
                squares = squares + fma(w[0], w[0], fma(w[1], w[1], fma(w[2], w[2], w[3] * w[3])))
            entry += count
        store(work.sums, SQUARES * lanes + lane, squares)


@kernel
def _square_lengths(weights: np.ndarray, real: np.ndarray, sums: np.ndarray) -> None:
    size = weights.shape[1] * weights.shape[2]
    for lane in range(0, len(real), 8):
        even, odd = 1.0 - load8(real, lane), full_like(load8(real, 0), 0)
        for at in range(lane * size, (lane + 8) * size, 32):
            w = _load4(weights, at)
            even, odd = even + fma(w[0], w[0], w[1] * w[1]), odd + fma(w[2], w[2], w[3] * w[3])
        store(sums, SQUARES * len(real) + lane, even + odd)


@inline
def normalise(rows: np.ndarray, weights: np.ndarray, work: Work, samples: int) -> None:
    lanes = work.sums.shape[1]
    for lane in range(0, lanes, 8):
        scale = 1.0 / sqrt(load8(work.sums, SQUARES * lanes + lane))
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
    count: int,
) -> None:
    """Take step number `count`, from 1. `samples` counts those of the block, up to the end of the batch."""
    lanes, sums, rule = len(student.real), work.sums, student.rule
    for at in range(0, SQUARES * lanes, 8):
        store(sums, at, full_like(load8(sums, 0), 0))
    if student.reads_lengths:
        _square_lengths(state.weights, student.real, sums)
        for lane in range(0, lanes, 8):
            store(sums, LENGTHS * lanes + lane, sqrt(load8(sums, SQUARES * lanes + lane)))
    for slot in range(variation.batch):
        entries = _meet(rows, state.weights, batch.inputs, work, slot, samples)
        fill_gains(student, variation, state, batch, work, slot, entries)
    for lane in range(0, lanes, 8):
        for row in range(BY_BIAS, BY_LENGTH + 1):
            store(sums, row * lanes + lane, load8(sums, row * lanes + lane) * load8(state.readout, lane))
    _descend(rows, student, state.weights, batch.inputs, work, samples, step)
    if len(work.pulls):
        for at in range(0, len(student.support), 8):
            store(work.pulls, at, load8(work.pulls, at) * load8(student.support, at))
        move(rule, state.weights, len(work.pulls), work.pulls, 0, step, count)
        _square_lengths(state.weights, student.real, sums)
    if student.sphere:
        normalise(rows, state.weights, work, samples)
    if student.readout_rate:
        move(rule, state.readout, lanes, sums, BY_READOUT * lanes, student.readout_rate * step, count)
    if student.biased:
        move(rule, state.biases, lanes, sums, BY_BIAS * lanes, step, count)
