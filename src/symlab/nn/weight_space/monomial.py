"""Monomial-NFN's layers: linear, and equivariant to permutations with rescaling or with sign flips."""

import torch
from torch import Tensor, nn

from .linear import Sum, Term, affine, from_matrix, from_vector, weight_terms
from .space import Layout, Weights


class MonomialEquivariant(nn.Module):
    """Brings every block to `out` channels. Blocks may come with any numbers of channels, kernel positions included.

    `sign_terms` adds two terms that are equivariant to sign flips, but not to rescaling.
    """

    def __init__(self, layout: Layout, out: int, *, sign_terms: bool = False) -> None:
        super().__init__()
        self.layout, self.out, self.sign_terms = layout, out, sign_terms
        n, w, b = layout
        weights = [weight_terms(n, i, w[i - 1], b[0], out) for i in range(1, len(n))]
        biases = [[from_vector(out, channels)] for channels in b[:-1]]
        biases[0].append(from_matrix(out, w[0], n[0]))
        if sign_terms:
            weights[-1].append(Term("omj,nmk->nojk", (out, b[-2], n[-1])))
            biases[-1].append(Term("omp,nmpk->nok", (out, w[-1], n[-1])))
        self.weights, self.biases = nn.ModuleList(map(Sum, weights)), nn.ModuleList(map(Sum, biases))
        self.last_bias = affine(b[-1] * n[-1], out * n[-1])

    def forward(self, u: Weights) -> Weights:
        u.require(self.layout)
        for_weights, for_biases = [[weight] for weight in u.weights], [[bias] for bias in u.biases[:-1]]
        for_weights[0].append(u.biases[0])
        for_biases[0].append(u.weights[0])
        if self.sign_terms:
            for_weights[-1].append(u.biases[-2])
            for_biases[-1].append(u.weights[-1])
        weights = [block(*features) for block, features in zip(self.weights, for_weights, strict=True)]
        biases = [block(*features) for block, features in zip(self.biases, for_biases, strict=True)]
        return Weights(weights, [*biases, self.last_bias(u.biases[-1].flatten(1)).unflatten(1, (self.out, -1))])


class MonomialInvariant(nn.Module):
    """Pools to `size` invariant numbers: the direction of each entry's channels, averaged over hidden neurons.

    With `signs` it first takes absolute values. A learned scale and shift act on each channel. b_L passes unchanged.
    """

    def __init__(self, widths: tuple[int, ...], channels: int, *, signs: bool = False) -> None:
        super().__init__()
        depth, self.layout, self.signs = len(widths) - 1, Layout.uniform(widths, channels), signs
        self.hidden_axes = [(2,), *[(2, 3)] * (depth - 2), (3,), *[(2,)] * (depth - 1)]
        self.scales = nn.Parameter(torch.ones(2 * depth - 1, channels, 1))
        self.shifts = nn.Parameter(torch.zeros(2 * depth - 1, channels, 1))
        self.size = channels * (widths[0] + 2 * widths[-1] + 2 * depth - 3)

    def forward(self, u: Weights) -> Tensor:
        u.require(self.layout)
        pooled = []
        for block, axes, scale, shift in zip(u.blocks[:-1], self.hidden_axes, self.scales, self.shifts, strict=True):
            norms = block.square().sum(1, keepdim=True).clamp_min(1e-24).sqrt()
            means = ((block.abs() if self.signs else block) / norms).mean(axes)
            pooled.append(means.reshape(len(u), len(scale), -1) * scale + shift)
        return torch.cat([*pooled, u.biases[-1]], dim=-1).flatten(1)
