"""The reduced engine beyond the paper's SGD: its variations, leaps, and r too large for dense transforms.

The chain stays exact with `shifts`, the squared loss, label noise and batches. At small steps, all but batches are
solved in windows (`time_lanes`), and most other runs train in seed lanes. The rest come here, as does any r above 512,
and are several times slower. Above r = 256 the kernel uses FFTs, so that a step takes O(r log r) time and O(r) memory.

Leaps need the correlation loss and a batch of 1. To first order, K steps have the mean K eta F and the covariance K
eta^2 Cov(g), where g is one sample's tangent gradient and F = E g is known in closed form. A leap matches both with one
sample, and so keeps that sample's heavy tails. Half of a run's leaps are spread evenly over a typical run, and half
over the logarithm of the leading overlap.
"""

import math

import numpy as np

from ..kernels import general as kernels
from ..kernels.fourier import fourier_plan
from ..kernels.layout import BLOCK, Fence, aligned
from ..model.problem import Geometry, overlaps_of
from .reduced import ChainState, constants, empty_draws
from .settings import RunSettings
from .variations import pace_of, variation_of


class GeneralChain(ChainState):
    """Exact for one weight, unless it leaps. A step takes O(r log r) time, and the whole O(r) memory."""

    def __init__(self, settings: RunSettings, geometry: Geometry) -> None:
        r, padded = settings.r, -(-len(geometry.t) // 16) * 16
        self.link, self.plan = settings.link, fourier_plan(r, padded)
        self.chain = constants(settings, geometry, dense=not self.plan.size)
        self.variation, self.pace = variation_of(settings, BLOCK), pace_of(settings)
        self.draws = empty_draws(settings, self.chain)
        arrays = (aligned(np.zeros(shape)) for shape in (r, r, r, 2 * padded, (5, padded)))
        self.work = kernels.Work(settings.link.powers, *arrays)
        super().__init__(self.chain, geometry, padded, 3 * padded, 0)

    def _last(self, samples: int) -> float:
        return samples

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        fixed = self.chain, self.plan, self.variation, self.pace
        return kernels.advance(*fixed, self.state, self.draws, self.work, fence, float(samples), float(until))

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        length = kernels.observe(self.chain, self.plan, self.state, self.work)
        return self.work.overlaps[None].copy(), np.array([length])

    def prediction_error(self) -> float:
        """E (y - f(x))^2 of the tied network with this weight, on noiseless labels. NaN for an untied weight."""
        half, r = self.chain.half, self.chain.r
        if self.chain.untied:
            return math.nan
        powers = self.chain.teacher[:half] ** 2, (self.state[:-1].reshape(3, -1)[:, :half] ** 2).sum(0)
        with_own_shifts = sum(self.link.phi(overlaps_of(power, r)).sum() for power in powers)
        return float(with_own_shifts - 2 * self.link.phi(self.observe()[0]).sum())
