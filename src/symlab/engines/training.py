"""One run in progress: an engine, a recorder and a budget."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self, cast

import numpy as np

from ..kernels.layout import Fence
from ..model.problem import Problem
from .catalogue import engine_for
from .dynamics import Company, Dynamics, Goal, Lane
from .engine import Placement
from .generalisation import Generalisation
from .recorder import Arrays, Recorder
from .settings import RunSettings
from .state import State

SLICE_SECONDS = 0.2


def dynamics_for(
    settings: RunSettings,
    problem: Problem,
    *,
    device: str = "cpu",
    inputs: np.ndarray | None = None,
    kernel: str | None = None,
) -> Dynamics:
    return engine_for(settings, kernel).build(settings, problem, Placement(device, inputs))


class Training:
    def __init__(
        self,
        settings: RunSettings,
        dynamics: Dynamics,
        budget: float,
        saved: Arrays | None = None,
        problem: Problem | None = None,
        kernel: str | None = None,
    ) -> None:
        """`problem` is the one that the engine was built on, by default the seed's own. So is `kernel`."""
        self._problem = problem
        self.settings, self.dynamics, self.budget = settings, dynamics, budget
        tied_error = dynamics.prediction_error if settings.prediction_error else None  # type: ignore[attr-defined]
        self.recorder = Recorder(settings, self._state, tied_error)
        engine = engine_for(settings, kernel)
        self.kernel = engine.kernel
        self.slice = (
            math.inf if engine.comes_to_rest else math.ceil(SLICE_SECONDS / engine.seconds_per_sample(settings))
        )
        self.progress, self.diverged = 0.0, False
        self._pause: tuple[float, Fence] | None = None
        with np.errstate(all="ignore"):  # A weight that starts at zero has no direction, and so no overlap.
            self.recorder.record(0.0, *map(np.nan_to_num, dynamics.observe()))
        if saved is not None:
            self.progress = float(saved["samples_used"][1])
            self.recorder.restore(saved)
            dynamics.restore(saved["state"][1])

    @cached_property
    def _formulas(self) -> Generalisation:
        directions = self.dynamics.network().directions
        return Generalisation(self.settings, directions, lambda: self._problem or self.settings.problem())

    def _state(self) -> State:
        overlaps, network = self.dynamics.observe()[0], self.dynamics.network()
        return State(self.settings, self.progress, overlaps, network, lambda: self._formulas)

    @property
    def finished(self) -> bool:
        """Whether a larger budget would change nothing."""
        return self.diverged or self.recorder.recovered

    @property
    def tolerance(self) -> float:
        """A flow that is integrated on past its rest agrees only to the solver's precision."""
        return 1e-5 if getattr(self.dynamics, "at_rest", False) else 0

    @property
    def done(self) -> bool:
        return self.finished or self.progress >= self.budget

    def _goal(self) -> Goal:
        """It stands until the next record, since a run that has not paused has nothing new to look out for."""
        if self._pause is None:
            until = min(self.recorder.next_pause, self.budget, self.progress + max(self.slice, 1e-9 * self.progress))
            self._pause = until, self.recorder.fence()
        return Goal(self.progress, *self._pause)

    def advance(self) -> None:
        """Train for a fraction of a second."""
        self.progress = float(self.dynamics.advance(*self._goal()))
        self.take_note()

    @property
    def company(self) -> Company | None:
        return getattr(self.dynamics, "company", None)

    def advance_beside(self, others: Sequence[Self]) -> list[bool]:
        everyone = [self, *others]
        first, *rest = (cast(Lane, each.dynamics) for each in everyone)
        counts, paused = first.advance_beside(rest, [each._goal() for each in everyone])
        for each, count in zip(everyone, counts, strict=True):
            each.progress = float(count)
        return paused

    def take_note(self) -> None:
        overlaps, lengths = self.dynamics.observe()
        self.diverged, self._pause = not (np.isfinite(overlaps).all() and np.isfinite(lengths).all()), None
        if not self.diverged:
            self.recorder.record(self.progress, overlaps, lengths)

    def _final_values(self) -> Arrays:
        final: Arrays = {}
        if self.settings.error_curve:
            error, standard_error = (math.inf, math.nan) if self.diverged else self._state().error
            final["final_error"] = (), np.array(math.inf if math.isnan(error) else error)
            if not self.settings.error_is_exact:
                final["final_error_se"] = (), np.array(standard_error)
        if self.settings.ridge:
            final["final_refitted_error"] = (), np.array(math.inf if self.diverged else self._state().refitted.value)
        if self.settings.train_error:
            final["final_train_error"] = (), np.array(math.inf if self.diverged else self._state().train_error())
        if self.settings.is_open and not self.settings.head:
            network = self.dynamics.network()
            final["final_readout"] = ("weight",), network.readout
            if self.settings.bias and network.biases is not None:
                final["final_biases"] = ("weight",), network.biases
        if self.settings.keep_overlaps:
            final["final_overlaps"] = ("weight", "direction"), self.dynamics.observe()[0]
        return final

    def arrays(self) -> Arrays:
        """All that has been recorded, and all that is needed to carry on."""
        closes = self.settings.closes_its_curves and not self.diverged
        return {
            **self.recorder.arrays(self.progress if closes else None),
            **self._final_values(),
            "samples_used": ((), np.array(self.progress)),
            "diverged": ((), np.array(self.diverged)),
            "state": (("coordinate",), self.dynamics.save().ravel()),
        }
