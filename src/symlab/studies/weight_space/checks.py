"""Measures each layer's symmetry in float64, beside controls that must break it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from symlab.experiments.training import seed_torch, stream
from symlab.nn.weight_space import networks
from symlab.nn.weight_space.baselines import NPEquivariant
from symlab.nn.weight_space.hnp import HNPEquivariant
from symlab.nn.weight_space.magep import MagepEquivariant, MagepInvariant
from symlab.nn.weight_space.monomial import MonomialEquivariant, MonomialInvariant
from symlab.nn.weight_space.space import Layout, Symmetry, Weights, evaluate

WIDTHS = ((2, 5, 3), (2, 5, 4, 3), (3, 6, 5, 4, 2))
SCALING: dict[str, Any] = {"scale": 1e4}
SIGNS: dict[str, Any] = {"signs": True}


class Check(NamedTuple):
    build: Callable[[Layout, bool], Callable[[Weights], Any]]  # from the layout, and whether the group is of signs
    groups: tuple[dict[str, Any], ...] = (SCALING, SIGNS)
    channels: int = 3
    kernel: int = 1


def _matching(signs: bool) -> networks.Activation:
    return torch.tanh if signs else torch.relu


def _input_network(layout: Layout, signs: bool) -> Callable[[Weights], Tensor]:
    inputs = torch.randn(7, layout.widths[0], dtype=torch.float64)
    return lambda u: evaluate(u, inputs.expand(len(u), -1, -1), _matching(signs))


def _magep(layout: Layout, signs: bool) -> nn.Module:
    return networks.magep(layout, (4, 4, 4, 6), _matching(signs), signs=signs)


def _on_features(name: str) -> Check:
    return Check(lambda layout, _: networks.features(name, layout, (4, 4, 4, 6), torch.sin, frequencies=4), (SIGNS,), 1)


def _with_the_other_activation(layout: Layout, signs: bool) -> nn.Module:
    return networks.magep(layout, (4, 4, 4, 6), _matching(not signs))


def _with_neuron_constants(layout: Layout, _signs: bool) -> Callable[[Weights], Weights]:
    """HNP, but each hidden neuron has constant terms of its own, as inputs and outputs do."""
    layer = HNPEquivariant(layout, 4).double()
    constants = Weights.random(Layout.uniform(layout.widths, 4), 1, stream("constants")).blocks
    return lambda u: Weights.of_blocks([block + own for block, own in zip(layer(u).blocks, constants, strict=True)])


CHECKS = {
    "input_network": Check(_input_network, channels=1),
    "magep_equivariant": Check(lambda layout, _: MagepEquivariant(layout.widths, 3, 4)),
    "magep_invariant": Check(lambda layout, _: MagepInvariant(layout.widths, 3, 6)),
    "monomial_equivariant": Check(lambda layout, signs: MonomialEquivariant(layout, 4, sign_terms=signs)),
    "monomial_invariant": Check(lambda layout, signs: MonomialInvariant(layout.widths, 3, signs=signs)),
    "magep_network": Check(_magep, channels=1),
    "magep_network_on_convolutions": Check(_magep, channels=1, kernel=9),
    "monomial_network": Check(lambda layout, signs: networks.monomial(layout, (8, 8), _matching(signs), signs=signs)),
    "sine_features": _on_features("magep"),
    "np_permutations": Check(lambda layout, _: NPEquivariant(layout, 4), ({},)),
    "hnp_permutations": Check(lambda layout, _: HNPEquivariant(layout, 4), ({},)),
    "hnp_with_neuron_constants": Check(_with_neuron_constants, ({},)),
    "cosine_features": _on_features("magep_cosines"),
    "tanh_under_scaling": Check(_with_the_other_activation, (SCALING,), 1),
    "relu_under_signs": Check(_with_the_other_activation, (SIGNS,), 1),
    "sign_terms_under_scaling": Check(lambda layout, _: MonomialEquivariant(layout, 4, sign_terms=True), (SCALING,)),
    "np_under_signs": Check(lambda layout, _: NPEquivariant(layout, 4), (SIGNS,)),
}


@torch.no_grad()
def symmetry_error(function: Callable[[Weights], Any], u: Weights, element: Symmetry) -> float:
    """Between f(gU) and g f(U), in the worst block, relative to that block.

    An invariant's error is relative to its differences between networks, since a constant term could swamp it.
    """
    output, moved = function(u), function(element(u))
    if isinstance(output, Tensor):
        return float((moved - output).norm() / (output - output.roll(1, 0)).norm())
    pairs = zip(moved.blocks, element(output).blocks, strict=True)
    return float(np.max([(found - expected).norm() / expected.norm() for found, expected in pairs]))


def errors(name: str) -> np.ndarray:
    """A check's errors under each of its groups, at each of WIDTHS."""
    check, generator, found = CHECKS[name], stream(name), []
    seed_torch(name)
    for widths in WIDTHS:
        layout = Layout.uniform(widths, check.channels)
        kernels = [check.channels * check.kernel] * (len(widths) - 2)
        layout = layout._replace(weight_channels=(*kernels, check.channels))
        for group in check.groups:
            function, u = check.build(layout, group is SIGNS), Weights.random(layout, 16, generator)
            function = function.double() if isinstance(function, nn.Module) else function
            found.append(symmetry_error(function, u, Symmetry.random(u, generator, **group)))
    return np.array(found)
