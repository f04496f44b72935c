"""What a step needs of its samples, wherever they come from."""

from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor


class Batch(NamedTuple):
    """A label is the teacher's output on `z`, if there is a `z`, plus `offsets`."""

    z: Tensor | None  # (batch, k r): the teacher's pre-activations
    u: Tensor  # (batch, copies, s): the student's, without biases
    offsets: Tensor | float  # the noise, or a data set's own labels


class Source(Protocol):
    """It also chooses the n coordinates in which vectors are held. The groups act on them as on R^d."""

    directions: Tensor  # (k r, n)
    starts: Tensor  # (s, n)
    masks: Tensor | None  # (s, n)
    deviations: np.ndarray  # (n,)

    def batch(self, step: int, weights: Tensor) -> Batch:
        """The batch of that number, counted from 0, as these weights meet it."""

    def gradient(self, pull: Tensor) -> Tensor:
        """The gradient (s, n) in the weights, from the gradient in the last batch's u."""

    def compress(self, vectors: list[Tensor]) -> None:
        """Make room for the next step. `vectors` are the weights, and all that the optimiser remembers of them."""
