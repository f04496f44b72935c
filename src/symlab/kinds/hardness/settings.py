"""A hardness study, and the runs of each of its experiments."""

from functools import cached_property
from typing import Any

from ...config import values
from ...config.sections import setting
from ...config.values import BadValueError, listed, multiple_of, number, seed_list, whole
from ...store.runs import Run
from ..experiments import Experiment, ExperimentStudy, simple_run, some_of

VERSIONS = {"hardness": 1}
BATCH, EVALUATE_EVERY, TEST_SAMPLES = 32, 100, 2000
EXPERIMENTS = ("fixed", "fresh_gnn", "fresh_cnn", "optimisers")
CONTROLS = {"parity": "count", "planar": "planar_control"}
"""Each hard target, with the easy one that the same student should learn."""

_nodes, _length, _rate = whole(2, 64), whole(3, 200), number(1e-9, 1e3)
_steps, _samples = multiple_of(EVALUATE_EVERY, 10**6), whole(1, 10_000)


def _even(value: Any) -> int:
    if (k := whole(1, 64)(value)) % 2:
        raise BadValueError(value, "choose an even k. For odd k from 3 on, the planar target is zero.")
    return int(k)


def _run(
    target: str, n: int, seed: int, steps: int, *, samples: int, rate: float, optimiser: str = "adam", k: int = 0
) -> Run:
    settings = {
        "target": target,
        "n": n,
        "k": k,
        "samples": samples,
        "optimiser": optimiser,
        "rate": rate,
        "seed": seed,
    }
    seconds = steps * (4e-4 + 2.5e-7 * n * n if target == "planar" else 7e-4 + 3e-5 * n)
    return simple_run(
        "hardness", VERSIONS["hardness"], f"{target}_n{n}", settings, seconds, budget=steps, disk_bytes=1.2e5
    )


class Study(ExperimentStudy):
    experiments: list[str] = some_of(EXPERIMENTS)
    seeds: Any = setting(5, values.seeds, "Each draws a target, a data set and a start.")
    rate: float = setting(3e-3, _rate, "Adam's step size, outside `optimisers`.")
    fixed_steps: int = setting(8000, _steps, "Steps on a fixed training set. More steps continue stored runs.")
    gnn_n: int = setting(15, _nodes, "Nodes of the graphs in `fixed` and `optimisers`.")
    gnn_samples: int = setting(225, _samples, "The GNN's training set.")
    cnn_n: int = setting(50, _length, "The length of the inputs in `fixed` and `optimisers`.")
    cnn_samples: int = setting(500, _samples, "The CNN's training set.")
    k: int = setting(10, _even, "The order of the hard planar target. It must be even.")
    control_k: int = setting(2, _even, "The order of its control.")
    fresh_seeds: Any = setting(None, values.seeds, "Replaces `seeds` in `fresh_gnn` and `fresh_cnn`.")
    fresh_steps: int = setting(4000, _steps, "Steps on fresh samples. A run that has not learnt by then is censored.")
    fresh_gnn_n: list[int] = setting([3, 4, 5, 6, 8, 10, 15], listed(_nodes), "The graph sizes to sweep.")
    fresh_cnn_n: list[int] = setting([8, 20, 50], listed(_length), "The input lengths to sweep.")
    fresh_k: list[int] = setting([2, 4, 6, 10], listed(_even), "The orders to sweep.")
    optimiser_seeds: Any = setting(None, values.seeds, "Replaces `seeds` in `optimisers`.")
    optimiser_steps: int = setting(4000, _steps, "Steps with each other optimiser and rate.")
    adam_rates: list[float] = setting([3e-4, 1e-3, 3e-3], listed(_rate), "Adam's rates in `optimisers`.")
    sgd_rates: list[float] = setting([1e-3, 1e-2, 1e-1], listed(_rate), "Plain SGD's rates in `optimisers`.")

    def _on_fixed_set(self, target: str, seed: int, steps: int, **training: Any) -> Run:
        if target in ("parity", "count"):
            return _run(target, self.gnn_n, seed, steps, samples=self.gnn_samples, **training)
        k = self.k if target == "planar" else self.control_k
        return _run("planar", self.cnn_n, seed, steps, samples=self.cnn_samples, k=k, **training)

    def _with_optimiser(self, target: str, optimiser: str, rate: float, seed: int) -> Run | None:
        asked = rate in (self.adam_rates if optimiser == "adam" else self.sgd_rates)
        return self._on_fixed_set(target, seed, self.optimiser_steps, optimiser=optimiser, rate=rate) if asked else None

    @cached_property
    def groups(self) -> dict[str, Experiment]:
        fresh: dict[str, Any] = {"steps": self.fresh_steps, "samples": 0, "rate": self.rate}
        fresh_seeds, rates = seed_list(self.fresh_seeds or self.seeds), sorted({*self.adam_rates, *self.sgd_rates})
        optimisers: dict[str, list[Any]] = {"target": list(CONTROLS), "optimiser": ["adam", "sgd"], "rate": rates}
        every = {
            "fixed": Experiment(
                {"target": [name for pair in CONTROLS.items() for name in pair], "seed": seed_list(self.seeds)},
                lambda **at: self._on_fixed_set(**at, steps=self.fixed_steps, rate=self.rate),
            ),
            "fresh_gnn": Experiment(
                {"n": self.fresh_gnn_n, "seed": fresh_seeds}, lambda **at: _run("parity", **at, **fresh)
            ),
            "fresh_cnn": Experiment(
                {"n": self.fresh_cnn_n, "k": self.fresh_k, "seed": fresh_seeds},
                lambda **at: _run("planar", **at, **fresh),
            ),
            "optimisers": Experiment(
                optimisers | {"seed": seed_list(self.optimiser_seeds or self.seeds)}, self._with_optimiser
            ),
        }
        return {name: every[name] for name in self.experiments}
