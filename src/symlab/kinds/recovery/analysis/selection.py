"""Which direction is recovered, and how the directions stand at the start."""

import numpy as np
import xarray as xr

from ....stats.power_laws import power_law
from ....stats.verdicts import CHANCE, POWER
from ...findings import Findings, Table, with_interval
from ..slices import named, slices
from .claims import judge
from .runs import Runs

GAP_EDGES = (0, 0.05, 0.1, 0.2, 0.4, np.inf)


def leader_won(cube: xr.Dataset) -> xr.DataArray:
    """False for a run that did not recover."""
    return (cube.status == "recovered") & (cube.winning_direction == cube.starting_direction)


def _gap(cube: xr.Dataset) -> xr.DataArray:
    """The leader's relative lead at the start: none where no overlap is positive."""
    return (1 - cube.initial_competitor / cube.initial_overlap).where(~(cube.initial_overlap <= 0), 0)


def _scale(runs: Runs, name: str, values: xr.DataArray) -> dict[str, xr.DataArray]:
    """Medians in units of gamma, and the power of d that is left in them."""
    medians = runs.over_seeds(values / runs.gamma)
    power, _ = power_law(runs.cube.d, medians, runs.used, "d")
    return runs.interval(medians, name) | runs.interval(power, f"{name}_power")


def analyse(runs: Runs) -> Findings:
    cube, won = runs.cube, leader_won(runs.cube)
    edges = xr.DataArray(list(GAP_EDGES), dims="gap")
    lower, upper = edges[:-1].assign_coords(gap=edges.values[:-1]), edges[1:].assign_coords(gap=edges.values[:-1])
    in_bin = (lower <= _gap(cube)) & (_gap(cube) < upper)
    # A run that did not recover counts against the claim: its competitor is taken to be unbounded.
    competitor = cube.competitor_at_recovery.where(~cube.status.isin(["censored", "diverged"]), np.inf)
    group = xr.Dataset(
        runs.share("leader_wins", won, ["seed"])
        | runs.share("wins_by_gap", won, ["d", "seed"], among=in_bin)
        | _scale(runs, "competitor", competitor)
    )
    cells = [cell for cell in slices(group.leader_wins) if runs.used.sel(cell)]
    rows = [
        [named(cell), *(with_interval(group.sel(cell), name) for name in ("leader_wins", "competitor"))]
        for cell in cells
    ]
    header = ["setting", "leader wins", "competitor / gamma at recovery"]

    # The theorems assume enough damping, so the verdicts rest on the most that was run.
    damped = {"damping": cube.damping.values.max().item()} if "damping" in cube.dims else {}
    claims = judge(
        runs,
        group,
        "leader_wins",
        source="Section 7",
        statement="Chance that the starting leader is recovered",
        rule=CHANCE,
        prediction=1,
        d=runs.best_sampled_d,
        **damped,
    )
    claims += judge(
        runs,
        group,
        "competitor_power",
        source="Section 7",
        statement="Power of d in the largest competitor at recovery, over gamma",
        rule=POWER,
        prediction=0,
        **damped,
    )
    return Findings(
        {"selection": group}, [Table("selection", "the starting leader and its competitors", header, rows)], claims
    )


def starts(runs: Runs) -> Findings:
    cube, gap = runs.cube, _gap(runs.cube)
    group = xr.Dataset(
        _scale(runs, "overlap", cube.initial_overlap)
        | runs.interval(runs.over_seeds(gap), "gap")
        | runs.share("clear_lead", gap > np.log(cube.d) ** -2.0, ["seed"])
    )
    claims = judge(
        runs,
        group,
        "overlap_power",
        source="Appendix A",
        statement="Power of d in the largest initial overlap, over gamma",
        rule=POWER,
        prediction=0,
    )
    claims += judge(
        runs,
        group,
        "clear_lead",
        source="Appendix A",
        statement="Chance of a relative lead above (log d)^-2",
        rule=CHANCE,
        prediction=1,
        d=runs.best_sampled_d,
    )
    return Findings({"starts": group}, claims=claims)


def race(runs: Runs) -> Findings:
    cube = runs.cube
    group = xr.Dataset(
        runs.share("clear_win", leader_won(cube) & (cube.competitor_at_recovery < cube.rho / 2), ["seed"])
    )
    statement = "Chance that the leader reaches rho with every competitor below rho / 2"
    # The flow does not build the winner in: its orbit is not orthonormal, and a leader can lose.
    claims = judge(
        runs,
        group,
        "clear_win",
        source="Figure 2",
        statement=statement,
        rule=CHANCE,
        prediction=1,
        admits=lambda own: (own.procedure == "tied").all(),
    )
    return Findings({"race": group}, claims=claims)
