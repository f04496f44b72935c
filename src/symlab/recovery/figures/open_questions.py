"""Figures for the questions that the paper leaves open."""

from collections.abc import Iterator

from ...estimates.drawing import PALETTE, Drawing, panels
from ...store.cubes import Cube
from ..design import Design
from .marks import by_procedure, facets, legend, log_axes, log_scale_y, provenance, reference, series, used_values


def high_rank(study: Design, cube: Cube) -> Iterator[Drawing]:
    group, r = cube["high_rank"], cube["high_rank"].r.values
    figure, (factor, wins) = panels(study.plot, 2)
    series(factor, r, group, "ratio_over_r", "r", label="the paper's step sizes", dodge=1.03)
    if "tuned_ratio_over_r" in group:
        series(factor, 1.03 * r, group, "tuned_ratio_over_r", "r", label="each at its best rate", color=PALETTE[3])
    reference(factor, 1, "a factor $r$")
    series(wins, r, group, "leader_wins", "r", dodge=1.03)
    for axes, label in ((factor, "untied / tied samples, over $r$"), (wins, "share won by the starting leader")):
        log_axes(axes, r, "number of shifts $r$", label, log_y=False)
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        legend(axes)
    caption = "Whether the factor r persists at high rank (left), and how often tied SGD recovers its starting leader."
    yield Drawing("high_rank", figure, f"{caption} {provenance(study, cube[''])}")


def partial(study: Design, cube: Cube) -> Iterator[Drawing]:
    group = cube["partial"]
    q = group.q.max([name for name in group.q.dims if name != "shifts"])
    group = group.sortby(q)
    figure, all_axes = panels(study.plot, 2)
    for axes, (measure, label) in zip(
        all_axes, {"samples": "samples", "gradients": "gradient evaluations"}.items(), strict=True
    ):
        for name, words, colour in (
            ("fixed", "the lowest rate", PALETTE[0]),
            ("tuned", "each at its best rate", PALETTE[3]),
        ):
            if f"{name}_{measure}" in group:
                series(axes, q.sortby(q).values, group, f"{name}_{measure}", "shifts", label=words, color=colour)
        log_axes(axes, q.values, "shifts a sample, $q$", f"{label} to recovery")
        legend(axes)
    caption = "Augmentation with q random shifts of each sample: the median samples, and q times as many gradients."
    yield Drawing("partial", figure, f"{caption} {provenance(study, cube[''])}")


def squared(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, all_panels = facets(study, cube[""].sel(loss="squared"), "d", "procedure")
    for axes, selection in all_panels:
        group = cube["squared"].sel(selection)
        by_procedure(axes, group.d, group, "over_correlation", dodge=1.03)
        reference(axes, 1, "equal")
        log_axes(axes, group.d.values, "dimension $d$", "samples: squared / correlation loss", log_y=False)
        legend(axes)
    caption = "Median samples under the squared loss over those under the correlation loss, from the same starts."
    yield Drawing("squared", figure, f"{caption} {provenance(study, cube[''])}")


def strong(study: Design, cube: Cube) -> Iterator[Drawing]:
    group = cube["strong"].isel(d=-1)
    figure, (time, error) = panels(study.plot, 2)
    distance = 1 - group.rho.values
    series(time, distance, group, "relative_samples", "rho", dodge=1.04)
    series(error, distance, group, "error", "rho", dodge=1.04)
    for axes, label in (
        (time, rf"samples / samples to $\rho$ = {float(group.rho[0]):g}"),
        (error, "tied prediction error"),
    ):
        log_axes(axes, distance, r"$1 - \rho$", label, log_y=False)
        axes.invert_xaxis()
    legend(time)
    log_scale_y(error)
    caption = (
        f"The cost of higher thresholds, and the tied student's median error on reaching each, at d = {int(group.d)}."
    )
    yield Drawing("strong", figure, f"{caption} {provenance(study, cube[''])}")


def two_notions(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, all_panels = facets(study, cube[""], "d")
    for axes, selection in all_panels:
        group = cube["two_notions"].sel(selection)
        for name, colour in (("subspace", PALETTE[4]), ("directional", PALETTE[0])):
            series(axes, group.d.values, group, name, "d", label=name, color=colour)
        log_axes(axes, used_values(cube["fit"].sel(selection), "d"), "dimension $d$", "samples to recovery")
        legend(axes)
    caption = "Median samples to subspace and to directional recovery, both from the same runs."
    yield Drawing("two_notions", figure, f"{caption} {provenance(study, cube[''])}")
