"""What every figure shares: its style, its panels, its marks and its caption."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..kinds.study import PlotOptions

PALETTE = sns.color_palette("colorblind")
REFERENCE = "0.35"
"""The colour of what theory predicts."""
LARGEST = 1e100
"""Anything larger is drawn as diverged. Matplotlib overflows on an axis that nears the largest float."""


class Drawing(NamedTuple):
    name: str
    figure: Figure
    caption: str


@contextmanager
def style(options: PlotOptions) -> Iterator[None]:
    settings = {
        **sns.axes_style("ticks"),
        **sns.plotting_context("paper", font_scale=1.15 * options.font_scale),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.edgecolor": "0.85",
        "legend.fontsize": 9 * options.font_scale,
        "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    }
    with matplotlib.style.context(["default", settings]):  # A user's matplotlibrc must not reach a stored figure.
        yield


def panels(options: PlotOptions, count: int = 1, *, columns: int = 2) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    narrowed = options.width * (1 if columns == 1 else 0.85 if columns == 2 else 0.65)
    width = min(options.width, max(narrowed, 2.5 * options.font_scale))  # Large text would leave no room for the data.
    figure = Figure(figsize=(width * columns, 0.76 * width * rows), layout="constrained")
    if options.title:
        figure.suptitle(options.title, parse_math=False)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def spread(labels: int, series: int, width: float = 0.8) -> np.ndarray:
    """(series, labels): places around 0, 1, 2, ... at which several series do not overlap."""
    return np.arange(labels) + width * (np.arange(series)[:, None] - (series - 1) / 2) / series


def intervals(axes: Axes, x: Any, fit: xr.Dataset, name: str, **style: Any) -> None:
    """The finite values of `name`, each with a bar from `name_low` to `name_high` if it has both."""
    x = np.broadcast_to(x, fit[name].shape)
    value, low, high = (fit[name + end].values for end in ("", "_low", "_high"))
    shown, bounded = abs(value) < LARGEST, (abs(low) < LARGEST) & (abs(high) < LARGEST)
    style = {"linestyle": "none", "marker": "o", "markersize": 4, **style}
    (line,) = axes.plot(x[shown], value[shown], **style)
    axes.vlines(x[bounded], low[bounded], high[bounded], color=line.get_color(), linewidth=1.1)


def tidy(group: xr.Dataset, name: str, **others: xr.DataArray) -> pd.DataFrame:
    """A row for each estimate that has a value: its labels, `value`, `low` and `high`, and any other columns."""
    parts = {column: group[name + end] for column, end in (("value", ""), ("low", "_low"), ("high", "_high"))}
    return xr.Dataset(parts | others).reset_coords(drop=True).to_dataframe().reset_index().dropna(subset="value")


def plot_table(axes: Axes, table: pd.DataFrame, **style: Any) -> None:
    """The finite rows of a `tidy` table against its column `x`, with seaborn's options.

    seaborn takes no ready-made intervals, so it gets three rows for each: the value between its two ends.
    """
    table = table[table.value.abs() < LARGEST]
    bounded = table.assign(
        **{end: table[end].where(table[end].abs() < LARGEST, table.value) for end in ("low", "high")}
    )
    ends = [
        bounded.assign(y=y)
        for y in (np.minimum(bounded.low, bounded.value), bounded.value, np.maximum(bounded.high, bounded.value))
    ]
    if len(table):
        rows = pd.concat(ends, ignore_index=True)
        sns.lineplot(rows, x="x", y="y", estimator="median", errorbar=lambda y: (y.min(), y.max()), ax=axes, **style)


def shared_legend(figure: Figure) -> None:
    """One legend for all the panels, with each label once."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(entries.values(), entries)
