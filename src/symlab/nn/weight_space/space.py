"""The weights of input networks as features, and the group that leaves those networks' functions unchanged.

Layers are numbered as in the formulas: W_i maps layer i - 1 to layer i, for i = 1 to L.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn


class Layout(NamedTuple):
    """The widths n_0 to n_L, and the channels of each W_i and each b_i."""

    widths: tuple[int, ...]
    weight_channels: tuple[int, ...]
    bias_channels: tuple[int, ...]

    @classmethod
    def uniform(cls, widths: Sequence[int], channels: int = 1) -> "Layout":
        if len(widths) < 3:
            raise ValueError(f"An input network needs a hidden layer, so three widths or more, not {tuple(widths)}.")
        return cls(tuple(widths), *[(channels,) * (len(widths) - 1)] * 2)


@dataclass(frozen=True)
class Weights:
    """A batch of networks. W_i is (network, channel, n_i, n_(i-1)), and b_i is (network, channel, n_i).

    A raw dense layer has one channel. A convolution has one for each position in its kernel.
    """

    weights: list[Tensor]
    biases: list[Tensor]

    def __post_init__(self) -> None:
        # Broadcasting and indexing would otherwise accept shapes that do not chain, and give nonsense.
        for i, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            if weight.dim() != 4 or bias.dim() != 3 or bias.shape[2] != weight.shape[2]:
                raise ValueError(
                    f"W_{i} must be (network, channel, outputs, inputs) and b_{i} (network, channel, outputs), "
                    f"not {tuple(weight.shape)} and {tuple(bias.shape)}."
                )
            if i > 1 and weight.shape[3] != (outputs := self.weights[i - 2].shape[2]):
                raise ValueError(
                    f"Layer {i} has {weight.shape[3]} inputs, but layer {i - 1} has {outputs} outputs. "
                    "Convolutions must end in global pooling, not in flattening."
                )

    @classmethod
    def of_blocks(cls, blocks: Sequence[Tensor]) -> "Weights":
        return cls(list(blocks[: len(blocks) // 2]), list(blocks[len(blocks) // 2 :]))

    @classmethod
    def of_layers(cls, layers: Iterable[Any]) -> "Weights":
        """One network, from its linear and convolutional layers. Convolutions must end in global pooling.

        Layers without parameters, such as activations, are passed over. A missing bias becomes zeros.
        """
        weights, biases = [], []
        for layer in (layer for layer in layers if list(layer.parameters())):
            if not isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d):
                raise ValueError(f"Only linear and convolutional layers can be read, not {type(layer).__name__}.")
            weights.append(layer.weight.reshape(*layer.weight.shape[:2], -1).permute(2, 0, 1)[None])
            biases.append((layer.weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias)[None, None])
        return cls(weights, biases).map(Tensor.detach)

    @classmethod
    def random(cls, layout: Layout, count: int, generator: np.random.Generator) -> "Weights":
        """Standard normal entries, in float64."""
        n = layout.widths
        shapes: list[tuple[int, ...]] = [(c, n[i + 1], n[i]) for i, c in enumerate(layout.weight_channels)]
        shapes += [(c, n[i + 1]) for i, c in enumerate(layout.bias_channels)]
        return cls.of_blocks([torch.tensor(generator.standard_normal((count, *shape))) for shape in shapes])

    @classmethod
    def joined(cls, parts: Sequence["Weights"]) -> "Weights":
        return cls.of_blocks([torch.cat(blocks) for blocks in zip(*(part.blocks for part in parts), strict=True)])

    @property
    def blocks(self) -> list[Tensor]:
        return self.weights + self.biases

    @property
    def layout(self) -> Layout:
        widths = self.weights[0].shape[-1], *(weight.shape[-2] for weight in self.weights)
        return Layout(widths, tuple(w.shape[1] for w in self.weights), tuple(b.shape[1] for b in self.biases))

    def require(self, layout: Layout) -> None:
        if self.layout != layout:
            raise ValueError(f"This layer was built for {layout}, but its input has {self.layout}.")

    def map(self, function: Callable[[Tensor], Tensor]) -> "Weights":
        return self.of_blocks([function(block) for block in self.blocks])

    def to(self, device: str | torch.device) -> "Weights":
        return self.map(lambda block: block.to(device))

    def __len__(self) -> int:
        return len(self.weights[0])

    def __getitem__(self, networks: int | slice | Tensor) -> "Weights":
        """Always a batch, even of one."""
        rows = [networks] if isinstance(networks, int) else networks
        return self.map(lambda block: block[rows])


@dataclass(frozen=True)
class Symmetry:
    """A group element for each network of a batch: for each hidden layer, a permutation and then a diagonal."""

    orders: list[Tensor]
    diagonals: list[Tensor]

    @classmethod
    def random(
        cls, networks: Weights, generator: np.random.Generator, *, scale: float = 1, signs: bool = False
    ) -> "Symmetry":
        """Diagonals are uniform on [1, `scale`], for ReLU networks; or take random `signs`, for tanh and sine ones.

        With neither, it only permutes. Equal generators give equal permutations, whatever the diagonals.
        """
        orders, diagonals = [], []
        for width in networks.layout.widths[1:-1]:
            keys, sizes, flips = torch.tensor(generator.random((3, len(networks), width)))
            orders.append(keys.argsort(-1))
            diagonals.append((1 + (scale - 1) * sizes) * torch.where(signs & (flips < 0.5), -1, 1))
        return cls(orders, diagonals)

    def __call__(self, networks: Weights) -> Weights:
        """W_i becomes g_i W_i g_(i-1)^-1, and b_i becomes g_i b_i."""
        weights, biases = list(networks.weights), list(networks.biases)
        for i, (order, diagonal) in enumerate(zip(self.orders, self.diagonals, strict=True)):
            order, diagonal = order[:, None].to(weights[i].device), diagonal[:, None].to(weights[i])
            biases[i] = biases[i].take_along_dim(order, -1) * diagonal
            weights[i] = weights[i].take_along_dim(order[..., None], -2) * diagonal[..., None]
            weights[i + 1] = weights[i + 1].take_along_dim(order[:, :, None], -1) / diagonal[:, :, None]
        return Weights(weights, biases)


def evaluate(networks: Weights, inputs: Tensor, activation: Callable[[Tensor], Tensor]) -> Tensor:
    """Every input network's outputs, (network, sample, n_L).

    Inputs are (network, sample, n_0), or (network, sample, n_0, row, column) where the first layers are 3 x 3
    convolutions. The first two of those have stride 2, and the last is followed by a mean over the positions.
    """
    count, h = len(networks), inputs
    for i, (weight, bias) in enumerate(zip(networks.weights, networks.biases, strict=True)):
        h = activation(h) if i else h
        if weight.shape[1] == 1:
            h = torch.baddbmm(bias, h.mean((-2, -1)) if h.dim() > 3 else h, weight[:, 0].mT)
        else:  # One grouped convolution runs all the networks.
            kernels = weight.permute(0, 2, 3, 1).reshape(-1, weight.shape[-1], 3, 3)
            maps = h.transpose(0, 1).flatten(1, 2)
            maps = torch.conv2d(maps, kernels, bias.flatten(), stride=2 if i < 2 else 1, padding=1, groups=count)
            h = maps.unflatten(1, (count, -1)).transpose(0, 1)
    return h
