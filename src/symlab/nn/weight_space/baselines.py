"""Layers that know at most the permutations of neurons: NP, STATNN's statistics, and plain flattening."""

import torch
from torch import Tensor, nn

from .space import Layout, Weights


def over_channels(layer: nn.Module, block: Tensor) -> Tensor:
    mapped: Tensor = layer(block.movedim(1, -1))
    return mapped.movedim(-1, 1)


class BlockMeans(nn.Module):
    """The mean of each channel of each block."""

    def forward(self, u: Weights) -> Tensor:
        return torch.cat([block.flatten(2).mean(-1) for block in u.blocks], dim=1)


class NPEquivariant(nn.Module):
    """The NP layer of Zhou et al. (arXiv 2302.14040), to `out` channels.

    Each entry sees itself, summaries of the neurons that it joins, and the means of all blocks.
    """

    def __init__(self, layout: Layout, out: int) -> None:
        super().__init__()
        self.layout, w, b = layout, layout.weight_channels, layout.bias_channels
        neurons = [sum(parts) for parts in zip((0, *w), (0, *b), (*w, 0), strict=True)]

        def maps(sizes: tuple[int, ...] | list[int]) -> nn.ModuleList:
            return nn.ModuleList(nn.Linear(size, out) for size in sizes)

        self.entries, self.rows, self.columns, self.biases = (
            maps(w),
            maps(neurons[1:]),
            maps(neurons[:-1]),
            maps(neurons[1:]),
        )
        self.means, self.overall = BlockMeans(), nn.Linear(sum(w) + sum(b), 2 * len(w) * out)

    def forward(self, u: Weights) -> Weights:
        u.require(self.layout)
        summaries: list[list[Tensor]] = [[], *([w.mean(-1), b] for w, b in zip(u.weights, u.biases, strict=True))]
        for summary, weight in zip(summaries, u.weights, strict=False):
            summary.append(weight.mean(-2))
        neurons = [torch.cat(summary, dim=1) for summary in summaries]
        overall = self.overall(self.means(u))[..., None].chunk(len(u.blocks), dim=1)
        weights, biases = [], []
        for i, weight in enumerate(u.weights):
            rows = over_channels(self.rows[i], neurons[i + 1]) + overall[2 * i]
            columns = over_channels(self.columns[i], neurons[i])
            weights.append(over_channels(self.entries[i], weight) + rows[..., None] + columns[..., None, :])
            biases.append(over_channels(self.biases[i], neurons[i + 1]) + overall[2 * i + 1])
        return Weights(weights, biases)


class Statistics(nn.Module):
    """STATNN's seven numbers for each block: its mean, its variance, and its quantiles at 0, 25, 50, 75 and 100%."""

    def forward(self, u: Weights) -> Tensor:
        parts = []
        for entries in (block.flatten(1) for block in u.blocks):
            quantiles = entries.quantile(torch.linspace(0, 1, 5).to(entries), dim=1)
            parts += [entries.mean(1), entries.var(1, correction=0), *quantiles]
        return torch.stack(parts, dim=1)


class Flattened(nn.Module):
    """All the weights as one vector, with no symmetry."""

    def forward(self, u: Weights) -> Tensor:
        return torch.cat([block.flatten(1) for block in u.blocks], dim=1)
