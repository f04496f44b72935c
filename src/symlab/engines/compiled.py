"""SGD in Numba for the general model: the compiled ambient engine, and the reduced one where no chain serves."""

import math

import numpy as np

from ..kernels.draws import PADDING
from ..kernels.layout import Fence, padded_to
from ..kernels.network import layout, training, watch
from ..model.problem import Problem
from ..model.reduction import Network
from . import spaces
from .compiled_model import drift_of, student_of, teacher_of, work_of, zeros
from .feeds import Feeder
from .settings import RunSettings
from .shells import can_compress
from .spaces import up
from .variations import variation_of


def _place(bundles: np.ndarray, first: int, vectors: np.ndarray) -> None:
    for lane, vector in enumerate(vectors, first):
        bundles[lane // 8, :, : vector.shape[1], lane % 8] = vector


class CompiledSGD:
    """Exact, unless it leaps. Tied and augmented share one loop here, so it cannot test their identity."""

    def __init__(self, settings: RunSettings, problem: Problem) -> None:
        self.settings = settings
        in_full = settings.engine == "ambient" or not can_compress(settings)
        self.setting = setting = (spaces.literal if in_full else spaces.reduced)(settings, problem)
        space, width, batch, columns = setting.space, settings.width, settings.batch, setting.columns
        lanes, shape = up(width, 8), (len(space.rows), columns, 8)

        support = zeros(0 if problem.masks is None else lanes // 8, *shape)
        if problem.masks is not None:
            _place(support, 0, problem.masks[:, None])
        teacher, student = teacher_of(settings, setting), student_of(settings, setting.table, support.ravel())
        drift = drift_of(settings, setting)
        self.model = space, teacher, student, variation_of(settings, space.block), drift

        plain = student.rule.kind == layout.SGD and problem.masks is None
        self.moments = 2 if student.rule.kind == layout.ADAM else 1
        remembered = self.moments if settings.momentum or student.rule.kind == layout.ADAM else 0
        # Any step but plain SGD's needs room for a moment, even if it forgets it.
        bundles = lanes // 8 * (1 + (remembered if plain else self.moments))
        self.saved_lanes = range(0, lanes * (1 + remembered), lanes)
        self.state = layout.State(zeros(bundles, *shape), zeros(3, lanes), zeros(3, lanes), np.zeros(2))
        _place(self.state.weights, 0, setting.starts)
        self.state.readout[0, :width] = settings.signal.sign if problem.readout is None else problem.readout
        self.state.biases[0, :width] = 0 if problem.biases is None else problem.biases

        self.batch = layout.Batch(
            drawn=np.full(2, -1),
            normals=np.zeros(space.offsets[-1] + PADDING, np.float32),
            chi_squares=np.zeros((space.block * len(space.rows), layout.ROUND + PADDING), np.float32),
            inputs=zeros(batch, setting.input_rows, columns),
            labels=np.zeros(batch),
            used=padded_to(np.ones((batch, student.copies)), batch, len(student.real_copies)),
        )
        self.work = work_of(teacher, student, drift, batch, columns, 0 if plain else lanes // 8 * math.prod(shape))
        anchors, overlaps = zeros(lanes // 8, len(teacher.directions), 8), np.zeros((width, settings.directions))
        self.watch = layout.Watch(anchors, overlaps, np.zeros(width), zeros(2, lanes), settings.is_open)
        self.feeder = Feeder(settings, setting, problem.data)

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        while True:
            feed, end = self.feeder.at(samples)
            arrays = self.state, self.batch, self.work, self.watch, feed
            samples = training.advance(*self.model, *arrays, fence, float(samples), float(min(end, until)))
            if not end <= samples < until:
                return samples

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        watch.observe(self.model[1], self.model[2].sphere, self.state.weights, self.watch, self.work.first)
        return self.watch.overlaps.copy(), self.watch.lengths.copy()

    def _vectors(self, first: int) -> np.ndarray:
        lanes = first + np.arange(self.settings.width)
        return self.state.weights[lanes // 8, :, :, lanes % 8]

    def network(self) -> Network:
        run, setting = self.settings, self.setting
        directions = padded_to(setting.directions, *setting.directions.shape[:2], setting.columns)
        return Network(
            setting.by_site(directions),
            setting.by_site(self._vectors(0)),
            self.state.readout[0, : run.width].copy(),
            self.state.biases[0, : run.width].copy() if run.bias else None,
            setting.deviations,
        )

    def _scalars(self) -> list[np.ndarray]:
        """Views of all that changes beside the weights and their moments."""
        run, state = self.settings, self.state
        trained = [part for part, moves in ((state.readout, run.readout_rate), (state.biases, run.bias)) if moves]
        return [part[: 1 + self.moments, : run.width] for part in trained] + ([state.clock] if run.leaps else [])

    def save(self) -> np.ndarray:
        """The weights, and then whatever else changes."""
        vectors = [self._vectors(first) for first in self.saved_lanes]
        if self.setting.space.literal:
            vectors = [self.setting.by_site(part) for part in vectors]
        parts = vectors + self._scalars()
        return np.concatenate(parts, None) if parts[1:] else parts[0]

    def restore(self, state: np.ndarray) -> None:
        settings, state, (_, rows, columns, _) = self.settings, state.ravel(), self.state.weights.shape
        size = settings.width * (settings.d if self.setting.space.literal else rows * columns)
        for first in self.saved_lanes:
            _place(self.state.weights, first, state[:size].reshape(settings.width, rows, -1))
            state = state[size:]
        for part in self._scalars():
            part[:], state = state[: part.size].reshape(part.shape), state[part.size :]
