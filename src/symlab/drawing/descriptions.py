"""Draws the description of a figure, as `Plot.stored` gives it."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from .canvas import PALETTE, REFERENCE, panels
from .marks import COLOURS, LARGEST, MARKERS, intervals, legend, log_axes, mark_censored

Series = dict[str, Any]
_OTHERS = [PALETTE[at] for at in (0, 1, 4, 2, 5, 9, 7, 3, 8, 6)]
_SHAPES = "osDXP*hv"
_DASHES = ("-", (0, (4, 1.5)), (0, (4, 1.2, 1.2, 1.2)), (0, (8, 2)), (0, (2, 3)))  # Dots are kept for predictions.
_MEASURED = ("line", "points", "band")


def _floats(values: list[Any]) -> np.ndarray:
    return np.array([float(x["is"]) if isinstance(x, dict) else x for x in values], float)


def _literal(text: str) -> str:
    """A lone dollar sign in a user's label is no formula."""
    return text.replace("$", r"\$") if text.count("$") % 2 else text


def _tick_label(name: str) -> str:
    return _literal(name) if "$" in name else textwrap.fill(name, 12, break_long_words=False, break_on_hyphens=False)


class _Looks:
    """Gives each colour and shape one meaning throughout a figure."""

    def __init__(self, series: list[Series]) -> None:
        keys = {key: list(dict.fromkeys(each[key] for each in series)) for key in ("colour", "shape")}
        free = [colour for colour in _OTHERS if colour not in [COLOURS.get(key) for key in keys["colour"]]]
        others = [key for key in keys["colour"] if key not in COLOURS]
        self.colours = COLOURS | {key: free[place % len(free)] for place, key in enumerate(others)}
        self.keys = keys

    def of(self, series: Series) -> dict[str, Any]:
        colour, place = self.colours[series["colour"]], self.keys["shape"].index(series["shape"])
        dashes = _DASHES[place % len(_DASHES)] if series["marks"] != "points" else "none"
        look = {"color": colour, "linestyle": dashes, "linewidth": 1, "label": _literal(series["label"])}
        if series["marks"] == "band":
            return look | {"linewidth": 1.3}
        if len(self.keys["shape"]) > 1:
            return look | {"marker": _SHAPES[place % len(_SHAPES)], "markersize": 4.5}
        shape = _SHAPES[self.keys["colour"].index(series["colour"]) % len(_SHAPES)]
        return look | MARKERS.get(series["colour"], {"marker": shape, "markersize": 4.5})


def _scales(panel: dict[str, Any], x: np.ndarray, y: np.ndarray) -> str:
    if panel["log"] is not None:
        return str(panel["log"])
    spans = {"x": (x, 3), "y": (y[abs(y) < LARGEST], 20)}
    return "".join(
        axis for axis, (values, least) in spans.items() if values.size and values.max() > least * values.min() > 0
    )


def _draw_guide(axes: Axes, series: Series, x: np.ndarray, colour: Any) -> None:
    """A line would not show through a single point, and would mean nothing between names. Those get dashes."""
    value, look = _floats(series["value"]), dict[str, Any](linestyle=":", linewidth=1.2)
    if series["marks"] == "shade":
        axes.axhspan(*value, color="0.93", zorder=0, label=series["label"])
        return
    if series["marks"] == "guide":
        if len(value) == 1 or any(isinstance(place, str) for place in series["x"]):
            look |= {"marker": "_", "markersize": 22, "linestyle": "none"}
        axes.plot(x, np.where(abs(value) < LARGEST, value, np.nan), color=colour, zorder=5, **look)
    else:
        (axes.axhline if series["marks"] == "level" else axes.axvline)(value[0], color=colour, **look)
    axes.plot([], [], color=REFERENCE, label=_literal(series["label"]), **look)


def _draw_series(axes: Axes, series: Series, x: np.ndarray, look: dict[str, Any]) -> None:
    estimates = {name: _floats(series[name]) for name in ("value", "value_low", "value_high")}
    if series["marks"] != "band":
        intervals(axes, x, estimates, **look)
        return
    value, low, high = (np.where(abs(values) < LARGEST, values, np.nan) for values in estimates.values())
    axes.plot(x, value, **look)
    axes.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
    mark_censored(axes, x, estimates["value"], estimates["value_high"], look["color"])


def _draw_panel(axes: Axes, panel: dict[str, Any], looks: _Looks) -> None:
    measured = [series for series in panel["series"] if series["marks"] in _MEASURED]
    # The fullest series sets the order of names, so that a gap in another does not change it.
    labels = [x for series in sorted(measured, key=lambda series: -len(series["x"])) for x in series["x"]]
    names = list(dict.fromkeys(labels)) if any(isinstance(x, str) for x in labels) else []

    def places(values: list[Any]) -> np.ndarray:
        return _floats([names.index(x) for x in values] if names else values)

    every_x = places(labels)
    log = _scales(panel, every_x, _floats([y for series in measured for y in series["value"]]))
    log = log.replace("x", "") if names else log
    # Bars stand a little apart, so that none hides another.
    barred = [series for series in measured if series["marks"] != "band"]
    span = np.ptp(np.log(every_x[every_x > 0]) if "x" in log and every_x.any() else every_x) if labels else 0
    step = 0.4 / max(len(barred), 1) if names else 0.008 * span
    for series in panel["series"]:
        x = places(series.get("x", []))
        if series["marks"] not in _MEASURED:
            _draw_guide(
                axes, series, x, looks.colours.get(series["colour"], REFERENCE) if series["colour"] else REFERENCE
            )
            continue
        shift = step * (barred.index(series) - (len(barred) - 1) / 2) if series in barred else 0
        look = looks.of(series) | ({"linestyle": "none"} if names else {})
        _draw_series(axes, series, x * np.exp(shift) if "x" in log else x + shift, look)
    log_axes(axes, every_x, log)
    axes.set(**{key: _literal(panel[key]) for key in ("title", "xlabel", "ylabel")})
    if names:
        axes.set_xticks(range(len(names)), list(map(_tick_label, names)))
        axes.set_xlim(-0.5, len(names) - 0.5)
    if panel["zero"] and "y" not in log:
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    if "y" in log and axes.get_ylim()[1] < min(100 * axes.get_ylim()[0], 1e5):
        ticks = LogLocator(subs=(1, 2, 5))
        axes.yaxis.set(major_locator=ticks, major_formatter="{x:g}", minor_formatter=NullFormatter())
    legend(axes)


def draw_panels(all_axes: Sequence[Axes], plot: dict[str, Any]) -> None:
    looks = _Looks([series for panel in plot["panels"] for series in panel["series"] if series["marks"] in _MEASURED])
    for axes, panel in zip(all_axes, plot["panels"], strict=True):
        _draw_panel(axes, panel, looks)


def figure_of(plot: dict[str, Any]) -> Figure:
    figure, all_axes = panels(len(plot["panels"]), left_out=plot["left_out"])
    draw_panels(all_axes, plot)
    return figure
