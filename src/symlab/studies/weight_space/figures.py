"""The figures of a weight-space study."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from symlab import Runs
from symlab.drawing import PALETTE, REFERENCE, Drawing, intervals, panels, shared_legend, spread

_MODELS = {
    "magep": {"label": "MAGEP", "color": PALETTE[0], "marker": "o"},
    "magep_cosines": {"label": "MAGEP, cosines", "color": PALETTE[9], "marker": "o"},
    "monomial": {"label": "Monomial", "color": PALETTE[2], "marker": "s"},
    "np": {"label": "NP", "color": PALETTE[3], "marker": "^"},
    "hnp": {"label": "HNP", "color": PALETTE[1], "marker": "P"},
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


def _by_model(axes: Axes, fit: xr.Dataset, name: str) -> None:
    styles = [_MODELS[model] for model in fit.model.values]
    for place, style in enumerate(styles):
        intervals(axes, place, fit.isel(model=[place]), name, **style | {"label": None})
    axes.set_xticks(range(len(styles)), [style["label"] for style in styles])
    axes.set(xlim=(-0.5, len(styles) - 0.5))


def _at_one_scale(fit: xr.Dataset, parameters: xr.DataArray) -> Drawing:
    figure, all_axes = panels(fit.sizes["architecture"])
    for axes, architecture in zip(all_axes, fit.architecture.values, strict=True):
        _by_model(axes, fit.sel(architecture=architecture).isel(scale=0), "tau")
        sizes = parameters.sel(architecture=architecture).max(["scale", "seed"]).values
        names = [f"{tick.get_text()}\n{size:,.0f}" for tick, size in zip(axes.get_xticklabels(), sizes, strict=True)]
        axes.set(title=f"{architecture} zoo", xticklabels=names, xlabel="model, and its parameters", ylabel=_TAU)
    caption = f"Predicting a ReLU network's accuracy, with copies at scale {fit.scale.item()}."
    return Drawing("rescaling", figure, f"{caption} {_INTERVALS}")


def rescaling(runs: Runs) -> Drawing:
    study, fit = runs.study, runs.groups["rescaling_fit"]
    if fit.sizes["scale"] == 1:
        return _at_one_scale(fit, runs.cube.parameters)
    unprepared = 1 in study.rescaling.scales
    figure, all_axes = panels(len(study.rescaling.architectures) * (1 + unprepared), columns=2)
    places = iter(all_axes)
    for architecture in study.rescaling.architectures:
        _against_scale(axes := next(places), fit.sel(architecture=architecture), "tau", "scale")
        axes.set_title(f"{architecture} zoo, trained at that scale")
        if unprepared:
            _against_scale(
                beside := next(places), fit.sel(architecture=architecture, scale=1), "tested_tau", "test_scale"
            )
            beside.set_title(f"{architecture} zoo, trained at scale 1")
    shared_legend(figure)
    caption = "Predicting a ReLU network's accuracy, when half the test networks are rescaled copies."
    once = (
        ""
        if study.prediction.retrain_invariant
        else " MAGEP and Monomial are invariant, so each is trained once, at scale 1."
    )
    return Drawing("rescaling", figure, f"{caption}{once} {_INTERVALS}")


def _side_by_side(axes: Axes, fit: xr.Dataset, name: str, along: str) -> None:
    for model, x in zip(fit.model.values, spread(fit.sizes[along], fit.sizes["model"], 0.6), strict=True):
        intervals(axes, x, fit.sel(model=model), name, **_MODELS[model])
    axes.set_xticks(np.arange(fit.sizes[along]), fit[along].values)
    axes.set(xlabel=along, xlim=(-0.5, fit.sizes[along] - 0.5))


def signs(runs: Runs) -> Drawing:
    study, fit = runs.study, runs.groups["signs_fit"]
    figure, all_axes = panels(len(study.signs.architectures))
    for axes, architecture in zip(all_axes, study.signs.architectures, strict=True):
        _side_by_side(axes, fit.sel(architecture=architecture), "tau", "copies")
        axes.set(title=f"{architecture} zoo", ylabel=_TAU)
    shared_legend(figure)
    return Drawing("signs", figure, f"Predicting a tanh network's accuracy, with and without sign flips. {_INTERVALS}")


def _on_sines(fit: xr.Dataset, score: str, level: float, label: str) -> Figure:
    figure, all_axes = panels(2)
    titles = {score: "test networks as fitted", f"{score}_moved": "permuted and flipped"}
    top = 1 if score == "accuracy" else 1.1 * max(level, *(float(fit[name].fillna(0).max()) for name in titles))
    for axes, (name, title) in zip(all_axes, titles.items(), strict=True):
        if fit.sizes["start"] == 1:
            _by_model(axes, fit.squeeze("start"), name)
            axes.set_xlabel(f"model, with {fit.start.item()} starts")
        else:
            _side_by_side(axes, fit, name, "start")
        axes.axhline(level, color=REFERENCE, linestyle=":", label=label)
        axes.set(title=title, ylabel=score.replace("error", "squared error"), ylim=(0, top))
    shared_legend(figure)
    return figure


def classification(runs: Runs) -> Drawing:
    fit = runs.groups["classification_fit"]
    caption = "Telling a digit from the weights of a sine network that draws it."
    return Drawing("classification", _on_sines(fit, "accuracy", 0.1, "chance"), f"{caption} {_INTERVALS}")


def editing(runs: Runs) -> Drawing:
    fit = runs.groups["editing_fit"]
    figure = _on_sines(fit, "error", float(fit.error_unedited.mean()), "no edit")
    caption = "Editing a sine network so that it draws its digit thicker: the mean squared error of its pixels."
    return Drawing("editing", figure, f"{caption} {_INTERVALS}")
