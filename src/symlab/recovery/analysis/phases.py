"""The two phases of a run, and each SGD run against the flow from its own start."""

import numpy as np
import xarray as xr

from ...estimates.findings import Findings, estimate
from ...estimates.tables import Cell, Number, Table
from ...estimates.verdicts import CHANCE
from ..premises import DIRECTIONAL, THEOREM
from ..slices import named, slices
from .claims import judge
from .runs import Runs


def _lead_widens(runs: xr.Dataset) -> xr.DataArray:
    """Whether the leader's margin over its competitor grows until escape, and grows again until recovery."""
    margin = runs.curve_overlap - runs.curve_competitor

    def at(samples: xr.DataArray) -> xr.DataArray:
        return margin.isel(point=(runs.curve_samples >= samples).argmax("point"))

    start, escape, end = margin.isel(point=0), at(runs.escape_samples), at(runs.recovery_samples)
    return (runs.status == "recovered") & (start <= escape) & (escape <= end)


def analyse(runs: Runs) -> Findings:
    if "curve_samples" not in runs.cube:
        return Findings()
    sgd, flow = (runs.cube.sel(engine=name, drop=True) for name in ("reduced", "flow"))
    own, times = Runs(runs.study, sgd), sgd.recovery_samples
    relative = (times / flow.recovery_samples).where(times != flow.recovery_samples, 1)
    selecting = (sgd.escape_samples / times).where(times > 0, 0).where(times != np.inf, 1).clip(max=1)
    group = xr.Dataset(
        {"sgd_over_flow": relative}
        | own.interval(own.over_seeds(relative), "median_sgd_over_flow")
        | own.interval(own.over_seeds(selecting), "share_before_escape")
        | own.share("lead_widens", _lead_widens(sgd), ["d", "seed"])
    )
    rows: list[list[Cell]] = []
    for cell in slices(group.median_sgd_over_flow):
        if own.used.sel(cell):
            line = group.sel(cell)
            known = line.sgd_over_flow.where(line.median_sgd_over_flow.notnull())
            spread = f"{Number(float(known.min()), '.2f')} to {Number(float(known.max()), '.2f')}"
            medians = [estimate(line, name) for name in ("median_sgd_over_flow", "share_before_escape")]
            rows.append([named(cell), medians[0], spread, medians[1]])
    header = ["setting", "SGD / flow, median", "range", "share of the time before escape"]
    table = Table("phases", "exact SGD against the flow from the same start", header, rows)
    return Findings({"phases": group}, [table]) + judge(
        runs,
        group,
        "lead_widens",
        source="Figure 3",
        statement="Share of runs whose leader pulls away both before and after escape",
        rule=CHANCE,
        prediction=1,
        premises=(DIRECTIONAL, *THEOREM),
        engine="reduced",
    )
