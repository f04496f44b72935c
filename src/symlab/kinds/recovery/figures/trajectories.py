"""Each run's leading overlap and its largest competitor, against samples."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ....store.cubes import Cube
from ...drawing import REFERENCE, Drawing
from ..design import Design
from .marks import COLOURS, facets, legend, provenance

MAX_SEEDS = 20


def plot_trajectories(axes: Axes, runs: xr.Dataset) -> None:
    """From runs whose dimensions are procedure and seed."""
    drawn = [name for name in runs.procedure.values if name != "augmented" or "tied" not in runs.procedure]
    for procedure in drawn:
        own = runs.sel(procedure=procedure).isel(seed=slice(MAX_SEEDS))
        samples = own.curve_samples.where(own.curve_samples > 0).values.T
        lines = axes.plot(samples, own.curve_overlap.values.T, color=COLOURS[procedure], linewidth=0.9)
        axes.plot(samples, own.curve_competitor.values.T, color=COLOURS[procedure], linewidth=0.6, alpha=0.35)
        lines[0].set_label(procedure)
    ends = runs.samples_used.fillna(1).clip(min=1).values
    axes.axhline(float(runs.rho), linestyle=":", color=REFERENCE, linewidth=1)
    start = max(np.min(ends, where=ends > 1, initial=ends.max()) / 30, 1)
    axes.set(xlim=(start, 1.5 * ends.max() + 1), xscale="log", xlabel="samples", ylabel="overlap")
    legend(axes, loc="upper left", bbox_to_anchor=(0, 0.93))


def draw(study: Design, cube: Cube) -> Iterator[Drawing]:
    runs = cube[""]
    if "curve_samples" not in runs:
        return
    runs = runs.isel(rho=-1) if "rho" in runs.dims else runs
    figure, panels = facets(study, runs, "d", "procedure")
    for axes, selection in panels:
        own = runs.sel(selection)
        largest = own.d.values[(own.run_hash != "").any(("procedure", "seed")).values].max()
        plot_trajectories(axes, own.sel(d=largest))
        axes.set_title(", ".join(filter(None, [axes.get_title(), f"d = {largest}"])))
    caption = (
        f"The leading overlap (dark) and its largest competitor (light) at the largest d, for up to {MAX_SEEDS} seeds."
    )
    yield Drawing("trajectories", figure, f"{caption} {provenance(study, runs, intervals=False)}")
