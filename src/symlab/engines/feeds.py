"""What Python works out for the network kernel, a window of batches at a time.

That is the schedule's factors, the rows of a finite data set, and the labels of a link in Python. Windows lie at fixed
places, so that nothing depends on where a run pauses.
"""

import math

import numpy as np

from ..freezing import Frozen
from ..kernels.layout import padded_to
from ..kernels.network.layout import GROWTH, KEPT, WITHIN, Feed
from ..model.data import DataSet
from ..model.streams import normals
from .outputs import labels_of
from .settings import RunSettings
from .spaces import Setting, up

WINDOW = 8192
"""Roughly the steps on single samples that a window holds."""


def _pre_activations(setting: Setting, first: int, count: int) -> np.ndarray:
    """The teacher's (count, k r), on the samples that the kernel will draw from number `first` on."""
    space, (rows, columns) = setting.space, setting.taught.nonzero()
    sizes = space.rows[:, KEPT] + space.rows[:, WITHIN] + np.outer(np.arange(space.block), space.rows[:, GROWTH])
    places = (sizes.cumsum().reshape(sizes.shape) - sizes)[:, rows] + columns
    features = setting.directions[:, rows, columns] * (space.deviations[rows, columns] if space.deviations.size else 1)
    blocks = range(first // space.block, math.ceil((first + count) / space.block))
    z = np.concatenate([normals(space.key, block, space.offsets[-1])[places] @ features.T for block in blocks])
    return z[first % space.block :][:count]


class Feeder:
    def __init__(self, run: RunSettings, setting: Setting, data: DataSet | None) -> None:
        self.run, self.setting, self.data = run, setting, data
        self.labels_in_python = isinstance(run.link, Frozen) and not data
        self.feed = Feed(-1, np.zeros((0, 0)), np.zeros((0, 0), int), np.zeros((0, 0)), np.zeros(0))
        n = len(data.inputs) if data else 0
        if data:
            inputs, labels = padded_to(data.inputs, n, up(run.d, 8)), padded_to(data.labels, n)
            self.feed = self.feed._replace(inputs=inputs, labels=labels)
        # A window shuffles the epochs at both of its ends again, so it should hold several.
        self.batches = math.ceil(max(WINDOW, 4 * n) / run.batch / run.repeats)

    def _fill(self, first: int) -> None:
        run, feed, samples = self.run, self.feed._replace(first=first), self.batches * self.run.batch
        if run.schedule:
            steps = first * run.repeats + np.arange(self.batches * run.repeats)
            feed = feed._replace(factors=run.schedule_at(steps).reshape(self.batches, -1))
        if self.data:
            feed = feed._replace(order=self.data.rows(first * run.batch, samples).reshape(self.batches, -1))
        if self.labels_in_python:
            feed = feed._replace(labels=labels_of(run, _pre_activations(self.setting, first * run.batch, samples)))
        self.feed = feed

    def at(self, samples: float) -> tuple[Feed, float]:
        """The window that holds this count, and the count at which it ends."""
        if not (self.run.schedule or self.data or self.labels_in_python):
            return self.feed, math.inf
        first = int(samples) // self.run.batch // self.batches * self.batches
        if first != self.feed.first:
            self._fill(first)
        return self.feed, (first + self.batches) * self.run.batch
