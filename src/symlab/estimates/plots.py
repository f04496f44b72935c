"""Descriptions of figures. They hold their own numbers, so a cube stores them and they are drawn without any code."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from ..config.values import suggestion
from ..errors import SettingsError
from .cells import Cells
from .labels import At, named, part, slices
from .tables import file_name

MAX_PANELS, MAX_SERIES, MAX_POINTS = 12, 8, 20_000
_AXIS_LABELS = {"d": "dimension $d$", "r": "order of the group $r$", "s": "width $s$"}
Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Look:
    label: str = ""  # of the vertical axis
    caption: str = ""
    name: str = ""  # of the figure's file. By default it is the analysis'
    xlabel: str = ""
    legend: str = ""  # stands before each series' own labels
    marks: str = "line"  # `line` joins the points, `points` does not, and `band` shades the intervals
    log: str | None = None  # the logarithmic axes, as in "xy" or "". By default the ranges decide
    zero: bool = False  # whether the vertical axis starts at zero


@dataclass(frozen=True)
class Panel:
    at: At
    along: str  # the dimension that a series runs along
    x: xr.DataArray
    frame: dict[str, Any]  # its title, labels and scales
    series: list[dict[str, Any]]


def _numbers(values: Any) -> list[Any]:
    """JSON has no NaN and no infinity."""
    return [x if isinstance(x, str) or math.isfinite(x) else {"is": str(x)} for x in np.ravel(values).tolist()]


def _series(estimates: xr.Dataset, x: xr.DataArray, along: str, hue: list[str], look: Look) -> list[dict[str, Any]]:
    """One for each combination of the labels of `hue`. The procedure sets its colour, or else its first label does."""
    found, has_value = [], estimates.value.notnull()
    varying = [name for name in hue if has_value.any(set(has_value.dims) - {name}).sum() > 1]
    varying = varying or [name for name in hue if name == "procedure"]
    for at in slices(estimates.value, along):
        line = estimates.sel(at)
        if (known := line.value.notnull().values).any():
            labels = {name: at[name] for name in sorted(varying, key=lambda name: name != "procedure")}
            first, rest = dict(list(labels.items())[:1]), dict(list(labels.items())[1:])
            places = part(x, at).broadcast_like(line.value).values[known]
            order = np.argsort(places, kind="stable") if places.dtype.kind in "iuf" else slice(None)
            found.append(
                {
                    "label": ", ".join(filter(None, [look.legend, named({name: at[name] for name in varying})])),
                    "marks": look.marks,
                    "colour": labels.get("procedure") or look.legend or named(first),
                    "shape": named(rest if "procedure" in labels or not look.legend else labels),
                    "x": _numbers(places[order]),
                    **{str(name): _numbers(values.values[known][order]) for name, values in line.items()},
                }
            )
    return found


def _placed(values: xr.DataArray, along: str, hue: Names, col: Names) -> tuple[list[str], list[str]]:
    """The dimensions of the legend and of the panels. What neither names goes to the one that is left open."""
    others = [str(name) for name in values.dims if name != along]
    given = [None if names is None else [names] if isinstance(names, str) else list(names) for names in (hue, col)]
    for name in (name for names in given for name in names or ()):
        if name not in others and name not in values.coords and name != "procedure":
            raise SettingsError(f"There is no dimension `{name}` to plot by. {suggestion(name, others)}")
    legend, panels = (None if names is None else [name for name in names if name in others] for names in given)
    if legend is None and panels is None:
        legend, count = [], 1
        for name in sorted(others, key=lambda name: (name != "procedure", values.sizes[name])):
            if not legend or (count := count * values.sizes[name]) <= MAX_SERIES / values.sizes[legend[0]]:
                legend.append(name)
    unplaced = [name for name in others if name not in (*(legend or ()), *(panels or ())) and values.sizes[name] > 1]
    if legend is not None and panels is not None and unplaced:
        raise SettingsError(f"The plot leaves `{unplaced[0]}` unplaced, and never pools it. Put it in hue or col.")
    if legend is None:
        legend = [name for name in others if name not in (panels or ())]
    return legend, [name for name in others if name not in legend]


def _abscissa(values: xr.DataArray, x: str | xr.DataArray | None) -> tuple[xr.DataArray, str]:
    """The values on the horizontal axis, and the dimension that they run along."""
    if x is None:
        numeric = [name for name in values.dims if values[name].dtype.kind in "iuf" and values.sizes[name] > 1]
        x = str(max(numeric or values.dims or [""], key=lambda name: (name == "d", values.sizes.get(name))))
    if isinstance(x, str):
        if x not in values.coords and x not in values.dims:
            raise SettingsError(f"There is no `{x}` to plot against. {suggestion(x, map(str, values.dims))}")
        x = values[x]
    if not (dimensions := [str(name) for name in x.dims if name in values.dims]):
        raise SettingsError(f"`{x.name}` has a single value, so there is nothing to plot against it.")
    return x, str(x.name) if x.name in dimensions else max(dimensions, key=lambda name: (name == "d", x.sizes[name]))


def describe(
    estimates: xr.Dataset, used: xr.DataArray, runs: Cells | None, x: Any, hue: Names, col: Names, look: Look
) -> "Plot":
    if look.marks not in ("line", "points", "band") or set(look.log or "") - set("xy"):
        raise SettingsError('A plot has marks "line", "points" or "band", and log "x", "y", "xy" or "".')
    estimates = estimates.where(used).transpose(*estimates.value.dims, ...)
    if not estimates.value.dims:
        estimates = estimates.expand_dims(setting=[""])
    estimates = estimates.assign_coords({name: estimates[name].values for name in estimates.dims})
    if runs:  # A plot may name a setting that this study does not vary.
        fixed = {name: label for name, label in runs.cube.coords.variables.items() if not label.ndim}
        estimates = estimates.assign_coords({name: fixed[name] for name in fixed.keys() - estimates.variables.keys()})
    x, along = _abscissa(estimates.value, x)
    legend, columns = _placed(estimates.value, along, hue, col)
    selections = [at for at in slices(estimates.value, along, *legend) if part(used, at).any()]
    frame = {"xlabel": look.xlabel or _AXIS_LABELS.get(str(x.name), str(x.name)), "ylabel": look.label}
    panels = []
    for at in selections[:MAX_PANELS]:
        shown = {name: at[name] for name in columns if estimates.sizes[name] > 1}
        own = frame | {"title": runs.title(shown) if runs else named(shown), "log": look.log, "zero": look.zero}
        panels.append(Panel(at, along, part(x, at), own, _series(estimates.sel(at), part(x, at), along, legend, look)))
    if sum(len(series["x"]) for panel in panels for series in panel.series) > MAX_POINTS:
        raise SettingsError(f"A plot has at most {MAX_POINTS:,} points. Select fewer.")
    caption = " ".join(filter(None, [look.caption, runs.provenance() if runs else ""]))
    return Plot(look.name and file_name(look.name), caption, panels, len(selections) - len(panels))


@dataclass(frozen=True, repr=False)
class Plot:
    """A figure's description. `a + b` draws two in the same panels, and `a | b` puts them side by side."""

    name: str
    caption: str
    panels: list[Panel]
    left_out: int = 0  # panels past the limit

    def _adding(self, more: Any) -> "Plot":
        return replace(self, panels=[replace(panel, series=panel.series + more(panel)) for panel in self.panels])

    def __add__(self, other: "Plot") -> "Plot":
        def more(panel: Panel) -> list[dict[str, Any]]:
            matching = (each for each in other.panels if all(panel.at.get(k, x) == x for k, x in each.at.items()))
            return [series for each in matching for series in each.series]

        return self._adding(more)

    def __or__(self, other: "Plot") -> "Plot":
        return replace(self, panels=self.panels + other.panels, left_out=self.left_out + other.left_out)

    def guide(self, y: Any = None, *, x: Any = None, label: str = "") -> "Plot":
        """Add a dotted line: a level or a curve `y`, or an upright one at `x`. An array may differ between panels."""
        values = xr.DataArray(x if y is None else y).astype(float)

        def more(panel: Panel) -> list[dict[str, Any]]:
            own = part(values, panel.at)
            if y is not None and panel.along in own.dims:
                shown = {place for series in panel.series for place in series.get("x", ())}
                own, hue = own.where(panel.x.isin(list(shown))), [str(name) for name in own.dims if name != panel.along]
                curves = _series(own.to_dataset(name="value"), panel.x, panel.along, hue, Look(marks="guide"))
                return [curve | {"label": label} for curve in curves]
            lines = {(at.get("procedure", ""), float(own.sel(at))) for at in slices(own) if np.isfinite(own.sel(at))}
            marks = "upright" if y is None else "level"
            return [{"label": label, "marks": marks, "colour": key, "value": [place]} for key, place in sorted(lines)]

        return self._adding(more)

    def shade(self, low: float, high: float, *, label: str = "") -> "Plot":
        """Add a grey band between two levels."""
        return self._adding(lambda _: [{"label": label, "marks": "shade", "colour": "", "value": [low, high]}])

    def stored(self) -> dict[str, Any]:
        """An entry of a cube's attribute `plots`."""
        panels = [panel.frame | {"series": panel.series} for panel in self.panels]
        return {"name": self.name, "caption": self.caption, "panels": panels, "left_out": self.left_out}

    def draw(self, ax: Any = None) -> Any:
        """The matplotlib figure. With `ax`, the one panel is drawn in those axes."""
        from ..drawing import descriptions, theme, typeset  # An analysis runs without matplotlib.

        if ax is not None:
            if len(self.panels) != 1:
                raise SettingsError(
                    f"This plot has {len(self.panels)} panels, and `ax` is one. Select one, or use hue."
                )
            descriptions.draw_panels([ax], self.stored())
            return ax.figure
        with theme.style():
            typeset(figure := descriptions.figure_of(self.stored()))
        return figure

    def _repr_png_(self) -> bytes:
        self.draw().savefig(image := io.BytesIO(), format="png", dpi=110)
        return image.getvalue()

    def __repr__(self) -> str:
        titles = "; ".join(filter(None, (panel.frame["title"] for panel in self.panels)))
        return f"Plot({' '.join(filter(None, [self.name, titles, self.caption]))})"
