"""A landscape study, and the runs of each of its experiments."""

from functools import cached_property
from typing import Any

import numpy as np

from ...config import values
from ...config.sections import setting
from ...config.values import listed, multiple_of, number, seed_list, whole
from ...store.runs import Run
from ..experiments import Experiment, ExperimentStudy, simple_run, some_of

VERSIONS = {"landscape": 1}
RECORD_EVERY = 20
EXPERIMENTS = ("critical_points", "hypotheses", "basins", "relaxation", "random_teachers", "symmetric_groups", "width")


def plane(size: int) -> tuple[list[float], list[float]]:
    """The starts' theta1 and theta2. The second is shifted so that no start lies on the wall."""
    line = np.linspace(-3, 3, size)
    return line.round(12).tolist(), (line + 0.06).round(12).tolist()


def _run(experiment: str, seconds: float, **settings: Any) -> Run:
    return simple_run("landscape", VERSIONS["landscape"], experiment, {"experiment": experiment, **settings}, seconds)


class Study(ExperimentStudy):
    experiments: list[str] = some_of(EXPERIMENTS)
    seeds: Any = setting(40, values.seeds, "Noisy relaxations, random teachers, and starts at each width.")
    width_seeds: Any = setting(None, values.seeds, "Replaces `seeds` in `width`.")
    grid: int = setting(40, whole(2, 256), "Starts along each side of the map of basins.")
    basin_steps: int = setting(1500, whole(1, 20_000), "Steps from each of those starts.")
    relaxation_steps: int = setting(4000, multiple_of(RECORD_EVERY, 40_000), "Steps with all the weights free.")
    rate: float = setting(0.1, number(1e-6, 10), "The step size of plain descent.")
    adam_rate: float = setting(0.01, number(1e-6, 10), "The step size of Adam.")
    n: list[int] = setting(
        [3, 4, 5, 6, 10], listed(whole(2, 20)), "The groups S_n to try with the identity as teacher."
    )
    blocks: list[int] = setting([1, 2, 3], listed(whole(1, 16)), "The students' numbers of permuted blocks in `width`.")

    def _basin(self, optimiser: str, basis: str, theta1: float) -> Run:
        rate = self.adam_rate if optimiser == "adam" else self.rate
        settings = {"optimiser": optimiser, "basis": basis, "theta1": theta1, "size": self.grid, "rate": rate}
        return _run("basins", self.basin_steps * (3e-4 + 3e-6 * self.grid), steps=self.basin_steps, **settings)

    def _relaxation(self, nudge: str, seed: int) -> Run:
        # Only noise is random: the other nudges are one run, whatever the seed.
        random = {"seed": seed} if nudge == "noise" else {}
        return _run(
            "relaxation",
            3e-4 * self.relaxation_steps,
            nudge=nudge,
            steps=self.relaxation_steps,
            rate=self.rate,
            **random,
        )

    @cached_property
    def groups(self) -> dict[str, Experiment]:
        seeds, starts = seed_list(self.seeds), seed_list(self.width_seeds or self.seeds)
        optimisers = {"optimiser": ["descent", "adam"], "basis": ["orthonormal", "raw"]}
        every = {
            "critical_points": Experiment(
                {"point": ["teacher", "spurious", "wall"]}, lambda **at: _run("critical_points", 0.2, **at)
            ),
            "hypotheses": Experiment({"probes": [200]}, lambda **at: _run("hypotheses", 0.1, **at)),
            "basins": Experiment(optimisers | {"theta1": plane(self.grid)[0]}, self._basin),
            "relaxation": Experiment({"nudge": ["unstable", "noise", "none"], "seed": seeds}, self._relaxation),
            "random_teachers": Experiment({"seed": seeds}, lambda **at: _run("random_teachers", 0.2, **at)),
            "symmetric_groups": Experiment({"n": self.n}, lambda **at: _run("symmetric_groups", 0.1, **at)),
            "width": Experiment({"blocks": self.blocks, "seed": starts}, lambda **at: _run("width", 0.2, **at)),
        }
        return {name: every[name] for name in self.experiments}
