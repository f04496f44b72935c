"""How a stored problem is generated, and how a run trains on it."""

import importlib

import numpy as np

from ..engines.catalogue import engine_for
from ..engines.settings import RunSettings
from ..engines.training import Training, dynamics_for
from ..kinds.computation import Computation, Finished
from ..model.problem import Problem
from ..model.streams import normals
from ..store.runs import Run
from ..store.shards import Record


def _generate(d: int, r: int, seed: int, width: int) -> dict:
    problem = Problem.draw(d, r, seed, width)
    geometry = problem.geometry()
    return {
        "teacher": (("coordinate",), problem.teacher),
        "starts": (("weight", "coordinate"), problem.starts),
        "teacher_spectrum": (("frequency",), geometry.t),
        "overlaps": (("weight", "direction"), geometry.overlaps()),
    }


def warm_up(run: Run) -> None:
    """Import a run's engine, and start Numba, which takes half a second to load its first kernel."""
    if not run.is_input:
        importlib.import_module(f"symlab.engines.{engine_for(RunSettings.read(run.settings)).module}")
    normals(0, 0, 1)


def start(run: Run, inputs: list[Record], saved: Record | None) -> Computation:
    if run.is_input:
        return Finished(_generate(*(run.settings[name] for name in ("d", "r", "seed", "width"))))
    settings = RunSettings.read(run.settings)
    if run.device != "cpu":
        importlib.import_module("symlab.nn.devices").make_repeatable(run.device)
    stored = (Problem(settings.r, np.array(record["teacher"]), np.array(record["starts"])) for record in inputs)
    problem = next(stored, None) or settings.problem()
    kernel = saved.attrs["kernel"] if saved else run.options.get("kernel")
    dynamics = dynamics_for(settings, problem, device=run.device, kernel=kernel)
    return Training(settings, dynamics, run.budget, saved.arrays if saved else None, problem, kernel)
