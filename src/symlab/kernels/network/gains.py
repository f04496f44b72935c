"""From one sample's entries, through the student and the loss, to minus the loss's derivatives.

Pre-activations are laid out as (copies, weights), or for a narrow student as (weights, copies).
"""

import numpy as np

from ..jit import inline
from ..simd import fma, full_like, item, load8, store, total
from ..variations import Variation
from .layout import ALONG, BY_BIAS, BY_LENGTH, BY_READOUT, LENGTHS, Batch, State, Student, Work, combine, inner
from .programs import evaluate


@inline
def _mix(table: np.ndarray, identity: bool, rows: np.ndarray, lanes: int, count: int, out: np.ndarray, at: int) -> None:
    """Write out the first `count` rows of the table's transpose times some rows of lanes."""
    for row in range(count):
        for lane in range(0, lanes, 8):
            if identity:
                store(out, at + row * lanes + lane, load8(rows, row * lanes + lane))
            else:
                store(out, at + row * lanes + lane, inner(rows, lane, table, row, len(table), lanes, table.shape[1]))


@inline
def _spread(student: Student, numbers: np.ndarray, first: int, out: np.ndarray, start: int, add: bool) -> None:
    """Write one number for each weight at each of its copies, or add it there."""
    run = len(student.real_copies) if student.across_copies else len(student.real)
    for outer in range(student.width if student.across_copies else student.copies):
        for lane in range(0, run, 8):
            at, own = start + outer * run + lane, load8(numbers, first + (0 if student.across_copies else lane))
            if student.across_copies:
                own = full_like(own, item(numbers, first + outer))
            store(out, at, load8(out, at) + own if add else own)


@inline
def _gather(student: Student, values: np.ndarray, residuals: np.ndarray, sums: np.ndarray, row: int) -> None:
    """Add to a row of sums, for each weight, its values times the residuals."""
    lanes, copies = len(student.real), len(student.real_copies)
    if student.across_copies:
        for j in range(student.width):
            together = full_like(load8(sums, 0), 0)
            for copy in range(0, copies, 8):
                together = fma(load8(values, j * copies + copy), load8(residuals, copy), together)
            sums[row, np.uint64(j)] += total(together)
    else:
        for lane in range(0, lanes, 8):
            together = load8(sums, row * lanes + lane)
            for copy in range(student.copies):
                together = fma(load8(values, copy * lanes + lane), item(residuals, copy), together)
            store(sums, row * lanes + lane, together)


@inline
def _predict(student: Student, readout: np.ndarray, values: np.ndarray, outputs: np.ndarray) -> float:
    """Fill in the output on each copy. Return their sum, which is a tied network's output."""
    lanes, copies, zero = len(student.real), len(student.real_copies), full_like(load8(readout, 0), 0)
    if student.across_copies:
        together = zero
        for copy in range(0, copies, 8):
            output = zero
            for j in range(student.width):
                output = fma(load8(values, j * copies + copy), student.scale * item(readout, j), output)
            store(outputs, copy, output)
            together = together + output
        return total(together)
    whole = 0.0
    for copy in range(student.copies):
        output = zero
        for lane in range(0, lanes, 8):
            output = fma(load8(values, copy * lanes + lane), load8(readout, lane), output)
        outputs[np.uint64(copy)] = student.scale * total(output)
        whole += item(outputs, copy)
    return whole


@inline
def _judge(student: Student, variation: Variation, readout: np.ndarray, batch: Batch, work: Work, slot: int) -> None:
    """Fill in the residuals."""
    copies, outputs, label = len(student.real_copies), work.outputs, item(batch.labels, slot)
    predicts = variation.squared or len(student.loss) > 0
    whole = _predict(student, readout, work.values, outputs) if predicts else 0.0
    apart = predicts and student.copies > 1 and not variation.tied
    for copy in range(0, copies, 8):
        used = load8(batch.used, slot * copies + copy)
        output = load8(outputs, copy) if apart else full_like(used, whole)
        store(work.residuals, copy, (label - output) * used)
        store(outputs, copy, output)
        store(outputs, copies + copy, full_like(used, label))
    if len(student.loss):
        evaluate(student.loss, outputs, copies, 0, student.real_copies, outputs, work.residuals, work.results)
        for copy in range(0, copies, 8):
            store(work.residuals, copy, load8(work.residuals, copy) * load8(batch.used, slot * copies + copy))


@inline
def _go_back(student: Student, readout: np.ndarray, work: Work, slot: int, entries: int) -> None:
    """Turn slopes and residuals into a slot's gains, and add their part along each weight to the sums."""
    lanes, copies, slopes = len(student.real), len(student.real_copies), work.slopes
    gains = slot * work.gains.shape[1] * lanes
    if student.across_copies:
        for j in range(student.width):
            for copy in range(0, copies, 8):
                at = j * copies + copy
                store(slopes, at, load8(slopes, at) * (load8(work.residuals, copy) * item(readout, j)))
            combine(student.analysis, slopes, j * copies, 1, work.first, 0)
            for entry in range(np.uint64(entries)):
                work.gains[np.uint64(slot), entry, np.uint64(j)] = work.first[entry]
    else:
        for copy in range(student.copies):
            for lane in range(0, lanes, 8):
                at = copy * lanes + lane
                store(slopes, at, load8(slopes, at) * load8(readout, lane) * item(work.residuals, copy))
        _mix(student.analysis, student.identity, slopes, lanes, entries, work.gains, gains)
    for lane in range(0, lanes, 8):
        along = load8(work.sums, ALONG * lanes + lane)
        for at in range(lane, entries * lanes, lanes):
            along = fma(load8(work.gains, gains + at), load8(work.entries, at), along)
        store(work.sums, ALONG * lanes + lane, along)


@inline
def fill_gains(
    student: Student, variation: Variation, state: State, batch: Batch, work: Work, slot: int, entries: int
) -> None:
    """Fill in a slot's gains, and add to the sums. Those for biases and lengths still lack the readout's factor."""
    lanes, values, real, half = len(student.real), work.values, student.real_units, len(work.slopes)
    if student.across_copies:
        for j in range(student.width):
            combine(student.synthesis, work.entries, j, lanes, values, j * len(student.real_copies))
    else:
        _mix(student.synthesis, student.identity, work.entries, lanes, student.copies, values, 0)
    if student.biased:
        _spread(student, state.biases, 0, values, 0, True)
    if student.reads_lengths:
        _spread(student, work.sums, LENGTHS * lanes, values, half, False)
        evaluate(student.activation, values, half, 1, real, work.slopes, work.length_slopes, work.results)
    evaluate(student.activation, values, half, 0, real, values, work.slopes, work.results)
    _judge(student, variation, state.readout, batch, work, slot)
    if student.readout_rate:
        _gather(student, values, work.residuals, work.sums, BY_READOUT)
    if student.biased:
        _gather(student, work.slopes, work.residuals, work.sums, BY_BIAS)
    if student.reads_lengths:
        _gather(student, work.length_slopes, work.residuals, work.sums, BY_LENGTH)
    _go_back(student, state.readout, work, slot, entries)
