"""What a step needs of its samples, wherever they come from."""

from typing import Protocol

import numpy as np
from torch import Tensor


class Source(Protocol):
    """It also chooses the n coordinates in which vectors are held. The groups act on them as on R^d."""

    directions: Tensor  # (k r, n)
    starts: Tensor  # (s, n)
    masks: Tensor | None  # (s, n)
    deviations: np.ndarray  # (n,)

    def batch(self, step: int, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The labels (batch,) of a step, and the pre-activations u (batch, copies, s) of these weights on it."""

    def gradient(self, pull: Tensor) -> Tensor:
        """The gradient (s, n) in the weights, from the gradient in the last batch's u."""

    def compress(self, vectors: list[Tensor]) -> None:
        """Make room for the next step. `vectors` are the weights, and all that the optimiser remembers of them."""
