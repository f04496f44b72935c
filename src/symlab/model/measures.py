"""A network's test error and its asymmetry, exactly, from inner products alone."""

import math
from functools import cached_property

import numpy as np

from .activations import correlation
from .groups import Group
from .parts import StudentModel, TeacherModel, larger, pulls
from .reduction import Network


class Measures:
    def __init__(self, teacher: TeacherModel, student: StudentModel, directions: np.ndarray) -> None:
        self.teacher, self.student, self.directions = teacher, student, directions

    @cached_property
    def _labels(self) -> float:
        """E y^2. The copies of a perfect feature all stand alike to the rest."""
        some = self.directions[:: 1 if self.teacher.imperfection else self.teacher.group.order]
        return float(
            correlation(self.teacher.link, 1, self.teacher.link, 1, some @ self.directions.T).sum() / len(some)
        )

    def _cosines(self, unit: np.ndarray) -> np.ndarray:
        """The overlaps of one weight's copies with the directions, each kind equally often."""
        symmetry = self.student.symmetry
        if self.teacher.imperfection:  # Moving the weight, and not each direction, keeps the memory of order r d.
            return (symmetry.orbit(unit) @ self.directions.T).ravel()
        return self._pulls @ unit

    @cached_property
    def _pulls(self) -> np.ndarray:
        return pulls(self.teacher, self.student.symmetry, self.directions)

    def _averaged(self, network: Network, group: Group) -> float:
        """E f^2 of the untied network with these weights, once f is averaged over a group."""
        lengths, activation = np.linalg.norm(network.weights, axis=1), self.student.activation
        units = network.weights / lengths[:, None]
        cosines = (group.orbit(unit) @ units.T for unit in units)
        rows = (correlation(activation, a, activation, lengths, m) for a, m in zip(lengths, cosines, strict=True))
        return float(network.readout @ [row.mean(0) @ network.readout for row in rows] / len(units))

    def error(self, network: Network) -> float:
        """E (y - f(x))^2, without label noise."""
        lengths, symmetry = np.linalg.norm(network.weights, axis=1), self.student.symmetry
        link, activation = self.teacher.link, self.student.activation
        pairs = zip(network.weights, lengths, strict=True)
        each = [correlation(link, 1, activation, a, self._cosines(weight / a)).mean() for weight, a in pairs]
        together = each @ network.readout * math.sqrt(self.teacher.directions * symmetry.order / len(lengths))
        return max(float(self._labels - 2 * together + symmetry.order * self._averaged(network, symmetry)), 0.0)

    def asymmetry(self, network: Network) -> float:
        """The share of E f^2 that averaging f over the teacher's group removes."""
        symmetry = self.student.symmetry
        if (whole := larger(symmetry, self.teacher.group)) == symmetry:
            return 0.0
        own = self._averaged(network, symmetry)
        return 1 - self._averaged(network, whole) / own if own else 0.0
