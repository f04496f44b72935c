"""Which direction is recovered, and how the directions stand at the start."""

from typing import Any

import numpy as np
import xarray as xr

from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import power_law
from ...estimates.tables import Cell, Table
from ...estimates.verdicts import CHANCE, GROWTH, POWER
from ..premises import DIRECTIONAL, LOW_RANK, NOISY, SEVERAL_SHIFTS, SHARING, THEOREM
from ..slices import named, slices
from .claims import judge
from .runs import Runs

GAP_EDGES = (0, 0.05, 0.1, 0.2, 0.4, np.inf)
LARGE = 0.1


def leader_won(cube: xr.Dataset) -> xr.DataArray:
    """False for a run that did not recover."""
    return (cube.status == "recovered") & (cube.winning_direction == cube.starting_direction)


def _gap(cube: xr.Dataset) -> xr.DataArray:
    """The leader's relative lead at the start: none where no overlap is positive."""
    return (1 - cube.initial_competitor / cube.initial_overlap).where(~(cube.initial_overlap <= 0), 0)


def _alpha(cube: xr.Dataset) -> xr.DataArray:
    return (np.log(cube.r) / cube.d) ** 0.5 * np.log(cube.d) ** (2 / (cube.p - 2).where(cube.p > 2))


def _empty_bound(runs: xr.Dataset) -> str | None:
    below_one = ((_alpha(runs) < 1) & (runs.status != "unused")).any()
    return None if below_one else "alpha is above 1 at every size, where the bound says nothing"


def _scale(runs: Runs, name: str, values: xr.DataArray, unit: xr.DataArray) -> dict[str, xr.DataArray]:
    """Medians in some unit, and the power of d that is left in them."""
    medians = runs.over_seeds(values / unit)
    power, _ = power_law(runs.cube.d, medians, runs.used, "d")
    return runs.interval(medians, name) | runs.interval(power, f"{name}_power")


def _tables(runs: Runs, group: xr.Dataset) -> Findings:
    columns = {
        "leader_wins": ("leader wins", ".2f"),
        "competitor_over_alpha": ("competitor / alpha", ".3f"),
        "competitor": ("competitor / gamma", ".2f"),
        "large_competitor": (f"share of runs with it above {LARGE}", ".2f"),
    }
    cells = [cell for cell in slices(group.leader_wins) if runs.used.sel(cell)]
    rows: list[list[Cell]] = [
        [named(at), *(estimate(group.sel(at), name, form) for name, (_, form) in columns.items())] for at in cells
    ]
    note = "The competitor is the second largest overlap at recovery, as a median. The paper bounds it by C alpha."
    if unrecovered := int(runs.cube.status.isin(["censored", "diverged"]).sum()):
        note += f" {unrecovered} runs did not recover. Each counts as a loss, and as an infinite competitor."
    header = ["setting", *(label for label, _ in columns.values())]
    powers: list[list[Cell]] = [
        [
            named(at),
            *(estimate(group.sel(at), f"{name}_power") for name in ("competitor_over_alpha", "competitor")),
        ]
        for at in slices(group.competitor_power)
        if group.competitor_power.sel(at).notnull()
    ]
    return Findings(
        tables=[
            Table("selection", "the starting leader and its competitors", header, rows, note),
            Table(
                "competitor_powers",
                "the power of d in the median competitor",
                ["series", "over alpha", "over gamma"],
                powers,
                "The paper makes no claim about the competitor over gamma.",
            ),
        ]
    )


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
        | runs.share("large_competitor", competitor > LARGE, ["seed"])
        | _scale(runs, "competitor", competitor, runs.gamma)
        | _scale(runs, "competitor_over_alpha", competitor, _alpha(cube))
    )
    shared: dict[str, Any] = {"source": "Section 7", "premises": (DIRECTIONAL, *THEOREM, NOISY)}
    # The theorems assume enough damping, so the verdicts rest on the most that was run.
    shared |= {"damping": cube.damping.values.max().item()} if "damping" in cube.dims else {}
    wins = judge(
        runs,
        group,
        "leader_wins",
        statement="Chance that the starting leader is recovered",
        rule=CHANCE,
        prediction=1,
        d=runs.best_sampled_d,
        **shared,
    )
    bounded = judge(
        runs,
        group,
        "competitor_over_alpha_power",
        statement="Power of d in the largest competitor at recovery, over alpha",
        rule=GROWTH,
        prediction=0,
        objects=_empty_bound,
        **shared,
    )
    return Findings({"selection": group}) + _tables(runs, group) + wins + bounded


def starts(runs: Runs) -> Findings:
    cube, gap = runs.cube, _gap(runs.cube)
    group = xr.Dataset(
        _scale(runs, "overlap", cube.initial_overlap, runs.gamma)
        | runs.interval(runs.over_seeds(gap), "gap")
        | runs.share("clear_lead", gap > np.log(cube.d) ** -2.0, ["seed"])
    )
    # No training enters, so neither the link nor the engine matters.
    shared: dict[str, Any] = {"source": "Appendix A", "premises": (SEVERAL_SHIFTS, LOW_RANK)}
    statement = "Power of d in the largest initial overlap, over gamma"
    size = judge(runs, group, "overlap_power", statement=statement, rule=POWER, prediction=0, **shared)
    statement, d = "Chance of a relative lead above (log d)^-2", runs.best_sampled_d
    lead = judge(runs, group, "clear_lead", statement=statement, rule=CHANCE, prediction=1, d=d, **shared)
    return Findings({"starts": group}) + size + lead


def race(runs: Runs) -> Findings:
    cube = runs.cube
    group = xr.Dataset(
        runs.share("clear_win", leader_won(cube) & (cube.competitor_at_recovery < cube.rho / 2), ["seed"])
    )
    return Findings({"race": group}) + judge(
        runs,
        group,
        "clear_win",
        source="Figure 2",
        statement="Chance that the leader reaches rho with every competitor below rho / 2",
        rule=CHANCE,
        prediction=1,
        # The flow does not build the winner in: its orbit is not orthonormal, and a leader can lose.
        premises=(SHARING, DIRECTIONAL, *THEOREM),
    )
