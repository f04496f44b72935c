"""SGD in Numba for the general model: the compiled ambient engine, and the reduced one where no chain serves."""

import math

import numpy as np

from ..kernels.draws import PADDING
from ..kernels.layout import Fence, aligned, padded_to
from ..kernels.network import layout, leaps, training, watch
from ..model.activations import NAMES
from ..model.links import Link
from ..model.parts import pulls
from ..model.problem import Problem
from ..model.reduction import Network, span_of
from . import spaces
from .settings import RunSettings
from .variations import pace_of, variation_of


def _up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _zeros(*shape: int) -> np.ndarray:
    return aligned(np.zeros(shape))


def _table(values: np.ndarray) -> np.ndarray:
    return padded_to(values, _up(len(values), 4), _up(values.shape[1], 8))


def _shape(link: Link) -> layout.Shape:
    if link.polynomial:
        return layout.Shape(layout.POLYNOMIAL, link.powers, link.slope_powers)
    return layout.Shape(layout.RELU + NAMES.index(link.label), np.zeros(1), np.zeros(1))


def _teacher(settings: RunSettings, setting: spaces.Setting, columns: int) -> layout.Teacher:
    directions, (rows, within) = setting.directions[:, setting.taught], setting.taught.nonzero()
    shares = padded_to(np.full(len(directions), len(directions) ** -0.5), _up(len(directions), 8))
    tables = _table(directions.T), _table(span_of(directions).T)
    return layout.Teacher(_shape(settings.link), rows * columns + within, *tables, shares)


def _student(settings: RunSettings, table: np.ndarray) -> layout.Student:
    student, optimiser = settings.student, settings.update_rule
    return layout.Student(
        _shape(student.activation),
        settings.width,
        table.shape[1],
        (settings.width * student.symmetry.order) ** -0.5,
        _table(table),
        _table(table.T),
        np.array_equal(table, np.eye(len(table))),
        padded_to(np.ones(settings.width), _up(settings.width, 8)),
        settings.eta / math.sqrt(settings.r) / settings.batch,
        optimiser.sphere,
        float(optimiser.readout_rate),
        float(optimiser.momentum),
        optimiser.repeats,
    )


def _drift(settings: RunSettings, setting: spaces.Setting) -> leaps.Drift:
    vectors, phi = np.zeros((0, 0)), np.zeros(2)
    if settings.leaps:
        by_site = pulls(settings.teacher, settings.student.group, setting.by_site(setting.directions))
        vectors = setting.by_block(by_site)[:, setting.taught]
        phi = settings.signal.powers * settings.directions / len(vectors)
    pushes = _zeros(settings.width, _up(vectors.shape[1], 8) + 8)
    return leaps.Drift(
        pace_of(settings)._replace(phi_slope=np.polyder(phi)), phi, _table(vectors.T), _table(vectors), pushes
    )


class CompiledSGD:
    """Exact, unless it leaps. Tied and augmented share one loop here, so it cannot test their identity."""

    def __init__(self, settings: RunSettings, problem: Problem) -> None:
        self.settings = settings
        self.setting = setting = (spaces.literal if settings.engine == "ambient" else spaces.reduced)(settings, problem)
        space, rows, width, batch = setting.space, setting.space.rows, settings.width, settings.batch
        widest = int((rows[:, layout.KEPT] + space.block * rows[:, layout.GROWTH]).max())
        columns, lanes = _up(max(widest, setting.starts.shape[2]), 4) + 8, _up(width, 8)
        teacher, student = _teacher(settings, setting, columns), _student(settings, setting.table)
        drift, (entries, copies) = _drift(settings, setting), student.synthesis.shape
        self.model = space, teacher, student, variation_of(settings, space.block), drift

        bundles = lanes // 8 * (2 if settings.momentum else 1)
        readout = padded_to(np.full((1, width), settings.signal.sign), 2, lanes)
        self.state = layout.State(_zeros(bundles, len(rows), columns, 8), readout, np.zeros(2))
        self._place(0, setting.starts)
        self.batch = layout.Batch(
            drawn=np.full(2, -1),
            normals=np.zeros(space.offsets[-1] + PADDING, np.float32),
            chi_squares=np.zeros((space.block * len(rows), layout.ROUND + PADDING), np.float32),
            inputs=_zeros(batch, setting.input_rows, columns),
            labels=np.zeros(batch),
            used=padded_to(np.ones((batch, student.copies)), batch, copies),
        )
        longest = 8 + max(columns, entries, copies, *teacher.directions.shape, *drift.pulls.shape)
        rows_of_work = (_zeros(max(lanes * copies, longest)) for _ in range(4))
        self.work = layout.Work(_zeros(entries, lanes), _zeros(batch, entries, lanes), _zeros(3, lanes), *rows_of_work)
        anchors, overlaps = _zeros(lanes // 8, len(teacher.directions), 8), np.zeros((width, settings.directions))
        self.watch = layout.Watch(anchors, overlaps, np.zeros(width), _zeros(2, lanes))

    def _place(self, first: int, vectors: np.ndarray) -> None:
        for lane, vector in enumerate(vectors, first):
            self.state.weights[lane // 8, :, : vector.shape[1], lane % 8] = vector

    def _vectors(self, first: int) -> np.ndarray:
        lanes = first + np.arange(self.settings.width)
        return self.state.weights[lanes // 8, :, :, lanes % 8]

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        arrays = self.state, self.batch, self.work, self.watch
        return training.advance(*self.model, *arrays, fence, float(samples), float(until))

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        watch.observe(self.model[1], self.model[2].sphere, self.state.weights, self.watch, self.work.first)
        return self.watch.overlaps.copy(), self.watch.lengths.copy()

    def network(self) -> Network:
        setting, weights = self.setting, self._vectors(0)
        directions = np.pad(setting.directions, [(0, 0), (0, 0), (0, weights.shape[2] - setting.directions.shape[2])])
        readout = self.state.readout[0, : len(weights)].copy()
        return Network(setting.by_site(directions), setting.by_site(weights), readout)

    def save(self) -> np.ndarray:
        """The weights, and then whatever else changes. In R^d this is laid out as the torch engine's state is."""
        settings, state, lanes = self.settings, self.state, self.state.readout.shape[1]
        vectors = [self._vectors(first) for first in range(0, 8 * len(state.weights), lanes)]
        if self.setting.space.literal:
            vectors = [self.setting.by_site(part) for part in vectors]
        if settings.readout_rate:
            vectors.append(state.readout[:, : settings.width])
        if settings.leaps:
            vectors.append(state.clock)
        return np.concatenate(vectors, None) if vectors[1:] else vectors[0]

    def restore(self, state: np.ndarray) -> None:
        settings, state, (bundles, rows, columns, _) = self.settings, state.ravel(), self.state.weights.shape
        size = settings.width * (settings.d if self.setting.space.literal else rows * columns)
        for first in range(0, 8 * bundles, self.state.readout.shape[1]):
            self._place(first, state[:size].reshape(settings.width, rows, -1))
            state = state[size:]
        if settings.readout_rate:
            self.state.readout[:, : settings.width] = state[: 2 * settings.width].reshape(2, -1)
        if settings.leaps:
            self.state.clock[:] = state[-2:]
