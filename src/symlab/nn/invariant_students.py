"""The invariant students. Each is wide enough to represent its target.

>>> import numpy as np
>>> from symlab.nn.invariant_targets import DegreeCount
>>> generator = np.random.default_rng(0)
>>> target = DegreeCount.draw(15, generator, parity=True)
>>> graphs = target.inputs(8, generator)
>>> (InvariantGNN()(graphs) - target(graphs)).shape
torch.Size([8])
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from .invariant_targets import cyclic_shifts
from .layers import mlp


class InvariantGNN(nn.Module):
    """Three rounds of message passing on (..., n, n) adjacencies, a sum over the nodes, and an MLP.

    Messages are not divided by each node's own degree: with constant features, that would hide the degree.
    """

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.first = nn.Linear(2, width)
        self.others = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(2))
        self.head = mlp(width, 64, 1)

    def forward(self, adjacency: Tensor) -> Tensor:
        n = adjacency.shape[-1]
        degrees = (adjacency.sum(-1, keepdim=True) - n / 2) / (math.sqrt(n) / 2)
        h = torch.relu(self.first(torch.cat([torch.ones_like(degrees), degrees], dim=-1)))
        for layer in self.others:
            h = torch.relu(layer(torch.cat([h, adjacency @ h / (n / 2)], dim=-1)))
        output: Tensor = self.head(h.sum(-2))
        return output[..., 0]


class InvariantCNN(nn.Module):
    """A circular convolution with full-length filters on (..., n) inputs, a sum over the positions, and an MLP."""

    def __init__(self, n: int, filters: int = 64) -> None:
        super().__init__()
        self.convolution, self.head = nn.Linear(n, filters), mlp(filters, 64, 1)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.head(torch.relu(self.convolution(cyclic_shifts(x))).sum(-2) / math.sqrt(x.shape[-1]))
        return output[..., 0]


@torch.no_grad()
def initialise(student: nn.Module, generator: np.random.Generator) -> None:
    """PyTorch's default, uniform within 1 / sqrt(fan in), but from a generator of the caller's."""
    for layer in student.modules():
        if isinstance(layer, nn.Linear):
            for parameter in (layer.weight, layer.bias):
                parameter.copy_(torch.tensor(generator.uniform(-1, 1, parameter.shape)) / math.sqrt(layer.in_features))
