"""Training in torch: one loop for every part, every optimiser and every source of batches."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ...errors import UserCodeError
from ...freezing import Frozen
from ...kernels.layout import Fence
from ...model.problem import Problem, unit
from ...model.reduction import Network, span_of
from ...nn.devices import usable_device
from ..own_parts import running
from ..settings import RunSettings
from .literal import Literal
from .optimisers import NAMED, SGD
from .own_optimiser import CLAIM, OwnOptimiser, examined_memory
from .packing import pack, unpack
from .parts import Parts
from .planning import commutes_with_rotations, optimiser_memory
from .sources import Source
from .without_inputs import WithoutInputs

_SCHEDULED_AT_ONCE = 1024


def literal(
    run: RunSettings, problem: Problem, device: str = "cpu", inputs: np.ndarray | None = None
) -> "TorchTraining":
    parts = Parts(run, usable_device(device), problem)
    return TorchTraining(run, parts, Literal(run, problem, parts, inputs))


def without_inputs(run: RunSettings, problem: Problem, device: str = "cpu") -> "TorchTraining":
    if isinstance(run.optimiser, Frozen):
        memory = examined_memory(run.optimiser)
    else:
        memory = optimiser_memory(run) if commutes_with_rotations(run) else None
    parts = Parts(run, usable_device(device), problem)
    return TorchTraining(run, parts, WithoutInputs(run, problem, parts, memory), memory)


def _numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


class TorchTraining:
    """`room` is how many arrays like the weights the optimiser may keep, if the source compresses them."""

    def __init__(self, run: RunSettings, parts: Parts, source: Source, room: int | None = None) -> None:
        self.run, self.source, self.room, self.device = run, source, room, source.starts.device
        self.weights, self.parts = source.starts.clone().requires_grad_(), parts
        self.sphere, self.directions = run.weights == "sphere", _numpy(source.directions)
        units = unit(self.directions)
        self.probes = torch.tensor(np.vstack([units, span_of(units)]), device=self.device)
        self._factors = lru_cache(1)(lambda first: run.schedule_at(first + np.arange(_SCHEDULED_AT_ONCE)).tolist())

        step_size, biases = run.actual_step_size, [] if self.parts.biases is None else [self.parts.biases]
        kinds = ([self.weights], step_size), (self.parts.outer, run.readout_rate * step_size), (biases, step_size)
        self.named: list[SGD] = []
        self.own: list[OwnOptimiser] = []
        with self.parts.random_numbers(-2):
            for parameters, size in kinds:
                if not isinstance(run.optimiser, Frozen):
                    self.named += [NAMED[run.optimiser.name](run, parameter, size) for parameter in parameters]
                elif parameters:
                    self.own.append(OwnOptimiser(run.optimiser, parameters, size))
        self.changing = self._changing(biases)

    def _changing(self, biases: list[Tensor]) -> list[Tensor]:
        """The tensors of a saved state. Those that the compiled engine also has come first, and in its order."""
        run, readout, memories = self.run, self.parts.readout, [each.memory for each in self.named]
        first = [self.weights, *(memories[0] if run.momentum else [])]
        if run.readout_rate:
            first += [readout, memories[1][0] if run.momentum and not run.head else torch.zeros_like(readout)]
        rest = [*biases, *(tensor for memory in memories for tensor in memory)]
        return first + [tensor for tensor in rest if not any(tensor is each for each in first)]

    def _move(self, t: int, gradient: Tensor) -> None:
        weights, masks = self.weights, self.source.masks
        weights.grad = gradient
        if masks is not None:
            gradient.mul_(masks)
        if self.sphere:
            gradient.addcmul_(torch.linalg.vecdot(gradient, weights)[:, None], weights, value=-1)
        factor = self._factors(t - t % _SCHEDULED_AT_ONCE)[t % _SCHEDULED_AT_ONCE]
        for optimiser in self.own or self.named:
            optimiser.step(t, factor)
        if masks is not None:  # An optimiser such as Muon mixes the weights.
            weights.mul_(masks)
        if self.sphere:
            weights.div_(torch.linalg.vector_norm(weights, dim=-1, keepdim=True))

    def _learn(self, step: int) -> None:
        """Train on one batch, as often as the run repeats it."""
        for t in range(step * self.run.repeats, (step + 1) * self.run.repeats):
            labels, u = self.source.batch(step, self.weights)
            gradient = self.source.gradient(self.parts.pull(labels, u, self.weights))
            self._move(t, gradient if self.weights.grad is None else gradient.add_(self.weights.grad))
        if self.room is not None:
            if len(memory := (self.own or self.named)[0].memory) > self.room:
                raise UserCodeError(f"The optimiser keeps more arrays than in its first steps. Drop `{CLAIM}`.")
            self.source.compress([self.weights, *memory])

    @torch.no_grad()
    def advance(self, samples: float, until: float, fence: Fence) -> float:
        while samples < until:
            with self.parts.random_numbers(step := int(samples) // self.run.batch):
                self._learn(step)
            samples += self.run.batch
            overlaps, lengths = self.observe()
            if not (((fence.lower < overlaps) & (overlaps < fence.upper)).all() and (lengths < fence.length).all()):
                break
        return samples

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        weights = self.weights.detach()
        whole = torch.linalg.vector_norm(weights, dim=-1).cpu().numpy()
        # An overflowing length scales a weight to zero, which is as broken as NaN.
        sound = abs(whole - 1) < 0.01 if self.sphere else whole < math.inf
        cosines = (self.probes @ weights.T).cpu().numpy().T / np.where(sound, whole + (whole == 0), math.nan)[:, None]
        return cosines[:, : len(self.directions)], np.sqrt(np.square(cosines[:, len(self.directions) :]).sum(1))

    def _head(self, u: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        assert self.parts.head is not None
        with self.parts.random_numbers(-3):
            return _numpy(self.parts.head.evaluate(*(torch.tensor(each, device=self.device) for each in (u, lengths))))

    def network(self) -> Network:
        parts = self.parts
        return Network(
            self.directions.copy(),
            _numpy(self.weights),
            _numpy(parts.readout),
            None if parts.biases is None else _numpy(parts.biases),
            None if self.run.covariance is None else self.source.deviations,
            self._head if parts.head else None,
        )

    def save(self) -> np.ndarray:
        """The weights (s, n), or if more than they change, one row that begins with them."""
        rows = list(map(_numpy, self.changing))
        if (head := self.parts.head) or self.own:
            with running("head", head.part.code) if head else running("optimiser", self.own[0].code):
                rows.append(pack([head.module.state_dict() if head else {}, *(each.state() for each in self.own)]))
        return np.concatenate(rows, None) if rows[1:] else rows[0]

    @torch.no_grad()
    def restore(self, state: np.ndarray) -> None:
        *rows, rest = np.split(state.ravel(), np.cumsum([tensor.numel() for tensor in self.changing]))
        for tensor, row in zip(self.changing, rows, strict=True):
            tensor.copy_(torch.tensor(row).view_as(tensor))
        if len(rest):
            head, *states = unpack(rest)
            if self.parts.head:
                self.parts.head.module.load_state_dict(head)
            for optimiser, own in zip(self.own, states, strict=True):
                optimiser.restore(own)
