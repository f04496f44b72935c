"""The overlaps after steps that replace each weight by the direction of minus its gradient."""

import numpy as np
import xarray as xr
from compare import comparison, evenly, swept
from scipy.stats import norm

import symlab

BIAS = 0.5


def after_a_step(overlaps, samples_per_dimension):
    """The mean of y x where the unit is on has parts along the features and the weight, and noise in all others."""
    nodes, shares = np.polynomial.hermite_e.hermegauss(60)
    z, shares = np.array(np.meshgrid(nodes, nodes)), np.outer(shares, shares) / (2 * np.pi)
    y = z[0] + z[0] * z[1]
    margin = (np.tensordot(overlaps, z, 1) + BIAS) / np.sqrt(1 - overlaps @ overlaps)
    along_features = (shares * y * norm.cdf(margin) * z).sum((1, 2))
    along_weight = (shares * y * norm.pdf(margin)).sum()
    noise = (shares * y**2 * norm.cdf(margin)).sum() / samples_per_dimension
    return along_features / np.sqrt(along_features @ along_features + along_weight**2 + noise)


@symlab.analysis
def staircase(runs):
    runs, run = swept(runs), runs.settings()[0]
    gram = runs.cube.curve_gram.isel(gram_0=[0, 1], gram_1=slice(2, None)).mean("gram_1")
    overlaps = evenly(gram.rename(gram_0="feature").assign_coords(feature=[1, 2]), "step", 1)
    path = [np.zeros(2)]
    for _ in overlaps.step[1:]:
        path.append(after_a_step(path[-1], run.batch / run.d))
    formula = xr.DataArray(path, {"step": overlaps.step, "feature": [1, 2]})
    yield runs.mean(overlaps).plot("step", marks="points", label="overlap", log="").guide(formula, label="formula")
    for feature, steps in ((1, [1, 2, 3]), (2, [2, 3])):
        at = {"feature": feature, "step": steps}
        yield comparison(runs, f"the overlap with feature {feature}", runs.mean(overlaps).sel(**at), formula.sel(at))


@symlab.analysis
def no_stair(runs):
    runs = swept(runs)
    overlap = runs.mean(runs.cube.final_overlaps.isel(direction=1, drop=True).mean("weight"))
    formula = norm.pdf(BIAS) / np.sqrt(norm.pdf(BIAS) ** 2 + norm.cdf(BIAS) / runs.cube.alpha)
    plot = overlap.plot("alpha", marks="points", label="overlap with feature 2", xlabel="batch / $d^2$", log="x")
    yield plot.guide(formula, label="formula")
    yield comparison(runs, "the overlap with feature 2", overlap, formula)
