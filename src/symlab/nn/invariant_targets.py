"""The invariant targets, and their inputs."""

import math

import numpy as np
import torch
from torch import Tensor, nn


def degree_probabilities(n: int) -> np.ndarray:
    """The law of a node's out-degree, Binomial(n, 1/2)."""
    return np.array([math.comb(n, degree) / 2**n for degree in range(n + 1)])


def cyclic_shifts(x: Tensor) -> Tensor:
    """(..., n) -> (..., n, n): row s is x moved s places to the left."""
    return torch.cat([x, x[..., :-1]], dim=-1).unfold(-1, x.shape[-1], 1)


class DegreeCount(nn.Module):
    """How many nodes have an out-degree in a set S, or with `parity` that count mod 2. For (..., n, n) adjacencies.

    >>> DegreeCount(torch.tensor([0.0, 1.0, 0.0]), parity=False)(torch.eye(2))
    tensor(2.)
    """

    subset: Tensor

    def __init__(self, subset: Tensor, *, parity: bool) -> None:
        super().__init__()
        self.parity = parity
        self.register_buffer("subset", subset)

    @classmethod
    def draw(cls, n: int, generator: np.random.Generator, *, parity: bool) -> "DegreeCount":
        """S is uniform among the sets that hold 25% to 75% of the nodes: rare degrees would give a constant label."""
        while True:
            subset = generator.integers(2, size=n + 1)
            if 0.25 <= subset @ degree_probabilities(n) <= 0.75:
                return cls(torch.tensor(subset, dtype=torch.float32), parity=parity)

    def inputs(self, count: int, generator: np.random.Generator) -> Tensor:
        """Directed graphs with self-loops, in which each edge has probability 1/2."""
        n = len(self.subset) - 1
        return torch.tensor(generator.integers(2, size=(count, n, n), dtype=np.uint8), dtype=torch.float32)

    def forward(self, adjacency: Tensor) -> Tensor:
        count = self.subset[adjacency.sum(-1).long()].sum(-1)
        return count % 2 if self.parity else count


def planar_relu(z: Tensor, k: int) -> Tensor:
    """f_k(z) = sum over m = 1..2k of (-1)^m relu(z . (cos(pi m/k), sin(pi m/k))). It has no moments below degree k."""
    if k < 2 or k % 2:
        raise ValueError(f"k = {k}: choose an even k. For odd k from 3 on, the planar function is zero.")
    m = torch.arange(1, 2 * k + 1).to(z)
    return torch.relu(z @ torch.stack([torch.cos(math.pi * m / k), torch.sin(math.pi * m / k)])) @ (1 - 2 * (m % 2))


class PlanarReLU(nn.Module):
    """F(x) = the mean over cyclic shifts of f_k(B^T x), for inputs (..., n). Its values are tiny: standardise them."""

    plane: Tensor

    def __init__(self, plane: Tensor, k: int) -> None:
        super().__init__()
        self.k = k
        self.register_buffer("plane", plane)

    @classmethod
    def draw(cls, n: int, generator: np.random.Generator, *, k: int) -> "PlanarReLU":
        return cls(torch.tensor(np.linalg.qr(generator.standard_normal((n, 2))).Q, dtype=torch.float32), k)

    def inputs(self, count: int, generator: np.random.Generator) -> Tensor:
        return torch.tensor(generator.standard_normal((count, len(self.plane)), dtype=np.float32))

    def forward(self, x: Tensor) -> Tensor:
        return planar_relu(cyclic_shifts(x) @ self.plane, self.k).mean(-1)
