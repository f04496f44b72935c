"""Which direction is recovered, and how the directions stand at the start."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

import symlab
from symlab import Finding, Runs
from symlab.theory import DIRECTIONAL, LOW_RANK, NOISY, SEVERAL_SHIFTS, THEOREM

from .shared import CHANCE, ONE_THRESHOLD, POWER, best_sampled_d, claim, leader_won

GAP_EDGES = np.array([0, 0.05, 0.1, 0.2, 0.4, np.inf])
LARGE = 0.1

LEADER_WINS = claim("Section 7", "Chance that the starting leader is recovered", DIRECTIONAL, *THEOREM, NOISY)
BOUNDED = claim("Section 7", "Power of d in the largest competitor at recovery, over alpha", *LEADER_WINS.premises)
# No training enters, so neither the link nor the engine matters.
SIZE = claim("Appendix A", "Power of d in the largest initial overlap, over gamma", SEVERAL_SHIFTS, LOW_RANK)
LEAD = claim("Appendix A", "Chance of a relative lead above (log d)^-2", SEVERAL_SHIFTS, LOW_RANK)


def _gap(cube: xr.Dataset) -> xr.DataArray:
    """The leader's relative lead at the start: none where no overlap is positive."""
    return (1 - cube.initial_competitor / cube.initial_overlap).where(~(cube.initial_overlap <= 0), 0)


def _gamma(cube: xr.Dataset) -> xr.DataArray:
    return (cube.r.pipe(np.log) / cube.d) ** 0.5


@symlab.analysis(needs=ONE_THRESHOLD)
def selection(runs: Runs) -> Iterator[Finding]:
    """Whether the starting leader wins, and the size of its competitors."""
    cube, won, gap = runs.cube, leader_won(runs.cube), _gap(runs.cube)
    lower, upper = (xr.DataArray(edges, {"gap": GAP_EDGES[:-1]}) for edges in (GAP_EDGES[:-1], GAP_EDGES[1:]))
    wins, by_gap = runs.share(won), runs.share(won, over=["d", "seed"], among=(lower <= gap) & (gap < upper))
    # A run that did not recover counts against the claim: its competitor is taken to be unbounded.
    lost = cube.status.isin(["censored", "diverged"])
    competitor, alpha = (
        cube.competitor_at_recovery.where(~lost, np.inf),
        _gamma(cube) * np.log(cube.d) ** (2 / (cube.p - 2).where(cube.p > 2)),
    )
    large, over_gamma, over_alpha = (
        runs.share(competitor > LARGE),
        runs.median(competitor / _gamma(cube)),
        runs.median(competitor / alpha),
    )
    powers = {"over alpha": over_alpha.power("d"), "over gamma": over_gamma.power("d")}
    yield {"leader_wins": wins, "wins_by_gap": by_gap, "large_competitor": large}
    yield {"competitor": over_gamma, "competitor_power": powers["over gamma"]}
    yield {"competitor_over_alpha": over_alpha, "competitor_over_alpha_power": powers["over alpha"]}

    columns = {"leader wins": wins, "competitor / alpha": (over_alpha, ".3f"), "competitor / gamma": over_gamma}
    note = "The competitor is the second largest overlap at recovery, as a median. The paper bounds it by C alpha."
    if lost.any():
        note += f" Runs that did not recover: {int(lost.sum())}. Each counts as a loss, and as an infinite competitor."
    columns[f"share of runs with it above {LARGE}"] = large
    yield runs.table("the starting leader and its competitors", columns, name="selection", note=note)
    note, known = "The paper makes no claim about the competitor over gamma.", powers["over gamma"].value.notnull()
    yield runs.table(
        "the power of d in the median competitor", powers, name="competitor_powers", note=note, where=known
    )

    # The theorems assume enough damping, so the verdicts rest on the most that was run.
    at = {"damping": cube.damping.values.max().item()} if "damping" in cube.dims else {}
    yield wins.judge(1, within=CHANCE, claim=LEADER_WINS, at={"d": best_sampled_d(runs)} | at)
    says_something = ((alpha < 1) & runs.used).any("d")
    yield powers["over alpha"].judge(at_most=0, within=POWER, claim=BOUNDED, at=at, series=says_something)
    if (runs.used.any("d") & ~says_something).any():
        yield f'No verdict on Section 7, "{BOUNDED.statement}": alpha is above 1 at every size, so the bound is empty.'

    caption = (
        "How often the starting leader is recovered, over all d and within each range of leads (left). Its median "
        "largest competitor over alpha, which the paper bounds (middle), and over gamma, which it does not (right)."
    )
    ranges = lower.copy(data=[f"{edge:g}+" for edge in GAP_EDGES[:-1]])
    plot = by_gap.plot(
        ranges,
        col=[],
        xlabel="relative lead at the start",
        label="share won by the starting leader",
        caption=caption,
        zero=True,
    )
    for unit, values in (("alpha", over_alpha), ("gamma", over_gamma)):
        plot |= values.plot("d", col=[], label=rf"last competitor / $\{unit}$", log="x", zero=True)
    yield plot


@symlab.analysis(needs=ONE_THRESHOLD)
def starts(runs: Runs) -> Iterator[Finding]:
    """The scale of the initial overlap and of its lead (Appendix A)."""
    cube, least = runs.cube, np.log(runs.cube.d) ** -2.0
    overlap, gap, clear = (
        runs.median(cube.initial_overlap / _gamma(cube)),
        runs.median(_gap(cube)),
        runs.share(_gap(cube) > least),
    )
    yield {"overlap": overlap, "overlap_power": overlap.power("d"), "gap": gap, "clear_lead": clear}
    yield overlap.power("d").judge(0, within=POWER, claim=SIZE)
    yield clear.judge(1, within=CHANCE, claim=LEAD, at={"d": best_sampled_d(runs)})
    caption = (
        "The start, before any training: medians of the largest overlap and of its lead, and how often it is clear."
    )
    yield (
        overlap.plot("d", col=[], label=r"largest overlap / $\gamma$", caption=caption, log="x", zero=True)
        | gap.plot("d", col=[], label="relative lead", log="x", zero=True).guide(least, label=r"$(\log d)^{-2}$")
        | clear.plot("d", col=[], label=r"share above $(\log d)^{-2}$", log="x", zero=True)
    )
