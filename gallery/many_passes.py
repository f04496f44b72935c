"""Double descent: gradient flow on n samples, averaged over the Marchenko-Pastur law."""

import numpy as np
import xarray as xr
from compare import comparison, swept

import symlab

FLOW_TIME = 50  # the step size times the number of steps


def flow(n, d, noise, starting_error):
    """Along an eigenvalue of the inputs' sample covariance, the start fades and the labels' noise is fitted."""
    ratio, angles = d / n, np.pi * (np.arange(2000) + 0.5) / 2000
    eigenvalues = 1 + ratio + 2 * np.sqrt(ratio) * np.cos(angles)
    left = np.exp(-FLOW_TIME * eigenvalues)
    change = starting_error * (left**2 - 1) + noise**2 * ratio * (1 - left) ** 2 / eigenvalues
    return starting_error + np.mean(2 * np.sin(angles) ** 2 / eigenvalues * change)


@symlab.analysis
def many_passes(runs):
    runs, run = swept(runs), runs.settings()[0]
    error = runs.mean("final_error")
    formula = xr.apply_ufunc(flow, runs.cube["data"], run.d, run.noise, 1 + runs.cube.start**2, vectorize=True)
    plot = error.plot("data", marks="points", label="test error", xlabel="samples in the set, $n$", log="")
    yield plot.guide(formula, label="formula")
    sizes = {"data": [100, 200, 400]}
    yield comparison(runs, "E at time 100", error.sel(**sizes), formula.sel(sizes))
