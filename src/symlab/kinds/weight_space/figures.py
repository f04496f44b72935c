"""The figures of a weight-space study."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ...store.cubes import Cube
from ..drawing import PALETTE, REFERENCE, Drawing, intervals, panels, shared_legend, spread
from .settings import Study

_MODELS = {
    "magep": {"label": "MAGEP", "color": PALETTE[0], "marker": "o"},
    "magep_cosines": {"label": "MAGEP, cosines", "color": PALETTE[9], "marker": "o"},
    "monomial": {"label": "Monomial", "color": PALETTE[2], "marker": "s"},
    "np": {"label": "NP", "color": PALETTE[3], "marker": "^"},
    "statnn": {"label": "STATNN", "color": PALETTE[4], "marker": "D"},
    "flat": {"label": "flat MLP", "color": PALETTE[7], "marker": "v"},
}
_TAU = r"Kendall's $\tau$"
_INTERVALS = "Means over seeds, with their intervals. Scores are approximate: they are estimated on held-out networks."


def _against_scale(axes: Axes, fit: xr.Dataset, name: str, along: str) -> None:
    nudges = 10 ** spread(1, fit.sizes["model"], 0.25)
    for model, nudge in zip(fit.model.values, nudges, strict=True):
        intervals(axes, fit[along].values * nudge, fit.sel(model=model), name, linestyle="-", **_MODELS[model])
    axes.set(xscale="log", xlabel="scale of the copies", ylabel=_TAU)


def _rescaling(study: Study, fit: xr.Dataset) -> Drawing:
    unprepared = 1 in study.scales
    figure, all_axes = panels(study.plot, len(study.architectures) * (1 + unprepared))
    places = iter(all_axes)
    for architecture in study.architectures:
        _against_scale(axes := next(places), fit.sel(architecture=architecture), "tau", "scale")
        axes.set_title(f"{architecture} zoo, trained at that scale")
        if unprepared:
            _against_scale(
                beside := next(places), fit.sel(architecture=architecture, scale=1), "tested_tau", "test_scale"
            )
            beside.set_title(f"{architecture} zoo, trained at scale 1")
    shared_legend(figure)
    caption = "Predicting a ReLU network's accuracy, when half the test networks are rescaled copies."
    once = "" if study.retrain_invariant else " MAGEP and Monomial are invariant, so each is trained once, at scale 1."
    return Drawing("rescaling", figure, f"{caption}{once} {_INTERVALS}")


def _side_by_side(axes: Axes, fit: xr.Dataset, name: str, along: str) -> None:
    for model, x in zip(fit.model.values, spread(fit.sizes[along], fit.sizes["model"], 0.6), strict=True):
        intervals(axes, x, fit.sel(model=model), name, **_MODELS[model])
    axes.set_xticks(np.arange(fit.sizes[along]), fit[along].values)
    axes.set(xlabel=along, xlim=(-0.5, fit.sizes[along] - 0.5))


def _signs(study: Study, fit: xr.Dataset) -> Drawing:
    figure, all_axes = panels(study.plot, len(study.sign_architectures))
    for axes, architecture in zip(all_axes, study.sign_architectures, strict=True):
        _side_by_side(axes, fit.sel(architecture=architecture), "tau", "copies")
        axes.set(title=f"{architecture} zoo", ylabel=_TAU)
    shared_legend(figure)
    return Drawing("signs", figure, f"Predicting a tanh network's accuracy, with and without sign flips. {_INTERVALS}")


def _classification(study: Study, fit: xr.Dataset) -> Drawing:
    figure, all_axes = panels(study.plot, 2)
    titles = {"accuracy": "test networks as fitted", "accuracy_moved": "permuted and flipped"}
    for axes, (name, title) in zip(all_axes, titles.items(), strict=True):
        _side_by_side(axes, fit, name, "start")
        axes.axhline(0.1, color=REFERENCE, linestyle=":", label="chance")
        axes.set(title=title, ylabel="accuracy", ylim=(0, 1))
    shared_legend(figure)
    return Drawing(
        "classification", figure, f"Telling a digit from the weights of a sine network that draws it. {_INTERVALS}"
    )


def draw(study: Study, cube: Cube) -> Iterator[Drawing]:
    for name, drawing in {"rescaling": _rescaling, "signs": _signs, "classification": _classification}.items():
        if f"{name}_fit" in cube:
            yield drawing(study, cube[f"{name}_fit"])
