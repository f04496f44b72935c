"""The labels of one run's block of samples. They do not depend on the weights, so here the lanes hold samples."""

from typing import Any

import numpy as np
from llvmlite import ir

from ..tracing.function import Function, loop
from ..tracing.programs import value_and_slope
from ..tracing.values import convert, sqrt
from .layout import DIRECTIONS_AT_ONCE, ROW

_LANES = 16


def trace_labels(link: np.ndarray, taught: int, normals: int, roots: int) -> ir.Module:
    """(draws, teacher, count): fill in the labels, and take the root of each chi-square.

    After the noise, the teacher has `count` tables of (1 + taught, DIRECTIONS_AT_ONCE): shares, and then coordinates.
    """
    function = Function(2)
    teacher = function.array(1, np.float32, _LANES)
    with loop(function.builder, ROW // _LANES) as turn:
        draws = function.array(0, np.float32, _LANES, ROW).moved(turn, _LANES)

        def term(group: Any) -> list[Any]:
            table, sums = teacher.moved(1).moved(group, (1 + taught) * DIRECTIONS_AT_ONCE), [0.0] * DIRECTIONS_AT_ONCE
            for row in range(taught):
                x, first = draws[row], (1 + row) * DIRECTIONS_AT_ONCE
                sums = [z + x * table.spread(first + place) for place, z in enumerate(sums)]
            values = (value_and_slope(link, [convert(z, np.float64)])[0] for z in sums)
            return [sum(value * convert(table.spread(place), np.float64) for place, value in enumerate(values))]

        (label,) = function.sums(function.count, term)
        draws[normals + roots] = label + convert(teacher.spread(0) * draws[normals - 1], np.float64)
        for row in range(normals, normals + roots):
            draws[row] = sqrt(draws[row])
    return function.finished()
