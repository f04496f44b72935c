"""A run's labels and its neurons' outputs, in NumPy, from pre-activations."""

import inspect
from typing import Any

import numpy as np

from ..errors import UserCodeError
from ..formulas import Formula
from ..freezing import Frozen, blamed_on_user
from .settings import RunSettings


def _in_python(code: Frozen, *arrays: np.ndarray) -> np.ndarray:
    import torch  # A user's parts take tensors.

    with blamed_on_user(), torch.no_grad():
        return np.asarray(code.load()(*map(torch.tensor, arrays)), float)


def _takes_lengths(function: Any) -> bool:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except ValueError:  # One of torch's own.
        return False
    return sum(each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters) > 1


def labels_of(run: RunSettings, z: np.ndarray) -> np.ndarray:
    """The labels (batch,), without noise, from the pre-activations (batch, k r) of the directions."""
    link, z = run.link, z.reshape(len(z), run.orbits, run.r).transpose(0, 2, 1)
    if isinstance(link, Frozen):
        terms = _in_python(link, z)
    elif run.joint_link:
        terms = link(**{f"z{i + 1}": z[..., i] for i in range(run.orbits)})
    else:
        terms = link(z=z) if isinstance(link, Formula) else link(z)
    if terms.shape not in (z.shape, z.shape[:-1]):
        raise UserCodeError(f"The link returned the shape {terms.shape} for {z.shape}. Keep it, or drop its last axis.")
    if terms.shape == z.shape:
        terms = terms @ run.feature_strengths
    return run.teacher_factor * terms.sum(1)


def neurons_of(run: RunSettings, u: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """What the readout multiplies (batch, s), from pre-activations (batch, r', s) that have their biases."""
    activation = run.student.activation
    if isinstance(activation, Frozen):
        values = _in_python(activation, *((u, lengths) if _takes_lengths(activation.load()) else (u,)))
    else:
        values = activation(u=u, n=lengths) if isinstance(activation, Formula) else activation(u)
    return run.output_factor * values.sum(1)
