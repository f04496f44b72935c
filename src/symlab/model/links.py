"""Polynomial links in the orthonormal Hermite basis."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial import hermite_e


def polynomial(coefficients: np.ndarray, x: Any) -> Any:
    """Horner's rule, highest power first, for numbers, arrays and tensors alike."""
    value, *lower = coefficients.tolist()
    for coefficient in lower:
        value = value * x + coefficient if coefficient else value * x
    return value if lower else value + 0 * x


@dataclass(frozen=True)
class Link:
    """sigma = sum_j a_j h_j, with h_j = He_j / sqrt(j!).

    >>> link = Link.of({4: 1.0, 6: 0.5})
    >>> link.p, link.even, link.label
    (4, True, 'h4+0.5h6')
    >>> round(Link.of(2)(3.0), 6)  # (9 - 1) / sqrt(2)
    5.656854
    """

    terms: tuple[tuple[int, float], ...]
    polynomial: ClassVar[bool] = True

    @classmethod
    def of(cls, link: "int | Mapping[int, float] | Link") -> "Link":
        """The pure link h_p from a degree p, or a mixed one from {degree: a_j}."""
        if isinstance(link, Link):
            return link
        terms = link if isinstance(link, Mapping) else {link: 1.0}
        if any(j != int(j) or j < 0 for j in terms):
            raise ValueError(f"A Hermite degree is a whole number from 0 on, and these are {list(terms)}.")
        return cls(tuple(sorted((int(j), float(a)) for j, a in terms.items() if a != 0)))

    @property
    def p(self) -> int:
        """The information exponent: the lowest degree present."""
        return self.terms[0][0]

    @cached_property
    def variance(self) -> float:
        return sum(a * a for _, a in self.terms)

    @cached_property
    def mean_square_slope(self) -> float:
        return sum(j * a * a for j, a in self.terms)

    @cached_property
    def even(self) -> bool:
        return all(j % 2 == 0 for j, _ in self.terms)

    @property
    def quadratic(self) -> bool:
        """Whether this is a multiple of h_2, which identifies the teacher's span but no direction in it."""
        return [j for j, _ in self.terms] == [2]

    @property
    def pulled_to_opposite(self) -> bool:
        """Whether a start that leans towards -w* is drawn there, though only +w* counts as recovery."""
        return self.p % 2 == 0 and not self.even

    @property
    def label(self) -> str:
        factors = [{1.0: "+", -1.0: "-"}.get(a, f"{a:+}".removesuffix(".0")) + f"h{j}" for j, a in self.terms]
        return "".join(factors).removeprefix("+")

    def _by_degree(self, values: list[float]) -> np.ndarray:
        coefficients = np.zeros(self.terms[-1][0] + 1)
        coefficients[[j for j, _ in self.terms]] = values
        return coefficients

    @cached_property
    def powers(self) -> np.ndarray:
        """sigma in powers of x, highest first."""
        series = self._by_degree([a / math.sqrt(math.factorial(j)) for j, a in self.terms])
        return hermite_e.herme2poly(series)[::-1].copy()

    @cached_property
    def slope_powers(self) -> np.ndarray:
        return np.polyder(self.powers)

    @cached_property
    def phi_powers(self) -> np.ndarray:
        """phi(m) = sum_j a_j^2 m^j, the correlation of sigma(u) and sigma(v) for normals with correlation m."""
        return self._by_degree([a * a for _, a in self.terms])[::-1].copy()

    @cached_property
    def phi_slope_powers(self) -> np.ndarray:
        return np.polyder(self.phi_powers)

    def __call__(self, x: Any) -> Any:
        return polynomial(self.powers, x)

    def slope(self, x: Any) -> Any:
        return polynomial(self.slope_powers, x)

    def phi(self, m: Any) -> Any:
        return polynomial(self.phi_powers, m)

    def phi_slope(self, m: Any) -> Any:
        return polynomial(self.phi_slope_powers, m)

    def scores(self, overlaps: np.ndarray) -> np.ndarray:
        """The paper's q_k: an even link cannot tell a direction from its opposite."""
        return np.abs(overlaps) if self.even else overlaps
