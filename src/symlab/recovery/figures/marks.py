"""The marks that the figures of a recovery study share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ...estimates.drawing import LARGEST, PALETTE, REFERENCE, intervals, panels, plot_table, tidy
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
_OTHERS = [PALETTE[at] for at in (0, 1, 4, 2, 5, 9, 7, 3)]
_SHAPES, _DASHES = "osDXP*h", ("", (4, 1.5), (1.5, 1.5), (4, 1.2, 1.2, 1.2))
_BANDS: dict[str, Any] = {"err_style": "band", "err_kws": {"linewidth": 0}}
_POINTS: dict[str, Any] = {"err_style": "bars", "markersize": 4.5, "markeredgewidth": 0, "linewidth": 0.9}


def title_of(runs: xr.Dataset, selection: dict[str, Any]) -> str:
    """A panel's settings, and how it is approximate if all of it is."""
    own = runs.sel(selection)
    asked = own.status != "unused"
    if (own.exact & asked).any():
        return named(selection)
    way = "the flow" if (own.engine == "flow").all() else "leaps"
    rest = named({key: label for key, label in selection.items() if key != "engine" and (key, label) != ("leaps", 0)})
    return f"{rest} (approximate)" if "leaps" in rest else ", ".join(filter(None, [rest, f"by {way} (approximate)"]))


def facets(study: Design, runs: xr.Dataset, *kept: str) -> tuple[Figure, Iterator[tuple[Axes, dict[str, Any]]]]:
    """A panel for each combination in use of the dimensions that are not kept, up to MAX_PANELS."""
    asked = runs.status != "unused"
    selections = [selection for selection in slices(asked, "seed", *kept) if asked.sel(selection).any()]
    figure, axes = panels(study.plot, min(len(selections), MAX_PANELS), columns=2 if len(selections) in (2, 4) else 3)
    if len(selections) > MAX_PANELS:
        note = f"The first {MAX_PANELS} of {len(selections)} settings"
        figure.suptitle("\n".join(filter(None, [study.plot.title, note])), parse_math=False)
    for panel, selection in zip(axes, selections, strict=False):
        panel.set_title(title_of(runs, selection))
    return figure, zip(axes, selections, strict=False)


def reference(axes: Axes, y: float, label: str) -> None:
    axes.axhline(y, color=REFERENCE, linestyle=":", linewidth=1, label=label)


def _mark_censored(axes: Axes, x: np.ndarray, value: np.ndarray, high: np.ndarray, colour: Any) -> None:
    for label, censored, filled in (
        ("censored or diverged", value >= LARGEST, True),
        ("interval unbounded", (value < LARGEST) & (high >= LARGEST), False),
    ):
        if censored.any():
            look: dict[str, Any] = {
                "marker": "^",
                "markersize": 5,
                "linestyle": "none",
                "fillstyle": "full" if filled else "none",
            }
            axes.plot(
                x[censored], np.full(censored.sum(), 0.98), color=colour, transform=axes.get_xaxis_transform(), **look
            )
            axes.plot([], [], color=REFERENCE, label=label, **look)


def estimates(axes: Axes, x: Any, group: xr.Dataset, name: str, procedure: str = "tied", **style: Any) -> None:
    """One series of points with their intervals. An arrow at the top edge stands for what is censored."""
    x = np.broadcast_to(x, group[name].shape)
    style = {"color": COLOURS[procedure], **MARKERS[procedure], **style}
    intervals(axes, x, group, name, **style)
    _mark_censored(axes, x, group[name].values, group[f"{name}_high"].values, style["color"])


def _mark_gaps(axes: Axes) -> None:
    """On a logarithmic axis a zero would vanish, and a panel with nothing finite would look broken."""
    for line in [line for line in axes.lines if line.get_transform() is axes.transData]:
        x = np.asarray(line.get_xdata())[np.asarray(line.get_ydata()) == 0]
        if x.size:
            axes.plot(x, np.full(x.size, 0.02), "v", color=line.get_color(), transform=axes.get_xaxis_transform())
            axes.plot([], [], "v", color=REFERENCE, label="zero")
    if not any(np.isfinite(line.get_ydata()).any() and line.get_marker() != "^" for line in axes.lines):
        axes.text(
            0.5,
            0.5,
            "no finite estimate:\nruns are censored,\ndiverged or missing",
            ha="center",
            transform=axes.transAxes,
        )


def _looks(labels: pd.DataFrame) -> tuple[list[Any], list[int]]:
    """A colour and a shape for each row of labels. The procedure sets the colour, or else the first label does."""
    if labels.columns.empty:
        return [PALETTE[0]], [0]
    key = "procedure" if "procedure" in labels else labels.columns[0]
    places = pd.factorize(labels[key])[0]
    colours = (
        [COLOURS[name] for name in labels[key]] if key == "procedure" else [_OTHERS[at % len(_OTHERS)] for at in places]
    )
    others = [name for name in labels if name != key]
    return colours, list(labels.groupby(others, sort=False).ngroup() if others else places)


def series(
    axes: Axes,
    x: Any,
    group: xr.Dataset,
    name: str,
    along: str,
    *,
    dodge: float = 1,
    label: str = "",
    shaded: bool = False,
    **style: Any,
) -> None:
    """A line with its intervals for each combination of the other dimensions. `dodge` moves each further right."""
    table = tidy(group, name)
    if table.empty:
        return
    varying = [
        str(key) for key in group[name].dims if key == "procedure" or (key != along and table[key].nunique() > 1)
    ]
    labels = [named(at) for at in table[varying].to_dict("records")] if varying else [""] * len(table)
    table["series"] = [", ".join(filter(None, [label, words])) or "_" for words in labels]
    places, names = pd.factorize(table.series)
    table["x"] = table[along].map(dict(zip(group[along].values, np.asarray(x), strict=True))) * dodge**places
    colours, shapes = _looks(table.drop_duplicates("series")[varying])
    palette = dict(zip(names, [style.pop("color")] * len(names) if "color" in style else colours, strict=True))
    look: dict[str, Any] = {
        "dashes": {words: _DASHES[at % len(_DASHES)] for words, at in zip(names, shapes, strict=True)}
    }
    if shaded:
        look |= _BANDS
    else:
        look |= _POINTS | {
            "markers": {words: _SHAPES[at % len(_SHAPES)] for words, at in zip(names, shapes, strict=True)}
        }
    plot_table(axes, table, hue="series", style="series", palette=palette, **look | style)
    for words, rows in table.groupby("series"):
        _mark_censored(axes, rows.x.values, rows.value.values, rows.high.values, palette[words])


def by_procedure(axes: Axes, x: Any, group: xr.Dataset, name: str, *, dodge: float = 1, **style: Any) -> None:
    """`series` along a group's one dimension beside the procedure. Points are joined only with a `linestyle`."""
    (along,) = set(map(str, group[name].dims)) - {"procedure"}
    style.setdefault("linestyle", "none")
    series(axes, x, group, name, along, dodge=dodge, dashes=False, **style)


def band(axes: Axes, x: Any, group: xr.Dataset, name: str, procedure: str) -> None:
    """One procedure's line, with its interval shaded."""
    series(axes, x, group, name, str(group[name].dims[0]), label=procedure, shaded=True, color=COLOURS[procedure])


def curve_table(runs: xr.Dataset, time: xr.DataArray) -> pd.DataFrame:
    """A row for each point of the leader and of its competitor, in the columns `time`, `curve` and `overlap`."""
    curves = xr.Dataset({"time": time, "leader": runs.curve_overlap, "largest competitor": runs.curve_competitor})
    table = curves.reset_coords(drop=True).to_dataframe().set_index("time", append=True)
    return table.melt(var_name="curve", value_name="overlap", ignore_index=False).reset_index().dropna()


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
    """Add a legend of all that has a label. `typesetting` moves it off the data."""
    marks = zip(*axes.get_legend_handles_labels(), strict=True)
    # seaborn heads each part of its legend with an entry that has no mark.
    entries = {label: handle for handle, label in marks if label not in ("procedure", "curve", "series", "family")}
    axes.legend(entries.values(), entries, **options)


def provenance(study: Design, runs: xr.Dataset, *, intervals: bool = True) -> str:
    """The sentence that ends a caption."""
    counts = {status: int((runs.status == status).sum()) for status in ("censored", "diverged", "failed", "pending")}
    outcomes = ", ".join(f"{count} {status}" for status, count in counts.items() if count) or (
        "no run diverged" if (runs.status == "done").any() else "every run recovered"
    )
    engine = f"Engine: {method(runs)}; {outcomes}."
    return f"Intervals: {study.fit.confidence:.0%}. {engine}" if intervals else engine
