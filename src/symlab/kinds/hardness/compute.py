"""Trains one student on one target, in float32."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from ...store.runs import Run
from ...store.shards import Record
from .. import Computation
from .settings import BATCH, EVALUATE_EVERY, TEST_SAMPLES
from .students import InvariantCNN, InvariantGNN, initialise
from .targets import DegreeCount, PlanarReLU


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
        self.parameters = list(self.student.parameters())
        optimiser = torch.optim.Adam if self.settings["optimiser"] == "adam" else torch.optim.SGD
        self.optimiser = optimiser(self.parameters, lr=self.settings["rate"], fused=True)

        inputs = self.target.inputs(TEST_SAMPLES, self._generator("test"))
        self.mean, self.deviation = self.target(inputs).mean(), self.target(inputs).std(correction=0)
        self.test = self._labelled(inputs)
        samples = self.settings["samples"]
        self.train = self._labelled(self.target.inputs(samples, self._generator("train"))) if samples else None
        self.progress, self.errors = 0.0, [self._errors()]
        if saved:
            self._restore(saved)

    def _generator(self, purpose: str, position: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.settings["n"], self.settings["seed"], position, *purpose.encode()])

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
            self.optimiser.zero_grad()
            (error := self._error(*batch)).backward()
            self.optimiser.step()
            total += error.item()
        self.progress += EVALUATE_EVERY
        self.errors.append(self._errors(total / EVALUATE_EVERY))

    def _state(self) -> list[list[Tensor]]:
        """The parameters, and Adam's two moments of them."""
        moments = ("exp_avg", "exp_avg_sq") if self.settings["optimiser"] == "adam" else ()
        return [self.parameters, *([self.optimiser.state[p][name] for p in self.parameters] for name in moments)]

    @torch.no_grad()
    def _restore(self, saved: Record) -> None:
        self.progress, self.errors = (
            saved.attrs["progress"],
            list(zip(saved["train_mse"], saved["test_mse"], strict=True)),
        )
        for parameter in self.parameters if self.settings["optimiser"] == "adam" else ():
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.optimiser.state[parameter] = moments | {"step": torch.tensor(self.progress)}
        for tensors, vector in zip(self._state(), saved["state"], strict=True):
            for tensor, values in zip(tensors, torch.tensor(vector).split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(values.view_as(tensor))

    def arrays(self) -> dict:
        train, test = np.array(self.errors).T
        graph = isinstance(self.target, DegreeCount)
        drawn = (
            {"subset": (("degree",), self.target.subset)}
            if graph
            else {"plane": (("position", "axis"), self.target.plane)}
        )
        state = torch.stack([parameters_to_vector(tensors) for tensors in self._state()]).detach()
        tensors = drawn | {
            "label_mean": ((), self.mean),
            "label_std": ((), self.deviation),
            "state": (("part", "parameter"), state),
        }
        curves = {"train_mse": (("step",), train), "test_mse": (("step",), test)}
        return curves | {name: (axes, np.asarray(values)) for name, (axes, values) in tensors.items()}


def start(run: Run, _inputs: list[Record], saved: Record | None) -> Computation:
    torch.set_num_threads(1)  # Long float32 training would amplify any change in the order of a sum.
    return Training(run, saved)
