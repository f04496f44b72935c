"""The ODE as an engine. It is approximate, and reports its time in samples."""

import math

import numpy as np
from scipy.integrate import DOP853, RK45

from ...errors import SymlabError
from ...kernels.layout import Fence
from ...model.problem import Problem
from ...model.reduction import Network
from ..settings import RunSettings
from .averages import Rule, averages_for
from .equations import Equations, Point

MAX_GROWTH = 100
"""A state that changes by this many times its size in one step of SGD has diverged."""
FAINT_OVERLAP = 0.1
"""Below this overlap, the teacher's pull may be weaker than the rule's error."""


def _check_the_rule(run: RunSettings, problem: Problem, equations: Equations) -> None:
    """Refuse a start from which the rule's own error would decide the path."""
    if not 0 < np.abs(equations.observe(equations.start)[0]).max() < FAINT_OVERLAP:
        return
    both = equations, Equations(run, problem, Rule(run, variant=1))
    first, second = (each.point(each.velocity(0, each.start.flat())).along for each in both)
    if np.linalg.norm(first - second) > np.linalg.norm(first) / 4:
        raise SymlabError(
            "These parts have no closed form, and the teacher's pull at the start is too faint for the ODE's "
            "quasi-random rule. Give `start_overlap`, or use engine: reduced."
        )


class LimitODE:
    """Each of the solver's strides depends only on where the last one ended, so pauses change no path."""

    def __init__(self, run: RunSettings, problem: Problem) -> None:
        averages = averages_for(run)
        self.run, self.equations = run, Equations(run, problem, averages)
        if isinstance(averages, Rule):
            _check_the_rule(run, problem, self.equations)
        # Where an activation has a kink, the rule's means jump a little, and a tight tolerance would chase each jump.
        by_rule = isinstance(averages, Rule) or not averages.has_fours
        self.method, self.tolerance = (RK45, 1e-5) if by_rule else (DOP853, 1e-8)
        self.least_length = self.equations.lengths(self.equations.start).max() or 1e-3
        self.samples = 0.0
        self._stride(0.0, self.equations.start.flat(), 1.0)

    def _stride(self, step: float, flat: np.ndarray, size: float) -> None:
        """Take one stride of the solver from a count of steps, trying this size first."""
        self.origin, point = np.append([step, size], flat), self.equations.point(flat)
        length = max(self.equations.lengths(point).max(), self.least_length)
        scales = Point(*(np.full_like(part, length**power) for part, power in zip(point, (1, 2, 0, 0), strict=True)))
        longest = math.inf if self.run.schedule is None else 1 + step / 8  # It must not jump over a schedule's turns.
        tolerances = {"rtol": self.tolerance, "atol": 1e-3 * self.tolerance * scales.flat()}
        with np.errstate(all="ignore"):
            self.solver = self.method(
                self.equations.velocity, step, flat, math.inf, first_step=size, max_step=longest, **tolerances
            )
            self.solver.step()
            largest = np.abs(flat).max(initial=1)
            too_fast = np.abs(self.solver.y - flat).max() > MAX_GROWTH * largest * (self.solver.t - step)
            broken = self.solver.status == "failed" or too_fast or not largest < 1e100
            self.path = None if broken else self.solver.dense_output()
        self.last = math.inf if broken else self.solver.t * self.run.batch

    def _at(self, samples: float) -> Point:
        flat = self.path(samples / self.run.batch) if self.path else np.full_like(self.solver.y, math.nan)
        return self.equations.point(flat)

    def _is_inside(self, samples: float, fence: Fence) -> bool:
        overlaps, lengths = self.equations.observe(self._at(samples))
        return bool(((fence.lower < overlaps) & (overlaps < fence.upper)).all() and (lengths < fence.length).all())

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        while (end := min(until, float(np.floor(self.last)))) <= samples or self._is_inside(end, fence):
            samples = max(samples, end)
            if samples >= until:
                break
            self._stride(self.solver.t, self.solver.y, self.solver.h_abs)
        else:  # Find the first whole count past the fence. A path that broke down is past it at once.
            while samples < (middle := (samples + end) // 2) < end:
                samples, end = (middle, end) if self._is_inside(middle, fence) else (samples, middle)
        self.samples = end
        return end

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        return self.equations.observe(self._at(self.samples))

    def network(self) -> Network:
        return self.equations.network(self._at(self.samples))

    def save(self) -> np.ndarray:
        return np.append(self.samples, self.origin)

    def restore(self, state: np.ndarray) -> None:
        self.samples = float(state[0])
        self._stride(float(state[1]), state[3:].copy(), float(state[2]))
