"""Tries a run's parts in Python on made-up numbers, so that a faulty one is refused before any work."""

import numpy as np
import torch

from ...errors import SettingsError, UserCodeError
from ...freezing import Frozen
from ..settings import RunSettings
from .own_optimiser import OwnOptimiser, examined_memory
from .parts import Parts


def _try_step(run: RunSettings) -> None:
    parts, random = Parts(run, torch.device("cpu")), np.random.default_rng(0)
    batch = min(run.batch, 11)
    shapes = (batch, run.directions), (batch, run.shifts_used, run.width), (run.width, 4)
    z, u, weights = (torch.tensor(random.normal(size=shape)) for shape in shapes)
    with parts.random_numbers(0), torch.no_grad():
        if not (labels := parts.labels(z)).isfinite().all() and isinstance(run.link, Frozen):
            raise UserCodeError(f"link = {run.link.name}: it gives NaN or infinity. Make it finite for every real z.")
        pull = parts.pull(labels, u, weights.div_(2).requires_grad_())
        keys = [key for key in ("head", "activation", "loss") if isinstance(getattr(run, key), Frozen)]
        if keys and pull.isnan().any():
            named = " or ".join(f"{key} = {getattr(run, key).name}" for key in keys)
            raise UserCodeError(f"{named}: its gradient has NaN. Make it finite for every real argument.")
        for parameters in (parts.outer, [] if parts.biases is None else [parts.biases]):
            if parameters and isinstance(run.optimiser, Frozen):
                OwnOptimiser(run.optimiser, parameters, run.actual_step_size).step(0, 1)


def try_parts(run: RunSettings) -> None:
    try:
        _try_step(run)
        if isinstance(run.optimiser, Frozen):
            examined_memory(run.optimiser)
            if run.schedule is not None:
                weights = torch.ones(2, 2, dtype=torch.float64, requires_grad=True)
                if not OwnOptimiser(run.optimiser, [weights], 1.0).inner.param_groups[0].keys() >= {"lr"}:
                    raise UserCodeError(f"optimiser = {run.optimiser.name}: `schedule` scales its `lr`. Give it one.")
    except UserCodeError as error:
        raise SettingsError(str(error)) from None
