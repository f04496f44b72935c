"""Figures of single runs: the race between directions, its two phases, and comparisons path by path."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ....model.theory import ESCAPE_FACTOR, overlap_scale
from ....store.cubes import Cube
from ...drawing import PALETTE, REFERENCE, Drawing
from ..design import Design
from .marks import COLOURS, MARKERS, facets, legend, provenance

LEADER, COMPETITOR = PALETTE[0], PALETTE[1]


def _largest_d(runs: xr.Dataset) -> xr.Dataset:
    asked = runs.status != "unused"
    runs = runs.sel(d=runs.d.values[asked.any([name for name in asked.dims if name != "d"]).values].max())
    return runs.isel(seed=asked.sel(d=runs.d).any([name for name in asked.dims if name not in ("d", "seed")]).values)


def _plot_race(axes: Axes, run: xr.Dataset, **style: Any) -> None:
    time = run.curve_samples / run.recovery_samples
    for name, colour, label in (("overlap", LEADER, "leader"), ("competitor", COMPETITOR, "largest competitor")):
        lines = axes.plot(time.values.T, run[f"curve_{name}"].values.T, color=colour, **style)
        if not style:
            lines[0].set_label(label)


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
        axes.set_title(f"{axes.get_title()}, d = {int(run.d)}, r = {int(run.r)}")
        legend(axes, loc="upper right", bbox_to_anchor=(0.95, 1))
        inset = axes.inset_axes((0.16, 0.52, 0.36, 0.4))
        early = run.isel(point=(run.curve_samples <= 0.5 * run.recovery_samples).values)
        _plot_race(inset, early)
        inset.set_title("the early gap", fontsize="small")
        inset.tick_params(labelsize="x-small")
    caption = (
        "The sign-corrected leading overlap and its largest competitor: the median run (dark), and up to 20 others."
    )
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
            axes.axvspan(escape, 1, color="0.92", zorder=0)
            for name, place in (("selection", escape / 2), ("growth", (1 + escape) / 2)):
                axes.text(place, 0.03, name, ha="center", transform=axes.get_xaxis_transform())
        axes.axhline(
            ESCAPE_FACTOR * overlap_scale(int(run.d), int(run.r)), linestyle=":", color=REFERENCE, label=r"$2\gamma$"
        )
        axes.set(xlabel="samples / samples to recovery", ylabel="overlap", xlim=(0, 1.02), ylim=(0, None))
        axes.set_title(f"{axes.get_title()}, d = {int(run.d)}")
        legend(axes, loc="upper left")
    caption = "The two phases in SGD runs. The median run (dark) leaves selection when it escapes to twice gamma."
    yield Drawing("phases", figure, f"{caption} {provenance(study, sgd, intervals=False)}")


def against_flow(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, panels = facets(study, cube[""].sel(engine="reduced"), "d", "procedure")
    for axes, selection in panels:
        times = cube[""].recovery_samples.sel(selection)
        for procedure in times.procedure.values:
            flow, sgd = (times.sel(procedure=procedure, engine=name).values.ravel() for name in ("flow", "reduced"))
            axes.plot(
                flow, sgd, linestyle="none", color=COLOURS[procedure], alpha=0.7, label=procedure, **MARKERS[procedure]
            )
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
