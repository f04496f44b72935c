"""Who wins, and how the directions stand at the start."""

from collections.abc import Iterator

import numpy as np

from ...estimates.drawing import REFERENCE, Drawing, panels
from ...store.cubes import Cube
from ..design import Design
from .marks import legend, log_axes, provenance, series


def draw(study: Design, cube: Cube) -> Iterator[Drawing]:
    group = cube["selection"]
    figure, (by_gap, *sizes) = panels(study.plot, 3, columns=3)
    edges, bins = group.gap.values, np.arange(group.sizes["gap"])
    series(by_gap, bins, group, "wins_by_gap", "gap")
    by_gap.set_xticks(bins - 0.5, [f"{edge:g}" for edge in edges])
    by_gap.set(xlabel="relative lead at the start", ylabel="share won by the starting leader", ylim=(0, 1.03))
    for axes, name, unit in zip(sizes, ("competitor_over_alpha", "competitor"), ("alpha", "gamma"), strict=True):
        series(axes, group.d.values, group, name, "d", dodge=1.03)
        log_axes(axes, group.d.values, "dimension $d$", rf"competitor at recovery / $\{unit}$", log_y=False)
        axes.set_ylim(0, None)
    legend(by_gap)
    caption = (
        "How often the starting leader is recovered, over all d and within each range of leads (left). "
        "Its median largest competitor over alpha, "
        "which the paper bounds (middle), and over gamma, which it does not (right)."
    )
    yield Drawing("selection", figure, f"{caption} {provenance(study, cube[''])}")


def starts(study: Design, cube: Cube) -> Iterator[Drawing]:
    group, d = cube["starts"], cube["starts"].d.values
    figure, all_axes = panels(study.plot, 3, columns=3)
    labels = {
        "overlap": r"largest overlap / $\gamma$",
        "gap": "relative lead",
        "clear_lead": r"share above $(\log d)^{-2}$",
    }
    for axes, (name, label) in zip(all_axes, labels.items(), strict=True):
        series(axes, d, group, name, "d")
        if name == "gap":
            axes.plot(d, np.log(d) ** -2.0, ":", color=REFERENCE, label=r"$(\log d)^{-2}$")
        log_axes(axes, d, "dimension $d$", label, log_y=False)
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        legend(axes)
    caption = (
        "The start, before any training: medians of the largest overlap and of its lead, and how often it is clear."
    )
    yield Drawing("starts", figure, f"{caption} Intervals: {study.fit.confidence:.0%}. Exact draws.")
