"""Batches of inputs in R^d: fresh ones, a user's own, or the rows of a data set."""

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
from .sources import Batch


class Samples(NamedTuple):
    inputs: Tensor  # (count, d)
    z: Tensor | None
    offsets: Tensor
    shifts: Tensor | None  # (count, q): the elements h that each input is augmented with


class Literal:
    """All weights, and all procedures of one seed, see the same samples. Products with them are in `precision`."""

    def __init__(
        self,
        run: RunSettings,
        problem: Problem,
        device: torch.device,
        inputs: np.ndarray | None = None,
        precision: torch.dtype = torch.float64,
    ) -> None:
        self.run, self.data, self.given, self.device, self.precision = run, problem.data, inputs, device, precision
        self.key, self.variation = stream_key(run.d, run.r, run.seed, "inputs", run.group), variation_of(run, BLOCK)
        self.directions, self.starts = self._tensor(problem.directions()), self._tensor(problem.starts)
        self.masks = None if problem.masks is None else self._tensor(problem.masks)
        self.deviations = run.deviations
        self.group = GroupAction(run.d, run.student.group).to(device)
        # Samples are drawn for several small batches at once, and a data set is shuffled for a whole epoch.
        self.steps_at_once = math.ceil(max(BLOCK, run.training_rows if run.data else 0) / run.batch)
        self.drawn: tuple[int, Samples] | None = None

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values).to(self.device)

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
        offsets, shifts = (values[wanted] for values in self._variations(blocks))
        if self.data is not None:
            rows = self.data.rows(first, count)
            inputs, offsets = self.data.inputs[rows], self.data.labels[rows]
        elif self.given is not None:
            inputs, offsets = self.given[first : first + count], self._noise_by_row[first : first + count]
        else:
            inputs = self._fresh_inputs(blocks)[wanted]
            if self.run.covariance is not None:
                inputs = inputs * self.deviations
        x = self._tensor(inputs).to(self.precision)
        z = None if self.data is not None else (x @ self.directions.to(self.precision).T).double()
        augments = self.run.shifts and self.run.method.copies_inputs
        return Samples(x, z, self._tensor(offsets), self._tensor(shifts) if augments else None)

    def batch(self, step: int, weights: Tensor) -> Batch:
        (chunk, place), size = divmod(step, self.steps_at_once), self.run.batch
        if self.drawn is None or self.drawn[0] != chunk:
            self.drawn = chunk, self.samples(chunk * self.steps_at_once * size, self.steps_at_once * size)
        samples, rows = self.drawn[1], slice(place * size, (place + 1) * size)
        x = samples.inputs[rows]
        if self.group.r == 1:
            self.copies = x[:, None]
        elif self.run.student.tied:
            self.copies = self.group.inverse_orbit(x)  # <h w, x> is <w, h^(-1) x>.
        elif samples.shifts is None:
            self.copies = self.group.orbit(x)
        else:
            self.copies = torch.stack(list(map(self.group.orbit, x, samples.shifts[rows])))
        u = self.copies @ weights.to(self.precision).T
        return Batch(None if samples.z is None else samples.z[rows], u.double(), samples.offsets[rows])

    def gradient(self, pull: Tensor) -> Tensor:
        return (pull.flatten(0, 1).to(self.precision).T @ self.copies.flatten(0, 1)).double()

    def compress(self, vectors: list[Tensor]) -> None:
        """Vectors in R^d have all the room that they need."""
