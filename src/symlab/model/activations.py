"""ReLU, abs, tanh and erf as links, and the Gaussian correlation of any two links, in closed form.

Each of the four is a multiple of u, a multiple of |u| less its mean, and a sum of erf(k u / sqrt 2) over some slopes k.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import hermite_e

from .links import Link

MEAN_SIZE = math.sqrt(2 / math.pi)
"""E |u|."""
SERIES_DEGREE = 255
"""Where the `terms` of a named link end. They serve forecasts, the flow and leaps."""


class _Parts(NamedTuple):
    linear: float = 0
    size: float = 0
    shares: np.ndarray = np.zeros(0)
    slopes: np.ndarray = np.zeros(0)


def _tanh_parts() -> _Parts:
    """tanh(u) = E erf(u / (K sqrt 2)) for K with Kolmogorov's law. The trapezoid rule in log K is right to 1e-8."""
    scales, n = np.exp(np.arange(-1.4, 1.3, 0.2)), np.arange(1, 40)[:, None]
    density = (8 * (-1.0) ** (n - 1) * (n * scales) ** 2 * np.exp(-2 * (n * scales) ** 2)).sum(0)
    return _Parts(shares=0.2 * density, slopes=1 / scales)


PARTS = {
    "relu": _Parts(linear=0.5, size=0.5),
    "abs": _Parts(size=1),
    "tanh": _tanh_parts(),
    "erf": _Parts(shares=np.ones(1), slopes=np.ones(1)),
}
NAMES = tuple(PARTS)


def _squashed(parts: _Parts, scales: np.ndarray) -> np.ndarray:
    slopes = np.multiply.outer(scales, parts.slopes)
    return slopes / np.hypot(1, slopes)


def _named_series(parts: _Parts, scales: np.ndarray, degree: int) -> np.ndarray:
    j, series = np.arange(1, degree + 1), np.zeros((*scales.shape, degree + 1))
    # sqrt(2 / pi) He_n(0) / sqrt(j!), where n is j - 1 for odd j and j - 2 for even j.
    half = (j - 1) // 2
    logs = [math.lgamma(2 * k + 1) - math.lgamma(k + 1) - math.lgamma(n + 1) / 2 for k, n in zip(half, j, strict=True)]
    at_zero = MEAN_SIZE * (-0.5) ** half * np.exp(logs)
    series[..., 1::2] = parts.shares @ _squashed(parts, scales)[..., None] ** j[::2] * at_zero[::2]
    series[..., 2::2] = parts.size * scales[..., None] * at_zero[1::2]
    series[..., 0] = parts.size * MEAN_SIZE * (scales - 1)
    series[..., 1] += parts.linear * scales
    return series


@dataclass(frozen=True)
class NamedLink(Link):
    """One of NAMES, less its Gaussian mean. It takes numbers, arrays and tensors alike.

    >>> relu = named_link("relu")
    >>> relu.p, round(relu(2.0) - relu(-1.0), 9), named_link("abs").even
    (1, 2.0, True)
    """

    name: str
    polynomial = False

    @property
    def label(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __call__(self, x: Any) -> Any:
        if self.name == "tanh":
            return x.tanh() if hasattr(x, "tanh") else np.tanh(x)
        if self.name == "erf":
            return (x / math.sqrt(2)).erf() if hasattr(x, "erf") else np.vectorize(math.erf)(x / math.sqrt(2))
        if self.name == "relu" and hasattr(x, "relu"):  # Two passes over a large tensor, in place of five.
            return x.relu() - MEAN_SIZE / 2
        return PARTS[self.name].linear * x + PARTS[self.name].size * (abs(x) - MEAN_SIZE)

    def slope(self, x: Any) -> Any:
        if self.name == "tanh":
            return 1 - self(x) ** 2
        if self.name == "erf":
            return MEAN_SIZE * math.e ** (-x * x / 2)
        parts = PARTS[self.name]
        if hasattr(x, "sign"):
            return x.sign().mul_(parts.size).add_(parts.linear)
        return parts.linear + parts.size * np.sign(x)


@cache
def named_link(name: str) -> NamedLink:
    if name not in NAMES:
        raise ValueError(f"choose one of {', '.join(NAMES)}, or `Link.of` for a Hermite polynomial.")
    return NamedLink(Link.of(dict(enumerate(_named_series(PARTS[name], np.array(1.0), SERIES_DEGREE)))).terms, name)


@cache
def _powers_in_hermite(degree: int) -> np.ndarray:
    rows = (np.pad(hermite_e.poly2herme(np.eye(n + 1)[n]), (0, degree - n)) for n in range(degree + 1))
    return np.array(list(rows)) * np.sqrt([float(math.factorial(j)) for j in range(degree + 1)])


def _series(link: Link, scales: np.ndarray, degree: int) -> np.ndarray:
    """The Hermite coefficients of link(scale x u), from degree 0."""
    if isinstance(link, NamedLink):
        return _named_series(PARTS[link.name], scales, degree)
    top = len(link.powers) - 1
    return ((link.powers[::-1] * scales[..., None] ** np.arange(top + 1)) @ _powers_in_hermite(top))[..., : degree + 1]


def correlation(first: Link, first_scale: Any, second: Link, second_scale: Any, cosine: np.ndarray) -> np.ndarray:
    """E first(a u) second(b v), for standard normals u and v with that correlation. The arguments broadcast.

    >>> round(float(correlation(named_link("abs"), 1, named_link("abs"), 1, np.array(1.0))), 6)  # 1 - 2 / pi
    0.36338
    """
    a, b, m = np.asarray(first_scale, float), np.asarray(second_scale, float), np.clip(cosine, -1, 1)
    degree = min((link.terms[-1][0] for link in (first, second) if link.polynomial), default=1)
    products, total = _series(first, a, degree) * _series(second, b, degree), np.zeros(())
    for j in range(degree, -1, -1):
        total = total * m + products[..., j]
    if isinstance(first, NamedLink) and isinstance(second, NamedLink):  # Add all the degrees above 1.
        left, right = PARTS[first.name], PARTS[second.name]
        if left.size * right.size:
            total = total + left.size * right.size * 2 / math.pi * a * b * (np.sqrt(1 - m * m) + m * np.arcsin(m) - 1)
        for share, slope in zip(left.shares, np.moveaxis(_squashed(left, a), -1, 0), strict=True):
            sines = (slope * m)[..., None] * _squashed(right, b)
            total = total + share * 2 / math.pi * ((np.arcsin(sines) - sines) @ right.shares)
    return total
