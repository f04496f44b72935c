"""What every figure shares: its style, its panels and its caption."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import seaborn as sns
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import PlotOptions

PALETTE = sns.color_palette("colorblind")
REFERENCE = "0.35"
"""The colour of what theory predicts."""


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
    with rc_context(settings):
        yield


def panels(options: PlotOptions, count: int = 1, *, columns: int = 2) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = options.width * (1 if columns == 1 else 0.85 if columns == 2 else 0.65)
    figure = Figure(figsize=(width * columns, 0.76 * width * rows), layout="constrained")
    if options.title:
        figure.suptitle(options.title, parse_math=False)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
