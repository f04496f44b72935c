"""What any sweep gets without asking: the medians of its results, and a figure of them against its settings."""

from collections.abc import Iterator
from typing import Any

from ..errors import SettingsError
from ..kinds import PlotOptions
from .analysis import EVERY_GROUP, Finding, analysis
from .estimate import Estimate
from .plots import Plot
from .runs import Runs

MAX_FIGURES = 4
"""The most results that get a figure of their own by default."""
_NO_RESULTS = ("cpu_seconds", "diverged")


def results_of(runs: Runs) -> list[str]:
    """The variables of an experiment that hold results, the single numbers first."""
    found = (str(name) for name, values in runs.cube.items() if values.dtype.kind == "f" and name not in _NO_RESULTS)
    return sorted(found, key=lambda name: runs.cube[name].ndim > runs.asked.ndim)


@analysis(group=EVERY_GROUP)
def fit(runs: Runs) -> Iterator[Finding]:
    """The median over seeds of each result that is a single number."""
    if "seed" not in runs.asked.dims:
        return
    names = [name for name in results_of(runs) if runs.cube[name].dims == runs.asked.dims]
    medians = {name: runs.median(name) for name in names}
    if medians:
        yield medians
        note = f"Brackets: {runs.confidence:.0%} bootstrap intervals. {runs.provenance(intervals=False)}"
        yield runs.table("medians over seeds", {name: (x, ".4g") for name, x in medians.items()}, note=note)


def _medians(runs: Runs, y: str) -> Estimate:
    if y.startswith("curve_") and "curve_samples" in runs.cube:
        return runs.median(runs.curves(y.removeprefix("curve_")))
    return runs.median(y)


def sweep_plots(runs: Runs, options: PlotOptions, results: list[str]) -> Iterator[Plot]:
    """The median of `plot.y`, or of each of the `results`, with the swept settings on its axes and in its legend."""
    for place, y in enumerate([options.y] if options.y else results[:MAX_FIGURES]):
        medians, words = _medians(runs, y), y.replace("_", " ")
        own = [str(name) for name in medians.value.dims if name not in runs.used.dims]
        x = options.x or (own[0] if own else None)
        if x not in (None, *medians.value.dims, *medians.value.coords) and not options.y:
            continue  # Another result may have that axis.
        if own[1:] and not options.y:
            continue
        layout: dict[str, Any] = {"hue": options.hue, "col": options.col}
        if options.x and options.y:  # The user has placed the settings, and has been told of any that is left.
            layout = {key: names or [] for key, names in layout.items()}
        look = {"label": words, "caption": f"The median {words} over seeds.", "marks": "band" if x in own else "line"}
        try:
            yield medians.plot(x, name=f"sweep_{y}" if place else "sweep", **layout | look)
        except SettingsError as error:
            if options.x or options.y:
                raise SettingsError(f"plot: {error}") from None
