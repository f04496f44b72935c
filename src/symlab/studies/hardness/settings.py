"""A hardness study, and the runs of each of its experiments."""

import math
from functools import partial
from typing import Any, ClassVar, Self

from pydantic import model_validator

from symlab.experiments import (
    BadValueError,
    Experiment,
    ExperimentStudy,
    Run,
    Section,
    block,
    deferred,
    flat,
    listed,
    multiple_of,
    number,
    parse_seeds,
    seed_list,
    setting,
    some_of,
    whole,
)

from .runs import EVALUATE_EVERY, by_queries, training, within_budget

BATCH, TEST_SAMPLES = 32, 2000
EXPERIMENTS = ("fixed", "fresh_gnn", "fresh_cnn", "optimisers", "polynomials")
LEARNERS = ("queries", "network")
MAX_ENTRIES = 2 * 10**8
"""In the training set of a polynomial."""
CONTROLS = {"parity": "count", "planar": "planar_control"}
"""Each hard target, with the easy one that the same student should learn."""

_nodes, _length, _rate = whole(2, 64), whole(3, 200), number(1e-9, 1e3)
_steps, _samples = multiple_of(EVALUATE_EVERY, 10**6), whole(1, 10_000)


def _even(value: Any) -> int:
    if (k := whole(1, 64)(value)) % 2:
        raise BadValueError(value, "choose an even k. For odd k from 3 on, the planar target is zero.")
    return int(k)


class Fixed(Section):
    steps: int = setting(8000, _steps, "Steps on a fixed training set. More steps continue stored runs.")
    gnn_n: int = setting(15, _nodes, "The nodes of the graphs, here and in `optimisers`.")
    gnn_samples: int = setting(225, _samples, "The size of the GNN's training set.")
    cnn_n: int = setting(50, _length, "The length of the CNN's inputs, here and in `optimisers`.")
    cnn_samples: int = setting(500, _samples, "The size of the CNN's training set.")
    k: int = setting(10, _even, "The order of the hard planar target. It must be even.")
    control_k: int = setting(2, _even, "The order of its control.")


class Fresh(Section):
    seeds: Any = setting(None, parse_seeds, "The seeds of `fresh_gnn` and `fresh_cnn`, in place of the study's.")
    steps: int = setting(4000, _steps, "Steps on fresh samples. A run that has not learnt by then is censored.")
    gnn_n: list[int] = setting([3, 4, 5, 6, 8, 10, 15], listed(_nodes), "The graph sizes to sweep.")
    cnn_n: list[int] = setting([8, 20, 50], listed(_length), "The input lengths to sweep.")
    k: list[int] = setting([2, 4, 6, 10], listed(_even), "The orders to sweep.")


class Optimisers(Section):
    seeds: Any = setting(None, parse_seeds, "Its seeds, in place of the study's.")
    steps: int = setting(4000, _steps, "Steps with each optimiser and rate.")
    adam_rates: list[float] = setting([3e-4, 1e-3, 3e-3], listed(_rate), "The step sizes to try with Adam.")
    sgd_rates: list[float] = setting([1e-3, 1e-2, 1e-1], listed(_rate), "The step sizes to try with plain SGD.")


class Polynomials(Section):
    seeds: Any = setting(None, parse_seeds, "Its seeds, in place of the study's.")
    n: list[int] = setting([10, 20, 40, 80], listed(whole(2, 1000)), "The numbers of inputs to sweep.")
    degrees: list[int] = setting([1, 3, 4], listed(whole(1, 6)), "The inputs in a product. Degree 1 is the control.")
    products: int = setting(3, whole(1, 20), "The number of products in a target.")
    samples: list[int] = setting(
        [125 * 2**k for k in range(13)], listed(whole(100, 10**7)), "The sizes of training set to try."
    )
    batch: int = setting(256, whole(1, 4096), "The number of samples in a step of the network.")
    steps: int = setting(6000, _steps, "Its most steps. It stops once it fits its training set or has learnt.")

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.n and any(math.comb(self.n[0], degree) < self.products for degree in self.degrees):
            raise ValueError(
                f"n = {self.n[0]} has too few inputs for {self.products} products of each degree. Raise it."
            )
        if (entries := max(self.n, default=0) * max(self.samples, default=0)) > MAX_ENTRIES:
            raise ValueError(f"a training set has samples x n = {entries:,}, past the limit of {MAX_ENTRIES:,}.")
        return self


class HardnessStudy(ExperimentStudy):
    version, topic, arxiv = 1, "Where symmetry does not help: hard invariant targets", "2401.01869"
    start: ClassVar = deferred("symlab.studies.hardness.compute:start")
    results: ClassVar = staticmethod(within_budget)
    own_analyses = "symlab.studies.hardness.analysis:ALL"
    FLAT: ClassVar = (
        flat("fixed", "gnn_n gnn_samples cnn_n cnn_samples k control_k")
        | flat("fixed", "steps", "fixed_")
        | flat("fresh", "seeds steps gnn_n cnn_n k", "fresh_")
        | flat("optimisers", "adam_rates sgd_rates")
        | flat("optimisers", "seeds steps", "optimiser_")
    )

    experiments: list[str] = some_of(EXPERIMENTS, optional=["polynomials"])
    seeds: Any = setting(5, parse_seeds, "Each draws a target, a data set and a start.")
    rate: float = setting(3e-3, _rate, "Adam's step size, outside `optimisers`.")
    fixed: Fixed = block(Fixed)
    fresh: Fresh = block(Fresh)
    optimisers: Optimisers = block(Optimisers)
    polynomials: Polynomials = block(Polynomials)

    def _training(self, target: str, n: int, seed: int, steps: int, samples: int = 0, **others: Any) -> Run:
        settings = {"target": target, "n": n, "k": 0, "samples": samples, "optimiser": "adam", "rate": self.rate}
        return training(settings | others | {"seed": seed}, steps, self.run_options)

    def _on_fixed_set(self, target: str, seed: int, steps: int, **training: Any) -> Run:
        own = self.fixed
        if target in ("parity", "count"):
            return self._training(target, own.gnn_n, seed, steps, own.gnn_samples, **training)
        k = own.k if target == "planar" else own.control_k
        return self._training("planar", own.cnn_n, seed, steps, own.cnn_samples, k=k, **training)

    def _with_optimiser(self, target: str, optimiser: str, rate: float, seed: int) -> Run | None:
        own = self.optimisers
        asked = rate in (own.adam_rates if optimiser == "adam" else own.sgd_rates)
        return self._on_fixed_set(target, seed, own.steps, optimiser=optimiser, rate=rate) if asked else None

    def _polynomial(self, learner: str, n: int, samples: int, **at: Any) -> Run:
        own = self.polynomials
        settings: dict[str, Any] = {"target": "polynomial", "n": n, "samples": samples, "products": own.products} | at
        if learner == "network":
            return self._training(**settings, steps=own.steps, batch=own.batch)
        return by_queries(settings)

    def lay_out(self) -> dict[str, Experiment]:
        def seeds(own: Any = None) -> dict[str, list[Any]]:
            return {"seed": seed_list(own or self.seeds)}

        fresh, others, sparse = self.fresh, self.optimisers, self.polynomials
        rates = sorted({*others.adam_rates, *others.sgd_rates})
        sizes = {"degree": sparse.degrees, "n": sparse.n, "samples": sparse.samples}
        every = {
            "fixed": Experiment(
                {"target": [name for pair in CONTROLS.items() for name in pair], **seeds()},
                partial(self._on_fixed_set, steps=self.fixed.steps),
            ),
            "fresh_gnn": Experiment(
                {"n": fresh.gnn_n, **seeds(fresh.seeds)}, partial(self._training, "parity", steps=fresh.steps)
            ),
            "fresh_cnn": Experiment(
                {"n": fresh.cnn_n, "k": fresh.k, **seeds(fresh.seeds)},
                partial(self._training, "planar", steps=fresh.steps),
            ),
            "optimisers": Experiment(
                {"target": list(CONTROLS), "optimiser": ["adam", "sgd"], "rate": rates, **seeds(others.seeds)},
                self._with_optimiser,
            ),
            "polynomials": Experiment(
                {"learner": list(LEARNERS), **sizes, **seeds(sparse.seeds)},
                self._polynomial,
            ),
        }
        return {name: every[name] for name in self.experiments}

    def labels(self) -> dict[str, Any]:
        return {"step": range(0, max(self.fixed.steps, self.fresh.steps, self.optimisers.steps) + 1, EVALUATE_EVERY)}

    def headlines(self) -> dict[str, list[str]]:
        return {name: ["final_test_mse", "best_test_mse", "learnt_step"] for name in self.experiments}
