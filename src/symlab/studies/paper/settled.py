"""At the best rates, small sizes show a power of d below theory's. Does it settle at p - 1?"""

from collections.abc import Iterator

import numpy as np

import symlab
from symlab import Finding, Runs
from symlab.theory import HERMITE, Need, listed

FIXED_R = Need("one value of `r`", lambda study: len({each.settings.r for each in study.combinations}) == 1)


@symlab.analysis(needs=[HERMITE, listed("d"), FIXED_R])
def settled(runs: Runs) -> Iterator[Finding]:
    """The power of d at a fixed r, over the smaller half of the sizes and over the larger half."""
    medians, d = runs.median(), runs.cube.d
    middle = int(d.quantile(0.5, method="lower"))
    smaller, larger = (medians.only(half).power("d") for half in (d <= middle, d >= middle))
    yield {"smaller": smaller, "larger": larger}
    yield runs.table("the power of d", {f"d up to {middle}": smaller, f"d from {middle}": larger}, name="settled")
    scaled = medians / d.astype(float) ** (runs.cube.p - 1)
    level = np.exp(np.log(scaled.value.where(d >= middle)).mean("d"))
    caption = "Median samples over theory's power of d. Where the line is flat, the power is p - 1."
    plot = scaled.plot("d", label="samples / $d^{p-1}$", caption=caption, log="xy")
    yield plot.guide(level, label="the power $p - 1$")
