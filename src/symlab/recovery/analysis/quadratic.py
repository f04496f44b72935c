"""Subspace recovery for h_2, beside its closed form and the theorem's bound."""

import numpy as np
import xarray as xr

from ...estimates.findings import Findings, estimate
from ...estimates.tables import Cell, Table
from ...estimates.verdicts import BOUND
from ..premises import EVIDENCE, QUADRATIC, SHARING, THEOREM, THEORY
from ..slices import named, slices
from .claims import judge
from .runs import Runs


def analyse(runs: Runs) -> Findings:
    cube, time = runs.cube, runs.medians / runs.samples_per_time
    # With an orthonormal orbit, the squared projection follows dR/dt = 4 R (1 - R) from r/d.
    odds = (cube.d / cube.r - 1) * cube.rho / (1 - cube.rho)
    closed_form = np.log(odds.where((odds > 1) & runs.holds(THEORY))) / 4
    bound = np.log((cube.d / cube.r).where(cube.d > cube.r))
    worst = (time / bound).where(runs.used, -np.inf).max("d", skipna=False)
    group = xr.Dataset(
        {"predicted_samples": closed_form * runs.samples_per_time}
        | runs.interval(time / closed_form, "over_prediction")
        | runs.interval(worst, "over_bound")
    )
    cells = (cell for cell in slices(group.over_prediction) if runs.used.sel(cell))
    rows: list[list[Cell]] = [
        [named(cell), estimate(group.sel(cell).drop_vars(["over_bound"]), "over_prediction")] for cell in cells
    ]
    title = "median samples over log((d/r - 1) rho / (1 - rho)) / (4 eta), times r if untied"
    table = Table("quadratic", title, ["setting", "ratio"], rows)
    return Findings({"quadratic": group}, [table]) + judge(
        runs,
        group,
        "over_bound",
        source="Theorem 3.7",
        statement="Median samples over the bound log(d/r) / eta, at the worst d",
        rule=BOUND,
        prediction=1,
        premises=(SHARING, QUADRATIC, *THEOREM, *EVIDENCE),
    )
