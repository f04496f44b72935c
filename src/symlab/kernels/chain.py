"""The reduced chain's main loop: draw a block, step through it, and look at the overlaps when a fence may be near.

An overlap, or a projection's length, moves no further than the weight does. So after a look, no fence can be reached
until the steps add up to the distance to the nearest one, and every crossing is found at its exact sample.
"""

import math

import numpy as np

from .jit import entry, inline, kernel
from .layout import BLOCK, Chain, Draws, Fence
from .samples import draw_block, label_block
from .tied import tied_steps
from .untied import untied_steps


@inline
def _squared_length(state: np.ndarray) -> float:
    squares = 0.0
    for index in range(len(state) - 1):
        squares += state[index] * state[index]
    return squares


@entry
def observe(chain: Chain, state: np.ndarray, overlaps: np.ndarray) -> float:
    """Fill in the r overlaps. Return the length of the projection on the teacher's span, or NaN after an overflow."""
    r, scale = chain.r, state[-1]
    for k in range(r):
        overlaps[k] = 0.0
    squares = 0.0
    for j in range(chain.half):
        if chain.teacher[j] == 0:
            continue
        real, imaginary = scale * state[j], scale * state[chain.imaginary + j] * chain.paired[j]
        squares += real * real + imaginary * imaginary
        real, imaginary = real * chain.teacher[j], imaginary * chain.teacher[j]
        for k in range(chain.half):
            overlaps[k] += real * chain.cosines[j, k] - imaginary * chain.sines[j, k]
        for k in range(1, r - chain.half + 1):
            overlaps[r - k] += real * chain.cosines[j, k] + imaginary * chain.sines[j, k]
    return math.sqrt(squares) if abs(_squared_length(state) * scale * scale - 1) < 0.01 else math.nan


@inline
def distance_to_fence(fence: Fence, weight: int, overlaps: np.ndarray, length: float) -> float:
    if math.isnan(length):
        return 0.0
    slack = fence.length - length
    for k in range(len(overlaps)):
        slack = min(slack, fence.upper[weight, k] - overlaps[k], overlaps[k] - fence.lower[weight, k])
    return slack


@kernel
def take_steps(
    chain: Chain, state: np.ndarray, draws: Draws, work: np.ndarray, sample: int, last: int, slack: float
) -> tuple:
    if chain.untied:
        return untied_steps(chain, state, draws, sample, last, slack)
    return tied_steps(chain, state, draws, work, sample, last, slack)


@entry
def advance(
    chain: Chain,
    state: np.ndarray,
    draws: Draws,
    work: np.ndarray,
    overlaps: np.ndarray,
    fence: Fence,
    samples: int,
    until: int,
) -> int:
    """Train from `samples` to `until`, or to the first sample that reaches the fence. Return the count."""
    # Capped, so that an overflow ends the stretch even where no fence is left.
    slack = min(distance_to_fence(fence, 0, overlaps, observe(chain, state, overlaps)), 1.0)
    while samples < until and slack > 0:
        block, sample = divmod(samples, BLOCK)
        last = min(BLOCK, until - block * BLOCK)
        draw_block(chain, draws, block)
        label_block(chain, draws)
        while sample < last and slack > 0:
            sample, slack = take_steps(chain, state, draws, work, sample, last, slack)
            if sample == BLOCK and chain.untied:
                # That kernel predicts each new length; measure it here so that rounding cannot build up.
                state[-1] = 1 / math.sqrt(_squared_length(state))
            if not slack > 0:
                slack = min(distance_to_fence(fence, 0, overlaps, observe(chain, state, overlaps)), 1.0)
        samples = block * BLOCK + sample
    return samples
