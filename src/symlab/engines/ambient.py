"""The ambient engine: literal spherical SGD in R^d, with torch, in float64."""

import math
from collections.abc import Iterator
from itertools import count, islice

import numpy as np
import torch

from ..errors import SettingsError
from ..kernels.ambient import BLOCK
from ..kernels.layout import Fence
from ..kernels.variations import choose_shifts, draw_variation
from ..model.problem import Problem
from ..model.streams import normals, stream_key
from ..nn.cyclic import STUDENTS, Teacher
from .settings import RunSettings
from .variations import variation_of


def usable_device(name: str) -> torch.device:
    try:
        torch.zeros(1, dtype=torch.float64, device=name).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise SettingsError(f"device = {name}: torch cannot use float64 there ({reason}). Use device: cpu.") from None
    return torch.device(name)


class AmbientSGD:
    """Exact, for any width. All weights, and all procedures of one seed, see the same samples."""

    def __init__(
        self, settings: RunSettings, problem: Problem, *, device: str = "cpu", inputs: np.ndarray | None = None
    ) -> None:
        self.settings, self.inputs, self.device = settings, inputs, usable_device(device)
        self.key = stream_key(settings.d, settings.r, settings.seed, "inputs")
        self.teacher = Teacher(torch.tensor(problem.teacher), settings.r, settings.link).to(self.device)
        self.variation = variation_of(settings, BLOCK)
        starts = torch.tensor(problem.starts)
        student = STUDENTS[settings.procedure](starts, settings.r, settings.link, squared=self.variation.squared)
        self.student = student.to(self.device).requires_grad_(False)
        _, lengths, directions = torch.linalg.svd(self.teacher.orbit, full_matrices=False)
        self.span = directions[lengths > 1e-12]

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, device=self.device)

    def _inputs(self, block: int) -> np.ndarray:
        if self.inputs is not None:
            return self.inputs[block * BLOCK : (block + 1) * BLOCK]
        return normals(self.key, block, BLOCK * self.settings.d).reshape(BLOCK, -1)

    def _measure(self, weights: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        overlaps = weights @ self.teacher.orbit.T
        lengths = torch.linalg.vector_norm(weights @ self.span.T, dim=-1)
        # An overflowing length scales a weight to zero, which is as broken as NaN.
        lengths[~((torch.linalg.vector_norm(weights, dim=-1) - 1).abs() < 0.01)] = torch.nan
        return overlaps.cpu().numpy(), lengths.cpu().numpy()

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        return self._measure(self.student.weights)

    def save(self) -> np.ndarray:
        return self.student.weights.cpu().numpy().copy()

    def restore(self, state: np.ndarray) -> None:
        self.student.weights.copy_(self._tensor(state.reshape(self.student.weights.shape)))

    def samples_from(self, position: int) -> Iterator[tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]]:
        """Each input with its label, and the shifts chosen for it."""
        variation, (start, first) = self.variation, divmod(position, BLOCK)
        for block in count(start):
            inputs = self._tensor(self._inputs(block))
            draw_variation(variation, self.key, block)
            labels = self.teacher(inputs) + variation.noise * self._tensor(
                variation.errors[: len(inputs)].astype(float)
            )
            for sample in range(first if block == start else 0, len(inputs)):
                shifts = None
                if variation.shifts:
                    choose_shifts(variation, sample)
                    shifts = self._tensor(variation.chosen[: variation.shifts])
                yield inputs[sample], labels[sample], shifts

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        student, batch, stream = self.student, self.settings.batch, self.samples_from(int(samples))
        step_size = student.step_size(self.settings.eta, self.settings.shifts) / batch
        while samples < until:
            path = []
            for _ in range(min(BLOCK, math.ceil((until - samples) / batch))):
                gradients = (student.gradient(*sample) for sample in islice(stream, batch))
                student.descend(sum(gradients, next(gradients)), step_size)
                path.append(student.weights.clone())
            # Looking now and then, at every step since, spares the device a round trip for each sample.
            overlaps, lengths = self._measure(torch.stack(path))
            inside = ((fence.lower < overlaps) & (overlaps < fence.upper)).all(-1) & (lengths < fence.length)
            if not inside.all():
                crossing = int(inside.all(-1).argmin())
                student.weights.copy_(path[crossing])
                return samples + (crossing + 1) * batch
            samples += len(path) * batch
        return samples
