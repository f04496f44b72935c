"""How often a weight ends at the mean of the teacher's orbit, against the criterion for that mean to be a trap."""

from collections.abc import Iterator

import numpy as np

import symlab
from symlab import Answer, Finding, Runs
from symlab.theory import HERMITE, Premise

HAS_A_MEAN = Premise(lambda run: run.orbit_mean is not None, "it needs a group of permutations, and a random feature")


@symlab.analysis(needs=[HERMITE, HAS_A_MEAN])
def traps(runs: Runs) -> Iterator[Finding]:
    """The share of runs that are trapped at their orbit's mean."""
    instability = runs.per_cell(lambda run: run.orbit_mean.instability(run.drift_link))
    yield {"trapped": (trapped := runs.share(runs.cube.censoring == "trapped")), "instability": instability}
    columns = {
        "overlap at the mean": (runs.per_cell(lambda run: run.orbit_mean.overlap), ".2f"),
        "(p - 1) mu": (instability, ".2f"),
        "share trapped": trapped,
        "recovered": lambda at: runs.sel(**at).recovered,
    }
    yield runs.table("runs that end at the mean of the orbit", columns, name="traps")
    for where, cells in (("below", instability < 1), ("above", instability > 1)):
        if np.isfinite(shares := trapped.value.where(cells)).any():
            yield Answer(
                f"Where (p - 1) mu is {where} 1, {shares.min():.0%} to {shares.max():.0%} of runs are trapped."
            )
    if runs.cube.sizes.get("group", 0) > 1:
        caption = "The share of runs that end at the mean of the orbit. That mean is a local maximum if (p - 1) mu < 1."
        yield trapped.plot("group", col=[], marks="points", label="share trapped", caption=caption, log="", zero=True)
