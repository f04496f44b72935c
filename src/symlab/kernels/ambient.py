"""Literal SGD in R^d for many weights on one sample stream. Rows are padded with zeros to a multiple of 8."""

import math
from typing import NamedTuple

import numpy as np

from .chain import distance_to_fence
from .draws import fill_normals, horner
from .jit import entry, inline, kernel
from .layout import Fence
from .simd import fma, full_like, load8, store, total
from .variations import Variation, choose_shifts, draw_variation

BLOCK = 64
"""Inputs drawn at once."""


class Network(NamedTuple):
    key: int
    d: int
    step: float  # eta / (sqrt(r) batch)
    link: np.ndarray
    slope: np.ndarray
    orbit: np.ndarray  # (r, padded): S^k w*
    span: np.ndarray  # (rank, padded): an orthonormal basis of the orbit's span


class Scratch(NamedTuple):
    inputs: np.ndarray  # one block, in float32
    plain: np.ndarray  # (1, padded): one input
    copies: np.ndarray  # (batch x shifts, padded): the shifted inputs that one step learns from
    residuals: np.ndarray  # (batch x shifts,)
    gains: np.ndarray  # (batch x shifts,)
    overlaps: np.ndarray  # (s, r)
    lengths: np.ndarray  # (s,)


@inline
def _dot(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    padded, inner = first.shape[1], full_like(load8(first, 0), 0)
    for place in range(0, padded, 8):
        inner = fma(load8(first, i * padded + place), load8(second, j * padded + place), inner)
    return total(inner)


@entry
def observe(network: Network, weights: np.ndarray, scratch: Scratch) -> None:
    for j in range(len(weights)):
        for k in range(len(network.orbit)):
            scratch.overlaps[j, k] = _dot(weights, j, network.orbit, k)
        squares = 0.0
        for k in range(len(network.span)):
            squares += _dot(weights, j, network.span, k) ** 2
        scratch.lengths[j] = math.sqrt(squares) if abs(_dot(weights, j, weights, j) - 1) < 0.01 else math.nan


@kernel
def _slack(network: Network, weights: np.ndarray, scratch: Scratch, fence: Fence) -> float:
    observe(network, weights, scratch)
    slack = 1.0
    for j in range(len(weights)):
        slack = min(slack, distance_to_fence(fence, j, scratch.overlaps[j], scratch.lengths[j]))
    return slack


@inline
def _copy_shifted(inputs: np.ndarray, sample: int, d: int, shift: int, out: np.ndarray, row: int) -> None:
    for place in range(d - shift):
        out[row, shift + place] = inputs[sample * d + place]
    for place in range(shift):
        out[row, place] = inputs[(sample + 1) * d - shift + place]


@kernel
def _take_in(
    network: Network, variation: Variation, weights: np.ndarray, scratch: Scratch, sample: int, slot: int
) -> None:
    """Put one input of the block, shifted, into its slot of the batch, with each copy's residual."""
    d, r, shifts = network.d, len(network.orbit), len(scratch.copies) // variation.batch
    _copy_shifted(scratch.inputs, sample, d, 0, scratch.plain, 0)
    label = variation.noise * variation.errors[sample]
    for k in range(r):
        label += horner(network.link, _dot(network.orbit, k, scratch.plain, 0)) / math.sqrt(r)
    if variation.shifts:
        choose_shifts(variation, sample)
    outputs = 0.0
    for row in range(slot * shifts, (slot + 1) * shifts):
        _copy_shifted(scratch.inputs, sample, d, variation.chosen[row % shifts] * (d // r), scratch.copies, row)
        output = 0.0
        for j in range(len(weights) * variation.squared):
            output += horner(network.link, _dot(weights, j, scratch.copies, row)) / math.sqrt(len(weights))
        scratch.residuals[row] = label - output
        outputs += output
    if variation.squared and variation.tied:
        for row in range(slot * shifts, (slot + 1) * shifts):
            scratch.residuals[row] = label - outputs / math.sqrt(r)


@kernel
def _step(network: Network, weights: np.ndarray, scratch: Scratch) -> float:
    """Train on the batch that has been taken in. Return a bound on how far any weight moved."""
    copies, padded = scratch.copies, weights.shape[1]
    stretch = 0.0
    for j in range(len(weights)):
        keep = 1.0
        for k in range(len(copies)):
            u = _dot(weights, j, copies, k)
            scratch.gains[k] = network.step * scratch.residuals[k] * horner(network.slope, u)
            keep -= scratch.gains[k] * u
        squares = full_like(load8(weights, 0), 0)
        for place in range(0, padded, 8):
            moved = load8(weights, j * padded + place) * keep
            for k in range(len(copies)):
                moved = fma(load8(copies, k * padded + place), scratch.gains[k], moved)
            store(weights, j * padded + place, moved)
            squares = fma(moved, moved, squares)
        length_squared = total(squares)
        scale = 1 / math.sqrt(length_squared)
        for place in range(j * padded, (j + 1) * padded, 8):
            store(weights, place, load8(weights, place) * scale)
        # The step is tangent, so the new squared length is 1 + |step|^2. A NaN must win this comparison.
        stretch = stretch if length_squared - 1 <= stretch or math.isnan(stretch) else length_squared - 1
    return math.sqrt(stretch + 1e-14)


@entry
def advance(
    network: Network,
    variation: Variation,
    weights: np.ndarray,
    scratch: Scratch,
    fence: Fence,
    samples: int,
    until: int,
) -> int:
    """Train until a step ends at or past `until`, or reaches the fence. Return the sample count."""
    slack, drawn = _slack(network, weights, scratch, fence), -1
    while samples < until and slack > 0:
        for slot in range(variation.batch):
            block, sample = divmod(samples, BLOCK)
            if block != drawn:
                fill_normals(network.key, block, 0, scratch.inputs, BLOCK * network.d)
                draw_variation(variation, network.key, block)
                drawn = block
            _take_in(network, variation, weights, scratch, sample, slot)
            samples += 1
        slack -= _step(network, weights, scratch)
        if not slack > 0:
            slack = _slack(network, weights, scratch, fence)
    return samples
