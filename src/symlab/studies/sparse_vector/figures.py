"""The figures of a sparse-vector study."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from symlab import Runs
from symlab.drawing import PALETTE, REFERENCE, Drawing, intervals, panels, shared_legend, spread

from . import published

_NAMES = {"sos1": "SoS", "sos2": "SoS", "ones": "Ones", "mlp": "MLP", "svh_diag": "SVH-Diag", "svh": "SVH"}
_COLOURS = {"SoS": PALETTE[7], "Ones": PALETTE[4], "MLP": PALETTE[1], "SVH-Diag": PALETTE[2], "SVH": PALETTE[0]}
_INTERVALS = "Scores are approximate. Bars are intervals over seeds, or over the test samples where there is one seed."


def _scores(axes: Axes, fit: xr.Dataset, along: str) -> dict[str, np.ndarray]:
    """Each estimator's scores, side by side at each label. Returns where each one stands."""
    shown = {_NAMES[estimator]: estimator for estimator in fit.estimator.values}
    places = dict(zip(shown, spread(fit.sizes[along], len(shown)), strict=True))
    for name, estimator in shown.items():
        intervals(axes, places[name], fit.sel(estimator=estimator), "score", color=_COLOURS[name], label=name)
    axes.set_xticks(range(fit.sizes[along]), fit[along].values)
    axes.vlines(np.arange(1, fit.sizes[along]) - 0.5, 0, 1.03, color="0.9", linewidth=0.7)
    axes.set(ylim=(0, 1.03), xlim=(-0.5, fit.sizes[along] - 0.5), ylabel=r"mean $\langle v, \hat v \rangle^2$")
    return places


def synthetic(runs: Runs) -> Drawing:
    study, fit = runs.study, runs.groups["synthetic_fit"]
    figure, all_axes = panels(len(study.synthetic.covariances), columns=3)
    for axes, covariance in zip(all_axes, study.synthetic.covariances, strict=True):
        places = _scores(axes, fit.sel(covariance=covariance), "scheme")
        for place, scheme in enumerate(study.synthetic.schemes if study.at_published_size else ()):
            for estimator, score in published.PAPER.get((scheme, covariance), {}).items():
                if _NAMES[estimator] in places:
                    axes.plot(places[_NAMES[estimator]][place], score, "_", color="black", markersize=8, label="paper")
        axes.axhline(1 / study.synthetic.d, color=REFERENCE, linestyle=":", label="chance")
        axes.set(title=f"{covariance} covariance", xlabel="scheme")
    shared_legend(figure)
    return Drawing(
        "synthetic", figure, f"Recovery of a planted vector, by how it and the noise are drawn. {_INTERVALS}"
    )


def digits(runs: Runs) -> Drawing:
    study, fit = runs.study, runs.groups["digits_fit"]
    figure, all_axes = panels(len(study.digits.sides))
    for axes, side in zip(all_axes, study.digits.sides, strict=True):
        _scores(axes, fit.sel(side=side), "corruption")
        ceilings, x = fit.ceiling.sel(side=side).isel(estimator=0), np.arange(len(study.digits.corruptions))
        axes.hlines(ceilings, x - 0.45, x + 0.45, color=REFERENCE, linestyle="--", label="ceiling")
        axes.set_title(f"{side} x {side} pixels")
    shared_legend(figure)
    caption = "Recovery of a digit. No vector in the subspace can score above the ceiling."
    return Drawing("digits", figure, f"{caption} {_INTERVALS}")
