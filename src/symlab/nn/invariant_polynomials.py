"""Sparse polynomials of inputs that are uniform on [-1, 1]^n, invariant to the sign of each, and how to learn them.

b_t(x) = sqrt(4t + 1) P_2t(x), with P Legendre's, is the orthonormal polynomial of degree t in the invariant x^2.

>>> import numpy as np
>>> generator = np.random.default_rng(0)
>>> target = SparsePolynomial.draw(10, generator, products=2, degree=2)
>>> x = target.inputs(20_000, generator).double()
>>> learn_polynomial(x, target(x), degree=2, most_products=4).terms.keys() == target.terms.keys()
True
"""

import math
from functools import cache

import numpy as np
import torch
from numpy.polynomial import Legendre, Polynomial
from torch import Tensor, nn

from .layers import mlp

Product = tuple[tuple[int, int], ...]
"""Pairs (i, t), by rising i, that stand for the product of the b_t(x_i)."""

THRESHOLD = 4
"""A mean counts as positive if it is this many standard errors above zero."""


@cache
def _coefficients(t: int) -> list[float]:
    return list((Legendre.basis(2 * t) * math.sqrt(4 * t + 1)).convert(kind=Polynomial).coef[::2])


def even_legendre(t: int, x: Tensor) -> Tensor:
    """b_t(x).

    >>> round(float(even_legendre(1, torch.tensor(1.0))) ** 2)
    5
    """
    (*lower, highest), square = _coefficients(t), x * x
    value = torch.full_like(x, highest)
    for coefficient in reversed(lower):
        value = value * square + coefficient
    return value


def _product(product: Product, x: Tensor) -> Tensor:
    return math.prod((even_legendre(t, x[..., i]) for i, t in product), start=torch.ones_like(x[..., 0]))


class SparsePolynomial(nn.Module):
    """A sum of products, each with its coefficient, on inputs (..., n)."""

    def __init__(self, n: int, terms: dict[Product, float]) -> None:
        super().__init__()
        self.n, self.terms = n, terms

    @classmethod
    def draw(cls, n: int, generator: np.random.Generator, *, products: int, degree: int) -> "SparsePolynomial":
        """Distinct products of b_1 at `degree` distinct inputs, with random signs, and variance 1 in all."""
        if math.comb(n, degree) < products:
            raise ValueError(f"{n} inputs have fewer than {products} products of degree {degree}.")
        terms: dict[Product, float] = {}
        while len(terms) < products:
            inputs = sorted(generator.choice(n, degree, replace=False).tolist())
            terms[tuple((i, 1) for i in inputs)] = float(generator.choice([-1, 1])) / math.sqrt(products)
        return cls(n, terms)

    def inputs(self, count: int, generator: np.random.Generator) -> Tensor:
        return torch.from_numpy(generator.random((count, self.n), dtype=np.float32)).mul_(2).sub_(1)

    def forward(self, x: Tensor) -> Tensor:
        return sum((c * _product(product, x) for product, c in self.terms.items()), torch.zeros_like(x[..., 0]))


class SignInvariantMLP(nn.Module):
    """An MLP of the standardised invariants b_1(x_i)."""

    def __init__(self, n: int) -> None:
        super().__init__()
        self.layers = mlp(n, 128, 64, 1)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.layers(even_legendre(1, x))
        return output[..., 0]


def _largest_product(residual: Tensor, x: Tensor, degree: int) -> Product:
    """The lexicographically largest in the residual. Its square has b_2t(x_i) just where that product has b_t(x_i)."""
    weights, found = residual.square(), list[tuple[int, int]]()
    for i in range(x.shape[1]):
        for t in range(degree - sum(t for _, t in found), 0, -1):
            query = weights * even_legendre(2 * t, x[:, i])
            deviation, mean = torch.std_mean(query)
            if mean > THRESHOLD * deviation / math.sqrt(len(x)):
                weights, found = query, [*found, (i, t)]
                break
    return tuple(found)


def learn_polynomial(x: Tensor, y: Tensor, *, degree: int, most_products: int) -> SparsePolynomial:
    """Without gradients: find a product in the residual, fit all those found by least squares, and repeat.

    It follows Andoni, Panigrahy, Valiant and Zhang (2014). Its queries are quadratic in the label, so they are not
    correlational. `x` is (samples, n), `y` has no noise, and both are float64. With too few samples, it stops early.
    """
    x, residual, terms = x.T.contiguous().T, y, dict[Product, float]()  # Queries read one input at a time.
    while len(terms) < most_products and residual.norm() > 1e-9 * y.norm():
        if (product := _largest_product(residual, x, degree)) in terms:
            break
        products = [*terms, product]
        columns = torch.stack([_product(each, x) for each in products], dim=1)
        coefficients = torch.linalg.lstsq(columns, y[:, None], driver="gels").solution[:, 0]
        residual, terms = y - columns @ coefficients, dict(zip(products, coefficients.tolist(), strict=True))
    return SparsePolynomial(x.shape[1], {product: c for product, c in terms.items() if abs(c) > 1e-9 * y.std()})
