"""What the networks share."""

from itertools import pairwise

from torch import nn


def mlp(*widths: int, dropout: float = 0) -> nn.Sequential:
    """Affine maps through these widths, with a ReLU between each and the next."""
    layers: list[nn.Module] = [nn.Linear(widths[0], widths[1])]
    for inputs, outputs in pairwise(widths[1:]):
        layers += [nn.ReLU(), *([nn.Dropout(dropout)] if dropout else []), nn.Linear(inputs, outputs)]
    return nn.Sequential(*layers)
