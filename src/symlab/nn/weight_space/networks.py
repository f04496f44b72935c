"""Whole networks on weight space: equivariant layers, an invariant one, and an MLP."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..layers import mlp
from .baselines import BlockMeans, Flattened, NPEquivariant, Statistics
from .hnp import HiddenMeans, HNPEquivariant
from .magep import MagepEquivariant, MagepInvariant
from .monomial import MonomialEquivariant, MonomialInvariant
from .space import Layout, Weights

Activation = Callable[[Tensor], Tensor]


class Pointwise(nn.Module):
    """A function of every entry. ReLU commutes with rescaling, and an odd function with sign flips."""

    def __init__(self, function: Activation) -> None:
        super().__init__()
        self.function = function

    def forward(self, u: Weights) -> Weights:
        return u.map(self.function)


class BlockScale(nn.Module):
    """Divides each block by one constant, which it takes from the first batch that it sees.

    That batch's entries then have a root mean square of 1. With `for_products`, it is each W_i's Frobenius norm that
    has, so that products of high degree do not overflow. No mean is subtracted, which would break the symmetry.
    """

    divisors: Tensor

    def __init__(self, layout: Layout, *, for_products: bool = False) -> None:
        super().__init__()
        self.for_products = for_products
        self.register_buffer("divisors", torch.zeros(2 * len(layout.bias_channels)))

    def forward(self, u: Weights) -> Weights:
        if not self.divisors.any():
            for place, block in enumerate(u.blocks):
                entries = math.prod(block.shape[2:]) if self.for_products and block.dim() == 4 else 1
                self.divisors[place] = math.sqrt(entries * float(block.detach().double().square().mean())) or 1
        return Weights.of_blocks([block / divisor for block, divisor in zip(u.blocks, self.divisors, strict=True)])


class FourierFeatures(nn.Module):
    """Each entry w becomes sin(2 pi f w), for fixed f ~ N(0, 3^2). Adding `cosines` breaks the symmetry of signs."""

    frequencies: Tensor

    def __init__(self, layout: Layout, count: int, *, cosines: bool = False) -> None:
        super().__init__()
        self.cosines, factor = cosines, count * (1 + cosines)
        self.register_buffer("frequencies", 3 * torch.randn(count))
        self.layout = Layout(layout.widths, *(tuple(factor * c for c in channels) for channels in layout[1:]))

    def _features(self, block: Tensor) -> Tensor:
        angles = (block[:, :, None] * (2 * math.pi * self.frequencies).view(-1, *[1] * (block.dim() - 2))).flatten(1, 2)
        return torch.cat([angles.sin(), angles.cos()], dim=1) if self.cosines else angles.sin()

    def forward(self, u: Weights) -> Weights:
        return u.map(self._features)


class Head(nn.Module):
    """Standardises invariants by batch normalisation, and applies an MLP with two hidden layers.

    An asinh comes first, since polynomials of high degree, and rescaled weights, have heavy tails.
    """

    def __init__(self, inputs: int, width: int, outputs: int, dropout: float = 0) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.BatchNorm1d(inputs, affine=False), *mlp(inputs, width, width, outputs, dropout=dropout)
        )

    def forward(self, invariants: Tensor) -> Tensor:
        outputs: Tensor = self.layers(invariants.asinh())
        return outputs


def magep(
    layout: Layout, channels: Sequence[int], activation: Activation, *, signs: bool = False, train_psi: bool = True
) -> nn.Sequential:
    """A Monomial layer, MAGEP equivariant layers and the invariant layer. `channels` ends with the output's length."""
    widths, layers = layout.widths, [BlockScale(layout), MonomialEquivariant(layout, channels[0], sign_terms=signs)]
    for place in range(1, len(channels)):
        kind = MagepEquivariant if place < len(channels) - 1 else MagepInvariant
        layer = kind(widths, channels[place - 1], channels[place], train_psi=train_psi)
        layers += [Pointwise(activation), BlockScale(layout, for_products=True), layer]
    return nn.Sequential(*layers)


def monomial(layout: Layout, channels: Sequence[int], activation: Activation, *, signs: bool = False) -> nn.Sequential:
    """Monomial layers with these channels, and their pooling."""
    layers: list[nn.Module] = [BlockScale(layout)]
    for out in channels:
        layers += [MonomialEquivariant(layout, out, sign_terms=signs), Pointwise(activation)]
        layout = Layout.uniform(layout.widths, out)
    return nn.Sequential(*layers, MonomialInvariant(layout.widths, channels[-1], signs=signs))


def neuron_permutation(layout: Layout, channels: Sequence[int], *, hidden_only: bool = False) -> nn.Sequential:
    """NP layers with ReLU, and the means of the blocks. With `hidden_only`, HNP's layers and means."""
    layers: list[nn.Module] = [BlockScale(layout)]
    for out in channels:
        layers += [(HNPEquivariant if hidden_only else NPEquivariant)(layout, out), Pointwise(torch.relu)]
        layout = Layout.uniform(layout.widths, out)
    return nn.Sequential(*layers, HiddenMeans() if hidden_only else BlockMeans())


def features(
    name: str,
    layout: Layout,
    channels: Sequence[int],
    activation: Activation,
    *,
    frequencies: int = 0,
    train_psi: bool = True,
) -> nn.Sequential:
    """A model by its name in a study, without its head. Any activation but ReLU means the sign group."""
    if name in ("statnn", "flat"):
        return nn.Sequential(BlockScale(layout), Statistics() if name == "statnn" else Flattened())
    first, signs = [], activation is not torch.relu
    if frequencies:
        first = [FourierFeatures(layout, frequencies, cosines=name == "magep_cosines")]
        layout = first[0].layout
    if name in ("np", "hnp"):
        return nn.Sequential(*first, *neuron_permutation(layout, channels, hidden_only=name == "hnp"))
    if name == "monomial":
        return nn.Sequential(*first, *monomial(layout, channels, activation, signs=signs))
    return nn.Sequential(*first, *magep(layout, channels, activation, signs=signs, train_psi=train_psi))


class Editor(nn.Module):
    """Edits sine networks to U + s F(U). F is a model's equivariant layers, then one more of them to a single channel.

    Each block has a factor s, which is learned from 0.01. The other arguments are those of `features`.
    """

    def __init__(self, name: str, layout: Layout, channels: Sequence[int], **options: Any) -> None:
        super().__init__()
        # MAGEP's channels end with the length of the output, which is dropped.
        pooling = [1] if name.startswith("magep") else []
        layers = list(features(name, layout, [*channels, 1, *pooling], torch.sin, **options))
        last_activation = max(place for place, layer in enumerate(layers) if isinstance(layer, Pointwise))
        self.layers = nn.Sequential(*layers[:last_activation])
        self.factors = nn.Parameter(torch.full((2 * len(layout.bias_channels),), 0.01))

    def forward(self, u: Weights) -> Weights:
        parts = zip(u.blocks, self.factors, self.layers(u).blocks, strict=True)
        return Weights.of_blocks([block + factor * change for block, factor, change in parts])


@torch.no_grad()
def calibrate(model: nn.Module, networks: Weights) -> Any:
    """Fixes a new model's constants on up to 512 of the training networks, evenly spaced. Returns its output on them.

    The model moves to their device.
    """
    return model.to(networks.weights[0].device)(networks[:: math.ceil(len(networks) / 512)])


def with_head(body: nn.Module, networks: Weights, width: int, outputs: int, dropout: float = 0) -> nn.Sequential:
    """Calibrates the body, and adds a `Head`."""
    invariants = calibrate(body, networks)
    return nn.Sequential(body, Head(invariants.shape[1], width, outputs, dropout).to(invariants.device))
