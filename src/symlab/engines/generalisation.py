"""The test error of any run, under its own input law, and what else is measured on its predictions."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial import hermite_e

from ..errors import SymlabError
from ..model.activations import correlation
from ..model.data import DataSet
from ..model.groups import TRIVIAL, Group
from ..model.links import Link
from ..model.measures import Measures
from ..model.parts import Part, larger
from ..model.problem import Problem
from ..model.reduction import Network
from ..model.streams import normals, stream_key
from .outputs import labels_of, neurons_of
from .settings import RunSettings

_CHUNK = 2**21  # pre-activations at once

Samples = Iterator[tuple[np.ndarray, np.ndarray]]
"""Labels (batch,) with the student's pre-activations (batch, r' s), a chunk at a time."""


class Error(NamedTuple):
    value: float
    standard_error: float = 0


class _Units(NamedTuple):
    """Some neurons, each a function of one standard normal."""

    function: Part
    vectors: np.ndarray  # (count, n): unit vectors, in coordinates in which the input is standard normal
    scales: np.ndarray  # (count,): the standard deviations of their pre-activations
    series: np.ndarray | None  # (count, degree + 1): their Hermite coefficients, if all parts are polynomials


def _overlap(first: _Units, group: Group, second: _Units) -> np.ndarray:
    """E of each of the first neurons, averaged over a group, times each of the second."""
    rows = []
    for place, vector in enumerate(first.vectors):
        cosines = group.orbit(vector) @ second.vectors.T
        if first.series is None or second.series is None:
            values = correlation(first.function, first.scales[place], second.function, second.scales, cosines)
        else:
            values = np.polynomial.polynomial.polyval(cosines, (first.series[place] * second.series).T, tensor=False)
        rows.append(values.mean(0))
    return np.array(rows)


class Generalisation:
    """It works in closed form where there is one, and otherwise on held-out rows or on drawn pre-activations."""

    def __init__(self, run: RunSettings, directions: np.ndarray, problem: Callable[[], Problem]) -> None:
        self.run, self.problem, self.symmetry = run, problem, run.student.symmetry
        # With unit directions and a perfect group, most of the terms are equal, and this sums each kind once.
        self.by_symmetry = None if run.is_open else Measures(run.teacher, run.student, directions)

    @cached_property
    def _data(self) -> DataSet:
        data = self.problem().data
        assert data is not None
        return data

    def _units(self, function: Part, vectors: np.ndarray, network: Network, *, student: bool) -> _Units:
        whitened = vectors if network.deviations is None else vectors * network.deviations
        scales, series = np.linalg.norm(whitened, axis=1), None
        if (degree := self.run.polynomial_degree) is not None:
            nodes, shares = hermite_e.hermegauss(degree + 1)
            u = np.outer(scales, nodes) + (network.biases[:, None] if student and network.biases is not None else 0)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            values = function(u) if isinstance(function, Link) else function(z=u, u=u, n=lengths)
            norms = np.sqrt([2 * math.pi * math.factorial(j) for j in range(degree + 1)])
            series = (values * shares) @ hermite_e.hermevander(nodes, degree) / norms
        return _Units(function, whitened / np.where(scales > 0, scales, 1)[:, None], scales, series)

    def _neurons(self, network: Network) -> _Units:
        return self._units(self.run.student.activation, network.weights, network, student=True)

    def _moments(self, network: Network) -> tuple[float, np.ndarray, np.ndarray]:
        """E y^2, E y g and E g g^T, where g (s,) is what the readout multiplies."""
        run, neurons = self.run, self._neurons(network)
        teachers = self._units(run.link, network.directions, network, student=False)
        strengths, factor = run.teacher_factor * run.feature_strengths.repeat(run.r), run.output_factor
        factor *= self.symmetry.order
        labels = float(strengths @ _overlap(teachers, TRIVIAL, teachers) @ strengths)
        together = factor * _overlap(neurons, self.symmetry, teachers) @ strengths
        return labels, together, factor**2 * _overlap(neurons, self.symmetry, neurons)

    def _copies(self, network: Network) -> np.ndarray:
        """The vectors h w_j, (r' s, n), element by element."""
        return self.symmetry.orbit(network.weights).swapaxes(0, 1).reshape(-1, network.weights.shape[1])

    def _given(self, network: Network, inputs: np.ndarray, labels: np.ndarray) -> Samples:
        copies = self._copies(network)
        for first in range(0, len(inputs), rows := max(_CHUNK // len(copies), 1)):
            yield labels[first : first + rows], inputs[first : first + rows] @ copies.T

    def _drawn(self, network: Network, purpose: str) -> Samples:
        """A run draws the same normals at each point, so that its curve is smooth."""
        run, factor = self.run, np.vstack([network.directions, self._copies(network)])
        if network.deviations is not None:
            factor = factor * network.deviations
        if len(factor) <= factor.shape[1]:  # The root of the Gram matrix is the same in any coordinates.
            left, sizes, _ = np.linalg.svd(factor, full_matrices=False)
            factor = left * sizes @ left.T
        key, rows = stream_key(run.d, run.r, run.seed, purpose, run.group), max(_CHUNK // len(factor), 1)
        for first in range(0, run.test_samples, rows):
            count = min(rows, run.test_samples - first)
            both = normals(key, first, count * factor.shape[1]).reshape(count, -1) @ factor.T
            yield labels_of(run, both[:, : run.directions]), both[:, run.directions :]

    def _outputs(self, network: Network, u: np.ndarray) -> np.ndarray:
        """A head's predictions, or else what the readout multiplies."""
        u = u.reshape(len(u), -1, self.run.width) + (0 if network.biases is None else network.biases)
        lengths = np.linalg.norm(network.weights, axis=1)
        return network.head(u, lengths) if network.head else neurons_of(self.run, u, lengths)

    def _mean_square(self, network: Network, samples: Samples) -> Error:
        residuals = []
        for labels, u in samples:
            outputs = self._outputs(network, u)
            residuals.append(labels - (outputs if network.head else outputs @ network.readout))
        squares = np.concatenate(residuals) ** 2
        return Error(float(squares.mean()), float(squares.std() / math.sqrt(max(len(squares) - 1, 1))))

    def error(self, network: Network) -> Error:
        """E (y - f(x))^2, without label noise."""
        if self.by_symmetry:
            return Error(self.by_symmetry.error(network))
        if self.run.error_is_exact:
            (labels, together, own), readout = self._moments(network), network.readout
            return Error(max(float(labels - 2 * together @ readout + readout @ own @ readout), 0.0))
        if not self.run.gives_inputs:
            return self._mean_square(network, self._drawn(network, "test"))
        if self._data.test_inputs is None or self._data.test_labels is None:
            raise SymlabError("`data` has no rows to test on. Give it `held_out`.")
        return self._mean_square(network, self._given(network, self._data.test_inputs, self._data.test_labels))

    def train_error(self, network: Network) -> float:
        """The mean of (y - f(x))^2 over the training set, whose labels have their noise."""
        return self._mean_square(network, self._given(network, self._data.inputs, self._data.labels)).value

    def refitted_error(self, network: Network) -> Error:
        """The test error of the readout a that minimises the mean of (y - f)^2, plus `ridge` times |a|^2.

        The mean is over the training set if there is one, and otherwise over the input law.
        """
        run = self.run
        if run.error_is_exact and not run.data:
            _, together, own = self._moments(network)
        else:
            together, own, count = np.zeros(run.width), np.zeros((run.width, run.width)), 0
            given = self._given(network, self._data.inputs, self._data.labels) if run.data else None
            for labels, u in given or self._drawn(network, "refit"):
                outputs = self._outputs(network, u)
                together, own, count = together + labels @ outputs, own + outputs.T @ outputs, count + len(labels)
            together, own = together / count, own / count
        if not (np.isfinite(own).all() and np.isfinite(together).all()):
            return Error(math.inf)
        readout = np.linalg.lstsq(own + (run.ridge or 0) * np.eye(run.width), together)[0]
        return self.error(network._replace(readout=readout))

    def asymmetry(self, network: Network) -> float:
        """The share of E f^2 that averaging f over the teacher's group removes."""
        if self.by_symmetry:
            return self.by_symmetry.asymmetry(network)
        neurons, groups = self._neurons(network), (self.symmetry, larger(self.symmetry, self.run.teacher.group))
        own, averaged = (network.readout @ _overlap(neurons, group, neurons) @ network.readout for group in groups)
        return float(1 - averaged / own) if own else 0.0
