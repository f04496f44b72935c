"""The flow engine: population gradient flow, which is SGD with its noise left out. Approximate."""

import math

import numpy as np
from scipy.integrate import DOP853
from scipy.optimize import brentq

from ..kernels.layout import Fence
from ..model.problem import Geometry, overlaps_of
from .settings import RunSettings

# At a fixed point the solver's steps stay short, for stability's sake, and the state only jitters at its tolerance.
REST_STEPS, REST_DISTANCE = 200, 1e-7


class PopulationFlow:
    """Integrates dm/dt = G phi'(m) - m <m, phi'(m)> in the chain's coordinates a, where G is diagonal.

    Time is reported in samples. The solver chooses its steps alone, so pauses do not change the path. A flow that has
    come to rest stays there, at no further cost.
    """

    def __init__(self, settings: RunSettings, geometry: Geometry) -> None:
        self.link, self.r, self.t = settings.link, settings.r, geometry.t
        self.samples_per_time, self.samples = settings.samples_per_time, 0.0
        self.first = self.last = 0.0
        self.solver = DOP853(self._velocity, 0, geometry.a[0], math.inf, rtol=1e-9, atol=1e-13)
        self.anchor, self.still_steps = self.solver.y.copy(), 0
        self._step()

    def _velocity(self, _time: float, a: np.ndarray) -> np.ndarray:
        overlaps = overlaps_of(self.t * a, self.r)
        slopes = self.link.phi_slope(overlaps)
        return self.t * np.fft.rfft(slopes) - a * (overlaps @ slopes)

    @property
    def at_rest(self) -> bool:
        return self.still_steps > REST_STEPS

    def _step(self) -> None:
        state = self.solver.y
        if np.linalg.norm(state - self.anchor) > REST_DISTANCE * np.linalg.norm(state):
            self.anchor, self.still_steps = state.copy(), 0
        self.still_steps += 1
        if self.at_rest:
            self.path, self.first, self.last = lambda _time: state, self.last, math.inf
            return
        self.solver.step()
        self.path = self.solver.dense_output()
        self.first, self.last = (time * self.samples_per_time for time in (self.solver.t_old, self.solver.t))

    def _at(self, samples: float) -> tuple[np.ndarray, np.ndarray]:
        a = self.path(samples / self.samples_per_time)
        return overlaps_of(self.t * a, self.r)[None], np.array([np.linalg.norm(a[self.t > 0])])

    def _slack(self, samples: float, fence: Fence) -> float:
        overlaps, lengths = self._at(samples)
        return float(min((fence.upper - overlaps).min(), (overlaps - fence.lower).min(), fence.length - lengths[0]))

    def _crossing(self, fence: Fence) -> float:
        """The first whole sample count past the fence within the solver's step, or infinity."""
        if self._slack(self.last, fence) > 0 or self._slack(self.first, fence) <= 0:
            return math.inf
        return float(math.ceil(brentq(self._slack, self.first, self.last, args=(fence,)) * (1 + 1e-12)))

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        while True:
            crossing = self._crossing(fence)
            until = min(until, crossing) if crossing > samples else until
            if self.last >= until:
                self.samples = until
                return until
            self._step()

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        return self._at(self.samples)

    def save(self) -> np.ndarray:
        return np.array([self.samples])

    def restore(self, state: np.ndarray) -> None:
        self.samples = float(state[0])
        while self.last < self.samples:
            self._step()
