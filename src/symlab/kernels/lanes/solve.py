"""A window as a fixed point, and the way through solved windows for as long as no fence is within reach.

Each round starts every lane from the sum of the moves before it. After j rounds the first j lanes are exact, so the
limit is SGD itself. With small steps the error falls by a large factor in each round.
"""

import math
from typing import Any

import numpy as np

from ..jit import entry, inline, part
from ..layout import Fence
from ..simd import convert, every, fma, full_like, item, load16, minimum, rolled, sqrt, store, total
from ..tracing.machine_code import call
from .layout import LANES, LEAST_KEEP, LONGEST, OFFSET, SHORTEST, Model, Samples, Solution
from .samples import Spare, draw_window, label_window

MAX_ROUNDS = 10
_MARGIN = 1e-5  # for overlaps in float32


_AFTER = np.triu(np.ones((LANES, LANES), np.float32), 1)


@inline
def _pass_on(solution: Solution) -> tuple[float, float]:
    """Start each lane where those before it end. Return the size of the offsets, and of their change."""
    rolled()
    size = change = zero = full_like(load16(solution.moves, 0), 0)
    for row in range(len(solution.origin)):
        offset = zero
        for lane in range(LANES - 1):
            offset = fma(load16(_AFTER, 16 * lane), item(solution.moves, 16 * row + lane), offset)
        moved = offset - load16(solution.offsets, 16 * row)
        size, change = fma(offset, offset, size), fma(moved, moved, change)
        store(solution.offsets, 16 * row, offset)
        store(solution.starts, 16 * row, offset + item(solution.origin, row))
    return math.sqrt(total(size)), math.sqrt(total(change))


@part
def _round(model: Model, samples: Samples, solution: Solution, rough: bool) -> bool:
    """Return whether every step was an addition."""
    seen = solution.extremes
    for row, start in ((OFFSET, 0.0), (SHORTEST, math.inf), (LONGEST, 0.0), (LEAST_KEEP, 1.0)):
        store(seen, 16 * row, full_like(load16(seen, 0), start))
    arrays = (samples.normals, samples.rests, samples.labels, samples.used, solution.starts, solution.moves, seen)
    call(model.rough_round if rough else model.round, (*arrays, model.constants), 0)
    return every(load16(seen, 16 * LEAST_KEEP) > 0.5)


@part
def _solve(model: Model, samples: Samples, solution: Solution) -> bool:
    before = 0.0
    for rounds in range(MAX_ROUNDS + 1):
        for row in range(len(solution.origin)):
            store(solution.moves, 16 * row, full_like(load16(solution.moves, 0), 0))
        if rounds and not _round(model, samples, solution, rounds == 1):
            break
        size, change = _pass_on(solution)
        before = size if rounds < 2 else before
        # The last two changes give the factor by which errors fall, and so the error that is left. NaN fails.
        if rounds and change * change < model.tolerance * size * before:
            return True
        if rounds > 1 and not change < before:
            break
        before = change
    return False


@inline
def _reach(seen: np.ndarray) -> Any:
    """An overlap is <e, a> / n with |e| <= 1, so it moves by at most (|change of a| + |change of n|) / n."""
    shortest = load16(seen, 16 * SHORTEST)
    return (sqrt(load16(seen, 16 * OFFSET)) + (load16(seen, 16 * LONGEST) - shortest)) / shortest


@part
def _clear(model: Model, solution: Solution, fence: Fence) -> None:
    r, starts = model.r, solution.starts
    inside = whole = zero = full_like(load16(starts, 0), 0)
    for row in range(len(solution.origin)):
        value = load16(starts, 16 * row)
        whole = fma(value, value, whole) if row < r else whole + value
        if row < r:
            inside = fma(value, value * item(model.taught, row), inside)
    scale = 1.0 / sqrt(whole)
    slack = fence.length - sqrt(inside) * scale
    for k in range(r):
        overlap = zero
        for row in range(r):
            overlap = fma(load16(starts, 16 * row), item(model.lookout, k * r + row), overlap)
        overlap = overlap * scale
        slack = minimum(slack, minimum(item(fence.upper, k) - overlap, overlap - item(fence.lower, k)))
    store(solution.clearances, 0, slack - fma(_reach(solution.extremes), 1.01, _MARGIN))


@part
def _move_origin(r: int, solution: Solution) -> None:
    """To the end of the solved window, at unit length."""
    origin, squares = solution.origin, 0.0
    for row in range(len(origin)):
        origin[row] += total(convert(load16(solution.moves, 16 * row), np.float64))
        squares += origin[row] * origin[row] if row < r else origin[row]
    for row in range(len(origin)):
        origin[row] /= math.sqrt(squares) if row < r else squares


@entry
def glide(
    model: Model,
    samples: Samples,
    spare: Spare,
    solution: Solution,
    fence: Fence,
    solved: int,
    block: int,
    until: int,
) -> tuple[int, int]:
    """Pass over blocks from `block` until `until`, a fence within reach, or a window that does not converge.

    `solved` is the window that `solution` holds. If it is -1, the origin must be that of the block's window. Return
    the new `solved` and `block`.
    """
    rolled()
    while True:
        window, lane = divmod(block, LANES)
        if window != solved:
            if solved >= 0:
                _move_origin(model.r, solution)
            draw_window(model, samples, spare, window * LANES)
            label_window(model, samples, spare.variation, window * LANES)
            if not _solve(model, samples, solution):
                return -1, block
            solved = window
        _clear(model, solution, fence)
        while lane < LANES:
            if block >= until or not solution.clearances[lane] > 0:
                return solved, block
            block, lane = block + 1, lane + 1
