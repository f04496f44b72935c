"""Recovery time against the step size, and the separation at the best ones."""

from collections.abc import Iterator

from ....store.cubes import Cube
from ...drawing import Drawing
from ..design import Design
from .marks import COLOURS, by_procedure, facets, legend, log_axes, provenance, used_values
from .scaling import plot_ratio


def draw(study: Design, cube: Cube) -> Iterator[Drawing]:
    runs, tuned = cube[""], cube["tuned_rate"]
    figure, panels = facets(study, runs, "rate", "procedure")
    for axes, selection in panels:
        fit = cube["fit"].sel(selection)
        by_procedure(axes, fit.rate, fit, "median", linestyle="-", linewidth=0.8, dodge=1.03)
        for procedure, rate in tuned.best_rate.sel(selection).to_series().dropna().items():
            axes.axvline(
                rate, color=COLOURS[procedure], linestyle="--" if procedure == "untied" else ":", linewidth=0.9
            )
        log_axes(axes, used_values(fit, "rate"), "rate", "samples to recovery")
        legend(axes, loc="lower left")
    caption = "Median samples against the rate. Lines mark the chosen rates; arrows, medians or bounds past the budget."
    yield Drawing("rates", figure, f"{caption} {provenance(study, runs)}")

    figure, panels = facets(study, runs, "rate", "procedure", "r" if "r" in runs.dims else "d")
    for axes, selection in panels:
        fit = cube["fit"].sel(selection)
        plot_ratio(axes, tuned.sel(selection).assign(seeds=fit.seeds.sum("rate"), papers_model=fit.papers_model.all()))
    caption = "Untied over tied samples, each at its own best rate, measured on seeds that did not choose it."
    yield Drawing("tuned_ratio", figure, f"{caption} {provenance(study, runs)}")
