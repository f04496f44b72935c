"""The ODE's coordinates, and their expected change in one step.

A vector is a row of channels for each site, and a *shell* is the channels of one variance. In each shell, a weight's
rows are kept as their coordinates along the teacher's rows, and as the inner products of what is left.
"""

import math
from typing import NamedTuple

import numpy as np

from ...model.problem import Problem
from ...model.reduction import Network, span_of
from ..settings import RunSettings
from .averages import ClosedForms, Layer, Rule


class Point(NamedTuple):
    """A state of the ODE. Weight j has the rows from j x sites on."""

    along: np.ndarray  # (shells, rows, columns)
    rest: np.ndarray  # (shells, rows, rows)
    readout: np.ndarray  # (s,)
    biases: np.ndarray  # (s,)

    def flat(self) -> np.ndarray:
        return np.concatenate(self, None)


class Equations:
    def __init__(self, run: RunSettings, problem: Problem, averages: ClosedForms | Rule) -> None:
        assert problem.readout is not None and problem.biases is not None
        self.run, self.averages, self.sites = run, averages, (sites := run.sites_apart)
        self.step_size, self.output_factor = run.actual_step_size, run.output_factor
        self.variances, shell_of, self.channels = np.unique(
            run.deviations[: run.d // sites] ** 2, return_inverse=True, return_counts=True
        )
        directions, starts = (each.reshape(-1, run.d // sites) for each in (problem.directions(), problem.starts))
        # The copies of a feature have its own rows, in another order.
        spanning = problem.teacher.reshape(-1, run.d // sites) if sites == run.teacher.group.sites else directions
        spanning = directions if run.imperfection else spanning
        columns = min(len(spanning), self.channels.max())
        taught, along = (np.zeros((len(self.channels), len(each), columns)) for each in (directions, starts))
        rest = np.zeros((len(self.channels), len(starts), len(starts)))
        for shell, channels in enumerate(np.split(np.argsort(shell_of, kind="stable"), self.channels.cumsum()[:-1])):
            basis = np.linalg.qr(spanning[:, channels].T)[0]
            taught[shell, :, : basis.shape[1]] = directions[:, channels] @ basis
            along[shell, :, : basis.shape[1]] = coordinates = starts[:, channels] @ basis
            left = starts[:, channels] - coordinates @ basis.T
            rest[shell] = left @ left.T
        self.start = Point(along, rest, problem.readout, problem.biases)
        self.directions = self._vectors(taught)
        self.span = span_of(self.directions)

        sources, signs = run.student.group.sources(sites)
        self.moves = np.eye(sites)[sources] * signs[..., None]  # (r', sites, sites): each element as a matrix
        self.meetings = np.einsum("hea,geb->hgab", self.moves, self.moves, optimize=True)
        self.free = np.ones(len(starts)) if problem.masks is None else problem.masks[:, :: run.d // sites].ravel()

    def point(self, flat: np.ndarray) -> Point:
        parts = np.split(flat, np.cumsum([part.size for part in self.start])[:-1])
        return Point(*(part.reshape(like.shape) for part, like in zip(parts, self.start, strict=True)))

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        """(shells, count x sites, columns) -> (count, sites x shells x columns), on which the groups act."""
        return rows.swapaxes(0, 1).reshape(rows.shape[1] // self.sites, -1)

    def _spread(self, columns: int) -> np.ndarray:
        """The input's variance along each coordinate of such vectors."""
        return np.tile(self.variances.repeat(columns), self.sites)

    def _traces(self, first: np.ndarray, second: np.ndarray, rest: np.ndarray) -> np.ndarray:
        """For each weight, the inner product of two parts along the teacher, plus its share of a rest's trace."""
        by_row = np.einsum("cit,cit->i", first, second) + np.einsum("cii->i", rest)
        return by_row.reshape(-1, self.sites).sum(1)

    def lengths(self, point: Point) -> np.ndarray:
        return np.sqrt(self._traces(point.along, point.along, point.rest).clip(0))

    def _layer(self, point: Point, lengths: np.ndarray) -> Layer:
        width, order = self.run.width, len(self.moves)
        copies = self.moves[:, None] @ self._vectors(point.along).reshape(width, self.sites, -1)
        vectors = np.vstack([self.directions, copies.reshape(order * width, -1)])
        covariance = vectors * self._spread(point.along.shape[2]) @ vectors.T
        rest = np.tensordot(self.variances, point.rest, 1).reshape(width, self.sites, width, self.sites)
        among = np.tensordot(self.meetings, rest, ((2, 3), (1, 3))).swapaxes(1, 2)
        covariance[-order * width :, -order * width :] += among.reshape(order * width, -1)
        by_weight = point.biases, self.output_factor * point.readout, lengths
        return Layer(covariance, *(np.tile(each, order) for each in by_weight))

    def _by_row(self, by_unit: np.ndarray) -> np.ndarray:
        """A matrix over the units, as the one over the weights' rows that it amounts to."""
        width, order = self.run.width, len(self.moves)
        folded = np.tensordot(by_unit.reshape(order, width, order, width), self.meetings, ((0, 2), (0, 1)))
        return folded.swapaxes(1, 2).reshape(width * self.sites, -1)

    def _by_weight(self, by_unit: np.ndarray) -> np.ndarray:
        return by_unit.reshape(-1, self.run.width).sum(0)

    def velocity(self, step: float, flat: np.ndarray) -> np.ndarray:
        """The expected change in one step, to leading order in the step size and in 1 / d."""
        run, point = self.run, self.point(flat)
        lengths = self.lengths(point)
        layer = self._layer(point, lengths)
        if not np.isfinite(layer.covariance).all():
            return np.full_like(flat, math.nan)
        drift, noise = self.averages.means(layer)
        # The solver looks past the budget, where a schedule may be negative or undefined.
        rate = self.step_size * float(np.fmax(run.schedule_at(step), 0))

        # In each shell, the mean gradient is `coupling` times the weights' rows, plus the teacher's pull.
        variances, free = self.variances[:, None, None], self.free[:, None]
        stretch = self._by_weight(drift.lengths / np.where(layer.lengths > 0, layer.lengths, 1)) + run.weight_decay
        coupling = variances * free * self._by_row(drift.slopes[:, run.directions :]) + np.diag(
            stretch.repeat(self.sites)
        )
        pulls = (drift.slopes[:, : run.directions] @ self.directions).reshape(
            len(self.moves), run.width, self.sites, -1
        )
        pull = (self.moves.swapaxes(1, 2)[:, None] @ pulls).sum(0).reshape(len(free), len(variances), -1)
        along = -rate * (coupling @ point.along + variances * free * pull.swapaxes(0, 1))
        # This is half of the change in the rest. Its transpose is the other half.
        scatter = self.channels[:, None, None] * variances * (free * self._by_row(noise) * free.T)
        half = -rate * coupling @ point.rest + rate**2 / (2 * run.batch) * scatter
        if run.weights == "sphere":
            growth = (self._traces(along, point.along, half) / lengths**2).repeat(self.sites)[:, None]
            along, half = along - growth * point.along, half - growth * point.rest

        readout = self.output_factor * self._by_weight(drift.gains) + run.weight_decay * point.readout
        biases = self._by_weight(drift.biases) + run.weight_decay * point.biases if run.bias else 0 * point.biases
        return Point(along, half + half.swapaxes(1, 2), -rate * run.readout_rate * readout, -rate * biases).flat()

    def observe(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """The overlaps, and each unit weight's length in the teacher's span. Both are 0 for a weight that is."""
        lengths = self.lengths(point)[:, None]
        units = self._vectors(point.along) / np.where(lengths == 0, 1, lengths)
        overlaps = units @ self.directions.T / np.linalg.norm(self.directions, axis=1)
        return overlaps, np.linalg.norm(units @ self.span.T, axis=1)

    def network(self, point: Point) -> Network:
        """Vectors with the point's inner products. Each shell gets further columns, for a root of its rest."""
        sizes, axes = np.linalg.eigh(point.rest)
        weights = np.concatenate([point.along, axes * np.sqrt(sizes.clip(0))[:, None]], 2)
        directions = self.directions.reshape(-1, point.along.shape[2])
        directions = np.pad(directions, [(0, 0), (0, sizes.shape[1])]).reshape(len(self.directions), -1)
        deviations = None if self.run.covariance is None else np.sqrt(self._spread(weights.shape[2]))
        return Network(directions, self._vectors(weights), point.readout.copy(), point.biases.copy(), deviations)
