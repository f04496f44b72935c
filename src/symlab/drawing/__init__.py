"""What a figure that is drawn by hand shares with the others: its style, its panels and its marks."""

from .canvas import PALETTE, REFERENCE, Drawing, facets, panels
from .marks import COLOURS, MARKERS, intervals, legend, log_axes, mark_censored, shared_legend, spread
from .typesetting import typeset

__all__ = [
    "COLOURS",
    "MARKERS",
    "PALETTE",
    "REFERENCE",
    "Drawing",
    "facets",
    "intervals",
    "legend",
    "log_axes",
    "mark_censored",
    "panels",
    "shared_legend",
    "spread",
    "typeset",
]
