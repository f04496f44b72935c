"""The main loop."""

import math

from ..jit import entry
from ..layout import Fence
from ..simd import rolled
from ..variations import Variation
from .compression import compress
from .layout import Batch, Feed, Space, State, Student, Teacher, Watch, Work
from .leaps import Drift, follow_drift, plan_leap
from .samples import take_in
from .step import take_step
from .watch import is_inside


@entry
def advance(
    space: Space,
    teacher: Teacher,
    student: Student,
    variation: Variation,
    drift: Drift,
    state: State,
    batch: Batch,
    work: Work,
    watch: Watch,
    feed: Feed,
    fence: Fence,
    samples: float,
    until: float,
) -> float:
    """Train until a step ends at or past `until`, or reaches the fence. Return the sample count.

    A leap that would pass `until` is left for the next call, so a run of leaps can end at any count.
    """
    rolled()
    leaping, clock, afresh = drift.pace.steady > 0, state.clock, True
    block, sample = divmod(int(clock[1] if leaping else samples), space.block)
    samples = clock[0] if leaping else samples
    while is_inside(teacher, student, state.weights, work, watch, fence, afresh) and samples < until:
        length, afresh = plan_leap(drift, state.readout, watch, work) if leaping else 1.0, leaping
        if leaping and samples + length > until:
            return until
        for slot in range(variation.batch):
            if sample == space.block:
                block, sample = block + 1, 0
            take_in(space, teacher, variation, feed, batch, work, block, sample, slot)
            sample += 1
        taken = int(samples / variation.batch)
        for repeat in range(student.repeats):
            step = student.step * (feed.factors[taken - feed.first, repeat] if len(feed.factors) else math.sqrt(length))
            take_step(
                space.rows, student, variation, state, batch, work, sample, step, taken * student.repeats + repeat + 1
            )
        samples += length * variation.batch
        if leaping:
            time = (length - math.sqrt(length)) / drift.pace.samples_per_time
            follow_drift(drift, space.rows, teacher, student, state, work, sample, time)
            clock[0], clock[1] = samples, clock[1] + 1
        if sample == space.block:
            compress(space.rows, state.weights, student.width, sample, work.first, watch.any_length)
    return samples
