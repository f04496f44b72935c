"""`kernels.ambient`, for programs that import it: the paper's SGD in R^d. symlab itself uses `kernels.network`.

Each lane of a vector holds one weight, so no sum crosses lanes: `weights` has shape (bundles, padded, 8), where d is
padded with zeros to a multiple of 8. Spare lanes repeat a real weight.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..kernels.chain import distance_to_fence
from ..kernels.draws import fill_normals, horner
from ..kernels.jit import entry, inline, kernel
from ..kernels.layout import Fence
from ..kernels.simd import convert, every, fma, full_like, item, lane, load8, sqrt, store, total
from ..kernels.variations import Variation, choose_shifts, draw_variation

BLOCK = 64
"""Inputs drawn at once."""


class Network(NamedTuple):
    key: int
    d: int
    step: float  # eta / (sqrt(r) batch)
    link: np.ndarray
    slope: np.ndarray
    kept: np.ndarray  # (padded,): 1 on the first d places
    orbit: np.ndarray  # (r, padded): S^k w*
    span: np.ndarray  # (rank, padded): an orthonormal basis of the orbit's span


class Scratch(NamedTuple):
    inputs: np.ndarray  # one block, in float32
    twice: np.ndarray  # one input twice over, so that each shift of it is a window
    copies: np.ndarray  # (batch x shifts, padded): the shifted inputs that one step learns from
    residuals: np.ndarray  # (batch x shifts,)
    gains: np.ndarray  # (batch x shifts, 8)
    overlaps: np.ndarray  # (s, r)
    lengths: np.ndarray  # (s,)
    slacks: np.ndarray  # (8 x bundles,): how far each weight may move before it can reach the fence


@inline
def _inner(weights: np.ndarray, bundle: int, rows: np.ndarray, row: int) -> Any:
    """The inner products of eight weights with one row."""
    padded = weights.shape[1]
    s0 = s1 = s2 = s3 = full_like(load8(weights, 0), 0)
    for place in range(0, padded, 4):
        w, x = 8 * (bundle * padded + place), row * padded + place
        s0, s1 = fma(load8(weights, w), item(rows, x), s0), fma(load8(weights, w + 8), item(rows, x + 1), s1)
        s2, s3 = fma(load8(weights, w + 16), item(rows, x + 2), s2), fma(load8(weights, w + 24), item(rows, x + 3), s3)
    return (s0 + s1) + (s2 + s3)


@inline
def _lanes_in_use(scratch: Scratch, bundle: int) -> int:
    return min(len(scratch.lengths) - 8 * bundle, 8)


@kernel
def _look(network: Network, weights: np.ndarray, scratch: Scratch, bundle: int) -> None:
    padded = weights.shape[1]
    for k in range(len(network.orbit)):
        overlaps = _inner(weights, bundle, network.orbit, k)
        for j in range(_lanes_in_use(scratch, bundle)):
            scratch.overlaps[8 * bundle + j, k] = lane(overlaps, j)
    inside = whole = full_like(load8(weights, 0), 0)
    for k in range(len(network.span)):
        along = _inner(weights, bundle, network.span, k)
        inside = fma(along, along, inside)
    for place in range(8 * bundle * padded, 8 * (bundle + 1) * padded, 8):
        whole = fma(load8(weights, place), load8(weights, place), whole)
    for j in range(_lanes_in_use(scratch, bundle)):
        scratch.lengths[8 * bundle + j] = math.sqrt(lane(inside, j)) if abs(lane(whole, j) - 1) < 0.01 else math.nan


@entry
def observe(network: Network, weights: np.ndarray, scratch: Scratch) -> None:
    for bundle in range(len(weights)):
        _look(network, weights, scratch, bundle)


@inline
def _inside(network: Network, weights: np.ndarray, scratch: Scratch, fence: Fence) -> bool:
    """Whether every weight is within the fence. It looks only at the bundles that have used up their slack."""
    for bundle in range(len(weights)):
        if every(load8(scratch.slacks, 8 * bundle) > 0.0):
            continue
        _look(network, weights, scratch, bundle)
        store(scratch.slacks, 8 * bundle, full_like(load8(weights, 0), 1))
        for j in range(8 * bundle, 8 * bundle + _lanes_in_use(scratch, bundle)):
            scratch.slacks[j] = min(distance_to_fence(fence, j, scratch.overlaps[j], scratch.lengths[j]), 1.0)
            if not scratch.slacks[j] > 0:
                return False
    return True


@kernel
def _take_in(
    network: Network, variation: Variation, weights: np.ndarray, scratch: Scratch, sample: int, slot: int
) -> None:
    """Put one input of the block, shifted, into its slot of the batch, with each copy's residual."""
    d, r, shifts, twice = network.d, len(network.orbit), len(scratch.copies) // variation.batch, scratch.twice
    padded, root_s = weights.shape[1], math.sqrt(len(scratch.lengths))
    for start in (0, d):
        for place in range(0, d, 8):
            store(twice, start + place, convert(load8(scratch.inputs, sample * d + place), np.float64))
    label = variation.noise * variation.errors[sample]
    for k in range(r):
        inner = full_like(load8(twice, 0), 0)
        for place in range(0, d, 8):
            inner = fma(load8(network.orbit, k * padded + place), load8(twice, place), inner)
        label += horner(network.link, total(inner)) / math.sqrt(r)
    if variation.shifts:
        choose_shifts(variation, sample)
    outputs = 0.0
    for row in range(slot * shifts, (slot + 1) * shifts):
        start = d - variation.chosen[row - slot * shifts] * (d // r)
        for place in range(0, d, 8):
            store(scratch.copies, row * padded + place, load8(twice, start + place) * load8(network.kept, place))
        output = 0.0
        for bundle in range(len(weights) * variation.squared):
            values = horner(network.link, _inner(weights, bundle, scratch.copies, row))
            for j in range(_lanes_in_use(scratch, bundle)):
                output += lane(values, j) / root_s
        scratch.residuals[row] = label - output
        outputs += output
    if variation.squared and variation.tied:
        for row in range(slot * shifts, (slot + 1) * shifts):
            scratch.residuals[row] = label - outputs / math.sqrt(r)


@kernel
def _step(network: Network, weights: np.ndarray, scratch: Scratch) -> None:
    """Train on the batch that has been taken in."""
    copies, padded, zero = scratch.copies, weights.shape[1], full_like(load8(weights, 0), 0)
    for bundle in range(len(weights)):
        keep, squares, first = zero + 1.0, zero, 8 * bundle * padded
        for k in range(len(copies)):
            u = _inner(weights, bundle, copies, k)
            gain = horner(network.slope, u) * (network.step * scratch.residuals[k])
            store(scratch.gains, 8 * k, gain)
            keep = keep - gain * u
        for place in range(0, padded, 4):
            w = first + 8 * place
            w0, w1 = load8(weights, w) * keep, load8(weights, w + 8) * keep
            w2, w3 = load8(weights, w + 16) * keep, load8(weights, w + 24) * keep
            for k in range(len(copies)):
                gain, x = load8(scratch.gains, 8 * k), k * padded + place
                w0, w1 = fma(gain, item(copies, x), w0), fma(gain, item(copies, x + 1), w1)
                w2, w3 = fma(gain, item(copies, x + 2), w2), fma(gain, item(copies, x + 3), w3)
            store(weights, w, w0)
            store(weights, w + 8, w1)
            store(weights, w + 16, w2)
            store(weights, w + 24, w3)
            squares = squares + fma(w0, w0, fma(w1, w1, fma(w2, w2, w3 * w3)))
        scale = 1.0 / sqrt(squares)
        for w in range(first, first + 8 * padded, 8):
            store(weights, w, load8(weights, w) * scale)
        # A step is tangent, so the new squared length is 1 + |step|^2. The margin covers rounding.
        store(scratch.slacks, 8 * bundle, load8(scratch.slacks, 8 * bundle) - sqrt(squares - (1 - 1e-14)))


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
    drawn = -1
    for j in range(len(scratch.slacks)):
        scratch.slacks[j] = 0
    while samples < until and _inside(network, weights, scratch, fence):
        for slot in range(variation.batch):
            block, sample = divmod(samples, BLOCK)
            if block != drawn:
                fill_normals(network.key, block, 0, scratch.inputs, BLOCK * network.d)
                draw_variation(variation, network.key, block)
                drawn = block
            _take_in(network, variation, weights, scratch, sample, slot)
            samples += 1
        _step(network, weights, scratch)
    return samples
