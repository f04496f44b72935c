"""How the slope of log samples against log d moves with d."""

import numpy as np
import xarray as xr

from ...estimates.findings import Findings
from ...estimates.power_laws import MIN_POINTS, power_law
from ..slices import named, slices
from .runs import Runs

WINDOW = 8
"""The slope at d is fitted to the sizes within this factor of it, and a quarter of the series' range in log d."""


def analyse(runs: Runs) -> Findings:
    d = runs.cube.d
    logarithms = np.log(d).where(runs.used)
    reach = ((logarithms.max("d") - logarithms.min("d")) / 4).clip(max=np.log(WINDOW))
    windows = [abs(logarithms - np.log(centre)) <= reach * (1 + 1e-9) for centre in d.values]
    slopes = xr.concat([power_law(d, runs.medians, window, "d")[0] for window in windows], d)
    group = xr.Dataset(runs.interval(slopes.where(runs.used), "slope"))
    empty = runs.used.any("d") & group.slope.isnull().all("d")
    why = f"it needs {MIN_POINTS} sizes with finite medians that lie close together"
    sentences = [f"No local slope for {named(at)}: {why}." for at in slices(empty) if empty.sel(at)]
    return Findings({"local_slope": group}, sentences=sentences)
