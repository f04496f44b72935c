"""The reduced chain for every variation, for leaps, and for large r. It uses the same draws as the tuned kernels.

The state is Re a, Im a and b, each of length `padded` (an untied weight has one b), then the number of draws used.
"""

import math
from typing import NamedTuple

import numpy as np

from .chain import distance_to_fence
from .draws import horner
from .fourier import Fourier, to_shifts, to_spectrum
from .jit import entry, inline, kernel
from .layout import BLOCK, Chain, Draws, Fence
from .samples import draw_block, row_length
from .variations import Variation, choose_shifts, draw_variation


class Pace(NamedTuple):
    """A leap lasts 1 / (steady + hurried x the leader's relative speed) units of the flow's time."""

    steady: float  # 0 without leaps
    hurried: float
    samples_per_time: float
    phi_slope: np.ndarray


class Work(NamedTuple):
    link: np.ndarray
    overlaps: np.ndarray  # (r,)
    by_shift: np.ndarray  # (r,)
    gains: np.ndarray  # (r,)
    spectrum: np.ndarray
    push: np.ndarray  # (5, padded): what a step adds to a and to b's own direction, and |eta kappa|^2


@entry
def observe(chain: Chain, plan: Fourier, state: np.ndarray, work: Work) -> float:
    """Fill in the overlaps. Return the length of the projection on the teacher's span, or NaN after an overflow."""
    padded, inside, whole = chain.padded, 0.0, 0.0
    for j in range(chain.half):
        real, imaginary = state[j], state[padded + j]
        work.spectrum[j], work.spectrum[padded + j] = chain.teacher[j] * real, chain.teacher[j] * imaginary
        inside += (real**2 + imaginary**2) * (chain.teacher[j] > 0)
        whole += real**2 + imaginary**2 + state[2 * padded + j] ** 2
    to_shifts(chain, plan, work.spectrum, work.overlaps)
    return math.sqrt(inside) if abs(whole - 1) < 0.01 else math.nan


@inline
def _draw(chain: Chain, draws: Draws, start: int, j: int) -> complex:
    """Frequency j of the packed spectrum that begins at `start`."""
    return complex(draws.normals[start + j], draws.normals[start + chain.half - 1 + j] * chain.paired[j])


@inline
def _add(push: np.ndarray, row: int, j: int, value: complex) -> None:
    push[row, j] += value.real
    push[row + 1, j] += value.imag


@inline
def _link_sum(link: np.ndarray, values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += horner(link, value)
    return total / math.sqrt(len(values))


@kernel
def gather(
    chain: Chain,
    plan: Fourier,
    variation: Variation,
    state: np.ndarray,
    draws: Draws,
    work: Work,
    sample: int,
    step: float,
) -> float:
    """Add one sample's gradient, times `step`, to `work.push`. Return its part along the weight."""
    r, half, padded, row = chain.r, chain.half, chain.padded, sample * row_length(chain)
    for j in range(half):
        seen = chain.teacher[j] * _draw(chain, draws, row, j)
        work.spectrum[j], work.spectrum[padded + j] = seen.real, seen.imag
    to_shifts(chain, plan, work.spectrum, work.by_shift)
    y = _link_sum(work.link, work.by_shift) + variation.noise * variation.errors[sample]

    if chain.untied:
        beta = np.float64(draws.normals[row + r])
        u = state[2 * padded] * beta
        for j in range(half):
            u += (complex(state[j], -state[padded + j]) * _draw(chain, draws, row, j)).real
        c = step * (y - horner(work.link, u) if variation.squared else y) * horner(chain.slope, u)
        for j in range(half):
            _add(work.push, 0, j, c * _draw(chain, draws, row, j))
        work.push[2, 0] += c * beta
        work.push[4, 0] += c * c
        return c * u

    for j in range(half):
        seen = complex(state[j], -state[padded + j]) * _draw(chain, draws, row, j)
        seen += state[2 * padded + j] * _draw(chain, draws, row + r, j)
        work.spectrum[j], work.spectrum[padded + j] = seen.real, seen.imag
    to_shifts(chain, plan, work.spectrum, work.by_shift)
    if variation.squared and variation.tied:
        y -= _link_sum(work.link, work.by_shift)
    if variation.shifts:
        choose_shifts(variation, sample)
        for k in range(r):
            work.gains[k] = 0
    radial = 0.0
    for place in range(variation.shifts or r):
        k = (r - variation.chosen[place]) % r if variation.shifts else place  # The input S^k x meets the weight S^-k w.
        u = work.by_shift[k]
        residual = y - horner(work.link, u) if variation.squared and not variation.tied else y
        work.gains[k] = step * residual * horner(chain.slope, u)
        radial += work.gains[k] * u
    to_spectrum(chain, plan, work.gains, work.spectrum)
    for j in range(half):
        kappa = complex(work.spectrum[j], work.spectrum[padded + j])
        _add(work.push, 0, j, kappa * _draw(chain, draws, row, j))
        _add(work.push, 2, j, kappa * _draw(chain, draws, row + r, j))
        work.push[4, j] += kappa.real**2 + kappa.imag**2
    return radial


@kernel
def gather_drift(chain: Chain, plan: Fourier, pace: Pace, work: Work, time: float) -> float:
    """Add the population gradient at `work.overlaps`, times `time`. Return its part along the weight."""
    radial = 0.0
    for k in range(chain.r):
        work.gains[k] = time * horner(pace.phi_slope, work.overlaps[k])
        radial += work.gains[k] * work.overlaps[k]
    to_spectrum(chain, plan, work.gains, work.spectrum)
    for j in range(chain.half):
        _add(work.push, 0, j, chain.teacher[j] * complex(work.spectrum[j], -work.spectrum[chain.padded + j]))
    return radial


@kernel
def move(chain: Chain, state: np.ndarray, draws: Draws, work: Work, sample: int, radial: float) -> float:
    """Take the gathered step, and clear it. Return a bound on how far the weight moved.

    The parts of a batch that no coordinate follows add up to one Gaussian vector, so one sample's chi-square serves.
    """
    padded, push, keep, squares = chain.padded, work.push, 1 - radial, 0.0
    outside = 0 if chain.d == chain.r else 1 if chain.untied else chain.half
    for j in range(chain.half):
        state[j], state[padded + j] = keep * state[j] + push[0, j], keep * state[padded + j] + push[1, j]
        squares += state[j] ** 2 + state[padded + j] ** 2
        if j < outside:
            across = push[4, j] * draws.rests[sample * outside + j]
            b_squared = (keep * state[2 * padded + j] + push[2, j]) ** 2 + push[3, j] ** 2 + across
            state[2 * padded + j] = math.sqrt(b_squared)
            squares += b_squared
        push[0, j] = push[1, j] = push[2, j] = push[3, j] = push[4, j] = 0
    scale = 1 / math.sqrt(squares)
    for j in range(chain.half):
        state[j] *= scale
        state[padded + j] *= scale
        state[2 * padded + j] *= scale
    return math.sqrt(abs(squares - 1) + 1e-14)


@inline
def _leap_length(pace: Pace, overlaps: np.ndarray) -> float:
    """K, the number of samples that the next step stands for."""
    leader, pull = 1e-300, 0.0
    for overlap in overlaps:
        leader, pull = max(leader, abs(overlap)), max(pull, abs(horner(pace.phi_slope, overlap)))
    return max(np.floor(pace.samples_per_time / (pace.steady + pace.hurried * pull / leader)), 1.0)


@entry
def advance(
    chain: Chain,
    plan: Fourier,
    variation: Variation,
    pace: Pace,
    state: np.ndarray,
    draws: Draws,
    work: Work,
    fence: Fence,
    samples: float,
    until: float,
) -> float:
    """Train until a step ends at or past `until`, or reaches the fence. Return the sample count."""
    slack, drawn = min(distance_to_fence(fence, 0, work.overlaps, observe(chain, plan, state, work)), 1.0), -1
    while samples < until and slack > 0:
        length = _leap_length(pace, work.overlaps) if pace.steady else 1.0
        radial, sample, step = 0.0, 0, chain.step * math.sqrt(length) / variation.batch
        for _ in range(variation.batch):
            block, sample = divmod(int(state[-1]), BLOCK)
            if block != drawn:
                draw_block(chain, draws, block)
                draw_variation(variation, chain.key, block)
                drawn = block
            radial += gather(chain, plan, variation, state, draws, work, sample, step)
            state[-1] += 1
        if length > 1:
            radial += gather_drift(chain, plan, pace, work, (length - math.sqrt(length)) / pace.samples_per_time)
        slack -= move(chain, state, draws, work, sample, radial)
        samples += length * variation.batch
        if pace.steady or not slack > 0:
            slack = min(distance_to_fence(fence, 0, work.overlaps, observe(chain, plan, state, work)), 1.0)
    return samples
