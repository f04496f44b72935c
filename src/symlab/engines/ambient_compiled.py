"""The ambient engine in Numba: the same samples and steps as in torch, without its cost for each call."""

import math

import numpy as np

from ..kernels import ambient as kernels
from ..kernels.draws import PADDING
from ..kernels.layout import Fence, aligned, padded_to
from ..model.problem import Problem
from ..model.streams import stream_key
from .settings import RunSettings
from .variations import variation_of


class CompiledAmbientSGD:
    """Exact, for any width, on the CPU. Tied and augmented share one loop here, so it cannot test their identity."""

    def __init__(self, settings: RunSettings, problem: Problem) -> None:
        d, r, link = settings.d, settings.r, settings.link
        self.d, padded = d, -(-d // 8) * 8
        orbit = np.stack([np.roll(problem.teacher, k * d // r) for k in range(r)])
        _, lengths, directions = np.linalg.svd(orbit, full_matrices=False)
        span = directions[lengths > 1e-12]
        self.network = kernels.Network(
            key=stream_key(d, r, settings.seed, "inputs"),
            d=d,
            step=settings.eta / math.sqrt(r) / settings.batch,
            link=link.powers,
            slope=link.slope_powers,
            kept=padded_to(np.ones(d), padded),
            orbit=padded_to(orbit, r, padded),
            span=padded_to(span, len(span), padded),
        )
        self.weights = aligned(np.zeros((-(-settings.width // 8), padded, 8)))
        self.restore(problem.starts)
        self.variation, copies = variation_of(settings, kernels.BLOCK), settings.batch * settings.shifts_used
        self.scratch = kernels.Scratch(
            inputs=np.zeros(kernels.BLOCK * d + PADDING, np.float32),
            twice=np.zeros(2 * padded),
            copies=aligned(np.zeros((copies, padded))),
            residuals=np.zeros(copies),
            gains=aligned(np.zeros((copies, 8))),
            overlaps=np.zeros((settings.width, r)),
            slacks=np.zeros(8 * len(self.weights)),
            lengths=np.zeros(settings.width),
        )

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        return kernels.advance(
            self.network, self.variation, self.weights, self.scratch, fence, int(samples), int(until)
        )

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        kernels.observe(self.network, self.weights, self.scratch)
        return self.scratch.overlaps.copy(), self.scratch.lengths.copy()

    def save(self) -> np.ndarray:
        return self.weights[:, : self.d].transpose(0, 2, 1).reshape(-1, self.d)[: len(self.scratch.lengths)].copy()

    def restore(self, state: np.ndarray) -> None:
        self.weights[:, : self.d] = np.resize(state, (len(self.weights), 8, self.d)).transpose(0, 2, 1)
