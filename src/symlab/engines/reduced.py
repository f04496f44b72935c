"""The reduced engine: one weight's overlaps as a Markov chain in O(r) numbers, with exactly SGD's law in R^d."""

import math

import numpy as np

from ..kernels import chain as kernels
from ..kernels.draws import PADDING
from ..kernels.layout import BLOCK, Chain, Draws, Fence, aligned, padded_to
from ..model.problem import Geometry
from ..model.streams import stream_key
from .settings import RunSettings


def constants(settings: RunSettings, geometry: Geometry, *, dense: bool = True) -> Chain:
    """Without `dense`, the tables of cosines and sines are left empty."""
    r, half, untied = settings.r, settings.r // 2 + 1, settings.procedure == "untied"
    padded = -(-half // 16) * 16
    j = np.arange(half)
    rows = j if dense else j[:0]
    angles = 2 * np.pi * (np.outer(rows, j) % r) / r
    paired = (2 * j % r != 0).astype(float)
    return Chain(
        untied=untied,
        key=stream_key(settings.d, r, settings.seed, "chain"),
        d=settings.d,
        r=r,
        half=half,
        padded=padded,
        imaginary=half - 1 if untied else padded,
        step=settings.eta / math.sqrt(r),
        slope=settings.link.slope_powers,
        cosines=padded_to(np.cos(angles), len(rows) + 1, padded),
        sines=padded_to(np.sin(angles) * np.outer(paired[rows], paired), len(rows) + 1, padded),
        teacher=padded_to(geometry.t, padded),
        kept=padded_to(np.ones(r if untied else half), 2 * padded),
        paired=padded_to(paired, padded),
        share=padded_to((1 + paired) / 2, padded),
    )


def empty_draws(settings: RunSettings, chain: Chain, dtype: type = np.float32) -> Draws:
    r, half = chain.r, chain.half
    lengths = chain.teacher[: len(chain.cosines) - 1, None]
    synthesis = np.vstack([lengths * chain.cosines[:-1], (lengths * chain.sines[:-1])[1 : r - half + 1]])
    blanks = [np.zeros(BLOCK * row + PADDING) for row in (2 * r, half, 2, 1)]
    tables = [settings.link.powers / math.sqrt(r), synthesis, chain.share]
    return Draws(*(aligned(values, dtype) for values in blanks + tables))


def _start(chain: Chain, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if chain.untied:
        packed = np.concatenate([a.real, a.imag[1 : chain.r - chain.half + 1]])
        return aligned(np.concatenate([padded_to(packed, 2 * chain.padded), [np.linalg.norm(b), 1]]))
    return aligned(np.concatenate([*(padded_to(part, chain.padded) for part in (a.real, a.imag, b)), [1]]))


class ReducedChain:
    """Exact, for one weight. It follows the tied chain for `augmented`, whose update is the same."""

    def __init__(self, settings: RunSettings, geometry: Geometry) -> None:
        self.chain = constants(settings, geometry)
        self.draws = empty_draws(settings, self.chain)
        self.state = _start(self.chain, geometry.a[0], geometry.b[0])
        self.work = aligned(np.zeros(4 * self.chain.padded))
        self._overlaps = np.zeros(settings.r)

    def save(self) -> np.ndarray:
        return self.state.copy()

    def restore(self, state: np.ndarray) -> None:
        self.state[:] = state

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        arrays = (self.state, self.draws, self.work, self._overlaps)
        return kernels.advance(self.chain, *arrays, fence, int(samples), int(until))

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        length = kernels.observe(self.chain, self.state, self._overlaps)
        return self._overlaps[None].copy(), np.array([length])
