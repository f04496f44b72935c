"""The chance of covering the orbit, and the time that it takes, against the width."""

from collections.abc import Iterator

import numpy as np

from ...estimates.drawing import REFERENCE, Drawing
from ...store.cubes import Cube
from ..design import Design
from .marks import facets, legend, provenance, series


def draw(study: Design, cube: Cube) -> Iterator[Drawing]:
    for name, label, caption in (
        (
            "chance",
            "chance of coverage",
            "The share of seeds whose first s weights cover all r directions.",
        ),
        (
            "relative_time",
            "time to cover / one weight's time",
            "The median time to cover, where most seeds are covered.",
        ),
    ):
        figure, panels = facets(study, cube[""], "procedure")
        for axes, selection in panels:
            group = cube["coverage"].sel(selection)
            series(axes, group.s, group, name, "s", shaded=True)
            if name == "chance":
                axes.plot(group.s, group.coupon_collector, ":", color="black", label="coupon collector")
            axes.axvline(float(group.r * np.log(group.r)), color=REFERENCE, linewidth=0.7, label=r"$r \log r$")
            axes.set(xlabel="width $s$", ylabel=label, ylim=(0, None), xlim=(0, group.sizes["s"]))
            legend(axes)
        yield Drawing(f"coverage_{name}", figure, f"{caption} {provenance(study, cube[''])}")
