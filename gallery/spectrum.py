"""The mean test error of a linear student, from the second moments of each channel."""

import numpy as np
import xarray as xr
from compare import comparison, evenly, swept

import symlab


def recursion(run, steps):
    """In channel j, the vector (w_j - v_j, the momentum, 1) takes a linear step, plus the gradient's noise."""
    j = np.arange(1, run.d + 1)
    teacher, variances, zero, one = j**-0.25, j**-1.5, 0 * j, 1 + 0 * j
    start = np.stack([-teacher, zero, one], 1)
    moments = start[:, :, None] * start[:, None]
    momentum = np.stack([variances + run.weight_decay, run.momentum * one, run.weight_decay * teacher], 1)
    errors = []
    for step in range(steps + 1):
        errors.append(variances @ moments[:, 0, 0])
        noise = variances * (errors[-1] + run.noise**2 + variances * moments[:, 0, 0]) / run.batch
        push = np.array([-run.step_size * (1 - step / steps), 1, 0])
        move = np.diag([1, 0, 1]) + push[:, None] * momentum[:, None]
        moments = move @ moments @ move.swapaxes(1, 2) + noise[:, None, None] * np.outer(push, push)
    return xr.DataArray(errors, {"step": np.arange(steps + 1)})


@symlab.analysis
def spectrum(runs):
    runs, run = swept(runs), runs.settings()[0]
    curves = evenly(runs.cube.curve_error, "step", run.curve_every // run.batch)[..., 1:]
    formula = recursion(run, curves.step.max().item()).sel(step=curves.step)
    yield runs.mean(curves).plot("step", marks="points", log="y", label="test error").guide(formula, label="formula")
    steps = [100, 500, 1000]
    yield comparison(runs, "E", runs.mean(curves.sel(step=steps)), formula.sel(step=steps))
