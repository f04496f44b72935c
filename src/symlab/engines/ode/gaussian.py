"""Gaussian means of products of built-in links and their derivatives, in closed form."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import hermite_e

from ...model.activations import MEAN_SIZE, PARTS
from ...model.links import Link


class Terms(NamedTuple):
    """A link as a polynomial, plus a multiple of |u|, plus a mixture of erf(u / sqrt(2 spread))."""

    powers: np.ndarray  # highest first
    size: float
    shares: np.ndarray
    spreads: np.ndarray


class Units(NamedTuple):
    """Some normal pre-activations that share a link. Only a polynomial link allows means other than zero."""

    link: Link
    means: np.ndarray
    variances: np.ndarray


@cache
def terms_of(link: Link) -> Terms:
    if link.polynomial:
        return Terms(link.powers, 0.0, np.zeros(0), np.zeros(0))
    parts = PARTS[link.label]
    return Terms(np.array([parts.linear, -parts.size * MEAN_SIZE]), parts.size, parts.shares, parts.slopes**-2.0)


def _polynomial_means(units: Units, count: int) -> np.ndarray:
    """The means of the polynomial term and of its derivatives, (count, units)."""
    powers = terms_of(units.link).powers[::-1]
    moments = [np.ones_like(units.means), units.means]
    for n in range(1, len(powers) - 1):
        moments.append(units.means * moments[n] + n * units.variances * moments[n - 1])
    means = np.zeros((count, len(units.means)))
    for order in range(min(count, len(powers))):
        means[order], powers = powers @ moments[: len(powers)], powers[1:] * np.arange(1, len(powers))
    return means


def _other_means(units: Units, count: int) -> np.ndarray:
    """The means of the terms in |u| and erf and of their derivatives, (count, units)."""
    terms, means = terms_of(units.link), np.zeros((count, len(units.means)))
    if terms.size:
        means[0] = terms.size * MEAN_SIZE * np.sqrt(units.variances)
        for order in range(2, count, 2):
            means[order] = terms.size * _bell_derivative(order - 2) * units.variances ** ((1 - order) / 2)
    if len(terms.shares):
        for order in range(1, count, 2):
            widths = terms.spreads[:, None] + units.variances
            means[order] = _bell_derivative(order - 1) * terms.shares @ widths ** (-order / 2)
    return means


@cache
def _bell_derivative(order: int) -> float:
    """An even derivative of twice the normal density, at zero."""
    return MEAN_SIZE * float(hermite_e.hermeval(0.0, np.eye(order + 1)[order]))


def _series(first: np.ndarray, second: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """E f(u) g(v) is the sum over n of c^n / n! times the means of the nth derivatives of f and of g."""
    total = np.zeros_like(covariance)
    for n in reversed(range(min(len(first), len(second)))):
        total = total * covariance / (n + 1) + np.outer(first[n], second[n])
    return total


class Pairs(NamedTuple):
    """Means of products, for each unit with the link f and each with the link g."""

    values: np.ndarray  # E f g
    slopes: np.ndarray  # E f' g'
    bends: np.ndarray  # E f'' g
    tilts: np.ndarray  # E f' g, for two polynomials


def pairs(first: Units, second: Units, covariance: np.ndarray) -> Pairs:
    """`covariance` has a row for each of the first units, and a column for each of the second."""
    left, right = terms_of(first.link), terms_of(second.link)
    count = max(len(left.powers), len(right.powers)) + 2
    f, g = _polynomial_means(first, count), _polynomial_means(second, count)
    rest_f, rest_g = _other_means(first, count), _other_means(second, count)
    values, slopes, bends, tilts = (
        _series((f + rest_f)[i:], g[j:], covariance) + _series(f[i:], rest_g[j:], covariance)
        for i, j in ((0, 0), (1, 1), (2, 0), (1, 0))
    )
    p, q = first.variances[:, None], second.variances
    if size := 2 / math.pi * left.size * right.size:
        root = np.sqrt((p * q - covariance**2).clip(0))
        angle = np.arctan2(covariance, root)
        values += size * (root + covariance * angle)
        slopes += size * angle
        bends += size * root / p
    if len(left.shares) and len(right.shares):
        shares = 2 / math.pi * np.outer(left.shares, right.shares)[..., None, None]
        p, q = p + left.spreads[:, None, None, None], q + right.spreads[:, None, None]
        root = np.sqrt(p * q - covariance**2)
        values += (shares * np.arctan2(covariance, root)).sum((0, 1))
        slopes += (shares / root).sum((0, 1))
        bends -= (shares / root / p).sum((0, 1)) * covariance
    return Pairs(values, slopes, bends, tilts)


def erf_fours(covariance: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """E e_a e_b g'(u_a) g'(u_b), where e = residuals @ g(u), and a and b run over the last len(residuals) units.

    The two slopes are bell curves. They turn the normal law into a narrower one, under which E g g is an arcsine.
    """
    rows = covariance[-len(residuals) :]
    own = np.eye(len(rows)) + rows[:, -len(rows) :]
    first, second, mixed = np.diag(own)[:, None], np.diag(own), rows[:, -len(rows) :]
    determinant = first * second - mixed**2
    along_first = (second[:, None] * rows[:, None] - mixed[..., None] * rows) / determinant[..., None]
    along_second = (first[..., None] * rows - mixed[..., None] * rows[:, None]) / determinant[..., None]
    narrowed = covariance - along_first[..., None] * rows[:, None, None] - along_second[..., None] * rows[None, :, None]
    widths = np.sqrt(1 + np.einsum("abnn->abn", narrowed))
    arcsines = np.arcsin(narrowed / widths[..., None] / widths[..., None, :])
    return np.asarray(4 / math.pi**2 * np.einsum("an,abnm,bm->ab", residuals, arcsines, residuals) / determinant**0.5)


def polynomial_fours(teacher: Units, student: Units, covariance: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The mean of `erf_fours` for polynomial links, by Wick's theorem.

    A term of e_a shares i pairings with u_a, j with u_b, and q with a term of e_b.
    """
    top, own = len(student.link.powers) - 1, len(residuals)
    degree = max(top, len(teacher.link.powers) - 1)
    means = np.hstack([_polynomial_means(units, 2 * degree + 1) for units in (teacher, student)])
    powers = np.array([covariance**n / math.factorial(n) for n in range(degree + 1)])
    # E of the (1 + i)th derivative at u_a times the (1 + j)th at u_b. It is zero from i = top on.
    slopes = np.zeros((2 * top, 2 * top, own, own))
    for first, second in np.ndindex(top, top):
        slopes[first, second] = _series(
            means[1 + first : top + 1, -own:], means[1 + second :, -own:], covariance[-own:, -own:]
        )
    total = np.zeros((own, own))
    for q in range(degree + 1):
        i, j = np.array([pair for pair in np.ndindex(top, top) if sum(pair) + q <= degree]).T
        terms = np.einsum("xan,xbn,xn->abxn", powers[i, -own:], powers[j, -own:], means[i + j + q])
        joined = (terms * residuals[:, None, None]) @ powers[q] @ (terms * residuals[:, None]).swapaxes(2, 3)
        total += np.einsum("abxy,xyab->ab", joined, slopes[i[:, None] + i, j[:, None] + j])
    return total
