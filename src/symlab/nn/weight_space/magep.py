"""MAGEP-NFN's layers: polynomials in the weights, equivariant to permutations with rescaling or with sign flips.

All products are taken channel by channel:

    P(s, t) = W_s ... W_(t+1)       Q(s, t) = P(s, 0) Psi[s, t] P(L, t)
    u(s, t) = P(s, t) b_t           R(s, t) = b_s psi[s, t] P(L, t)
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from .linear import Sum, affine, from_matrix, from_vector, weight_terms
from .space import Layout, Weights

Pair = tuple[int, int]


class Products:
    """The products of one batch that involve nothing learned, each computed once."""

    def __init__(self, networks: Weights) -> None:
        self.networks, self.depth = networks, len(networks.weights)
        self._matrices = {(t + 1, t): weight for t, weight in enumerate(networks.weights)}

    def b(self, s: int) -> Tensor:
        return self.networks.biases[s - 1]

    def p(self, s: int, t: int) -> Tensor:
        if (s, t) not in self._matrices:
            # Cut so that the part that remains is one that the layers need too: a P(s, 0) or a P(L, t).
            cut = s - 1 if t == 0 else t + 1
            self._matrices[s, t] = self.p(s, cut) @ self.p(cut, t)
        return self._matrices[s, t]

    def u(self, s: int, t: int) -> Tensor:
        return (self.p(s, t) * self.b(t)[..., None, :]).sum(-1)

    def carried_biases(self, s: int) -> Tensor:
        """The sum of u(s, t) over 0 < t < s."""
        earlier = self.b(s - 1) + (self.carried_biases(s - 1) if s > 2 else 0)
        return (self.p(s, s - 1) * earlier[..., None, :]).sum(-1)


class StableTerms(nn.Module):
    """Holds Psi and psi for some pairs (s, t), beside those that the invariants need, and forms the terms."""

    def __init__(self, widths: tuple[int, ...], channels: int, pairs: Iterable[Pair], trained: bool) -> None:
        super().__init__()
        self.layout = Layout.uniform(widths, channels)
        depth, first, last = len(widths) - 1, widths[0], widths[-1]
        self.pairs = sorted({*pairs, (depth, 0), *((s, s) for s in range(1, depth))})
        self.matrices = nn.Parameter(torch.randn(len(self.pairs), channels, first, last) / (channels * first * last))
        self.rows = nn.Parameter(torch.randn(len(self.pairs), channels, 1, last) / (channels * last))
        self.size = channels * (3 * last * first + 2 * last + 2 * (depth - 1))
        self.requires_grad_(trained)

    def stacked(self, products: Products, s: int, t: int) -> Tensor:
        """P, Q and R along the channels. Each transforms as g_s X g_t^-1."""
        place, to_output = self.pairs.index((s, t)), products.p(products.depth, t)
        q = products.p(s, 0) @ self.matrices[place] @ to_output
        r = products.b(s)[..., None] * (self.rows[place].mT * to_output).sum(-2, keepdim=True)
        return torch.cat([products.p(s, t), q, r], dim=1)

    def invariants(self, products: Products) -> Tensor:
        """The vector z, of `size` numbers: P, Q and R at (L, 0), b_L, the carried biases, and traces of Q and R."""
        depth = products.depth
        parts = [self.stacked(products, depth, 0), products.b(depth), products.carried_biases(depth)]
        for s in range(1, depth):
            place = self.pairs.index((s, s))
            parts.append((self.matrices[place].mT * products.p(depth, 0)).sum((-2, -1)))
            parts.append((self.rows[place][:, 0] * products.u(depth, s)).sum(-1))
        return torch.cat([part.flatten(1) for part in parts], dim=1)


class MagepInvariant(nn.Module):
    """H z + h, of length `out`. Every block must have `channels` channels. `train_psi=False` freezes Psi and psi."""

    def __init__(self, widths: tuple[int, ...], channels: int, out: int, *, train_psi: bool = True) -> None:
        super().__init__()
        self.terms = StableTerms(widths, channels, (), train_psi)
        self.affine, self.size = affine(self.terms.size, out), out

    def forward(self, u: Weights) -> Tensor:
        u.require(self.terms.layout)
        invariants: Tensor = self.affine(self.terms.invariants(Products(u)))
        return invariants


class MagepEquivariant(nn.Module):
    """A layer from `channels` to `out` channels in every block. Only b'_L has a constant term."""

    def __init__(self, widths: tuple[int, ...], channels: int, out: int, *, train_psi: bool = True) -> None:
        super().__init__()
        self.out, layers = out, range(1, len(widths))
        self.terms = StableTerms(widths, channels, [(i, t) for i in layers for t in (i - 1, 0)], train_psi)
        self.weights = nn.ModuleList(Sum(weight_terms(widths, i, 3 * channels, channels, out)) for i in layers)
        self.biases = nn.ModuleList(
            Sum([from_matrix(out, 3 * channels, widths[0]), *[from_vector(out, channels)] * min(i, 2)])
            for i in layers[:-1]
        )
        self.last_bias = affine(self.terms.size, out * widths[-1])

    def forward(self, u: Weights) -> Weights:
        u.require(self.terms.layout)
        products = Products(u)
        first = self.terms.stacked(products, 1, 0)
        weights, biases = [self.weights[0](first, products.b(1))], [self.biases[0](first, products.b(1))]
        for i in range(2, products.depth + 1):
            weights.append(self.weights[i - 1](self.terms.stacked(products, i, i - 1)))
        for i in range(2, products.depth):
            features = self.terms.stacked(products, i, 0), products.b(i), products.carried_biases(i)
            biases.append(self.biases[i - 1](*features))
        return Weights(weights, [*biases, self.last_bias(self.terms.invariants(products)).unflatten(1, (self.out, -1))])
