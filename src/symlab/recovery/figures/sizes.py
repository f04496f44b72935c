"""Times against d or r, beside what theory predicts for them."""

from collections.abc import Iterator

from ...estimates.drawing import REFERENCE, Drawing, panels
from ...store.cubes import Cube
from ..analysis.scaling import log_factor
from ..design import Design
from .marks import COLOURS, by_procedure, facets, legend, log_axes, provenance, reference, series, used_values
from .scaling import plot_against_r


def quadratic(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, all_panels = facets(study, cube[""], "d", "procedure")
    for axes, selection in all_panels:
        fit, predicted = (
            cube["fit"].sel(selection),
            cube["quadratic"].predicted_samples.broadcast_like(cube["fit"].seeds),
        )
        by_procedure(axes, fit.d, fit, "median")
        for procedure in fit.procedure.values:
            line = predicted.sel(selection).where(fit.seeds > 0).sel(procedure=procedure).dropna("d")
            axes.plot(line.d, line, ":", color=COLOURS[procedure])
        axes.plot(
            [], [], ":", color=REFERENCE, label=r"$\log((d/r - 1) \rho / (1 - \rho)) / 4\eta$, times $r$ if untied"
        )
        log_axes(axes, used_values(fit, "d"), "dimension $d$", "samples to subspace recovery")
        legend(axes)
    caption = (
        "Median samples to subspace recovery with the quadratic link, and the closed form with no fitted constant."
    )
    yield Drawing("quadratic", figure, f"{caption} {provenance(study, cube[''])}")


def rank(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, all_panels = facets(study, cube[""], "r", "procedure")
    for axes, selection in all_panels:
        plot_against_r(axes, cube["fit"].sel(selection))
    caption = "Median samples to recovery against r, at each d."
    yield Drawing("rank", figure, f"{caption} {provenance(study, cube[''])}")


def escape(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, all_panels = facets(study, cube[""], "d", "procedure")
    for axes, selection in all_panels:
        group = cube["escape"].sel(selection)
        by_procedure(axes, group.d, group, "median", dodge=1.03)
        label = "scaled escape time"
        log_axes(axes, used_values(cube["fit"].sel(selection), "d"), "dimension $d$", label, log_y=False)
        axes.set_ylim(0, 1.3 * axes.get_ylim()[1])
        legend(axes)
    caption = "Median samples to escape, as time of the population flow, times gamma^(p-2): the theorem's units."
    yield Drawing("escape", figure, f"{caption} {provenance(study, cube[''])}")


def controlled(study: Design, cube: Cube) -> Iterator[Drawing]:
    group = cube["control_variate"]
    figure, (samples, ratio) = panels(study.plot, 2)
    series(samples, group.d, group, "geometric_mean", "d")
    log_axes(samples, group.d, "dimension $d$", "samples to recovery")
    series(ratio, group.d, group, "over_flow", "d", dodge=1.02)
    reference(ratio, 1, "as the flow")
    log_axes(ratio, group.d, "dimension $d$", "SGD / flow, from the same start", log_y=False)
    legend(samples)
    legend(ratio)
    caption = "Geometric means of SGD's samples, by the control variate (left), and of their ratio to the flow's."
    yield Drawing("controlled", figure, f"{caption} {provenance(study, cube[''])}")


def compensated(study: Design, cube: Cube) -> Iterator[Drawing]:
    fit = cube["fit"]
    if fit.theory_exponent.isnull().all():
        return
    medians = fit[["median", "median_low", "median_high"]] / fit.d.astype(float) ** fit.theory_exponent
    figure, all_axes = panels(study.plot, 2)
    units = {"samples / $d^{\\,\\mathrm{theory}}$": 1, "the same, over theory's logarithms": log_factor(fit)}
    for axes, (label, unit) in zip(all_axes, units.items(), strict=True):
        series(axes, fit.d, medians / unit, "median", "d", dodge=float(fit.d[-1] / fit.d[0]) ** 0.006)
        log_axes(axes, fit.d, "dimension $d$", label)
        legend(axes)
    caption = "Median samples over theory's power of d. A flat line on the right bears out its logarithms too."
    yield Drawing("compensated", figure, f"{caption} {provenance(study, cube[''])}")
