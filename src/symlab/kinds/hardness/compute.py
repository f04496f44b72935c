"""Trains one student on one target, in float32."""

import math

import numpy as np
import torch
from torch import Tensor

from ...nn.invariant_students import InvariantCNN, InvariantGNN, initialise
from ...nn.invariant_targets import DegreeCount, PlanarReLU
from ...store.runs import Run
from ...store.shards import Record
from ..computation import Computation
from ..training import Descent, stream, use_one_thread
from .settings import BATCH, EVALUATE_EVERY, TEST_SAMPLES


class Training:
    """A seed draws the target, the data and the start. A hard target and its control share all three."""

    def __init__(self, run: Run, saved: Record | None) -> None:
        self.settings, self.budget = run.settings, run.budget
        n, name = self.settings["n"], self.settings["target"]
        self.target: DegreeCount | PlanarReLU
        if name == "planar":
            self.target = PlanarReLU.draw(n, self._generator("target"), k=self.settings["k"])
        else:
            self.target = DegreeCount.draw(n, self._generator("target"), parity=name == "parity")
        self.student = InvariantCNN(n) if name == "planar" else InvariantGNN()
        initialise(self.student, self._generator("start"))
        self.descent = Descent(self.student, self.settings["rate"], self.settings["optimiser"])

        inputs = self.target.inputs(TEST_SAMPLES, self._generator("test"))
        self.mean, self.deviation = self.target(inputs).mean(), self.target(inputs).std(correction=0)
        self.test = self._labelled(inputs)
        samples = self.settings["samples"]
        self.train = self._labelled(self.target.inputs(samples, self._generator("train"))) if samples else None
        self.progress, self.errors = 0.0, [self._errors()]
        if saved:
            self.progress = saved.attrs["progress"]
            self.errors = list(zip(saved["train_mse"], saved["test_mse"], strict=True))
            self.descent.restore(saved["state"], self.progress)

    def _generator(self, purpose: str, position: int = 0) -> np.random.Generator:
        return stream(purpose, self.settings["n"], self.settings["seed"], position)

    def _labelled(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Standardised, so that an error of 1 is chance."""
        return inputs, (self.target(inputs) - self.mean) / self.deviation

    def _error(self, inputs: Tensor, labels: Tensor) -> Tensor:
        return torch.nn.functional.mse_loss(self.student(inputs), labels)

    @torch.no_grad()
    def _errors(self, batches: float = math.nan) -> tuple[float, float]:
        """On the training set, or else the mean over the latest fresh batches; and on the test set."""
        train, test = float(self._error(*self.train)) if self.train else batches, float(self._error(*self.test))
        return (train, test) if math.isfinite(test) else (math.inf, math.inf)

    @property
    def finished(self) -> bool:
        return self.errors[-1][1] == math.inf

    @property
    def done(self) -> bool:
        return self.finished or self.progress >= self.budget

    def advance(self) -> None:
        generator, count = self._generator("batches", int(self.progress)), EVALUATE_EVERY * BATCH
        if self.train:
            picks = torch.tensor(generator.integers(len(self.train[1]), size=count))
            inputs, labels = self.train[0][picks], self.train[1][picks]
        else:
            inputs, labels = self._labelled(self.target.inputs(count, generator))
        total = 0.0
        for batch in zip(inputs.split(BATCH), labels.split(BATCH), strict=True):
            self.descent.step(error := self._error(*batch))
            total += error.item()
        self.progress += EVALUATE_EVERY
        self.errors.append(self._errors(total / EVALUATE_EVERY))

    def arrays(self) -> dict:
        train, test = np.array(self.errors).T
        graph = isinstance(self.target, DegreeCount)
        drawn = (
            {"subset": (("degree",), self.target.subset)}
            if graph
            else {"plane": (("position", "axis"), self.target.plane)}
        )
        tensors = drawn | {"label_mean": ((), self.mean), "label_std": ((), self.deviation)}
        curves = {"train_mse": (("step",), train), "test_mse": (("step",), test)}
        arrays = {name: (axes, np.asarray(values)) for name, (axes, values) in tensors.items()}
        return curves | arrays | {"state": self.descent.state()}


def start(run: Run, _inputs: list[Record], saved: Record | None) -> Computation:
    use_one_thread()
    return Training(run, saved)
