"""What every figure shares: its colours and its panels."""

import math
from contextvars import ContextVar
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..kinds import PlotOptions

PALETTE = ["#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#ca9161", "#fbafe4", "#949494", "#ece133", "#56b4e9"]
"""seaborn's colours for the colour-blind."""
REFERENCE = "0.35"
"""The colour of what theory predicts."""
MAX_PANELS = 12

OPTIONS: ContextVar[PlotOptions | None] = ContextVar("plot options", default=None)


class Drawing(NamedTuple):
    name: str
    figure: Figure
    caption: str


def panels(count: int = 1, *, columns: int = 0, left_out: int = 0) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels. Its title says how many settings were `left_out`."""
    options, columns = OPTIONS.get() or PlotOptions(), min(columns or (2 if count in (2, 4) else 3), count)
    rows = math.ceil(count / columns)
    narrowed = options.width * (1 if columns == 1 else 0.85 if columns == 2 else 0.65)
    width = min(options.width, max(narrowed, 2.5 * options.font_scale))  # Large text would leave no room for the data.
    figure = Figure(figsize=(width * columns, 0.76 * width * rows), layout="constrained")
    note = f"The first {count} of {count + left_out} settings" if left_out else ""
    if title := "\n".join(filter(None, [options.title, note])):
        figure.suptitle(title, parse_math=False)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def facets(runs: Any, *kept: str) -> tuple[Figure, list[tuple[Axes, dict[str, Any]]]]:
    """A titled panel, with its labels, for each setting in use along all dimensions but the kept ones."""
    series = runs.series(*kept)
    figure, all_axes = panels(min(len(series), MAX_PANELS), left_out=max(len(series) - MAX_PANELS, 0))
    for axes, at in zip(all_axes, series, strict=False):
        axes.set_title(runs.title(at))
    return figure, list(zip(all_axes, series, strict=False))
