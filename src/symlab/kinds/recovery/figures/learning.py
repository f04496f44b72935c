"""Test error and asymmetry against samples."""

from collections.abc import Iterator

from ....store.cubes import Cube
from ...drawing import Drawing
from ..design import Design
from .marks import band, facets, legend, log_scale_y, provenance

_LABELS = {"error": "test error", "asymmetry": "asymmetry"}


def draw(study: Design, cube: Cube) -> Iterator[Drawing]:
    runs, group = cube[""].isel(rho=-1, missing_dims="ignore"), cube["learning"]
    for name in filter(group.__contains__, _LABELS):
        figure, panels = facets(study, runs, "procedure")
        for axes, selection in panels:
            for procedure in group.procedure.values:
                band(axes, group.samples, group.sel(selection).sel(procedure=procedure), name, procedure)
            axes.set(xscale="log", xlabel="samples", ylabel=_LABELS[name])
            if name == "error":
                log_scale_y(axes)
            legend(axes)
        caption = f"The median {_LABELS[name]} over seeds, with its interval shaded, until the first run ends."
        yield Drawing(name, figure, f"{caption} {provenance(study, runs)}")
