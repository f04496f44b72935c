"""Trains one student on one target, in float32, or learns a polynomial without gradients."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symlab.experiments import Computation, Finished, Record, Run
from symlab.experiments.training import Descent, scalar_arrays, stream
from symlab.nn.devices import make_repeatable
from symlab.nn.invariant_polynomials import SignInvariantMLP, SparsePolynomial, learn_polynomial
from symlab.nn.invariant_students import InvariantCNN, InvariantGNN, initialise
from symlab.nn.invariant_targets import DegreeCount, PlanarReLU

from .runs import EVALUATE_EVERY
from .settings import BATCH, TEST_SAMPLES

FITTED, SOLVED = 0.02, 0.1
"""A network on a polynomial stops at the first as its training error, or the second as its test error."""
MEASURED = 10_000
"""The most samples on which a training error is measured."""

Target = DegreeCount | PlanarReLU | SparsePolynomial


def _generator(settings: dict[str, Any], purpose: str, position: int = 0) -> np.random.Generator:
    return stream(purpose, settings["n"], settings["seed"], position)


def _target(settings: dict[str, Any]) -> Target:
    n, name, generator = settings["n"], settings["target"], _generator(settings, "target")
    if name == "polynomial":
        return SparsePolynomial.draw(n, generator, products=settings["products"], degree=settings["degree"])
    if name == "planar":
        return PlanarReLU.draw(n, generator, k=settings["k"])
    return DegreeCount.draw(n, generator, parity=name == "parity")


def _student(target: Target, n: int) -> nn.Module:
    if isinstance(target, DegreeCount):
        return InvariantGNN()
    return InvariantCNN(n) if isinstance(target, PlanarReLU) else SignInvariantMLP(n)


def _drawn(target: Target) -> dict:
    if isinstance(target, DegreeCount):
        return {"subset": (("degree",), target.subset.numpy())}
    return {"plane": (("position", "axis"), target.plane.numpy())} if isinstance(target, PlanarReLU) else {}


class Training:
    """A seed draws the target, the data and the start, on the CPU. A hard target and its control share all three."""

    def __init__(self, run: Run, saved: Record | None) -> None:
        self.settings, self.budget, self.device = run.settings, run.budget, run.device
        self.target = _target(self.settings)
        self.student = _student(self.target, self.settings["n"])
        initialise(self.student, _generator(self.settings, "start"))
        self.descent = Descent(self.student.to(self.device), self.settings["rate"], self.settings["optimiser"])

        inputs = self.target.inputs(TEST_SAMPLES, _generator(self.settings, "test"))
        self.mean, self.deviation = self.target(inputs).mean(), self.target(inputs).std(correction=0)
        self.test = self._labelled(inputs)
        samples = self.settings["samples"]
        self.train = (
            self._labelled(self.target.inputs(samples, _generator(self.settings, "train"))) if samples else None
        )
        self.progress, self.errors = 0.0, [self._errors()]
        if saved:
            self.progress = saved.attrs["progress"]
            self.errors = list(zip(saved["train_mse"], saved["test_mse"], strict=True))
            self.descent.restore(saved["state"], self.progress)

    def _labelled(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Standardised, so that an error of 1 is chance."""
        return inputs.to(self.device), ((self.target(inputs) - self.mean) / self.deviation).to(self.device)

    def _error(self, inputs: Tensor, labels: Tensor) -> Tensor:
        return torch.nn.functional.mse_loss(self.student(inputs), labels)

    @torch.no_grad()
    def _errors(self, batches: float = math.nan) -> tuple[float, float]:
        """On the training set, or else the mean over the latest fresh batches; and on the test set."""
        train = float(self._error(*(part[:MEASURED] for part in self.train))) if self.train else batches
        test = float(self._error(*self.test))
        return (train, test) if math.isfinite(test) else (math.inf, math.inf)

    @property
    def finished(self) -> bool:
        train, test = self.errors[-1]
        settled = isinstance(self.target, SparsePolynomial) and (train < FITTED or test < SOLVED)
        return bool(settled or test == math.inf)

    @property
    def done(self) -> bool:
        return self.finished or self.progress >= self.budget

    def advance(self) -> None:
        size = self.settings.get("batch", BATCH)
        generator, count = _generator(self.settings, "batches", int(self.progress)), EVALUATE_EVERY * size
        if self.train:
            picks = torch.tensor(generator.integers(len(self.train[1]), size=count)).to(self.device)
            inputs, labels = self.train[0][picks], self.train[1][picks]
        else:
            inputs, labels = self._labelled(self.target.inputs(count, generator))
        total = 0.0
        for batch in zip(inputs.split(size), labels.split(size), strict=True):
            self.descent.step(error := self._error(*batch))
            total += error.item()
        self.progress += EVALUATE_EVERY
        self.errors.append(self._errors(total / EVALUATE_EVERY))

    def trained_model(self) -> nn.Module:
        return self.student.eval()

    def arrays(self) -> dict:
        train, test = np.array(self.errors).T
        curves = {"train_mse": (("step",), train), "test_mse": (("step",), test)}
        labels = {"label_mean": ((), self.mean.numpy()), "label_std": ((), self.deviation.numpy())}
        return curves | _drawn(self.target) | labels | {"state": self.descent.state()}


def by_queries(settings: dict[str, Any]) -> dict:
    """On the network's own training and test sets. It may find twice as many products as the target has."""
    target = _target(settings)
    assert isinstance(target, SparsePolynomial)
    x = target.inputs(settings["samples"], _generator(settings, "train")).double()
    found = learn_polynomial(x, target(x), degree=settings["degree"], most_products=2 * settings["products"])
    test = target.inputs(TEST_SAMPLES, _generator(settings, "test")).double()
    error = (found(test) - target(test)).square().mean() / target(test).var(correction=0)
    return scalar_arrays(recovered=found.terms.keys() == target.terms.keys(), final_test_mse=error)


def start(run: Run, _inputs: list[Record], saved: Record | None) -> Computation:
    make_repeatable(run.device)
    return Training(run, saved) if "optimiser" in run.settings else Finished(by_queries(run.settings))
