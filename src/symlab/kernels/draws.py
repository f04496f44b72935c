"""Normal and chi-square draws in float32, sixteen at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.polynomial import Chebyshev, Polynomial

from .bits import generator_at, next_bits
from .jit import entry, inline
from .simd import convert, fma, full_like, lane, lanes_of, load16, minimum, polynomial, sqrt, store, view

PADDING = 32
"""An array of draws needs this many spare entries."""


def _interpolant(function: Callable[[np.ndarray], np.ndarray], degree: int, low: float, high: float) -> tuple:
    """Coefficients, highest first, of a polynomial that is as accurate as float32 on an interval."""
    series = Chebyshev.interpolate(function, degree, domain=[low, high])
    return tuple(series.convert(kind=Polynomial).coef[::-1].astype(np.float32))


_MINUS_TWO_LOG = _interpolant(lambda f: -2 * np.log1p(f) / f, 8, math.sqrt(0.5) - 1, math.sqrt(2) - 1)
_SINE = _interpolant(lambda s: np.sin(np.pi * np.sqrt(s)) / np.sqrt(s), 4, 0, 0.25)
_COSINE = _interpolant(lambda s: np.cos(np.pi * np.sqrt(s)), 4, 0, 0.25)
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


@inline
def horner(coefficients: np.ndarray, x: Any) -> Any:
    """A polynomial of a number or a vector. The highest coefficient comes first."""
    value = full_like(x, coefficients[0])
    for degree in range(1, len(coefficients)):
        value = fma(value, x, coefficients[degree])
    return value


@inline
def box_muller(first: Any, second: Any) -> Any:
    """Two vectors of normals from two of 32-bit words.

    The radius takes 40 bits, so that it reaches 7.5; the angle takes 23 bits for a half turn, and one for a sign.
    """
    fraction = fma(convert(second & 0xFF, np.float32), 2.0**-40, 2.0**-41)
    uniform = view(fma(convert(first, np.float32), 2.0**-32, fraction), np.int32)
    exponent = (uniform - _ROOT_HALF_BITS) >> 23
    excess = view(uniform - (exponent << 23), np.float32) - 1.0
    radius = sqrt(fma(excess, polynomial(_MINUS_TWO_LOG, excess), convert(exponent, np.float32) * (-2 * math.log(2))))

    angle = fma(convert(view(second, np.int32) >> 9, np.float32), 2.0**-23, 2.0**-24)
    square = angle * angle
    signed_radius = view(view(radius, np.uint32) ^ ((second << 23) & 0x80000000), np.float32)
    return signed_radius * polynomial(_COSINE, square), (radius * angle) * polynomial(_SINE, square)


@inline
def _next_normals(generator: Any) -> Any:
    generator, first = next_bits(generator)
    generator, second = next_bits(generator)
    left, right = box_muller(view(first, np.uint32), view(second, np.uint32))
    return generator, left, right


@entry
def fill_normals(key: int, position: int, branch: int, out: np.ndarray, count: int) -> None:
    generator = generator_at(key, position, branch)
    for index in range(0, count, 32):
        generator, left, right = _next_normals(generator)
        store(out, index, left)
        store(out, index + 16, right)


@inline
def _next_uniforms(generator: Any) -> Any:
    generator, bits = next_bits(generator)
    return generator, fma(convert(view(bits, np.uint32), np.float32), 2.0**-32, 2.0**-33)


@entry
def fill_uniforms(key: int, position: int, branch: int, out: np.ndarray, count: int) -> None:
    generator = generator_at(key, position, branch)
    for index in range(0, count, 16):
        generator, uniforms = _next_uniforms(generator)
        store(out, index, uniforms)


@inline
def _accepted(t: float, uniform: float, shape: float) -> bool:
    if uniform * min(1 + t, 1) > 0.75 * shape * t**4:
        return True
    return t > -1 and math.log1p(-uniform) < 3 * shape * (math.log1p(t) - t + t**2 / 2 - t**3 / 3)


@inline
def _settle(generator: Any, t: Any, uniform: Any, doubtful: int, shape: float, out: np.ndarray, index: int) -> Any:
    """Test the doubtful lanes one by one, and draw again for those that fail."""
    root = convert(t, np.float64) + 1.0
    store(out, index, convert(root * (root * root) * (2 * shape), np.float32))
    while doubtful:
        place, doubtful = trailing_zeros(doubtful), doubtful & (doubtful - 1)
        proposal, chance = np.float64(lane(t, place)), np.float64(lane(uniform, place))
        while not _accepted(proposal, chance, shape):
            generator, normals, _ = _next_normals(generator)
            generator, uniforms = _next_uniforms(generator)
            proposal, chance = lane(normals, 0) / math.sqrt(9 * shape), np.float64(lane(uniforms, 0))
        out[index + place] = 2 * shape * (1 + proposal) ** 3
    return generator


@entry
def fill_chi_squares(key: int, position: int, branch: int, freedom: int, out: np.ndarray, count: int) -> None:
    """Marsaglia and Tsang's (2000) exact rejection sampler. It uses two branches: `branch` and the next.

    With s = freedom/2 - 1/3 and t = N(0,1) / sqrt(9 s), the proposal 2 s (1 + t)^3 is refused with a probability
    below 3 s t^4 / (4 min(1, 1 + t)). That bound clears nearly every vector without a logarithm.
    """
    fill_normals(key, position, branch, out, count)
    if freedom < 2:
        for index in range(count):
            out[index] = freedom * out[index] * out[index]
        return
    shape = freedom / 2 - 1 / 3
    spread = 1 / math.sqrt(9 * shape)
    generator = generator_at(key, position, branch + 1)
    for index in range(0, count, 16):
        generator, uniform = _next_uniforms(generator)
        t = load16(out, index) * spread
        root, square = t + 1.0, t * t
        doubtful = 0xFFFF - lanes_of(uniform * minimum(root, 1.0) > square * square * (0.75 * shape))
        if doubtful:
            generator = _settle(generator, t, uniform, doubtful, shape, out, index)
        else:
            store(out, index, root * root * (root * (2 * shape)))
