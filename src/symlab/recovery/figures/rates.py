"""Recovery time against the step size, and the separation at the best ones."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ...estimates.drawing import REFERENCE, Drawing
from ...store.cubes import Cube
from ..design import Design
from .marks import COLOURS, by_procedure, facets, legend, log_axes, provenance
from .scaling import plot_ratio

DODGE = 1.04


def _plot_rates(axes: Axes, times: xr.Dataset, chosen: xr.DataArray) -> None:
    by_procedure(axes, times.rate, times, "median", linestyle="-", dodge=DODGE)
    present = times.procedure.values[times["median"].notnull().any("rate").values]
    for place, procedure in enumerate(present):  # Moved as their points are, so that neither hides the other.
        axes.axvline(
            float(chosen.sel(procedure=procedure)) * DODGE**place,
            color=COLOURS[procedure],
            linestyle="--",
            linewidth=0.9,
        )
    axes.plot([], [], "--", color=REFERENCE, linewidth=0.9, label="chosen rate")
    tried = times.rate.where(times["median"].notnull().any("procedure"))
    log_axes(axes, tried if tried.notnull().any() else times.rate, "rate", "samples to recovery")
    legend(axes)


def searches(study: Design, cube: Cube) -> Iterator[Drawing]:
    if "rate_search" not in cube:
        return
    runs, times = cube[""].isel(rho=-1, missing_dims="ignore"), cube["rate_search"].recovery_samples
    ends = {"median_low": 0.25, "median": 0.5, "median_high": 0.75}
    quartiles = xr.Dataset(
        {name: times.reduce(np.quantile, "search_seed", q=q, method="inverted_cdf") for name, q in ends.items()}
    )
    figure, panels = facets(study, runs, "procedure")
    for axes, selection in panels:
        _plot_rates(axes, quartiles.sel(selection), runs.rate.broadcast_like(runs.status).isel(seed=0).sel(selection))
    caption = (
        f"The search for each best rate: medians and quartiles over {study.search_seeds} seeds that serve only this."
    )
    yield Drawing("rates", figure, f"{caption} {provenance(study, runs, intervals=False)}")


def draw(study: Design, cube: Cube) -> Iterator[Drawing]:
    runs, tuned = cube[""], cube["tuned_rate"]
    figure, panels = facets(study, runs, "rate", "procedure")
    for axes, selection in panels:
        _plot_rates(axes, cube["fit"].sel(selection), tuned.best_rate.sel(selection))
    yield Drawing("rates", figure, f"Median samples against the rate. {provenance(study, runs)}")

    figure, panels = facets(study, runs, "rate", "procedure", "r" if "r" in runs.dims else "d")
    for axes, selection in panels:
        fit = cube["fit"].sel(selection)
        plot_ratio(axes, tuned.sel(selection).assign(seeds=fit.seeds.sum("rate"), papers_model=fit.papers_model.all()))
    caption = "Untied over tied samples, each at its own best rate, measured on seeds that did not choose it."
    yield Drawing("tuned_ratio", figure, f"{caption} {provenance(study, runs)}")
