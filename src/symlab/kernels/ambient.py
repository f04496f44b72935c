"""Literal SGD in R^d for many weights on one sample stream. Rows are padded with zeros to a multiple of 8."""

import math
from typing import NamedTuple

import numpy as np

from .chain import distance_to_fence
from .draws import fill_normals, horner
from .jit import entry, inline, kernel
from .layout import Fence
from .simd import fma, full_like, load8, store, total

BLOCK = 64
"""Inputs drawn at once."""


class Network(NamedTuple):
    key: int
    d: int
    step: float  # eta / sqrt(r)
    link: np.ndarray
    slope: np.ndarray
    orbit: np.ndarray  # (r, padded): S^k w*
    span: np.ndarray  # (rank, padded): an orthonormal basis of the orbit's span


class Scratch(NamedTuple):
    inputs: np.ndarray  # one block, in float32
    copies: np.ndarray  # (shifts, padded): the shifted copies of one input that the student sees
    gains: np.ndarray  # (shifts,)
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


@kernel
def _step(network: Network, weights: np.ndarray, scratch: Scratch, sample: int) -> float:
    """Train on one input of the block. Return a bound on how far any weight moved."""
    d, r, copies, padded = network.d, len(network.orbit), scratch.copies, weights.shape[1]
    for k in range(len(copies)):
        shift = k * (d // r)
        for place in range(d - shift):
            copies[k, shift + place] = scratch.inputs[sample * d + place]
        for place in range(shift):
            copies[k, place] = scratch.inputs[(sample + 1) * d - shift + place]
    label = 0.0
    for k in range(r):
        label += horner(network.link, _dot(network.orbit, k, copies, 0)) / math.sqrt(r)

    stretch = 0.0
    for j in range(len(weights)):
        keep = 1.0
        for k in range(len(copies)):
            u = _dot(weights, j, copies, k)
            scratch.gains[k] = network.step * label * horner(network.slope, u)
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
def advance(network: Network, weights: np.ndarray, scratch: Scratch, fence: Fence, samples: int, until: int) -> int:
    """Train from `samples` to `until`, or to the first sample that reaches the fence. Return the count."""
    slack, drawn = _slack(network, weights, scratch, fence), -1
    while samples < until and slack > 0:
        block, sample = divmod(samples, BLOCK)
        if block != drawn:
            fill_normals(network.key, block, 0, scratch.inputs, BLOCK * network.d)
            drawn = block
        slack -= _step(network, weights, scratch, sample)
        samples += 1
        if not slack > 0:
            slack = _slack(network, weights, scratch, fence)
    return samples
