"""The training that the companion studies share: an optimiser that can be saved, and epochs with early stopping."""

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ..store.shards import Record

_MOMENTS = ("exp_avg", "exp_avg_sq")


def stream(purpose: str, *numbers: int) -> np.random.Generator:
    """Random numbers that depend on nothing but what they are for."""
    return np.random.default_rng([*numbers, *purpose.encode()])


def seed_torch(purpose: str, *numbers: int, every_device: bool = False) -> None:
    """Layers draw their first weights from PyTorch's generator for the CPU, and dropout its masks from its device's."""
    seed = int(stream(purpose, *numbers).integers(2**63))
    (torch.manual_seed if every_device else torch.default_generator.manual_seed)(seed)  # The first is far slower.


def _packed(tensors: Iterable[Tensor]) -> np.ndarray:
    return torch.cat([tensor.detach().flatten().float() for tensor in tensors]).numpy(force=True)


@torch.no_grad()
def _unpack(vector: np.ndarray, tensors: list[Tensor]) -> None:
    for tensor, values in zip(tensors, torch.tensor(vector).split([t.numel() for t in tensors]), strict=True):
        tensor.copy_(values.view_as(tensor))


class Descent:
    """Adam or plain SGD on a model, with all its state in one array."""

    def __init__(self, model: nn.Module, rate: float, optimiser: str = "adam") -> None:
        parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.optimiser = (torch.optim.Adam if optimiser == "adam" else torch.optim.SGD)(parameters, lr=rate, fused=True)
        self.parts: list[list[Tensor]] = [list(parameters)]
        if optimiser == "adam":
            for parameter in parameters:
                moments = {name: torch.zeros_like(parameter) for name in _MOMENTS}
                self.optimiser.state[parameter] = moments | {"step": torch.zeros((), device=parameter.device)}
            self.parts += [[self.optimiser.state[parameter][name] for parameter in parameters] for name in _MOMENTS]

    def step(self, loss: Tensor, *, rate: float | None = None, clip: float = 0) -> None:
        """`clip` bounds the norm of the gradient, unless it is 0."""
        self.optimiser.zero_grad()
        loss.backward()
        if clip:
            nn.utils.clip_grad_norm_(self.parts[0], clip)
        if rate is not None:
            self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()

    def state(self) -> tuple[tuple[str, ...], np.ndarray]:
        """The parameters, and Adam's two moments of them."""
        return ("part", "parameter"), np.stack([_packed(tensors) for tensors in self.parts])

    def restore(self, state: np.ndarray, steps: float) -> None:
        for tensors, vector in zip(self.parts, state, strict=True):
            _unpack(vector, tensors)
        for entry in self.optimiser.state.values():
            entry["step"].fill_(steps)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    rate: float
    decay: float = 1  # of the rate, each epoch
    warmup: int = 0  # steps over which the rate rises linearly
    clip: float = 0
    patience: float = math.inf  # epochs without a better validation score
    keep_best: bool = True  # or else the last model


class Task(Protocol):
    examples: int
    """The size of the training set."""

    def loss(self, model: Callable[[Any], Tensor], picks: Tensor) -> Tensor:
        """The mean over some training examples."""

    def validate(self, model: Callable[[Any], Tensor]) -> float:
        """Higher is better."""

    def test(self, model: Callable[[Any], Tensor]) -> dict:
        """The run's results, as {name: (axes, array)}."""


class EpochTraining:
    """Adam on shuffled minibatches, validated after each epoch. The test set is read once, by the model that is kept.

    A loss that is not finite ends the run as diverged, and the best model so far is tested.
    The model and the task's data must be on one device. What is saved does not depend on which.

    Its cube has `train_loss` and `validation` over `epoch`, where epoch 0 is the start and a higher score is better.
    It also has `epochs_run`, the `kept_epoch` that was tested, and the count of `parameters`. A kept model takes 20
    bytes a parameter, with its optimiser's state.
    """

    def __init__(self, model: nn.Module, task: Task, schedule: Schedule, seed: int, saved: Record | None) -> None:
        self.model, self.task, self.schedule, self.seed = model, task, schedule, seed
        self.descent = Descent(model, schedule.rate)
        self.tensors: list[Tensor] = list(model.state_dict().values())
        self.device = self.tensors[0].device
        self.batch = min(schedule.batch, task.examples)
        self.steps_an_epoch = task.examples // self.batch  # The remainder differs from one epoch to the next.
        self.order: Tensor | None = None
        self.progress, self.diverged = 0.0, False
        self.losses: list[float] = []
        self.scores: list[float] = []
        if saved:
            self._restore(saved)
        else:
            self._end_epoch()

    @property
    def _best_epoch(self) -> int:
        return int(np.argmax(np.nan_to_num(self.scores, nan=-math.inf)))

    @property
    def finished(self) -> bool:
        epoch = len(self.scores) - 1
        return self.diverged or epoch >= self.schedule.epochs or epoch - self._best_epoch > self.schedule.patience

    @property
    def done(self) -> bool:
        return self.finished

    @torch.no_grad()
    def _end_epoch(self) -> None:
        self.scores.append(self.task.validate(self.model.eval()))
        if self._best_epoch == len(self.scores) - 1:
            self.best = _packed(self.tensors)
        self.model.train()
        self.losses.append(0.0)
        self.order = None

    def advance(self) -> None:
        step, schedule = int(self.progress), self.schedule
        epoch, place = divmod(step, self.steps_an_epoch)
        if self.order is None:
            self.order = torch.tensor(stream("order", self.seed, epoch).permutation(self.task.examples)).to(self.device)
        seed_torch("dropout", self.seed, step, every_device=self.device.type != "cpu")
        loss = self.task.loss(self.model, self.order[place * self.batch :][: self.batch])
        if not loss.isfinite():
            self.diverged = True
            return
        rate = schedule.rate * schedule.decay**epoch * min(1, (step + 1) / max(schedule.warmup, 1))
        self.descent.step(loss, rate=rate, clip=schedule.clip)
        self.losses[-1] += loss.item() / self.steps_an_epoch
        self.progress += 1
        if place + 1 == self.steps_an_epoch:
            self._end_epoch()

    def _restore(self, saved: Record) -> None:
        self.progress = float(saved["steps"]) if "steps" in saved.arrays else saved.attrs["progress"]
        self.best, self.diverged = saved["best"], "diverged" in saved.arrays and bool(saved["diverged"])
        self.losses, self.scores = saved["losses"].tolist(), saved["validation"].tolist()
        _unpack(saved["model"], self.tensors)
        self.descent.restore(saved["state"], self.progress)

    def _state(self) -> dict:
        curves = {"validation": self.scores, "losses": self.losses}
        models = {"model": _packed(self.tensors), "best": self.best}
        return (
            {name: (("epoch",), np.array(values)) for name, values in curves.items()}
            | {name: (("entry",), values) for name, values in models.items()}
            | {"state": self.descent.state()}
            | scalar_arrays(steps=self.progress, diverged=self.diverged)
        )

    def kept(self) -> tuple[int, dict]:
        return len(self.scores) - 1 + self.diverged, self._state()  # A shorter training would not have diverged.

    @property
    def _keeps_best(self) -> bool:
        return self.schedule.keep_best or self.diverged

    def trained_model(self) -> nn.Module:
        model = copy.deepcopy(self.model)
        if self._keeps_best:
            _unpack(self.best, list(model.state_dict().values()))
        return model.eval()

    @torch.no_grad()
    def arrays(self) -> dict:
        if not self.finished:
            return self._state()
        epochs = len(self.scores) - 1
        scalars = {
            "epochs_run": epochs,
            "kept_epoch": self._best_epoch if self._keeps_best else epochs,
            "diverged": self.diverged,
            "parameters": sum(parameter.numel() for parameter in self.descent.parts[0]),
        }
        curves = {"validation": self.scores, "train_loss": [math.nan, *self.losses[:-1]]}
        arrays = {name: (("epoch",), np.array(values)) for name, values in curves.items()}
        return arrays | scalar_arrays(**scalars) | self.task.test(self.trained_model())


def scalar_arrays(**values: Any) -> dict:
    return {name: ((), np.array(float(value))) for name, value in values.items()}
