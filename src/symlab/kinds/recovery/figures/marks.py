"""The marks that the figures of a recovery study share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ...drawing import PALETTE, intervals, panels
from ..design import Design
from ..slices import method, named, slices

MAX_PANELS = 12

COLOURS = {"tied": PALETTE[0], "augmented": PALETTE[2], "untied": PALETTE[3]}
# Augmented is an open ring around tied's dot, so that both show where they coincide.
MARKERS: dict[str, dict[str, Any]] = {
    "tied": {"marker": "o", "markersize": 4, "zorder": 4},
    "augmented": {"marker": "o", "markersize": 9, "markerfacecolor": "none", "markeredgewidth": 1.1, "zorder": 3},
    "untied": {"marker": "s", "markersize": 4.5, "zorder": 4},
}


def facets(study: Design, runs: xr.Dataset, *kept: str) -> tuple[Figure, Iterator[tuple[Axes, dict[str, Any]]]]:
    """A panel for each combination in use of the dimensions that are not kept, up to MAX_PANELS."""
    asked = runs.status != "unused"
    selections = [selection for selection in slices(asked, "seed", *kept) if asked.sel(selection).any()]
    figure, axes = panels(study.plot, min(len(selections), MAX_PANELS), columns=2 if len(selections) in (2, 4) else 3)
    if len(selections) > MAX_PANELS:
        figure.supxlabel(f"The first {MAX_PANELS} of {len(selections)} settings")
    for panel, selection in zip(axes, selections, strict=False):
        panel.set_title(
            named(selection) + ("" if runs.exact.where(asked, True).sel(selection).all() else " (approximate)")
        )
    return figure, zip(axes, selections, strict=False)


def estimates(axes: Axes, x: Any, group: xr.Dataset, name: str, procedure: str = "tied", **style: Any) -> None:
    """Points with their intervals. An arrow at the top edge stands for a value, or a bound, that is censored."""
    x = np.broadcast_to(x, group[name].shape)
    style = {"color": COLOURS[procedure], **MARKERS[procedure], **style}
    intervals(axes, x, group, name, **style)
    value, high = group[name].values, group[f"{name}_high"].values
    for censored, fill in ((value == np.inf, style["color"]), (np.isfinite(value) & (high == np.inf), "none")):
        edge = {"transform": axes.get_xaxis_transform(), "markerfacecolor": fill, "color": style["color"]}
        if censored.any():
            axes.plot(x[censored], np.full(censored.sum(), 0.98), "^", markersize=5, **edge)


def _mark_gaps(axes: Axes) -> None:
    """On a logarithmic axis a zero would vanish, and a panel with nothing finite would look broken."""
    for line in [line for line in axes.lines if line.get_transform() is axes.transData]:
        x = np.asarray(line.get_xdata())[np.asarray(line.get_ydata()) == 0]
        if x.size:
            axes.plot(x, np.full(x.size, 0.02), "v", color=line.get_color(), transform=axes.get_xaxis_transform())
    if not any(np.isfinite(line.get_ydata()).any() and line.get_marker() in ("o", "s") for line in axes.lines):
        axes.text(0.5, 0.5, "no finite estimate:\nruns are censored or missing", ha="center", transform=axes.transAxes)


def by_procedure(axes: Axes, x: Any, group: xr.Dataset, name: str, *, dodge: float = 1, **style: Any) -> None:
    """`estimates` for each procedure. `dodge` moves untied to the right by that factor."""
    for procedure in group.procedure.values:
        place = np.asarray(x) * (dodge if procedure == "untied" else 1)
        estimates(axes, place, group.sel(procedure=procedure), name, procedure, label=procedure, **style)


def series(
    axes: Axes,
    x: np.ndarray,
    group: xr.Dataset,
    name: str,
    along: str,
    *,
    dodge: float = 1,
    label: str = "",
    **style: Any,
) -> None:
    """A line of `estimates` for each combination of the other dimensions that has a value."""
    known = group[name].notnull().any(along)
    selections = [selection for selection in slices(known) if known.sel(selection)]
    varying = [key for key in known.dims if len({selection[str(key)] for selection in selections}) > 1]
    for place, selection in enumerate(selections):
        words = ", ".join(filter(None, [label, named({str(key): selection[str(key)] for key in varying})]))
        look = {"color": PALETTE[place % len(PALETTE)], "linestyle": "-", "linewidth": 0.8} | style
        estimates(axes, x * dodge**place, group.sel(selection), name, label=words, **look)


def band(axes: Axes, x: Any, group: xr.Dataset, name: str, procedure: str) -> None:
    """A line with its interval shaded, where both are finite."""
    value, low, high = (group[name + end].where(np.isfinite) for end in ("", "_low", "_high"))
    axes.plot(x, value, color=COLOURS[procedure], label=procedure)
    axes.fill_between(x, low, high, color=COLOURS[procedure], alpha=0.18, linewidth=0)


def used_values(fit: xr.Dataset, name: str) -> np.ndarray:
    return fit[name].where(fit.seeds > 0).values


def log_scale_y(axes: Axes) -> None:
    _mark_gaps(axes)
    if not 0 < axes.dataLim.minposy < np.inf:  # Every value is censored, zero or missing.
        axes.set_ylim(1, 10)
    axes.set_yscale("log")


def log_axes(axes: Axes, ticks: Any, xlabel: str, ylabel: str, *, log_y: bool = True) -> None:
    """A logarithmic x axis, labelled at the sizes that were run if they are few."""
    ticks = np.unique(ticks)
    ticks = ticks[np.isfinite(ticks)]
    axes.set_xlim(ticks[0] / 1.2, ticks[-1] * 1.2)
    axes.set(xlabel=xlabel, ylabel=ylabel, xscale="log")
    if log_y:
        log_scale_y(axes)
    if len(ticks) <= 9 and ticks[-1] < 1e5:
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())


def legend(axes: Axes, **options: Any) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(**options)


def provenance(study: Design, runs: xr.Dataset, *, intervals: bool = True) -> str:
    """The sentence that ends a caption."""
    counts = {status: int((runs.status == status).sum()) for status in ("censored", "diverged", "failed", "pending")}
    outcomes = ", ".join(f"{count} {status}" for status, count in counts.items() if count) or (
        "no run diverged" if (runs.status == "done").any() else "every run recovered"
    )
    return f"Intervals: {study.fit.confidence:.0%}. " * intervals + f"Engine: {method(runs)}; {outcomes}."
