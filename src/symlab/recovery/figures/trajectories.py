"""Each run's leading overlap and its largest competitor, against samples."""

from collections.abc import Iterator

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes

from ...estimates.drawing import REFERENCE, Drawing
from ...store.cubes import Cube
from ..design import Design
from .marks import COLOURS, curve_table, facets, legend, provenance

MAX_SEEDS = 20


def plot_trajectories(axes: Axes, runs: xr.Dataset) -> None:
    """Draw the curves of runs whose dimensions are procedure and seed."""
    drawn = [name for name in runs.procedure.values if name != "augmented" or "tied" not in runs.procedure]
    curves = runs.sel(procedure=drawn).isel(seed=slice(MAX_SEEDS))
    table = curve_table(curves, curves.curve_samples.where(curves.curve_samples > 0))
    look = {"palette": COLOURS, "dashes": {"leader": "", "largest competitor": (1.5, 1.5)}, "linewidth": 0.8}
    if len(table):
        sns.lineplot(
            table, x="time", y="overlap", hue="procedure", style="curve", units="seed", estimator=None, ax=axes, **look
        )
    ends = runs.samples_used.fillna(1).clip(min=1).values
    axes.axhline(float(runs.rho), color=REFERENCE, linewidth=0.6, label=r"threshold $\rho$")
    start = max(np.min(ends, where=ends > 1, initial=ends.max()) / 30, 1)
    axes.set(xlim=(start, 1.5 * ends.max() + 1), xscale="log", xlabel="samples", ylabel="overlap")
    legend(axes)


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
    caption = f"The leading overlap and its largest competitor at the largest d, for up to {MAX_SEEDS} seeds."
    yield Drawing("trajectories", figure, f"{caption} {provenance(study, runs, intervals=False)}")
