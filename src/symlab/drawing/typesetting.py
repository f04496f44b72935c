"""Fits a finished figure to its page, at any size of text: legends beside the data, labels wrapped, ticks apart."""

import re
from collections.abc import Callable
from itertools import pairwise

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from .canvas import REFERENCE

_WORD = re.compile(r"(?:\$[^$]*\$|[^\s$])+")  # A formula is never broken.
Entries = dict[str, Artist]


def _wrap(text: Text, room: float, *, upright: bool = False) -> None:
    def fits(line: str) -> bool:
        text.set_text(line)
        box = text.get_window_extent()
        return bool((box.height if upright else box.width) <= room)

    if fits(whole := text.get_text()):
        return
    lines: list[str] = []
    for word in _WORD.findall(whole):
        lines[-1:] = [f"{lines[-1]} {word}"] if lines and fits(f"{lines[-1]} {word}") else [*lines[-1:], word]
    text.set_text("\n".join(lines))


def _is_reference(handle: Artist) -> bool:
    return isinstance(handle, Patch) or (isinstance(handle, Line2D) and same_color(handle.get_color(), REFERENCE))


def _fitted(make: Callable[..., Legend], entries: Entries, room: float, **place: object) -> float:
    """Add a legend with as many columns as fit, and the measured series first. Return its height in pixels."""
    entries = dict(sorted(entries.items(), key=lambda entry: _is_reference(entry[1])))
    for columns in range(min(len(entries), 5), 0, -1):
        legend = make(entries.values(), entries, ncols=columns, frameon=False, columnspacing=1.2, **place)
        if (excess := legend.get_window_extent().width - room) <= 0:
            break
        if columns > 1:
            legend.remove()
    else:
        widest = max(text.get_window_extent().width for text in legend.texts)
        for text in legend.texts:
            _wrap(text, widest - excess)
    return float(legend.get_window_extent().height)


def _take_legends(figure: Figure) -> dict[Axes | None, Entries]:
    legends = {axes: axes.get_legend() for axes in figure.axes} | {None: next(iter(figure.legends), None)}
    taken = {}
    for owner, legend in legends.items():
        if legend is not None:
            marks = zip(legend.texts, legend.legend_handles, strict=True)
            taken[owner] = {text.get_text(): handle for text, handle in marks if handle is not None}
            legend.remove()
    return {owner: entries for owner, entries in taken.items() if entries}


def _place_legends(figure: Figure, legends: dict[Axes | None, Entries]) -> None:
    """One below the figure, unless a colour would have two meanings there. Then each goes below its own panel."""
    shared = {label: handle for entries in legends.values() for label, handle in entries.items()}
    looks = {
        repr([getattr(handle, f"get_{part}", str)() for part in ("color", "marker", "fillstyle", "linestyle")])
        for handle in shared.values()
    }
    if len(legends) == 1 or len(looks) == len(shared):
        height = _fitted(figure.legend, shared, 0.98 * figure.bbox.width, loc="outside lower center")
    else:
        rows: dict[int, float] = {}
        for axes in filter(None, legends):
            below = (axes.bbox.y0 - axes.xaxis.get_tightbbox().y0) / figure.dpi  # type: ignore[union-attr]
            shifted = axes.transAxes + ScaledTranslation(0, -below, figure.dpi_scale_trans)
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": shifted}
            row = axes.get_subplotspec().rowspan.start  # type: ignore[union-attr]
            rows[row] = max(rows.get(row, 0), _fitted(axes.legend, legends[axes], axes.bbox.width, **place))
        height = sum(rows.values())
    figure.set_figheight(figure.get_figheight() + height / figure.dpi)


def tick_labels(axis: Axis) -> list[Text]:
    """The labels on show, the major ones first."""
    low, high = sorted(axis.get_view_interval())
    ticks = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
    shown = (tick.label1 for tick in ticks if low <= tick.get_loc() <= high)
    return [label for label in shown if label.get_visible() and label.get_text()]


def _collide(first: Text, second: Text) -> bool:
    return bool(first.get_window_extent().padded(0.25 * first.get_fontsize()).overlaps(second.get_window_extent()))  # type: ignore[operator]


def _turn_names(axes: Axes) -> None:
    """Unlike numbers, none of them can be left out."""
    labels = tick_labels(axes.xaxis)
    named = any(re.match("[a-zA-Z]", label.get_text()) for label in labels)
    if named and any(_collide(*pair) for pair in pairwise(labels)):
        axes.tick_params("x", labelrotation=90)
        _lay_out(axes.figure)  # type: ignore[arg-type]  # The panel is now lower, and its label has less room.


def _thin(axis: Axis) -> None:
    kept: list[Text] = []
    for label in tick_labels(axis):
        label.set_visible(label.get_rotation() == 90 or not any(_collide(label, other) for other in kept))
        if label.get_visible():
            kept.append(label)


def _lay_out(figure: Figure) -> None:
    """Place the panels and choose their ticks, as drawing would, without going through the data."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    for axes in figure.axes:
        axes.apply_aspect()
        for axis in (axes.xaxis, axes.yaxis):
            axis.get_majorticklabels()  # This brings the ticks up to date.


def _fit_labels(figure: Figure) -> None:
    """A label that takes one more line shrinks its panel, so the others may then have to wrap too."""
    labels = [label for axes in figure.axes for label in (axes.title, axes.xaxis.label, axes.yaxis.label)]
    for _ in range(3):
        before = [label.get_text() for label in labels]
        _lay_out(figure)
        for axes in figure.axes:
            _turn_names(axes)
            _wrap(axes.title, 1.05 * axes.bbox.width)
            _wrap(axes.xaxis.label, 1.05 * axes.bbox.width)
            _wrap(axes.yaxis.label, axes.bbox.height, upright=True)
        if before == [label.get_text() for label in labels]:
            return


def typeset(figure: Figure) -> None:
    legends = _take_legends(figure)
    _fit_labels(figure)
    if legends:
        _place_legends(figure, legends)
    _lay_out(figure)
    figure.set_layout_engine("none")  # Another layout could bring other ticks.
    for axes in figure.axes:
        _thin(axes.xaxis)
        _thin(axes.yaxis)
