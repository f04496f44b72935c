"""The marks that figures share: intervals, censored values, logarithmic axes and legends."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from .canvas import PALETTE, REFERENCE

LARGEST = 1e100
"""Anything larger is drawn as diverged. Matplotlib overflows on an axis that nears the largest float."""

COLOURS = {"tied": PALETTE[0], "augmented": PALETTE[2], "untied": PALETTE[3]}
# Augmented is an open ring around tied's dot, so that both show where they coincide.
MARKERS: dict[str, dict[str, Any]] = {
    "tied": {"marker": "o", "markersize": 4, "zorder": 4},
    "augmented": {"marker": "o", "markersize": 9, "markerfacecolor": "none", "markeredgewidth": 1.1, "zorder": 3},
    "untied": {"marker": "s", "markersize": 4.5, "zorder": 4},
}


def spread(labels: int, series: int, width: float = 0.8) -> np.ndarray:
    """(series, labels): places around 0, 1, 2, ... at which several series do not overlap."""
    return np.arange(labels) + width * (np.arange(series)[:, None] - (series - 1) / 2) / series


def mark_censored(axes: Axes, x: np.ndarray, value: np.ndarray, high: np.ndarray, colour: Any) -> None:
    """An arrow at the top edge stands for a value, or the end of an interval, that is infinite."""
    for label, censored, fill in (
        ("censored or diverged", value >= LARGEST, "full"),
        ("interval unbounded", (value < LARGEST) & (high >= LARGEST), "none"),
    ):
        if censored.any():
            look: dict[str, Any] = {"marker": "^", "markersize": 5, "linestyle": "none", "fillstyle": fill}
            edge = np.full(censored.sum(), 0.98)
            axes.plot(x[censored], edge, color=colour, transform=axes.get_xaxis_transform(), **look)
            axes.plot([], [], color=REFERENCE, label=label, **look)


def intervals(axes: Axes, x: Any, estimates: Any, name: str = "value", **look: Any) -> None:
    """Points for `name`, with bars from `name_low` to `name_high`. `look` goes to matplotlib's `plot`."""
    value, low, high = (np.asarray(estimates[name + end]) for end in ("", "_low", "_high"))
    x, shown = np.broadcast_to(x, value.shape), abs(value) < LARGEST
    look = {"linestyle": "none", "marker": "o", "markersize": 4, **look}
    (line,) = axes.plot(x[shown], value[shown], **look)
    bottom, top = (np.where(abs(end) < LARGEST, end, value)[shown] for end in (low, high))
    axes.vlines(x[shown], bottom, top, color=line.get_color(), linewidth=1.1)
    mark_censored(axes, x, value, high, line.get_color())


def mark_gaps(axes: Axes, *, log: bool) -> None:
    """On a logarithmic axis a zero would vanish, and a panel with nothing finite would look broken."""
    for line in [line for line in axes.lines if log and line.get_transform() is axes.transData]:
        if (x := np.asarray(line.get_xdata())[np.asarray(line.get_ydata()) == 0]).size:
            axes.plot(x, np.full(x.size, 0.02), "v", color=line.get_color(), transform=axes.get_xaxis_transform())
            axes.plot([], [], "v", color=REFERENCE, label="zero")
    if not any(np.isfinite(line.get_ydata()).any() and line.get_transform() is axes.transData for line in axes.lines):
        words = "no finite estimate:\nruns are censored,\ndiverged or missing"
        axes.text(0.5, 0.5, words, ha="center", transform=axes.transAxes)


def log_axes(axes: Axes, ticks: Any, log: str = "xy") -> None:
    """Make some axes logarithmic. The horizontal one is labelled at its `ticks` if they are few."""
    mark_gaps(axes, log="y" in log)
    if "y" in log:
        if not 0 < axes.dataLim.minposy < np.inf:  # Every value is censored, zero or missing.
            axes.set_ylim(1, 10)
        axes.set_yscale("log")
    ticks = np.unique(ticks)
    if "x" in log and (ticks := ticks[(ticks > 0) & (ticks < np.inf)]).size:
        margin = max(1.2, (ticks[-1] / ticks[0]) ** 0.05)
        axes.set(xlim=(ticks[0] / margin, ticks[-1] * margin), xscale="log")
        if len(ticks) <= 9 and ticks[-1] < 1e5:
            axes.set_xticks(ticks, [f"{tick:.3g}" if tick < 100 else f"{tick:.0f}" for tick in ticks])
            axes.xaxis.set_minor_locator(NullLocator())


def _entries(*all_axes: Axes) -> dict[str, Any]:
    marks = (pair for axes in all_axes for pair in zip(*axes.get_legend_handles_labels(), strict=True))
    entries: dict[str, Any] = {}
    for handle, label in marks:
        entries.setdefault(label, handle)
    return entries


def legend(axes: Axes) -> None:
    """Add a legend with each label once. `typeset` moves it off the data."""
    if entries := _entries(axes):
        axes.legend(entries.values(), entries)


def shared_legend(figure: Figure) -> None:
    """Add one legend for all the panels."""
    entries = _entries(*figure.axes)
    figure.legend(entries.values(), entries)
