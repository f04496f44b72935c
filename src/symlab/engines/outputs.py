"""A run's labels and its neurons' outputs, in NumPy, from pre-activations."""

import math
from typing import Any

import numpy as np

from ..formulas import Formula
from ..freezing import Frozen
from .settings import RunSettings


def _in_python(run: RunSettings, key: str, *arrays: np.ndarray) -> np.ndarray:
    """A user's link or activation is built and checked as it is for training."""
    import torch

    from .own_parts import own_activation, own_link, seeded

    cpu = torch.device("cpu")
    with torch.no_grad(), seeded(run.seed, cpu):
        function: Any = own_link(run, cpu) if key == "link" else own_activation(run, cpu)[0]
        return function(*map(torch.tensor, arrays)).numpy()


def labels_of(run: RunSettings, z: np.ndarray) -> np.ndarray:
    """The labels (batch,), without noise, from the pre-activations (batch, k r) of the directions."""
    link, z = run.link, z.reshape(len(z), run.orbits, run.r).transpose(0, 2, 1)
    if isinstance(link, Frozen):
        terms = _in_python(run, "link", z)
    elif run.joint_link:
        terms = link(**{f"z{i + 1}": z[..., i] for i in range(run.orbits)})
    else:
        terms = link(z=z) if isinstance(link, Formula) else link(z)
    factor = run.teacher_factor_of(math.prod(terms.shape[1:]))
    if terms.shape == z.shape:
        terms = terms @ run.feature_strengths
    return factor * terms.sum(1)


def neurons_of(run: RunSettings, u: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """What the readout multiplies (batch, s), from pre-activations (batch, r', s) that have their biases."""
    activation = run.student.activation
    if isinstance(activation, Frozen):
        values = _in_python(run, "activation", u, lengths)
    else:
        values = activation(u=u, n=lengths) if isinstance(activation, Formula) else activation(u)
    return run.output_factor * values.sum(1)
