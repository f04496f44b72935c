"""What tying gains beyond the paper's model: untied over tied samples, with each student at its own best rate."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

import symlab
from symlab import Answer, Estimate, Finding, Runs, named
from symlab.theory import includes

from ..paper.rates import searched_gain
from ..paper.scaling import NO_RATIO
from ..paper.shared import BOTH

FACTOR = 1.5
"""A gain counts as r if it is within this factor of it."""
UNTOLD = "These runs do not tell"
GAIN_LABEL = "untied / tied samples"


def _span(values: xr.DataArray) -> str:
    values = values.where(np.isfinite)
    return f"{float(values.min()):.2f} to {float(values.max()):.2f}"


def _missing(runs: Runs, gain: Estimate) -> Iterator[Answer]:
    if not runs.study.searches:
        yield Answer(NO_RATIO)
    elif count := int((runs.used.any("procedure") & ~np.isfinite(gain.value)).sum()):
        yield Answer(
            f"In {count} of the settings there is no ratio of untied over tied samples: "
            "a median is censored or missing, or a rate is not bracketed."
        )


def _gain_table(runs: Runs, gain: Estimate, name: str) -> symlab.Table:
    columns: dict[str, Any] = {}
    for procedure in ("tied", "untied"):
        own = runs.sel(procedure=procedure)
        columns[f"{procedure} neurons"] = own.per_cell(lambda run: run.neurons), ".0f"
        if (batch := own.per_cell(lambda run: run.batch)).max() > 1:
            columns[f"{procedure} steps"] = runs.median().sel(procedure=procedure) / batch, ".3g"
    return runs.table(
        "untied over tied samples", columns | {"gain": (gain, ".3g"), "gain / r": gain / runs.cube.r}, name=name
    )


def _swept(runs: Runs, *names: str) -> str:
    """The first of these settings that has several values, or else the last."""
    return next((name for name in names if runs.cube.sizes.get(name, 0) > 1), names[-1])


@symlab.analysis(needs=[BOTH])
def groups(runs: Runs) -> Iterator[Finding]:
    """The gain of tying for each group, against its order, and how it moves with d."""
    gain, r = searched_gain(runs), runs.cube.r
    sizes = runs.cube.d.where(runs.used.any("procedure"))
    smallest, largest = (
        gain.apply(lambda x, at=at: x.where(sizes == at).max("d")) for at in (sizes.min("d"), sizes.max("d"))
    )
    yield {"gain": gain, "over_r": gain / r, "growth": (growth := largest.ratio(smallest))}
    if not np.isfinite(gain.value).any():
        yield Answer(f"{UNTOLD}.")
    else:
        yield Answer(
            f"At each procedure's best rate, untied over tied samples is {_span(gain.value)}, which is "
            f"{_span(gain.value / r)} times the group's order."
        )
        yield _gain_table(runs, gain, "groups")
    if np.isfinite(gain.value).any() and (sizes.max("d") > sizes.min("d")).any():
        yield Answer(f"From the smallest d to the largest, it is multiplied by {_span(growth.value)}.")
        yield runs.table("the gain at the largest d over that at the smallest", {"ratio": growth}, name="growth")
    yield from _missing(runs, gain)
    x, caption = _swept(runs, "r", "group", "d"), "The gain of tying, with each student at its own best rate."
    hue = [name for name in ("group", "d") if name != x and name in gain.value.dims]
    order = r.broadcast_like(runs.cube[x])
    if x == "group":
        gain = gain.sel(group=runs.cube.group.sortby(order.max(set(order.dims) - {x})).values)
    plot = gain.plot(x, hue=hue, marks="points", log="y" if x == "group" else "xy", label=GAIN_LABEL, caption=caption)
    yield plot.guide(order, label="the group's order")


def _powers(runs: Runs, values: Estimate, along: str, name: str, subject: str) -> Iterator[Finding]:
    """The power of one setting in each series, in words at the largest d unless that is the setting."""
    if runs.cube.sizes.get(along, 0) >= 3:
        yield {name: (power := values.power(along))}
        largest = {} if along == "d" else {"d": runs.cube.d.max().item()}
        parts = (" for ".join(filter(None, [f"{one:.2f}", named(at)])) for at, one in power.sel(**largest).series())
        yield Answer(
            f"{f'At {named(largest)}, the' if largest else 'The'} power of {along} in {subject} is {'; '.join(parts)}."
        )


@symlab.analysis(needs=[BOTH])
def factor(runs: Runs) -> Iterator[Finding]:
    """Whether the gain of tying is r in every setting."""
    gain, tied, r = searched_gain(runs), runs.median().sel(procedure="tied"), runs.cube.r
    yield {"gain": gain, "over_r": (over_r := gain / r)}
    used = runs.used.any("procedure") & (r > 1)  # Without a symmetry the two procedures are one.
    within = used & (over_r.low >= 1 / FACTOR) & (over_r.high <= FACTOR)
    outside = used & ((over_r.high < 1 / FACTOR) | (over_r.low > FACTOR))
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
        yield _gain_table(runs, gain, "factor")
    else:
        yield Answer(f"{UNTOLD}.")
    yield from _missing(runs, gain)
    x = _swept(runs, "orbits", "batch", "activation", "d", "r", "d")
    caption = "The tied student's median samples (left), and how many times r the untied one needs beyond those."
    right = over_r.only(r > 1).plot(x, col=[], label=f"{GAIN_LABEL}, over $r$", log="x", zero=True)
    right = right.guide(1, label="a factor $r$").shade(1 / FACTOR, FACTOR, label=f"within a factor {FACTOR}")
    yield tied.plot(x, col=[], label="tied samples to recovery", caption=caption, log="xy") | right


@symlab.analysis(needs=[includes("repeats", 1, 2)])
def reuse(runs: Runs) -> Iterator[Finding]:
    """What a second step on each sample saves. Where it saves nothing, an unchanged gain is no evidence."""
    yield {"saving": (saving := runs.median().ratio(repeats=(1, 2)))}
    if runs.study.searches:
        yield runs.table(
            "samples with one step on each, over those with two", {"saving": (saving, ".3g")}, name="saving"
        )
    else:
        yield NO_RATIO
