"""Elementary functions of eight numbers at a time, to float64's rounding."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from ..jit import inline
from ..simd import convert, fma, full_like, maximum, minimum, polynomial, view, where

_EXPONENTIAL = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
_ROUNDER = 1.5 * 2**52  # Adding it leaves the nearest whole number in the lowest bits.
_TWICE_ATANH = tuple(2 / n for n in range(21, 0, -2))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

# erfc(u / sqrt 2) exp(u^2 / 2), as a polynomial in a + b / (u + 4), which runs from -1 to 1. Past 8.5, erf is 1.
_TAIL = Chebyshev.interpolate(
    np.vectorize(lambda t: math.erfc((1 / t - 4) / math.sqrt(2)) * math.exp((1 / t - 4) ** 2 / 2)),
    17,
    [1 / 12.5, 1 / 4],
)
_TAIL_POWERS, (_A, _B) = tuple(chebyshev.cheb2poly(_TAIL.coef)[::-1]), _TAIL.mapparms()


@inline
def sign_of(x: Any) -> Any:
    return where(x > 0.0, full_like(x, 1), where(0.0 > x, full_like(x, -1), 0.0))  # noqa: SIM300


@inline
def decay(x: Any) -> Any:
    """exp(x), for x up to 709. It falls no lower than exp(-700)."""
    x = maximum(full_like(x, -700), x)
    rounded = fma(x, 1 / math.log(2), _ROUNDER)
    rest = fma(rounded - _ROUNDER, -math.log(2), x)
    return polynomial(_EXPONENTIAL, rest) * view((view(rounded, np.int64) + 1023) << 52, np.float64)


@inline
def exp(x: Any) -> Any:
    return where(x > 709.0, x * math.inf, where(-700.0 > x, full_like(x, 0), decay(x)))  # noqa: SIM300


@inline
def log(x: Any) -> Any:
    bits = view(x, np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    near_one = view(bits - (exponent << 52), np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    value = fma(convert(exponent, np.float64), math.log(2), ratio * polynomial(_TWICE_ATANH, ratio * ratio))
    at_zero = where(x > -5e-324, full_like(x, -math.inf), math.nan)
    return where(x > 0.0, where(math.inf > x, value, x), at_zero)


@inline
def scaled_tail(size: Any) -> Any:
    """erfc(u / sqrt 2) exp(u^2 / 2), for u from 0 on."""
    return polynomial(_TAIL_POWERS, _A + _B / (minimum(size, 8.5) + 4.0))
