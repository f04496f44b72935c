"""Networks that read other networks' weights.

Beside the names in this example, `monomial` has `MonomialInvariant`, `baselines` has `NPEquivariant` and `Statistics`,
`hnp` has `HNPEquivariant`, and `networks` builds the study's whole models and its `Editor`. Convolutions must end in
global pooling. `Weights.joined` makes a batch.

>>> import numpy as np
>>> import torch
>>> from torch import nn
>>> from symlab.nn.weight_space.magep import MagepEquivariant, MagepInvariant
>>> from symlab.nn.weight_space.monomial import MonomialEquivariant
>>> from symlab.nn.weight_space.networks import Pointwise
>>> from symlab.nn.weight_space.space import Symmetry, Weights
>>> u = Weights.of_layers([nn.Conv2d(1, 4, 3), nn.Conv2d(4, 4, 3), nn.Linear(4, 10)]).map(torch.Tensor.double)
>>> model = nn.Sequential(
...     MonomialEquivariant(u.layout, out=8),  # brings kernels and biases to a common number of channels
...     Pointwise(torch.relu),  # for sign flips, an odd function
...     MagepEquivariant(u.layout.widths, channels=8, out=8),
...     MagepInvariant(u.layout.widths, channels=8, out=5),
... ).double()
>>> g = Symmetry.random(u, np.random.default_rng(0), scale=1e4)
>>> torch.allclose(model(g(u)), model(u), atol=0)
True
"""
