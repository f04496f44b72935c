"""How a stored problem is generated, and how a run trains on it."""

import numpy as np

from ...engines.training import Training, dynamics_for
from ...model.problem import Problem
from ...store.runs import Run
from ...store.shards import Record
from .. import Computation
from .runs import settings_of


class _Generation:
    """Draws a problem in one go."""

    progress, finished, done = 0.0, True, True

    def __init__(self, d: int, r: int, seed: int, width: int) -> None:
        self.problem = Problem.draw(d, r, seed, width)

    def advance(self) -> None:
        """Nothing is left to do."""

    def arrays(self) -> dict:
        geometry = self.problem.geometry()
        return {
            "teacher": (("coordinate",), self.problem.teacher),
            "starts": (("weight", "coordinate"), self.problem.starts),
            "teacher_spectrum": (("frequency",), geometry.t),
            "overlaps": (("weight", "direction"), geometry.overlaps()),
        }


def start(run: Run, inputs: list[Record], saved: Record | None) -> Computation:
    if run.settings.get("problem"):
        return _Generation(*(run.settings[name] for name in ("d", "r", "seed", "width")))
    settings = settings_of(run.settings)
    problem = Problem(settings.r, np.array(inputs[0]["teacher"]), np.array(inputs[0]["starts"]))
    dynamics = dynamics_for(settings, problem, **run.options)
    return Training(settings, dynamics, run.budget, saved.arrays if saved else None)
