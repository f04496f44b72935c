"""One sample's input rows and its label.

In a reduction, a sample is plain normals in the kept columns. Its other columns matter only through their inner
products with those of the block's other samples, so Bartlett's triangle stands in for them: each row has normals in the
columns that earlier rows opened, and then opens one more, with the root of a chi-square.
"""

import math

import numpy as np

from ..draws import fill_chi_squares, fill_normals
from ..jit import inline, kernel, part
from ..simd import convert, fma, full_like, item, load8, store, total
from ..variations import Variation, choose_shifts, draw_variation
from .layout import GROWTH, KEPT, ROUND, WITHIN, Batch, Feed, Space, Teacher, Work, combine, live_columns
from .programs import evaluate


@inline
def _opened(rows: np.ndarray, row: int, sample: int) -> int:
    return item(rows, 6 * row + KEPT) + sample * item(rows, 6 * row + GROWTH) + item(rows, 6 * row + WITHIN)


@kernel
def _draw(space: Space, variation: Variation, batch: Batch, block: int) -> None:
    fill_normals(space.key, block, 0, batch.normals, space.offsets[-1])
    draw_variation(variation, space.key, block)
    if block // ROUND != batch.drawn[1]:
        for place in range(len(batch.chi_squares)):
            sample, row = divmod(place, len(space.rows))
            if space.rows[row, GROWTH]:
                freedom = space.channels[row] - _opened(space.rows, row, sample)
                fill_chi_squares(space.key, block // ROUND, 8 + 2 * place, freedom, batch.chi_squares[place], ROUND)
    batch.drawn[0], batch.drawn[1] = block, block // ROUND


@part
def _unpack(space: Space, batch: Batch, block: int, sample: int, slot: int) -> None:
    rows, inputs, at = space.rows, batch.inputs, space.offsets[sample]
    for row in range(len(rows)):
        opened, first = _opened(rows, row, sample), (slot * inputs.shape[1] + row) * inputs.shape[2]
        for column in range(0, opened, 8):
            store(inputs, first + column, convert(load8(batch.normals, at + column), np.float64))
        for column in range(opened, live_columns(rows, row, sample - slot + len(inputs)), 8):
            store(inputs, first + column, full_like(load8(inputs, 0), 0))
        if rows[row, GROWTH]:
            inputs[slot, row, opened] = math.sqrt(
                np.float64(batch.chi_squares[sample * len(rows) + row, block % ROUND])
            )
        if len(space.deviations):
            for column in range(0, opened + 1, 8):
                deviations = load8(space.deviations, row * inputs.shape[2] + column)
                store(inputs, first + column, load8(inputs, first + column) * deviations)
        at += opened


@part
def _copy(space: Space, variation: Variation, inputs: np.ndarray, slot: int) -> None:
    """In R^d, write each g x in use below x."""
    (_, rows, columns), channels = inputs.shape, space.channels[0]
    for row in range(1, rows):
        element, at = variation.chosen[row - 1], (slot * rows + row) * columns
        for site in range(space.sources.shape[1]):
            source = slot * rows * columns + space.sources[element, site] * channels
            for column in range(0, channels, 8):
                store(inputs, at + column, load8(inputs, source + column) * space.signs[element, site])
            at += channels
        store(inputs, at, full_like(load8(inputs, 0), 0))


@part
def _label(teacher: Teacher, inputs: np.ndarray, slot: int, work: Work) -> float:
    first, label = slot * inputs.shape[1] * inputs.shape[2], full_like(load8(inputs, 0), 0)
    for index in range(len(teacher.places)):
        work.first[index] = item(inputs, first + item(teacher.places, index))
    combine(teacher.features, work.first, 0, 1, work.values, 0)
    evaluate(teacher.link, work.values, teacher.order, 0, teacher.real, work.values, work.slopes, work.results)
    for at in range(0, len(teacher.shares), 8):
        label = fma(load8(work.values, at), load8(teacher.shares, at), label)
    return total(label)


@inline
def take_in(
    space: Space,
    teacher: Teacher,
    variation: Variation,
    feed: Feed,
    batch: Batch,
    work: Work,
    block: int,
    sample: int,
    slot: int,
) -> None:
    """Put one sample of a block in its slot of the batch."""
    if block != batch.drawn[0]:
        _draw(space, variation, batch, block)
    place = block * space.block + sample - feed.first * variation.batch
    if len(feed.order):
        row = item(feed.order, place)
        (_, rows, columns), batch.labels[slot] = batch.inputs.shape, item(feed.labels, row)
        for column in range(0, feed.inputs.shape[1], 8):
            store(batch.inputs, slot * rows * columns + column, load8(feed.inputs, row * feed.inputs.shape[1] + column))
    else:
        _unpack(space, batch, block, sample, slot)
        label = item(feed.labels, place) if len(feed.labels) else _label(teacher, batch.inputs, slot, work)
        batch.labels[slot] = label + variation.noise * variation.errors[sample]
    if variation.shifts:
        choose_shifts(variation, sample)
    if space.literal:
        _copy(space, variation, batch.inputs, slot)
    elif variation.shifts:
        for place in range(len(variation.chosen)):
            batch.used[slot, variation.chosen[place]] = place < variation.shifts
