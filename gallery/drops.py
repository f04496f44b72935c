"""Each feature is learnt along a logistic curve, and their sum falls as a power."""

import numpy as np
import xarray as xr
from compare import comparison, evenly, swept

import symlab


@symlab.analysis
def drops(runs):
    runs, run = swept(runs), runs.settings()[0]
    curves = evenly(runs.cube.curve_error, "t", 2 * run.step_size * run.curve_every / run.batch)[..., 1:]
    a = xr.DataArray(1 / np.arange(1, run.orbits + 1), dims="i")
    b = run.width * 1e-12 / run.d * np.exp(2 * a * curves.t)
    formula = ((a / (1 + b / a)) ** 2).sum("i")
    yield runs.mean(curves).plot("t", marks="band", log="xy", label="test error").guide(formula, label="formula")
    times = [20, 40, 80, 160]
    yield comparison(runs, "E", runs.mean(curves.sel(t=times)), formula.sel(t=times))
