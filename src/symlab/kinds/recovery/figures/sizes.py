"""Times against d or r, beside what theory predicts for them."""

from collections.abc import Iterator

from ....store.cubes import Cube
from ...drawing import REFERENCE, Drawing
from ..design import Design
from .marks import COLOURS, by_procedure, facets, legend, log_axes, provenance, used_values


def quadratic(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, panels = facets(study, cube[""], "d", "procedure")
    for axes, selection in panels:
        fit, predicted = (
            cube["fit"].sel(selection),
            cube["quadratic"].predicted_samples.broadcast_like(cube["fit"].seeds),
        )
        by_procedure(axes, fit.d, fit, "median")
        for procedure in fit.procedure.values:
            line = predicted.sel(selection).where(fit.seeds > 0).sel(procedure=procedure).dropna("d")
            axes.plot(line.d, line, ":", color=COLOURS[procedure])
        axes.plot([], [], ":", color=REFERENCE, label=r"$\log(d/r - 1) / 4\eta$, times $r$ if untied")
        log_axes(axes, used_values(fit, "d"), "dimension $d$", "samples to subspace recovery")
        legend(axes)
    caption = (
        "Median samples to subspace recovery with the quadratic link, and the closed form with no fitted constant."
    )
    yield Drawing("quadratic", figure, f"{caption} {provenance(study, cube[''])}")


def rank(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, panels = facets(study, cube[""], "r", "procedure")
    for axes, selection in panels:
        fit = cube["fit"].sel(selection)
        by_procedure(axes, fit.r, fit, "median", linestyle="-", linewidth=0.8)
        log_axes(axes, used_values(fit, "r"), "number of shifts $r$", "samples to recovery")
        legend(axes)
    caption = "Median samples to recovery against r, at each d."
    yield Drawing("rank", figure, f"{caption} {provenance(study, cube[''])}")


def escape(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, panels = facets(study, cube[""], "d", "procedure")
    for axes, selection in panels:
        group = cube["escape"].sel(selection)
        by_procedure(axes, group.d, group, "median", dodge=1.03)
        label = r"escape samples $\times\ \eta\,\gamma^{p-2}$ ($/\,r$ if untied)"
        log_axes(axes, used_values(cube["fit"].sel(selection), "d"), "dimension $d$", label, log_y=False)
        axes.set_ylim(0, 1.3 * axes.get_ylim()[1])
        legend(axes)
    caption = "Median escape times in the theorem's units. They collapse if they depend on neither d nor the procedure."
    yield Drawing("escape", figure, f"{caption} {provenance(study, cube[''])}")
