"""How the slope of log samples against log d moves with d."""

import xarray as xr

from ....stats.power_laws import power_law
from ...findings import Findings
from .runs import Runs

WINDOW = 8
"""The slope at d is fitted to the sizes within this factor of it."""


def analyse(runs: Runs) -> Findings:
    d = runs.cube.d
    windows = ((d / WINDOW <= centre) & (centre <= d * WINDOW) for centre in d.values)
    slopes = xr.concat([power_law(d, runs.medians, runs.used & window, "d")[0] for window in windows], d)
    return Findings({"local_slope": xr.Dataset(runs.interval(slopes.where(runs.used), "slope"))})
