"""Looks at the overlaps, whenever a fence may be near.

An overlap, or the length of a projection, moves no further than the teacher's columns of the unit weight do.
"""

import math

import numpy as np

from ..chain import distance_to_fence
from ..jit import entry, inline, kernel
from ..layout import Fence
from ..simd import every, fma, full_like, item, lane, load8, maximum, sqrt, store
from .layout import SGD, SQUARES, Student, Teacher, Watch, Work, combine


@kernel
def _look(teacher: Teacher, sphere: bool, weights: np.ndarray, watch: Watch, spare: np.ndarray, bundle: int) -> None:
    size, anchor = 8 * weights.shape[1] * weights.shape[2], 8 * bundle * watch.anchors.shape[1]
    whole = full_like(load8(weights, 0), 1e-300)
    for at in range(bundle * size, (bundle + 1) * size, 8):
        whole = fma(load8(weights, at), load8(weights, at), whole)
    scale = 1.0 / sqrt(whole)
    for index in range(len(teacher.places)):
        store(watch.anchors, anchor + 8 * index, load8(weights, bundle * size + 8 * teacher.places[index]) * scale)
    for unit in range(min(len(watch.lengths) - 8 * bundle, 8)):
        j, inside, squares = 8 * bundle + unit, 0.0, lane(whole, unit)
        combine(teacher.directions, watch.anchors, anchor + unit, 8, spare, 0)
        for k in range(watch.overlaps.shape[1]):
            watch.overlaps[j, k] = spare[k]
        combine(teacher.span, watch.anchors, anchor + unit, 8, spare, 0)
        for k in range(teacher.span.shape[1]):
            inside += spare[k] * spare[k]
        sound = abs(squares - 1) < 0.01 if sphere else squares < math.inf and (watch.any_length or squares > 1e-200)
        watch.lengths[j] = math.sqrt(inside) if sound else math.nan


@entry
def observe(teacher: Teacher, sphere: bool, weights: np.ndarray, watch: Watch, spare: np.ndarray) -> None:
    for bundle in range(len(watch.anchors)):
        _look(teacher, sphere, weights, watch, spare, bundle)


@inline
def is_inside(
    teacher: Teacher, student: Student, weights: np.ndarray, work: Work, watch: Watch, fence: Fence, afresh: bool
) -> bool:
    """Whether every weight is within the fence. Unless `afresh`, it looks only at bundles that may have reached it."""
    size, lanes, inside = 8 * weights.shape[1] * weights.shape[2], len(student.real), True
    rule = student.rule
    tangent = student.sphere and rule.kind == SGD and not (rule.momentum or rule.decay) and student.repeats == 1
    for bundle in range(len(watch.anchors)):
        squares, anchor = load8(work.sums, SQUARES * lanes + 8 * bundle), 8 * bundle * watch.anchors.shape[1]
        if tangent and not afresh:  # By Pythagoras, the new squared length gives the length of the step.
            left = load8(watch.slacks, lanes + 8 * bundle) - sqrt(maximum(full_like(squares, 1), squares) - (1 - 1e-14))
            store(watch.slacks, lanes + 8 * bundle, left)
            if every(left > 0.0):
                continue
        scale, gap = full_like(squares, 1) if student.sphere else 1.0 / sqrt(squares), squares * 0.0  # NaN at inf
        for index in range(len(teacher.places)):
            moved = load8(weights, bundle * size + 8 * item(teacher.places, index)) * scale
            moved = moved - load8(watch.anchors, anchor + 8 * index)
            gap = gap + moved * moved
        left = load8(watch.slacks, 8 * bundle) - sqrt(gap)
        store(watch.slacks, lanes + 8 * bundle, left)
        if not afresh and every(left > 0.0):
            continue
        _look(teacher, student.sphere, weights, watch, work.first, bundle)
        for j in range(8 * bundle, 8 * bundle + 8):
            slack = distance_to_fence(fence, j, watch.overlaps[j], watch.lengths[j]) if j < student.width else math.inf
            watch.slacks[0, j] = watch.slacks[1, j] = slack - 1e-12
            inside = inside and slack > 0
    return inside
