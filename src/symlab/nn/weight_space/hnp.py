"""HNP, the layer of Zhou et al. (arXiv 2302.14040) for permutations of hidden neurons alone.

Inputs and outputs are never permuted, so their axes are folded into the channels. What is left has the form of NP.
"""

import torch
from torch import Tensor, nn

from .baselines import over_channels
from .space import Layout, Weights


def _folded(u: Weights) -> list[Tensor]:
    """The blocks as (network, channels, *hidden axes)."""
    first, *middle, last = u.weights
    return [first.mT.flatten(1, 2), *middle, last.flatten(1, 2), *u.biases[:-1], u.biases[-1].flatten(1)]


def _folded_channels(layout: Layout) -> list[int]:
    n, w, b = layout
    return [w[0] * n[0], *w[1:-1], w[-1] * n[-1], *b[:-1], b[-1] * n[-1]]


class HiddenMeans(nn.Module):
    """Each block's mean over its hidden neurons: all the linear invariants."""

    def forward(self, u: Weights) -> Tensor:
        return torch.cat([block.reshape(*block.shape[:2], -1).mean(-1) for block in _folded(u)], dim=1)


class HNPEquivariant(nn.Module):
    """Every affine map to `out` channels that commutes with permutations of the hidden neurons.

    Each entry sees the means of all blocks, a summary of each hidden neuron that it touches, and itself.
    """

    def __init__(self, layout: Layout, out: int) -> None:
        super().__init__()
        self.layout, self.out, depth = layout, out, len(layout.widths) - 1
        seen, self.made = _folded_channels(layout), _folded_channels(Layout.uniform(layout.widths, out))
        self.touching = [(i, i + 1, depth + i) for i in range(depth - 1)]  # a hidden layer's W in, W out and b
        self.neurons = nn.ModuleList(
            nn.Linear(sum(seen[at] for at in blocks), sum(self.made[at] for at in blocks), bias=False)
            for blocks in self.touching
        )
        self.entries = nn.ModuleList(nn.Linear(size, out, bias=False) for size in seen[1 : depth - 1])
        self.means, self.overall = HiddenMeans(), nn.Linear(sum(seen), sum(self.made))

    def forward(self, u: Weights) -> Weights:
        u.require(self.layout)
        blocks, depth = _folded(u), len(u.weights)
        constants = self.overall(self.means(u)).split(self.made, dim=1)
        made = [
            part.reshape(*part.shape, *[1] * (block.dim() - 2)) for part, block in zip(constants, blocks, strict=True)
        ]
        for layer, touching in zip(self.neurons, self.touching, strict=True):
            # A matrix between two hidden layers has the other one's axis too: last in W in, and before that in W out.
            others = [axis if blocks[at].dim() == 4 else None for at, axis in zip(touching, (3, 2, 0), strict=True)]
            summary = [blocks[at].mean(axis) if axis else blocks[at] for at, axis in zip(touching, others, strict=True)]
            parts = over_channels(layer, torch.cat(summary, dim=1)).split([self.made[at] for at in touching], dim=1)
            for at, axis, part in zip(touching, others, parts, strict=True):
                made[at] = made[at] + (part.unsqueeze(axis) if axis else part)
        for at, layer in enumerate(self.entries, 1):
            made[at] = made[at] + over_channels(layer, blocks[at])
        for at in (0, depth - 1, -1):
            made[at] = made[at].unflatten(1, (self.out, -1))
        return Weights.of_blocks([made[0].mT, *made[1:]])
