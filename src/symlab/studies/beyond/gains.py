"""What tying gains beyond the paper's model. Each answer is chosen by its intervals, under a fixed rule."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

import symlab
from symlab import Answer, Estimate, Finding, Runs, Settings, named
from symlab.model.activations import correlation
from symlab.theory import HERMITE

from ..paper.rates import searched_gain
from ..paper.scaling import NO_RATIO
from ..paper.shared import BOTH

FACTOR = 1.5
"""A gain counts as r if it is within this factor of it."""
TEACHERS = 16
UNTOLD = "These runs do not tell"


def _span(values: xr.DataArray) -> str:
    values = values.where(np.isfinite)
    return f"{float(values.min()):.2f} to {float(values.max()):.2f}"


def _missing(runs: Runs, gain: Estimate) -> Iterator[Answer]:
    if not runs.study.searches:
        yield Answer(NO_RATIO)
    elif count := int((runs.used.any("procedure") & ~np.isfinite(gain.value)).sum()):
        yield Answer(
            f"In {count} of the settings there is no ratio: "
            "a median is censored or missing, or a rate is not bracketed."
        )


def _near(gain: Estimate, guess: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Where the gain's interval lies within FACTOR of a guess, and where it lies wholly outside."""
    low, high = gain.low / guess, gain.high / guess
    return (low >= 1 / FACTOR) & (high <= FACTOR), (high < 1 / FACTOR) | (low > FACTOR)


def _distinct_directions(run: Settings) -> float:
    """r phi(1) / sum_g phi(<g w*, w*>), averaged over some teachers."""
    orbits = (replace(run, seed=seed, width=1).problem().directions()[: run.r] for seed in range(TEACHERS))
    sums = [correlation(run.link, 1, run.link, 1, orbit @ orbit[0]).sum() for orbit in orbits]
    return float(run.r * run.link.variance / np.mean(sums))


def _better_guess(runs: Runs, gain: Estimate, advantage: Estimate, distinct: xr.DataArray) -> str:
    if not (advantage.low > 0 or advantage.high < 0) or runs.has_few_seeds:
        return f"{UNTOLD} the order from the number of distinct directions."
    name, guess = ("number of distinct directions", distinct) if advantage.value > 0 else ("order", runs.cube.r)
    within, outside = _near(gain, guess)
    if missed := int(outside.sum()):
        return f"Neither: the {name} fits better, but is off by more than a factor {FACTOR} in {missed} settings."
    return f"The {name}." if (within | ~runs.used.any("procedure")).all() else f"The {name} fits better."


@symlab.analysis(needs=[HERMITE, BOTH])
def groups(runs: Runs) -> Iterator[Finding]:
    """The gain of tying against the group's order, and against its number of distinct directions."""
    gain, distinct, r = searched_gain(runs), runs.sel(procedure="tied").per_cell(_distinct_directions), runs.cube.r
    known: Any = np.isfinite(gain.value)

    def miss(guess: xr.DataArray) -> Estimate:
        squares = (gain / guess).apply(lambda x: np.log(x.where((x > 0) & (x < np.inf))) ** 2)
        return squares.apply(lambda x: x.where(known, 0).sum(known.dims, skipna=False))

    yield {"gain": gain, "distinct_directions": distinct, "advantage": (advantage := miss(r) - miss(distinct))}
    if known.any():
        yield Answer(
            f"{_better_guess(runs, gain, advantage, distinct)} Over {int(known.sum())} settings, at each procedure's "
            f"best rate, untied over tied samples is {_span(gain.value / distinct)} times the number of distinct "
            f"directions, and {_span(gain.value / r)} times the order."
        )
        columns = {"distinct directions": (distinct, ".1f"), "gain": (gain, ".3g")}
        yield runs.table("untied over tied samples", columns, name="groups")
    else:
        yield Answer(f"{UNTOLD}.")
    yield from _missing(runs, gain)
    along, look = (
        "r" if "r" in known.dims else "d",
        dict[str, Any](col=[], marks="points", log="xy", label="untied / tied samples"),
    )
    caption = "The gain of tying against the group's order (left), and against its number of distinct directions."
    order, distinct = r.broadcast_like(known[along]), distinct.rename(along)
    left = gain.plot(order, caption=caption, **look).guide(order, label="equal")
    yield left | gain.plot(distinct, xlabel="distinct directions", **look).guide(distinct, label="equal")


def _powers(runs: Runs, values: Estimate, along: str, name: str, subject: str) -> Iterator[Finding]:
    """The power of one setting in each series, in words at the largest d unless that is the setting."""
    if runs.cube.sizes.get(along, 0) >= 3:
        yield {name: (power := values.power(along))}
        largest = {} if along == "d" else {"d": runs.cube.d.max().item()}
        parts = (" for ".join(filter(None, [f"{one:.2f}", named(at)])) for at, one in power.sel(**largest).series())
        yield Answer(
            f"{f'At {named(largest)}, the' if largest else 'The'} power of {along} in {subject} is {'; '.join(parts)}."
        )


@symlab.analysis(needs=[HERMITE, BOTH])
def factor(runs: Runs) -> Iterator[Finding]:
    """Whether the gain of tying is r in every setting."""
    gain, tied, r = searched_gain(runs), runs.median().sel(procedure="tied"), runs.cube.r
    yield {"gain": gain, "over_r": (over_r := gain / r)}
    used = runs.used.any("procedure") & (r > 1)  # Without a symmetry the two procedures are one.
    within, outside = (where & used for where in _near(gain, r))
    if (np.isfinite(gain.value) & used).any():
        decided = not runs.has_few_seeds and (outside.any() or (within | ~used).all())
        yield Answer(
            f"{('Not everywhere' if outside.any() else 'Yes') if decided else UNTOLD}: at each procedure's best rate, "
            f"untied over tied samples is {_span(over_r.value.where(used))} times r, and {int(within.sum())} of "
            f"{int(used.sum())} intervals lie within a factor {FACTOR} of r."
        )
        yield from _powers(runs, gain, "r", "power_of_r", "that ratio")
        for along in ("d", "orbits"):
            yield from _powers(runs, tied, along, f"tied_power_of_{along}", "the tied samples")
        yield runs.table("untied over tied samples", {"gain": (gain, ".3g"), "gain / r": over_r}, name="factor")
    else:
        yield Answer(f"{UNTOLD}.")
    yield from _missing(runs, gain)
    x = next((name for name in ("orbits", "d", "r") if runs.cube.sizes.get(name, 0) > 1), "d")
    caption = "The tied student's median samples (left), and how many times r the untied one needs beyond those."
    right = over_r.only(r > 1).plot(x, col=[], label="untied / tied samples, over $r$", log="x", zero=True)
    right = right.guide(1, label="a factor $r$").shade(1 / FACTOR, FACTOR, label=f"within a factor {FACTOR}")
    yield tied.plot(x, col=[], label="tied samples to recovery", caption=caption, log="xy") | right
