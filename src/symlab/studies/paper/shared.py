"""What the analyses of the paper share: its claims, their bands, and what they need of a study."""

from typing import Any

import xarray as xr

from symlab import Claim, Runs
from symlab.theory import PAPERS_MODEL, SEVERAL_SHIFTS, Need, Premise, includes, only, single

POWER, CHANCE = 0.1, 0.15
"""How far a power, and a probability, may lie from its prediction."""
GAIN: dict[str, Any] = {"procedure": ("untied", "tied")}

SOURCES = (
    *("Figure 1", "Theorem 3.2", "Section 8.1", "Corollary 3.5", "Theorem 3.7", "Theorem 5.4"),
    *("Section 7", "Appendix A", "Figure 2", "Figure 3"),
)

BOTH, CURVES = includes("procedure", "tied", "untied"), only("curves", True)
TWO_SEEDS = Need("two seeds", lambda study: len(study.dimensions["seed"]) > 1)
ONE_THRESHOLD: list[Need | Premise] = [PAPERS_MODEL, single("rho"), SEVERAL_SHIFTS]


def claim(source: str, statement: str, *premises: Premise, **details: Any) -> Claim:
    return Claim(statement, source, premises, order=SOURCES.index(source), **details)


def best_sampled_d(runs: Runs) -> int:
    """The largest d among those with the most seeds."""
    seeds = runs.seeds.max([name for name in runs.used.dims if name != "d"])
    return int(seeds.d[seeds == seeds.max()].max())


def leader_won(cube: xr.Dataset) -> xr.DataArray:
    """Whether a run recovered the direction that led at its start."""
    return (cube.status == "recovered") & (cube.winning_direction == cube.starting_direction)
