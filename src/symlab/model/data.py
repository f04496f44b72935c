"""A finite data set, and the order in which a run visits it."""

from dataclasses import dataclass

import numpy as np

from .streams import normals


@dataclass(frozen=True)
class DataSet:
    """The labels have their noise already, and the held-out labels have none added."""

    inputs: np.ndarray  # (n, d)
    labels: np.ndarray  # (n,)
    key: int  # of the stream that shuffles it
    test_inputs: np.ndarray | None = None
    test_labels: np.ndarray | None = None

    def order(self, epoch: int) -> np.ndarray:
        """The rows in the order of one epoch, counted from 0."""
        return np.argsort(normals(self.key, epoch, len(self.inputs)), kind="stable")

    def rows(self, first: int, count: int) -> np.ndarray:
        """The rows of some consecutive samples of a run. A batch may span the end of an epoch."""
        n = len(self.inputs)
        epochs = range(first // n, (first + max(count, 1) - 1) // n + 1)
        return np.concatenate([self.order(epoch) for epoch in epochs])[first % n :][:count]
