"""Section 8.1: from one start and one sample stream, each augmented weight follows the tied trajectory."""

import numpy as np
import xarray as xr

from ...estimates.findings import Findings
from ...estimates.verdicts import IDENTITY
from ..premises import Premise
from .claims import judge
from .runs import Runs

# Any link, rate, batch or label noise will do.
SAME_UPDATE = Premise(
    lambda run: not run.shifts and run.loss == "correlation",
    "the identity needs the correlation loss over all r shifts",
)


def analyse(runs: Runs) -> Findings:
    tied, augmented = (runs.cube.sel(procedure=name, drop=True) for name in ("tied", "augmented"))
    gap = xr.full_like(tied.samples_used, np.nan)
    if "curve_samples" in tied:
        # Curves that take their points at different samples have parted ways.
        same_points = tied.curve_samples.fillna(-1) == augmented.curve_samples.fillna(-1)
        gaps = [abs(tied[name] - augmented[name]).fillna(0) for name in ("curve_overlap", "curve_competitor")]
        gap = xr.concat(gaps, "curve").max("curve").where(same_points, 1).max("point").where(tied.samples_used >= 0)
    largest = gap.where(tied.status != "unused", 0).max(("d", "seed"), skipna=False)
    group = xr.Dataset({"gap": gap} | {f"largest_gap{end}": largest for end in ("", "_low", "_high")})
    return Findings({"identity": group}) + judge(
        runs,
        group,
        "largest_gap",
        source="Section 8.1",
        statement="Largest gap between augmented and tied overlaps along the path",
        rule=IDENTITY,
        prediction=0,
        premises=[SAME_UPDATE],
        form=".1g",
    )
