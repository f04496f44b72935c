"""The main loop: draw for each lane, step all of them, and look at the overlaps of one that may be near its fence."""

import math

from ..chain import distance_to_fence
from ..draws import fill_chi_squares, fill_normals
from ..jit import entry, inline, part
from ..layout import Fence
from ..network.layout import combine
from ..simd import rolled
from ..tracing.machine_code import call
from .layout import DIRECTIONS_AT_ONCE, ROW, Goals, Lanes


@part
def _draw(lanes: Lanes, lane: int, block: int) -> None:
    key, draws, freedoms = lanes.keys[lane], lanes.draws[lane], lanes.freedoms[lane]
    fill_normals(key, block, 0, draws, ROW * lanes.normals)
    first = 0
    for end in range(1, len(freedoms) + 1):
        if end == len(freedoms) or freedoms[end] != freedoms[first]:
            out = draws[(lanes.normals + first) * ROW :]
            fill_chi_squares(key, block, 1 + 2 * first, freedoms[first], out, ROW * (end - first))
            first = end
    groups = (lanes.overlaps.shape[2] + DIRECTIONS_AT_ONCE - 1) // DIRECTIONS_AT_ONCE
    call(lanes.labels, (draws, lanes.teachers[lane]), groups)
    lanes.drawn[lane] = block


@inline
def _look(lanes: Lanes, lane: int, weight: int) -> None:
    """Fill in a weight's overlaps and its length in the teacher's span, which is NaN after an overflow."""
    (_, width, directions), size, spare = lanes.overlaps.shape, lanes.state.shape[1], lanes.spare
    combine(lanes.lookouts[lane], lanes.state, weight * lanes.taught * size + lane, size, spare, 0)
    inside, scale = 0.0, lanes.state[lanes.scales + weight, lane]
    for place in range(directions):
        lanes.overlaps[lane, weight, place] = spare[place] * scale
    for place in range(directions, lanes.lookouts.shape[2]):
        inside += spare[place] * spare[place]
    for row in range(weight * lanes.taught, (weight + 1) * lanes.taught):
        lanes.state[lanes.slacks + width + row, lane] = lanes.state[row, lane] * scale
    lanes.lengths[lane, weight] = math.sqrt(inside) * scale


@inline
def _has_strayed(lanes: Lanes, lane: int) -> bool:
    """Whether any weight has used up most of its slack."""
    anchors, strayed = lanes.slacks + lanes.lengths.shape[1], False
    for weight in range(lanes.lengths.shape[1]):
        scale, distance = lanes.state[lanes.scales + weight, lane], 0.0
        for row in range(weight * lanes.taught, (weight + 1) * lanes.taught):
            distance += (lanes.state[row, lane] * scale - lanes.state[anchors + row, lane]) ** 2
        strayed |= not distance < 0.5 * lanes.state[lanes.slacks + weight, lane]
    return strayed


@entry
def advance(lanes: Lanes, goals: Goals, seated: int) -> None:
    """Train the first `seated` lanes until one of them pauses: at its fence, or after a step that reaches `until`.

    Each lane that pauses has been looked at. So a goal that is already reached gives a look at the weights.
    """
    rolled()
    block_samples, afresh, stop = ROW - ROW % lanes.batch, True, False
    while True:
        count = ROW
        for lane in range(seated):
            goals.paused[lane] = due = goals.samples[lane] >= goals.until[lane]
            if afresh or due or _has_strayed(lanes, lane):
                fence = Fence(goals.lower[lane], goals.upper[lane], goals.length[lane])
                for weight in range(lanes.lengths.shape[1]):
                    _look(lanes, lane, weight)
                    slack = distance_to_fence(fence, weight, lanes.overlaps[lane, weight], lanes.lengths[lane, weight])
                    goals.paused[lane] |= not slack > 0
                    lanes.state[lanes.slacks + weight, lane] = max(min(slack, 1.0) - 1e-12, 0.0) ** 2
            stop |= goals.paused[lane]
        if stop:
            return
        for lane in range(seated):
            block, sample = divmod(goals.samples[lane], block_samples)
            if block != lanes.drawn[lane]:
                _draw(lanes, lane, block)
            lanes.offsets[lane] = lane * lanes.draws.shape[1] + sample
            left = min(block_samples - sample, goals.until[lane] - goals.samples[lane])
            count = min(count, (left + lanes.batch - 1) // lanes.batch)
        count, afresh = call(lanes.steps, (lanes.state, lanes.draws, lanes.offsets), count), False
        for lane in range(seated):
            goals.samples[lane] += count * lanes.batch
