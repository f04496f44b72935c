"""Test error and asymmetry against samples."""

from collections.abc import Iterator

import xarray as xr
from matplotlib.axes import Axes

from ...estimates.drawing import Drawing
from ...store.cubes import Cube
from ..design import Design
from .marks import facets, legend, log_scale_y, provenance, series

_LABELS = {"error": "test error", "asymmetry": "asymmetry"}


def plot_curves(axes: Axes, group: xr.Dataset, name: str) -> None:
    series(axes, group.samples, group, name, "samples", shaded=True)
    axes.set(xscale="log", xlabel="samples", ylabel=_LABELS[name])
    if name == "error":
        log_scale_y(axes)
    legend(axes)


def draw(study: Design, cube: Cube) -> Iterator[Drawing]:
    runs, group = cube[""].isel(rho=-1, missing_dims="ignore"), cube["learning"]
    for name in filter(group.__contains__, _LABELS):
        figure, panels = facets(study, runs, "procedure")
        for axes, selection in panels:
            plot_curves(axes, group.sel(selection), name)
        caption = f"The median {_LABELS[name]} over seeds, with its interval shaded, until the first run ends."
        yield Drawing(name, figure, f"{caption} {provenance(study, runs)}")
