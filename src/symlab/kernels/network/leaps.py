"""Leaps: one sample's step, scaled by sqrt(K), and then the mean step, K - sqrt(K) times. They are approximate."""

import math
from typing import NamedTuple

import numpy as np

from ..draws import horner
from ..general import Pace
from ..jit import kernel
from ..simd import load8, store
from .layout import SQUARES, State, Student, Teacher, Watch, Work, combine
from .step import normalise


class Drift(NamedTuple):
    """In the flow's time, the mean step of w is its readout times the sum over some pulls t of phi'(<t, w>) t."""

    pace: Pace  # its phi' counts each pull as often as it occurs
    phi: np.ndarray
    pulls: np.ndarray  # (taught, pulls)
    back: np.ndarray  # its transpose
    pushes: np.ndarray  # (s, taught and 8 more). The last is the readout's


@kernel
def plan_leap(drift: Drift, readout: np.ndarray, watch: Watch, work: Work) -> float:
    """Fill in the pushes from a fresh look. Return K. A weight that has come to rest no longer shortens it."""
    pace, pushes, fastest = drift.pace, drift.pushes, 0.0
    for j in range(len(pushes)):
        combine(drift.pulls, watch.anchors, 8 * (j >> 3) * watch.anchors.shape[1] + (j & 7), 8, work.first, 0)
        for at in range(0, drift.pulls.shape[1], 8):
            store(work.slopes, at, horner(pace.phi_slope, load8(work.first, at)) * readout[0, j])
            store(work.values, at, horner(drift.phi, load8(work.first, at)))
        combine(drift.back, work.slopes, 0, 1, pushes, j * pushes.shape[1])
        leader, radial, squares, pushes[j, -1] = 1e-300, 0.0, 0.0, 0.0
        for k in range(drift.pulls.shape[1]):
            leader, radial = max(leader, abs(work.first[k])), radial + work.first[k] * work.slopes[k]
            pushes[j, -1] += work.values[k]
        for index in range(drift.back.shape[1]):
            squares += pushes[j, index] ** 2
        fastest = max(fastest, math.sqrt(abs(squares - radial**2)) / leader)
    return max(np.floor(pace.samples_per_time / (pace.steady + pace.hurried * fastest)), 1.0)


@kernel
def follow_drift(
    drift: Drift,
    rows: np.ndarray,
    teacher: Teacher,
    student: Student,
    state: State,
    work: Work,
    samples: int,
    time: float,
) -> None:
    """Scaling back to unit length stands in for the projection, and is stable however long the leap."""
    weights, columns = state.weights, state.weights.shape[2]
    for j in range(student.width):
        work.sums[SQUARES, j] = 1
        for index in range(len(teacher.places)):
            at = j >> 3, teacher.places[index] // columns, teacher.places[index] % columns, j & 7
            push = time * drift.pushes[j, index]
            work.sums[SQUARES, j] += push * (2 * weights[at] + push)
            weights[at] += push
        state.readout[0, j] += time * student.readout_rate * drift.pushes[j, -1]
    normalise(rows, weights, work, samples)
