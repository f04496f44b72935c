"""Batches of inputs in R^d: fresh ones, a user's own, or the rows of a data set.

Fresh ones are the ambient engine's samples, also when the reduced engine takes literal steps. It does so where a step
without inputs cannot serve or saves nothing: with `data` or `repeats`, or where the number of vectors is not far below
d or the batch. The weights and the optimiser always stay in float64.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...kernels.draws import PADDING, fill_normals
from ...kernels.variations import choose_shifts, draw_variation
from ...model.problem import Problem
from ...model.streams import stream_key
from ...nn.students import GroupAction
from ..settings import AMBIENT_BLOCK as BLOCK
from ..settings import RunSettings
from ..variations import variation_of
from .parts import Parts
from .planning import single_precision


class Samples(NamedTuple):
    inputs: Tensor  # (count, d)
    labels: Tensor  # (count,), with their noise
    shifts: Tensor | None  # (count, q): the elements h that each input is augmented with


def _product(left: Tensor, right: Tensor) -> Tensor:
    """NumPy's large products take a quarter less time than torch's on AMD's processors."""
    if left.dtype == torch.float32 and left.is_cpu:
        with np.errstate(all="ignore"):
            return torch.from_numpy(left.numpy() @ right.numpy(force=True))
    return left @ right


class Literal:
    """All weights, and all procedures of one seed, see the same samples."""

    def __init__(self, run: RunSettings, problem: Problem, parts: Parts, inputs: np.ndarray | None = None) -> None:
        self.run, self.data, self.given, self.parts = run, problem.data, inputs, parts
        self.precision = torch.float32 if single_precision(run) else torch.float64
        self.key, self.variation = stream_key(run.d, run.r, run.seed, "inputs", run.group), variation_of(run, BLOCK)
        self.directions, self.starts = self._tensor(problem.directions()), self._tensor(problem.starts)
        self.masks = None if problem.masks is None else self._tensor(problem.masks)
        self.deviations = run.deviations
        self.group = GroupAction(run.d, run.student.group).to(parts.device)
        # Samples are drawn for several small batches at once, and a data set is shuffled for a whole epoch.
        self.steps_at_once = math.ceil(max(BLOCK, run.training_rows if run.data else 0) / run.batch)
        self.drawn: tuple[int, Samples] | None = None

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values).to(self.parts.device)

    def _fresh_inputs(self, blocks: range) -> np.ndarray:
        size = BLOCK * self.run.d
        out = np.empty(len(blocks) * size + PADDING, np.float32)
        for place, block in enumerate(blocks):
            fill_normals(self.key, block, 0, out[place * size :], size)
        return out[:-PADDING].reshape(-1, self.run.d)

    def _variations(self, blocks: range) -> tuple[np.ndarray, np.ndarray]:
        """The noise on each label of some blocks, and each sample's shifts."""
        variation = self.variation
        noise, shifts = np.empty((len(blocks), BLOCK)), np.empty((len(blocks) * BLOCK, variation.shifts), int)
        for place, block in enumerate(blocks):
            draw_variation(variation, self.key, block)
            noise[place] = variation.errors[:BLOCK]
            for sample in range(BLOCK if variation.shifts else 0):
                choose_shifts(variation, sample)
                shifts[place * BLOCK + sample] = variation.chosen[: variation.shifts]
        return variation.noise * noise.ravel(), shifts

    @cached_property
    def _noise_by_row(self) -> np.ndarray:
        """A given row keeps the noise of its first visit, so that repeated rows are a finite data set."""
        assert self.given is not None
        noise, _ = self._variations(range(math.ceil(len(self.given) / BLOCK)))
        _, first, which = np.unique(self.given + 0.0, axis=0, return_index=True, return_inverse=True)
        return noise[first[which.ravel()]]

    def samples(self, first: int, count: int) -> Samples:
        """Some consecutive samples of the run."""
        blocks = range(first // BLOCK, math.ceil((first + count) / BLOCK))
        wanted = slice(first % BLOCK, first % BLOCK + count)
        noise, shifts = (values[wanted] for values in self._variations(blocks))
        if self.data is not None:
            rows = self.data.rows(first, count)
            inputs = self.data.inputs[rows]
        elif self.given is not None:
            inputs, noise = self.given[first : first + count], self._noise_by_row[first : first + count]
        else:
            inputs = self._fresh_inputs(blocks)[wanted]
            if self.run.covariance is not None:
                inputs = inputs * self.deviations
        x = self._tensor(inputs).to(self.precision)
        if self.data is not None:
            labels = self._tensor(self.data.labels[rows])
        else:
            labels = self.parts.labels((x @ self.directions.to(self.precision).T).double(), first) + self._tensor(noise)
        augments = self.run.shifts and self.run.method.copies_inputs
        return Samples(x, labels, self._tensor(shifts) if augments else None)

    def batch(self, step: int, weights: Tensor) -> tuple[Tensor, Tensor]:
        (chunk, place), size = divmod(step, self.steps_at_once), self.run.batch
        if self.drawn is None or self.drawn[0] != chunk:
            self.drawn = chunk, self.samples(chunk * self.steps_at_once * size, self.steps_at_once * size)
        samples, rows = self.drawn[1], slice(place * size, (place + 1) * size)
        x, shifts = samples.inputs[rows], None if samples.shifts is None else samples.shifts[rows]
        # <h w, x> is <w, h^(-1) x>, so the group can act on whichever are fewer: the weights or the inputs.
        moves = self.group.inverse_orbit, self.group.orbit
        on_inputs, on_weights = moves if self.parts.tied else reversed(moves)
        self.weights, self.met, self.filters = weights, x, weights
        if shifts is not None:
            self.met = torch.cat(list(map(self.group.orbit, x, shifts)))
        elif self.group.r > 1 and size <= len(weights):
            self.met = on_inputs(x).flatten(0, 1)
        elif self.group.r > 1:
            with torch.enable_grad():
                self.filters = on_weights(weights).transpose(0, 1).flatten(0, 1)
        u = _product(self.met, self.filters.to(self.precision).T)
        return samples.labels[rows], u.view(size, -1, len(weights))

    def gradient(self, pull: Tensor) -> Tensor:
        gradient = _product(pull.reshape(len(self.met), -1).to(self.precision).T, self.met).double()
        if self.filters is self.weights:
            return gradient
        return torch.autograd.grad(self.filters, self.weights, gradient)[0]

    def compress(self, vectors: list[Tensor]) -> None:
        """Vectors in R^d have all the room that they need."""
