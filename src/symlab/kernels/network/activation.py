"""Links and activations with their slopes, eight at a time, to float64's rounding."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from ..draws import horner
from ..jit import inline, kernel
from ..simd import fma, full_like, load8, maximum, minimum, polynomial, store, view, where
from .layout import ERF, POLYNOMIAL, RELU, TANH, Shape

_MEAN_SIZE = math.sqrt(2 / math.pi)
_EXPONENTIAL = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
_ROUNDER = 1.5 * 2**52  # Adding it leaves the nearest whole number in the lowest bits.

# erfc(u / sqrt 2) exp(u^2 / 2), as a polynomial in a + b / (u + 4), which runs from -1 to 1. Past 8.5, erf is 1.
_TAIL = Chebyshev.interpolate(
    np.vectorize(lambda t: math.erfc((1 / t - 4) / math.sqrt(2)) * math.exp((1 / t - 4) ** 2 / 2)),
    17,
    [1 / 12.5, 1 / 4],
)
_TAIL_POWERS, (_A, _B) = tuple(chebyshev.cheb2poly(_TAIL.coef)[::-1]), _TAIL.mapparms()


@inline
def _decay(x: Any) -> Any:
    """exp(x), for x <= 0."""
    x = maximum(x, -700.0)
    rounded = fma(x, 1 / math.log(2), _ROUNDER)
    rest = fma(rounded - _ROUNDER, -math.log(2), x)
    return polynomial(_EXPONENTIAL, rest) * view((view(rounded, np.int64) + 1023) << 52, np.float64)


@kernel
def activate(shape: Shape, values: np.ndarray, slopes: np.ndarray, count: int) -> None:
    """Replace each of the first `count` values by the function of it, and write down its slope."""
    for at in range(0, count, 8):
        u = load8(values, at)
        sign = where(u > 0.0, full_like(u, 1), where(0.0 > u, full_like(u, -1), 0.0))  # noqa: SIM300
        size = sign * u
        if shape.kind == POLYNOMIAL:
            value, slope = horner(shape.powers, u), horner(shape.slope_powers, u)
        elif shape.kind == TANH:
            decay = _decay(size * -2.0)
            value = sign * (1.0 - decay) / (1.0 + decay)
            slope = 1.0 - value * value
        elif shape.kind == ERF:
            decay = _decay(u * u * -0.5)
            value = sign * (1.0 - decay * polynomial(_TAIL_POWERS, _A + _B / (minimum(size, 8.5) + 4.0)))
            slope = decay * _MEAN_SIZE
        elif shape.kind == RELU:
            value, slope = (u + size - _MEAN_SIZE) * 0.5, (sign + 1.0) * 0.5
        else:
            value, slope = size - _MEAN_SIZE, sign
        store(values, at, value)
        store(slopes, at, slope)
