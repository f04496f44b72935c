"""Figures of single runs: the race between directions, its two phases, and comparisons path by path."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes

from ...estimates.drawing import PALETTE, REFERENCE, Drawing
from ...model.theory import ESCAPE_FACTOR, overlap_scale
from ...store.cubes import Cube
from ..design import Design
from .marks import COLOURS, MARKERS, curve_table, facets, legend, provenance

LEADER, COMPETITOR = PALETTE[0], PALETTE[1]


def _largest_d(runs: xr.Dataset) -> xr.Dataset:
    asked = runs.status != "unused"
    runs = runs.sel(d=runs.d.values[asked.any([name for name in asked.dims if name != "d"]).values].max())
    return runs.isel(seed=asked.sel(d=runs.d).any([name for name in asked.dims if name not in ("d", "seed")]).values)


def _plot_race(axes: Axes, run: xr.Dataset, **style: Any) -> None:
    table = curve_table(run, run.curve_samples / run.recovery_samples).assign(
        **{} if "seed" in run.dims else {"seed": 0}
    )
    if len(table):
        look = {"palette": [LEADER, COMPETITOR][: table.curve.nunique()], "legend": not style} | style
        sns.lineplot(table, x="time", y="overlap", hue="curve", units="seed", estimator=None, ax=axes, **look)


def _add_to_title(axes: Axes, words: str) -> None:
    axes.set_title(", ".join(filter(None, [words, axes.get_title()])))


def _typical(runs: xr.Dataset) -> xr.Dataset:
    """The run with the median recovery time."""
    return runs.isel(seed=np.argsort(runs.recovery_samples.values)[(runs.sizes["seed"] - 1) // 2])


def race(study: Design, cube: Cube) -> Iterator[Drawing]:
    if "curve_samples" not in cube[""]:
        return
    figure, panels = facets(study, cube[""], "d")
    for axes, selection in panels:
        runs = _largest_d(cube[""].sel(selection))
        run = _typical(runs)
        _plot_race(axes, runs.isel(seed=slice(20)), linewidth=0.5, alpha=0.15)
        _plot_race(axes, run)
        axes.set(xlabel=f"time / time to reach {float(run.rho):g}", ylabel="overlap", xlim=(0, 1.02), ylim=(0, None))
        _add_to_title(axes, f"d = {int(run.d)}, r = {int(run.r)}")
        legend(axes)
        inset = axes.inset_axes((0.2, 0.55, 0.36, 0.33))
        _plot_race(inset, run.isel(point=(run.curve_samples <= 0.5 * run.recovery_samples).values), legend=False)
        inset.set(xlabel=None, ylabel=None)
        inset.set_title("the early gap", fontsize="small")
        inset.tick_params(labelsize="x-small")
        inset.locator_params(nbins=2)
    caption = "The leading overlap and its largest competitor: the median run (dark), and up to 20 others (light)."
    yield Drawing("race", figure, f"{caption} {provenance(study, cube[''], intervals=False)}")


def phases(study: Design, cube: Cube) -> Iterator[Drawing]:
    sgd = cube[""].sel(engine="reduced")
    figure, panels = facets(study, sgd, "d")
    for axes, selection in panels:
        runs = _largest_d(sgd.sel(selection))
        run = _typical(runs)
        _plot_race(axes, runs.isel(seed=slice(20)), linewidth=0.5, alpha=0.2)
        _plot_race(axes, run)
        if 0 < run.recovery_samples < np.inf:
            escape = min(float(run.escape_samples / run.recovery_samples), 1)
            axes.axvspan(escape, 1, color="0.92", zorder=0, label="growth, after selection")
        axes.axhline(
            ESCAPE_FACTOR * overlap_scale(int(run.d), int(run.r)),
            linestyle=":",
            color=REFERENCE,
            label=r"escape, at $2\gamma$",
        )
        axes.set(xlabel="samples / samples to recovery", ylabel="overlap", xlim=(0, 1.02), ylim=(0, None))
        _add_to_title(axes, f"d = {int(run.d)}")
        legend(axes)
    caption = (
        "The two phases in SGD runs. The median run (dark) leaves selection when it escapes. Up to 20 others are light."
    )
    yield Drawing("phases", figure, f"{caption} {provenance(study, sgd, intervals=False)}")


def against_flow(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, panels = facets(study, cube[""].sel(engine="reduced"), "d", "procedure")
    for axes, selection in panels:
        times = cube[""].recovery_samples.sel(selection)
        table = times.reset_coords(drop=True).to_dataset("engine").to_dataframe().reset_index()
        look = {"hue": "procedure", "style": "procedure", "palette": COLOURS, "alpha": 0.7, "s": 16, "linewidth": 0}
        sns.scatterplot(table, x="flow", y="reduced", ax=axes, **look)
        finite = times.values[(times.values > 0) & (times.values < np.inf)]
        span = (finite.min(), finite.max()) if finite.size else (1, 10)
        axes.plot(span, span, ":", color=REFERENCE, label="equal", zorder=5)
        axes.set(xscale="log", yscale="log", xlabel="samples predicted by the flow", ylabel="samples that SGD took")
        legend(axes)
    caption = "Each SGD run's recovery time against the population flow's from the same start."
    yield Drawing("against_flow", figure, f"{caption} {provenance(study, cube[''], intervals=False)}")


def identity(study: Design, cube: Cube) -> Iterator[Drawing]:
    if "curve_samples" not in cube[""]:
        return
    figure, panels = facets(study, cube[""], "d", "procedure")
    for axes, selection in panels:
        runs = _largest_d(cube[""].sel(selection)).isel(seed=slice(3))
        for procedure, style in (
            ("tied", {}),
            ("augmented", {"linestyle": "none", **MARKERS["augmented"], "markersize": 5}),
        ):
            own = runs.sel(procedure=procedure)
            lines = axes.plot(own.curve_samples.values.T, own.curve_overlap.values.T, color=COLOURS[procedure], **style)
            lines[0].set_label(procedure)
        axes.set(xlabel="samples", ylabel="leading overlap")
        legend(axes)
    caption = "Augmented (rings) and tied (lines) from the same starts on the same samples, for up to three seeds."
    yield Drawing("identity", figure, f"{caption} {provenance(study, cube[''], intervals=False)}")
