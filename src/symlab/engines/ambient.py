"""The ambient engine: literal SGD in R^d, with torch, in float64."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import count, islice

import numpy as np
import torch

from ..kernels.layout import Fence
from ..kernels.variations import choose_shifts, draw_variation
from ..model.problem import Problem
from ..model.reduction import Network, span_of
from ..model.streams import normals, stream_key
from ..nn.devices import usable_device
from ..nn.students import STUDENTS, Teacher
from .settings import AMBIENT_BLOCK as BLOCK
from .settings import RunSettings
from .variations import variation_of


class AmbientSGD:
    """Exact, for any width. All weights, and all procedures of one seed, see the same samples."""

    def __init__(
        self, settings: RunSettings, problem: Problem, *, device: str = "cpu", inputs: np.ndarray | None = None
    ) -> None:
        self.settings, self.inputs, self.device = settings, inputs, usable_device(device)
        self.key = stream_key(settings.d, settings.r, settings.seed, "inputs", settings.group)
        flaws = None if problem.flaws is None else torch.tensor(problem.flaws)
        self.teacher = Teacher(torch.tensor(problem.teacher), problem.symmetry, settings.link, flaws).to(self.device)
        self.variation = variation_of(settings, BLOCK)
        student = STUDENTS[settings.procedure](
            torch.tensor(problem.starts),
            settings.student.group,
            settings.student.activation,
            squared=self.variation.squared,
            readout=settings.signal.sign,
            optimiser=settings.update_rule,
            teacher_r=settings.r,
        )
        self.student = student.to(self.device).requires_grad_(False)
        self.span = self._tensor(span_of(self.teacher.orbit.cpu().numpy()))
        self.changing: list[torch.Tensor] = [self.student.weights]
        if settings.momentum:
            self.changing.append(self.student.velocity)
        if settings.readout_rate:
            self.changing += [self.student.readout, self.student.readout_velocity]

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, device=self.device)

    def _inputs(self, block: int) -> np.ndarray:
        if self.inputs is not None:
            return self.inputs[block * BLOCK : (block + 1) * BLOCK]
        return normals(self.key, block, BLOCK * self.settings.d).reshape(BLOCK, -1)

    def _label_noise(self, block: int) -> np.ndarray:
        """The noise on a block's labels. It also draws the block's shifts."""
        draw_variation(self.variation, self.key, block)
        if self.inputs is None:
            return self.variation.errors[:BLOCK].astype(float)
        return self._noise_by_row[block * BLOCK : (block + 1) * BLOCK]

    @cached_property
    def _noise_by_row(self) -> np.ndarray:
        """A given row keeps the noise of its first visit, so that repeated rows are a finite data set."""
        assert self.inputs is not None
        variation, drawn = variation_of(self.settings, BLOCK), []
        for block in range(math.ceil(len(self.inputs) / BLOCK)):
            draw_variation(variation, self.key, block)
            drawn.append(variation.errors[:BLOCK].astype(float))
        _, first, which = np.unique(self.inputs + 0.0, axis=0, return_index=True, return_inverse=True)
        return np.concatenate(drawn)[first[which.ravel()]]

    def _measure(self, weights: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        whole = torch.linalg.vector_norm(weights, dim=-1)
        lengths = torch.linalg.vector_norm(weights @ self.span.T, dim=-1) / whole
        # An overflowing length scales a weight to zero, which is as broken as NaN.
        lengths[~((whole - 1).abs() < 0.01 if self.student.optimiser.sphere else whole < math.inf)] = torch.nan
        return (weights @ self.teacher.orbit.T / whole[..., None]).cpu().numpy(), lengths.cpu().numpy()

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        return self._measure(self.student.weights)

    def network(self) -> Network:
        parts = self.teacher.orbit, self.student.weights, self.student.readout
        directions, weights, readout = (part.cpu().numpy().copy() for part in parts)
        return Network(directions, weights, readout)

    def save(self) -> np.ndarray:
        """The weights (s, d), or if more than they change, one row that begins with them."""
        parts = [part.cpu().numpy().copy() for part in self.changing]
        return np.concatenate(parts, None) if parts[1:] else parts[0]

    def restore(self, state: np.ndarray) -> None:
        saved = self._tensor(state.ravel()).split([part.numel() for part in self.changing])
        for part, values in zip(self.changing, saved, strict=True):
            part.copy_(values.view_as(part))

    def samples_from(self, position: int) -> Iterator[tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]]:
        """Each input with its label, and the shifts chosen for it."""
        variation, (start, first) = self.variation, divmod(position, BLOCK)
        for block in count(start):
            inputs = self._tensor(self._inputs(block))
            labels = self.teacher(inputs) + variation.noise * self._tensor(self._label_noise(block))
            for sample in range(first if block == start else 0, len(inputs)):
                shifts = None
                if variation.shifts:
                    choose_shifts(variation, sample)
                    shifts = self._tensor(variation.chosen[: variation.shifts])
                yield inputs[sample], labels[sample], shifts

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        batch, stream = self.settings.batch, self.samples_from(int(samples))
        while samples < until:
            path = []
            for _ in range(min(BLOCK, math.ceil((until - samples) / batch))):
                self.student.learn(list(islice(stream, batch)), self.settings.eta)
                path.append([part.clone() for part in self.changing])
            # Looking now and then, at every step since, spares the device a round trip for each sample.
            overlaps, lengths = self._measure(torch.stack([weights for weights, *_ in path]))
            inside = ((fence.lower < overlaps) & (overlaps < fence.upper)).all(-1) & (lengths < fence.length)
            if not inside.all():
                crossing = int(inside.all(-1).argmin())
                for part, values in zip(self.changing, path[crossing], strict=True):
                    part.copy_(values)
                return samples + (crossing + 1) * batch
            samples += len(path) * batch
        return samples
