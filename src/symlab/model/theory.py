"""What theory expects of a run. All of it is approximate."""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from .links import Link

ESCAPE_FACTOR = 2.0
"""A weight has escaped once an overlap reaches this many times gamma."""


def overlap_scale(d: float, r: float) -> float:
    """gamma = sqrt(log(r) / d), the order of the largest overlap at the start."""
    return math.sqrt(math.log(r) / d)


def reference_rate(d: float, p: float, rate: float, damping: float) -> float:
    """eta = rate d^(-p/2) (log d)^(-A)."""
    return float(rate * d ** (-p / 2) * math.log(d) ** -damping)


def predicted_exponent(p: float) -> float:
    """The power of d in the tied student's sample count, at the reference rate."""
    return max(p - 1, p / 2)


def typical_start(d: int, r: int) -> float:
    """The median of the largest |m_k| at the start. Odd links begin a little lower, but this is never negative."""
    return NormalDist().inv_cdf((1 + 0.5 ** (1 / r)) / 2) / math.sqrt(d)


@lru_cache(maxsize=4096)
def typical_time(d: int, r: int, link: Link, rho: float, subspace: bool, start: float | None = None) -> float:
    """The flow's time from a median start, or a given one, to rho, for an orthonormal orbit.

    Tied SGD takes this over eta samples.

    >>> round(typical_time(4096, 64, Link.of(2), 0.5, True) / (math.log(63) / 4), 3)
    1.0
    """
    if subspace and link.p == 2:
        odds = max(d / r - 1, 1) * rho / (1 - rho)
        return max(math.log(odds), 0.5) / (4 * link.terms[0][1] ** 2)
    # A threshold far below the start is passed at once, and its powers would underflow.
    end = max(math.sqrt(rho) if subspace else rho, typical_start(d, r) / 10)
    start = min(start or typical_start(d, r), 0.8 * end)
    m = np.geomspace(start, end, 200)
    return float(np.trapezoid(1 / (link.phi_slope(m) * (1 - m * m)), m))


def scrambling_steps(
    d: int, link: Link, eta: float, share: float, noise: float, activation: Link | None = None
) -> float:
    """The steps in which SGD's noise alone moves a weight by its own length. `share` is the shifts in use over r."""
    labels, slopes = noise**2 + link.variance, (activation or link).mean_square_slope
    return max(1 / max(d * share * labels * slopes * eta * eta, 1e-300), 1)


def chance_of_projection(d: int, rank: int, rho: float) -> float:
    """The chance that a random unit vector has a squared projection of rho or more on a subspace."""
    from scipy.special import betainc

    return float(betainc((d - rank) / 2, rank / 2, 1 - rho)) if rank < d else 1.0


def chance_of_overlap(d: int, directions: int, rho: float) -> float:
    """At most the chance that a random unit vector has an overlap of rho with one of some directions."""
    return min(directions * chance_of_projection(d, 1, rho * rho) / 2, 1)
