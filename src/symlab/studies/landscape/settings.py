"""A landscape study, and the runs of each of its experiments."""

from typing import Any, ClassVar

import numpy as np

from symlab.experiments import (
    Experiment,
    ExperimentStudy,
    Run,
    Section,
    block,
    deferred,
    flat,
    listed,
    multiple_of,
    new_run,
    number,
    parse_seeds,
    seed_list,
    setting,
    some_of,
    whole,
)

RECORD_EVERY = 20
EXPERIMENTS = ("critical_points", "hypotheses", "basins", "relaxation", "random_teachers", "symmetric_groups", "width")


def plane(size: int) -> tuple[list[float], list[float]]:
    """The starts' theta1 and theta2. The second is shifted so that no start lies on the wall."""
    line = np.linspace(-3, 3, size)
    return line.round(12).tolist(), (line + 0.06).round(12).tolist()


def _run(experiment: str, seconds: float, options: dict[str, Any] | None = None, **settings: Any) -> Run:
    settings = {"experiment": experiment, **settings}
    return new_run(experiment, settings, seconds, options=options)


class Basins(Section):
    grid: int = setting(40, whole(2, 256), "Starts along each side of the map of basins.")
    steps: int = setting(1500, whole(1, 20_000), "Steps from each of those starts.")
    adam_rate: float = setting(0.01, number(1e-6, 10), "The step size of Adam.")


class Relaxation(Section):
    steps: int = setting(4000, multiple_of(RECORD_EVERY, 40_000), "Steps with all the weights free.")


class SymmetricGroups(Section):
    n: list[int] = setting(
        [3, 4, 5, 6, 10], listed(whole(2, 20)), "The groups S_n to try with the identity as teacher."
    )


class Width(Section):
    seeds: Any = setting(None, parse_seeds, "Starts at each width, in place of the study's `seeds`.")
    blocks: list[int] = setting([1, 2, 3], listed(whole(1, 16)), "The students' numbers of permuted blocks.")


class LandscapeStudy(ExperimentStudy):
    version, topic, arxiv = 1, "Where symmetry hurts: spurious minima", "2506.02269"
    start: ClassVar = deferred("symlab.studies.landscape.compute:start")
    own_analyses = "symlab.studies.landscape.analysis:ALL"
    exact = True  # The loss is the population's, in closed form.
    precision_on_device = "float64"
    FLAT: ClassVar = (
        flat("basins", "grid adam_rate")
        | flat("basins", "steps", "basin_")
        | flat("relaxation", "steps", "relaxation_")
        | flat("symmetric_groups", "n")
        | flat("width", "blocks")
        | flat("width", "seeds", "width_")
    )

    experiments: list[str] = some_of(EXPERIMENTS)
    seeds: Any = setting(40, parse_seeds, "Noisy relaxations, random teachers, and starts at each width.")
    rate: float = setting(0.1, number(1e-6, 10), "The step size of plain descent.")
    basins: Basins = block(Basins)
    relaxation: Relaxation = block(Relaxation)
    symmetric_groups: SymmetricGroups = block(SymmetricGroups)
    width: Width = block(Width)

    def _basin(self, optimiser: str, basis: str, theta1: float) -> Run:
        own = self.basins
        rate = own.adam_rate if optimiser == "adam" else self.rate
        settings = {"optimiser": optimiser, "basis": basis, "theta1": theta1, "size": own.grid, "rate": rate}
        return _run("basins", own.steps * (3e-4 + 3e-6 * own.grid), self.run_options, steps=own.steps, **settings)

    def _relaxation(self, nudge: str, seed: int) -> Run:
        # Only noise is random: the other nudges are one run, whatever the seed.
        random, steps = {"seed": seed} if nudge == "noise" else {}, self.relaxation.steps
        return _run("relaxation", 3e-4 * steps, self.run_options, nudge=nudge, steps=steps, rate=self.rate, **random)

    def lay_out(self) -> dict[str, Experiment]:
        seeds, starts = seed_list(self.seeds), seed_list(self.width.seeds or self.seeds)
        optimisers = {"optimiser": ["descent", "adam"], "basis": ["orthonormal", "raw"]}
        every = {
            "critical_points": Experiment(
                {"point": ["teacher", "spurious", "wall"]}, lambda **at: _run("critical_points", 0.2, **at)
            ),
            "hypotheses": Experiment({"probes": [200]}, lambda **at: _run("hypotheses", 0.1, **at)),
            "basins": Experiment(optimisers | {"theta1": plane(self.basins.grid)[0]}, self._basin),
            "relaxation": Experiment({"nudge": ["unstable", "noise", "none"], "seed": seeds}, self._relaxation),
            "random_teachers": Experiment({"seed": seeds}, lambda **at: _run("random_teachers", 0.2, **at)),
            "symmetric_groups": Experiment(
                {"n": self.symmetric_groups.n}, lambda **at: _run("symmetric_groups", 0.1, **at)
            ),
            "width": Experiment({"blocks": self.width.blocks, "seed": starts}, lambda **at: _run("width", 0.2, **at)),
        }
        return {name: every[name] for name in self.experiments}

    def labels(self) -> dict[str, Any]:
        steps = range(0, self.relaxation.steps + 1, RECORD_EVERY)
        return {"theta2": plane(self.basins.grid)[1], "step": steps, "space": ["constrained", "free"]}

    def headlines(self) -> dict[str, list[str]]:
        return {"basins": ["final_loss", "crossed"], "relaxation": ["distance_to_teacher", "distance_to_constraint"]}
