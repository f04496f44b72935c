"""The style of every figure. It stands apart because seaborn is slow to import, and an analysis needs none of it."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
import seaborn as sns

from ..kinds import PlotOptions
from .canvas import OPTIONS


@contextmanager
def style(options: PlotOptions | None = None) -> Iterator[None]:
    """Draw as the plot stage does, with a study's `plot` options."""
    options = options or PlotOptions()
    settings = {
        **sns.axes_style("ticks"),
        **sns.plotting_context("paper", font_scale=1.15 * options.font_scale),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.edgecolor": "0.85",
        "legend.fontsize": 9 * options.font_scale,
        "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    }
    token = OPTIONS.set(options)
    try:
        with matplotlib.style.context(["default", settings]):  # A user's matplotlibrc must not reach a stored figure.
            yield
    finally:
        OPTIONS.reset(token)
