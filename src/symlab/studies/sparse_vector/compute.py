"""Makes one data set, or scores one estimator on it. Learned estimators train in float32."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from symlab.experiments import Computation, Finished, Record, Run, digits
from symlab.experiments.training import EpochTraining, Schedule, scalar_arrays, seed_torch, stream
from symlab.nn.devices import make_repeatable
from symlab.nn.sparse_vector import SumOfSquaresI, build, overlap
from symlab.nn.tensors import EquivariantTensorMap, Group, transformed

from . import sampling
from .settings import LEARNED

Estimator = Callable[[Tensor], Tensor]
_GROUPS = {"orthogonal": Group.orthogonal(4), "lorentz": Group.lorentz(), "symplectic": Group.symplectic(4)}


def data_set(settings: dict[str, Any], folder: str | None) -> dict:
    """A seed's splits share one covariance, or else one shuffle of the digits."""
    seed, count, n, d = (settings[key] for key in ("seed", "samples", "n", "d"))
    generator, arrays = stream(f"{settings.get('scheme', settings.get('corruption'))} {settings['split']}", seed), {}
    if settings["experiment"] == "digits":
        images = digits.load(settings["digits"], folder).images
        picks = stream("shuffle", seed).permutation(len(images))[settings["first"] :][:count]
        images = digits.shrunk(images[picks], settings["side"])
        vectors = sampling.unit(images.reshape(count, n))
        spanning = sampling.corrupted(settings["corruption"], images, d, generator)
    else:
        covariance = sampling.noise_covariance(settings["covariance"], n, stream("covariance", seed))
        vectors = sampling.planted_vectors(settings["scheme"], count, n, settings["sparsity"], generator)
        spanning = sampling.with_noise(vectors, d, covariance, generator)
        arrays["covariance"] = ("row", "column"), covariance
    return arrays | {
        "basis": (("sample", "row", "direction"), sampling.random_bases(spanning, generator).astype(np.float32)),
        "vector": (("sample", "row"), vectors.astype(np.float32)),
    }


def _overlaps(estimator: Estimator, bases: Tensor, vectors: Tensor) -> Tensor:
    return overlap(torch.cat([estimator(part) for part in bases.split(100)]), vectors).cpu().double()


class Recovery:
    """The task, on the training, validation and test sets, or on the last alone."""

    def __init__(self, sets: list[Record], device: str = "cpu") -> None:
        self.sets = [[torch.tensor(record[name]).to(device) for name in ("basis", "vector")] for record in sets]
        self.examples = len(self.sets[0][0])

    def loss(self, model: Estimator, picks: Tensor) -> Tensor:
        bases, vectors = self.sets[0]
        return 1 - overlap(model(bases[picks]), vectors[picks]).mean()

    def validate(self, model: Estimator) -> float:
        return float(_overlaps(model, *self.sets[1]).mean())

    def test(self, model: Estimator) -> dict:
        bases, vectors = self.sets[-1]
        scores = _overlaps(model, bases, vectors)
        gains, root = scores - _overlaps(SumOfSquaresI(), bases, vectors), math.sqrt(len(scores))
        return scalar_arrays(
            score=scores.mean(),
            score_error=scores.std() / root,
            gain=gains.mean(),
            gain_error=gains.std() / root,
            ceiling=(vectors[:, None] @ bases).square().sum(-1).mean(),
        )


@torch.no_grad()
def equivariance(name: str, order: int, trials: int = 20) -> dict:
    """The worst relative error under the group, and the least under another one, which must be large."""
    seed_torch("start", order)
    model, generator = EquivariantTensorMap(_GROUPS[name], 3, order).double(), stream(name, order)

    def errors(group: Group) -> Tensor:
        found = []
        for _ in range(trials):
            element, x = group.random_element(generator), torch.tensor(generator.standard_normal((8, 3, 4)))
            expected = transformed(element, model(x), order)
            found.append((model(x @ element.T) - expected).norm() / expected.norm())
        return torch.stack(found)

    other = _GROUPS["lorentz" if name == "orthogonal" else "orthogonal"]
    return scalar_arrays(terms=model.terms, error=errors(_GROUPS[name]).max(), control_error=errors(other).min())


def start(run: Run, inputs: list[Record], saved: Record | None) -> Computation:
    make_repeatable(run.device)
    settings = run.settings
    if settings["experiment"] == "equivariance":
        return Finished(equivariance(settings["group"], settings["order"]))
    if run.is_input:
        return Finished(data_set(settings, run.options.get("folder")))
    seed_torch("start", settings["seed"])
    model = build(settings["estimator"], settings["n"], settings["d"]).to(run.device)
    task = Recovery(inputs, run.device)
    if settings["estimator"] not in LEARNED:
        return Finished(task.test(model))
    options = {key: settings[key] for key in ("epochs", "batch", "rate", "decay", "patience") if key in settings}
    return EpochTraining(model, task, Schedule(**options, keep_best="patience" in options), settings["seed"], saved)
