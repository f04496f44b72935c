"""The paper's figures that no description of a plot can give: its Figure 1, and those of single runs."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from symlab import Runs
from symlab.drawing import COLOURS, MARKERS, PALETTE, REFERENCE, Drawing, facets, intervals, legend, log_axes
from symlab.theory import ESCAPE_FACTOR, overlap_scale

MAX_SEEDS = 20
_CURVES = {"leader": "curve_overlap", "largest competitor": "curve_competitor"}


def _theory_slope(axes: Axes, d: np.ndarray, end: float, power: float, *, above: bool) -> None:
    """The line is moved off the data, since theory gives the slope alone."""
    guide = end * (d / d[-1]) ** power * (3.5 if above else 1 / 3)
    axes.plot(d, guide, ":", color=REFERENCE, linewidth=1.1, label="theory's slope")
    middle = np.sqrt(d[0] * d[-1]) * (d[-1] / d[0]) ** 0.2
    side: dict[str, Any] = {"ha": "right", "va": "bottom"} if above else {"ha": "left", "va": "top"}
    words = f"$d^{{{Fraction(power).limit_denominator(12)}}}$"
    axes.text(middle, guide[-1] * (middle / d[-1]) ** power, words, color=REFERENCE, **side)


def _plot_scaling(axes: Axes, fit: xr.Dataset) -> None:
    fit = fit.isel(d=fit.seeds.any("procedure").values, procedure=fit.seeds.any("d").values)
    d, slopes = fit.d.values.astype(float), dict[float, tuple[float, bool]]()
    for procedure in fit.procedure.values:
        line = fit.sel(procedure=procedure)
        exponent, theory = float(line.exponent), float(line.theory_exponent)
        label = procedure if np.isnan(exponent) else f"{procedure}: $d^{{{exponent:.2f}}}$"
        intervals(axes, d, line, "median", label=label, color=COLOURS[procedure], **MARKERS[procedure])
        fitted = float(line.prefactor) * d**exponent
        dashes = (5 if procedure == "augmented" else 0, (4, 6 if procedure != "untied" else 2))
        axes.plot(d, fitted, color=COLOURS[procedure], linestyle=dashes, linewidth=1.1)
        if not np.isnan(exponent + theory):
            slopes.setdefault(theory, (fitted[-1], procedure == "untied"))
    if fit.exponent.notnull().any():
        axes.plot([], [], "--", color=REFERENCE, label="fit")
    for power, (end, above) in slopes.items():
        _theory_slope(axes, d, end, power, above=above)
    log_axes(axes, d)
    axes.set(xlabel="dimension $d$", ylabel="samples to recovery")
    legend(axes)


def scaling(runs: Runs) -> Iterator[Drawing]:
    if runs.cube.sizes["d"] > 1 and not runs.study.never_recovers:
        figure, panels = facets(runs, "d", "procedure")
        for axes, at in panels:
            _plot_scaling(axes, runs.groups["fit"].sel(at))
        yield Drawing("scaling", figure, f"Median samples to recovery, with bootstrap intervals. {runs.provenance()}")


def _single_runs(runs: Runs, name: str, caption: str, plot: Any, *kept: str) -> Iterator[Drawing]:
    """A figure in which `plot` draws the runs of each setting at its largest d."""
    if "curve_samples" not in runs.cube:
        return
    figure, panels = facets(runs, "d", *kept)
    for axes, at in panels:
        asked = runs.asked.sel(at).any(kept)
        d = asked.d.values[asked.any("seed").values].max()
        own = runs.cube.sel(at | {"d": d, "seed": asked.seed.values[asked.sel(d=d).values]})
        plot(axes, own)
        axes.set_title(", ".join(filter(None, [axes.get_title(), f"d = {d}"])))
        legend(axes)
    yield Drawing(name, figure, f"{caption} {runs.provenance(intervals=False)}")


def _lines(axes: Axes, x: xr.DataArray, y: xr.DataArray, label: str = "", **look: Any) -> None:
    """A line for each run, and one entry in the legend."""
    axes.plot(*(values.transpose("point", ...).values for values in (x, y)), **look)[0].set_label(label)


def _plot_trajectories(axes: Axes, runs: xr.Dataset) -> None:
    for procedure in (name for name in runs.procedure.values if name != "augmented" or "tied" not in runs.procedure):
        own = runs.sel(procedure=procedure).isel(seed=slice(MAX_SEEDS))
        samples = own.curve_samples.where(own.curve_samples > 0)
        look: dict[str, Any] = {"color": COLOURS[procedure], "linewidth": 0.8}
        _lines(axes, samples, own.curve_overlap, procedure, **look)
        _lines(axes, samples, own.curve_competitor, linestyle=":", **look)
    axes.plot([], [], ":", color=REFERENCE, label="largest competitor")
    axes.axhline(float(runs.rho), color=REFERENCE, linewidth=0.6, label=r"threshold $\rho$")
    ends = runs.samples_used.fillna(1).clip(min=1).values
    start = max(np.min(ends, where=ends > 1, initial=ends.max()) / 30, 1)
    axes.set(xlim=(start, 1.5 * ends.max() + 1), xscale="log", xlabel="samples", ylabel="overlap")


def trajectories(runs: Runs) -> Iterator[Drawing]:
    caption = f"The leading overlap and its largest competitor at the largest d, for up to {MAX_SEEDS} seeds."
    last = Runs(runs.cube.isel(rho=-1, missing_dims="ignore"), study=runs.study)
    return _single_runs(last, "trajectories", caption, _plot_trajectories, "procedure")


def _race_lines(axes: Axes, runs: xr.Dataset, *, labelled: bool = False, **look: Any) -> None:
    for (label, name), colour in zip(_CURVES.items(), PALETTE, strict=False):
        _lines(
            axes,
            runs.curve_samples / runs.recovery_samples,
            runs[name],
            label if labelled else "",
            color=colour,
            **look,
        )


def _plot_median_run(axes: Axes, runs: xr.Dataset) -> xr.Dataset:
    """Draw the run with the median recovery time over some others, and return it."""
    run = runs.isel(seed=np.argsort(runs.recovery_samples.values)[(runs.sizes["seed"] - 1) // 2])
    _race_lines(axes, runs.isel(seed=slice(MAX_SEEDS)), linewidth=0.5, alpha=0.18)
    _race_lines(axes, run, labelled=True)
    axes.set(xlabel=f"time / time to reach {float(run.rho):g}", ylabel="overlap", xlim=(0, 1.02), ylim=(0, None))
    return run


def _plot_race(axes: Axes, runs: xr.Dataset) -> None:
    run, inset = _plot_median_run(axes, runs), axes.inset_axes((0.2, 0.55, 0.36, 0.33))
    _race_lines(inset, run.isel(point=(run.curve_samples <= 0.5 * run.recovery_samples).values))
    inset.set_title("the early gap", fontsize="small")
    inset.tick_params(labelsize="x-small")
    inset.locator_params(nbins=2)


def race(runs: Runs) -> Iterator[Drawing]:
    caption = "The leading overlap and its largest competitor: the median run (dark), and up to 20 others (light)."
    return _single_runs(runs, "race", caption, _plot_race)


def _plot_phases(axes: Axes, runs: xr.Dataset) -> None:
    run = _plot_median_run(axes, runs)
    if 0 < run.recovery_samples < np.inf:
        escape = min(float(run.escape_samples / run.recovery_samples), 1)
        axes.axvspan(escape, 1, color="0.92", zorder=0, label="growth, after selection")
    level = ESCAPE_FACTOR * overlap_scale(int(run.d), int(run.r))
    axes.axhline(level, linestyle=":", color=REFERENCE, label=r"escape, at $2\gamma$")


def phases(runs: Runs) -> Iterator[Drawing]:
    sgd = runs.sel(engine="reduced")
    caption = "The two phases in SGD runs. The median run (dark) leaves selection when it escapes. Others are light."
    yield from _single_runs(sgd, "phases", caption, _plot_phases)
    figure, panels = facets(sgd, "d", "procedure")
    for axes, at in panels:
        times = runs.cube.recovery_samples.sel(at)
        for procedure in times.procedure.values:
            flow, own = (times.sel(engine=name, procedure=procedure).values.ravel() for name in ("flow", "reduced"))
            axes.scatter(flow, own, 14, color=COLOURS[procedure], alpha=0.7, linewidth=0, label=procedure)
        finite = times.values[(times.values > 0) & (times.values < np.inf)]
        span = (finite.min(), finite.max()) if finite.size else (1, 10)
        axes.plot(span, span, ":", color=REFERENCE, label="equal", zorder=5)
        axes.set(xscale="log", yscale="log", xlabel="samples predicted by the flow", ylabel="samples that SGD took")
        legend(axes)
    caption = "Each SGD run's recovery time against the population flow's from the same start."
    yield Drawing("against_flow", figure, f"{caption} {runs.provenance(intervals=False)}")


def _plot_identity(axes: Axes, runs: xr.Dataset) -> None:
    rings = {"linestyle": "none", **MARKERS["augmented"], "markersize": 5}
    for procedure, look in (("tied", {}), ("augmented", rings)):
        own = runs.sel(procedure=procedure).isel(seed=slice(3))
        _lines(axes, own.curve_samples, own.curve_overlap, procedure, color=COLOURS[procedure], **look)
    axes.set(xlabel="samples", ylabel="leading overlap")


def identity(runs: Runs) -> Iterator[Drawing]:
    caption = "Augmented (rings) and tied (lines) from the same starts on the same samples, for up to three seeds."
    return _single_runs(runs, "identity", caption, _plot_identity, "procedure")
