"""The reduced engine: one weight's overlaps as a Markov chain in O(r) numbers, with exactly SGD's law in R^d.

Cut a vector into r blocks of length D, and take the unitary DFT over the blocks. That gives a vector V_j in C^D for
each frequency j, and the shift S only multiplies V_j by a phase. Any rotation within one frequency therefore commutes
with S. If it also fixes the teacher, it changes neither the law of x, nor a label, nor an overlap. So of the weight's
W_j, only two things matter: its coordinate a_j along the teacher's direction, and the length b_j of the rest. Of a
sample, only three do: its coordinates alpha_j along the teacher and beta_j along the weight's rest, which are
independent normals, and the squared length left over, `rest`, an independent chi-square.

With t_j = |W*_j| and E_kj = exp(2 pi i j k / r), the overlaps are m = Re E(t a), and one tied step is

    y = r^(-1/2) sum_k link(E(t alpha))_k      u = E(conj(a) alpha + b beta)      c = r^(-1/2) y link'(u)
    kappa = E c                                keep = 1 - eta <c, u>
    a <- keep a + eta kappa alpha              b <- sqrt(|keep b + eta kappa beta|^2 + eta^2 |kappa|^2 rest)

after which (a, b) is normalised. The chi-square has D - 2 degrees of freedom at the real frequencies, 0 and r/2, and
twice as many at the others. An untied weight never meets S, so one b serves all frequencies, its chi-square has d - r -
1 degrees of freedom, and only the label needs a transform.

The state is float64, because at d = 576 an overlap drifts by about 1e-10 a step. Draws and labels are float32. The
random bits of each block of samples are seeded from (d, r, seed, purpose) and the block's position. Normals come from
Box-Muller with a 40-bit radius, and reach 7.5 standard deviations. The chi-square sampler is exact.
"""

import math

import numpy as np

from ..kernels import chain as kernels
from ..kernels.draws import PADDING
from ..kernels.layout import BLOCK, Chain, Draws, Fence, aligned, padded_to
from ..model.problem import Geometry
from ..model.reduction import Network, from_spectrum
from ..model.streams import stream_key
from .settings import RunSettings


def constants(settings: RunSettings, geometry: Geometry, *, dense: bool = True) -> Chain:
    """Without `dense`, the tables of cosines and sines are left empty."""
    r, half, untied = settings.r, settings.r // 2 + 1, not settings.method.uses_group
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


class ChainState:
    """A chain's state: Re a, Im a and b at some of its `places`, and one number of the kernel's own at its end."""

    def __init__(self, chain: Chain, geometry: Geometry, imaginary: int, size: int, last: float) -> None:
        r, half, a, b = chain.r, chain.half, geometry.a[0], geometry.b[0]
        b, paired = [np.linalg.norm(b)] if chain.untied else b, np.arange(1, r - half + 1)
        self.t, self.r, self.state = geometry.t, r, aligned(np.zeros(size + 1))
        self.places = np.concatenate([np.arange(half), imaginary + paired, 2 * chain.padded + np.arange(len(b))])
        self.state[self.places], self.state[-1] = np.concatenate([a.real, a.imag[paired], b]), last

    def save(self) -> np.ndarray:
        return self.state.copy()

    def restore(self, state: np.ndarray) -> None:
        self.state[:] = state[: len(self.state)]

    def point(self) -> np.ndarray:
        """The weight as a (packed), then b^2."""
        point = self.state[self.places] / np.linalg.norm(self.state[self.places])
        point[self.r :] **= 2
        return point

    def network(self) -> Network:
        """An untied weight has one b for all frequencies, so its products with its own shifts mean nothing."""
        point, half = self.point(), len(self.t)
        a = point[:half] + 1j * np.pad(point[half : self.r], (1, 2 * half - self.r - 1))
        return from_spectrum(self.r, self.t, a, np.sqrt(point[self.r :]))

    def move_to(self, point: np.ndarray, samples: int) -> None:
        """Take up a point of any length, as the weight after so many samples."""
        values = np.concatenate([point[: self.r], np.sqrt(np.abs(point[self.r :]))])
        self.state[self.places], self.state[-1] = values / np.linalg.norm(values), self._last(samples)

    def _last(self, samples: int) -> float:
        raise NotImplementedError


class ReducedChain(ChainState):
    """Exact, for one weight. It follows the tied chain for `augmented`, whose update is the same."""

    def __init__(self, settings: RunSettings, geometry: Geometry) -> None:
        self.chain = chain = constants(settings, geometry)
        super().__init__(chain, geometry, chain.imaginary, 2 * chain.padded + (1 if chain.untied else chain.padded), 1)
        self.draws = empty_draws(settings, chain)
        self.work = aligned(np.zeros(4 * chain.padded))
        self._overlaps = np.zeros(settings.r)

    def _last(self, samples: int) -> float:
        return 1

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        arrays = (self.state, self.draws, self.work, self._overlaps)
        return kernels.advance(self.chain, *arrays, fence, int(samples), int(until))

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        length = kernels.observe(self.chain, self.state, self._overlaps)
        return self._overlaps[None].copy(), np.array([length])
