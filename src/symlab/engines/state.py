"""What a measure sees of a run."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..errors import SymlabError
from .catalogue import engine_for
from .settings import RunSettings

if TYPE_CHECKING:
    from ..model.reduction import Network
    from .generalisation import Error, Generalisation


class State:
    """A run at one moment. Each array is a copy, so nothing that is done to it reaches the run.

    The student has s weights. The teacher has k r directions: direction i r + g is element g applied to feature i.
    """

    def __init__(
        self,
        settings: RunSettings,
        samples: float,
        overlaps: np.ndarray,
        network: "Network",
        formulas: "Callable[[], Generalisation]",
    ) -> None:
        self._settings, self._samples, self._overlaps = settings, samples, overlaps
        self._network, self._formulas = network, formulas

    @property
    def settings(self) -> RunSettings:
        """The run's settings, such as `d`, `r`, `width`, `procedure` and `seed`."""
        return self._settings

    @property
    def samples(self) -> float:
        """The number of samples that the run has used so far."""
        return self._samples

    @property
    def overlaps(self) -> np.ndarray:
        """The cosine between each weight and each direction, with its sign. The shape is (s, k r)."""
        return self._overlaps.copy()

    @property
    def inner_products(self) -> np.ndarray:
        """The inner product of each weight with each other. The shape is (s, s)."""
        return self._network.weights @ self._network.weights.T

    @property
    def self_overlaps(self) -> np.ndarray:
        """The cosine between each weight and its copy under each of the r' elements of the student's group, (s, r')."""
        weights = self._network.weights / np.linalg.norm(self._network.weights, axis=1, keepdims=True)
        return np.einsum("jn,jgn->jg", weights, self._settings.student.group.orbit(weights))

    @property
    def gram(self) -> np.ndarray:
        """All inner products among the directions and the weights, in that order. The shape is (k r + s, k r + s)."""
        vectors = np.vstack([self._network.directions, self._network.weights])
        return vectors @ vectors.T

    @property
    def biases(self) -> np.ndarray:
        """Each neuron's bias, which is 0 without `bias`. The shape is (s,)."""
        return np.zeros(self._settings.width) if self._network.biases is None else self._network.biases.copy()

    @property
    def readout(self) -> np.ndarray:
        """The factor a_j on each weight's neuron. The shape is (s,)."""
        return self._network.readout.copy()

    @property
    def weights(self) -> np.ndarray:
        """The weights in R^d, for a measure with `needs="weights"`. The shape is (s, d)."""
        return self._in_coordinates(self._network.weights)

    @property
    def directions(self) -> np.ndarray:
        """The teacher's directions in R^d, for a measure with `needs="weights"`. The shape is (k r, d)."""
        return self._in_coordinates(self._network.directions)

    def _in_coordinates(self, vectors: np.ndarray) -> np.ndarray:
        if not engine_for(self._settings).has_weights:
            raise SymlabError(
                f"the {self._settings.engine} engine forms no vectors in R^d. "
                'Write @symlab.measure(needs="weights"), and use engine: ambient.'
            )
        return vectors.copy()

    @cached_property
    def error(self) -> "Error":
        """The test error as its `value`, with its `standard_error`, which is 0 for a closed form."""
        with np.errstate(all="ignore"):  # Free weights can overflow here a few steps before they diverge.
            return self._formulas().error(self._network)

    @cached_property
    def refitted(self) -> "Error":
        """The test error in the same form, once the readout is refitted with the penalty `ridge`, or with none."""
        with np.errstate(all="ignore"):
            return self._formulas().refitted_error(self._network)

    def test_error(self) -> float:
        """The test error E (y - f(x))^2 under the run's own input law, without label noise."""
        return self.error.value

    def train_error(self) -> float:
        """The mean of (y - f(x))^2 over the training set that `data` gives, whose labels have their noise."""
        if not self._settings.data:
            raise SymlabError("a run on fresh samples has no training error. Give `data`, or use test_error().")
        with np.errstate(all="ignore"):
            return self._formulas().train_error(self._network)

    def asymmetry(self) -> float:
        """The share of E f^2 that averaging f over the teacher's group removes."""
        if not self._settings.asymmetry:
            raise SymlabError("a run keeps track of its weights' copies only with `asymmetry: true`. Set that.")
        with np.errstate(all="ignore"):
            return self._formulas().asymmetry(self._network)

    def asymmetric_share(self) -> float:
        """The share of the test error that this averaging removes, if the teacher is invariant."""
        if not (asymmetry := self.asymmetry()):
            return 0.0
        with np.errstate(all="ignore"):
            opposite, labels = (
                self._formulas().error(self._network._replace(readout=factor * self._network.readout)).value
                for factor in (-1, 0)
            )
            outputs = (self.test_error() + opposite) / 2 - labels  # E f^2, since the terms in y f cancel
            return float(np.divide(asymmetry * outputs, self.test_error()))
