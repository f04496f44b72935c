"""The flow engine: population gradient flow, which is SGD with its noise left out. Approximate.

SciPy's DOP853 integrates it. A flow that moves by less than 1e-7 in 200 steps of the solver is at rest, and is not
integrated further.
"""

import math
from typing import Protocol

import numpy as np
from scipy.integrate import DOP853
from scipy.optimize import brentq

from ..kernels.layout import Fence
from ..model.problem import Geometry
from ..model.reduction import Network, Reduction
from .fields import BlockField, SpectrumField
from .settings import RunSettings

# At a fixed point the solver's steps stay short, for stability's sake, and the state only jitters at its tolerance.
REST_STEPS, REST_DISTANCE = 200, 1e-7


class Field(Protocol):
    """The mean step of one weight, in some coordinates."""

    starts: np.ndarray

    def velocity(self, time: float, point: np.ndarray, /) -> np.ndarray: ...

    def observe(self, point: np.ndarray, /) -> tuple[np.ndarray, float]:
        """The overlaps, and the length in the teacher's span."""

    def network(self, points: np.ndarray, /) -> Network: ...

    def settling(self, point: np.ndarray, /) -> np.ndarray:
        """The part of a point that comes to rest. A trained readout does not: it then grows at a steady pace."""

    def growth_at_rest(self, point: np.ndarray, /) -> np.ndarray | float: ...


class _Path:
    """One weight. Its solver chooses its steps alone, and one that has come to rest stays there at no further cost."""

    def __init__(self, field: Field, weight: int, samples_per_time: float) -> None:
        self.field, self.weight, self.samples_per_time = field, weight, samples_per_time
        self.first = self.last = 0.0
        self.solver = DOP853(field.velocity, 0, field.starts[weight], math.inf, rtol=1e-9, atol=1e-13)
        self.anchor, self.still_steps = field.settling(self.solver.y).copy(), 0
        self.step()

    @property
    def at_rest(self) -> bool:
        return self.still_steps > REST_STEPS

    def step(self) -> None:
        state, settling = self.solver.y, self.field.settling(self.solver.y)
        if np.linalg.norm(settling - self.anchor) > REST_DISTANCE * np.linalg.norm(settling):
            self.anchor, self.still_steps = settling.copy(), 0
        self.still_steps += 1
        if self.at_rest:
            growth, since = self.field.growth_at_rest(state), self.solver.t
            self.path, self.first, self.last = lambda time: state + growth * (time - since), self.last, math.inf
            return
        self.solver.step()
        self.path = self.solver.dense_output()
        self.first, self.last = (time * self.samples_per_time for time in (self.solver.t_old, self.solver.t))

    def at(self, samples: float) -> np.ndarray:
        return self.path(samples / self.samples_per_time)

    def _slack(self, samples: float, fence: Fence) -> float:
        (overlaps, length), lower, upper = self.field.observe(self.at(samples)), fence.lower, fence.upper
        return min((upper[self.weight] - overlaps).min(), (overlaps - lower[self.weight]).min(), fence.length - length)

    def crossing(self, fence: Fence, after: float) -> float:
        """The first whole sample count past the fence within the solver's step, or infinity."""
        if self.at_rest or self._slack(self.last, fence) > 0 or self._slack(self.first, fence) <= 0:
            return math.inf
        crossing = float(math.ceil(brentq(self._slack, self.first, self.last, args=(fence,)) * (1 + 1e-12)))
        return crossing if crossing > after else math.inf


class PopulationFlow:
    """Time is reported in samples. Weights do not interact, so each is integrated alone, and pauses change no path."""

    def __init__(self, settings: RunSettings, geometry: Geometry | Reduction) -> None:
        self.field: Field = (
            SpectrumField(settings, geometry) if isinstance(geometry, Geometry) else BlockField(settings, geometry)
        )
        self.paths = [_Path(self.field, weight, settings.samples_per_time) for weight in range(settings.width)]
        self.samples = 0.0

    @property
    def at_rest(self) -> bool:
        return any(path.at_rest for path in self.paths)

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        until = min(until, *(path.crossing(fence, samples) for path in self.paths))
        while (behind := min(self.paths, key=lambda path: path.last)).last < until:
            behind.step()
            until = min(until, behind.crossing(fence, samples))
        self.samples = until
        return until

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        overlaps, lengths = zip(*(self.field.observe(path.at(self.samples)) for path in self.paths), strict=True)
        return np.array(overlaps), np.array(lengths)

    def network(self) -> Network:
        return self.field.network(np.array([path.at(self.samples) for path in self.paths]))

    def save(self) -> np.ndarray:
        return np.array([self.samples])

    def restore(self, state: np.ndarray) -> None:
        self.samples = float(state[0])
        for path in self.paths:
            while path.last < self.samples:
                path.step()
