"""What tying gains beyond the paper's model. Each answer is chosen by its intervals, under a fixed rule."""

from dataclasses import replace

import numpy as np
import xarray as xr

from ...engines.settings import RunSettings
from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import MIN_POINTS, logarithm, power_law
from ...estimates.tables import Cell, Number, Table
from ...estimates.verdicts import FEW_SEEDS
from ...model.activations import correlation
from ..slices import named
from .best_rate import gains
from .runs import Runs
from .scaling import NO_RATIO

FACTOR = 1.5
"""A gain counts as r if it is within this factor of it."""
TEACHERS = 16


def _span(values: xr.DataArray) -> str:
    return f"{float(values.min()):.2f} to {float(values.max()):.2f}"


def _missing(runs: Runs, gain: xr.DataArray) -> list[str]:
    if not runs.study.searches:
        return [NO_RATIO]
    count = int((runs.used.any("procedure") & ~np.isfinite(gain)).sum())
    reasons = "a median is censored or missing, or a rate is not bracketed"
    return [f"In {count} of the settings there is no ratio: {reasons}."] if count else []


def _has_few_seeds(runs: Runs) -> bool:
    return bool((runs.used & (runs.asked.sum("seed") < FEW_SEEDS)).any())


def _near(group: xr.Dataset, guess: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Where the gain's interval lies within FACTOR of a guess, and where it lies wholly outside."""
    low, high = group.gain_low / guess, group.gain_high / guess
    return (low >= 1 / FACTOR) & (high <= FACTOR), (high < 1 / FACTOR) | (low > FACTOR)


def _distinct_directions(run: RunSettings) -> float:
    """r phi(1) / sum_g phi(<g w*, w*>), averaged over some teachers."""
    orbits = (replace(run, seed=seed, width=1).problem().directions()[: run.r] for seed in range(TEACHERS))
    sums = [correlation(run.link, 1, run.link, 1, orbit @ orbit[0]).sum() for orbit in orbits]
    return float(run.r * run.link.variance / np.mean(sums))


def groups(runs: Runs) -> Findings:
    gain, distinct = gains(runs), runs.of_settings(_distinct_directions).sel(procedure="tied", drop=True)
    group = xr.Dataset(runs.interval(gain, "gain") | {"distinct_directions": distinct})
    known = np.isfinite(group.gain)
    misses = [
        (logarithm(gain / guess) ** 2).where(known, 0).sum(known.dims, skipna=False)
        for guess in (runs.cube.r, distinct)
    ]
    group.update(runs.interval(misses[0] - misses[1], "advantage"))
    if not known.any():
        return Findings({"groups": group}, answer=" ".join(["These runs do not tell.", *_missing(runs, group.gain)]))
    if (group.advantage_low > 0 or group.advantage_high < 0) and not _has_few_seeds(runs):
        name, guess = ("number of distinct directions", distinct) if group.advantage > 0 else ("order", runs.cube.r)
        within, outside = _near(group, guess)
        if missed := int(outside.sum()):
            answer = f"Neither: the {name} fits better, but is off by more than a factor {FACTOR} in {missed} settings."
        else:
            answer = f"The {name}." if within.equals(runs.used.any("procedure")) else f"The {name} fits better."
    else:
        answer = "These runs do not tell the order from the number of distinct directions."
    finite = group.gain.where(known)
    detail = (
        f"Over {int(known.sum())} settings, at each procedure's best rate, untied over tied samples is "
        f"{_span(finite / distinct)} times the number of distinct directions, "
        f"and {_span(finite / runs.cube.r)} times the order."
    )
    rows: list[list[Cell]] = [
        [named(at), Number(float(cell.distinct_directions), ".1f"), estimate(cell, "gain", ".3g")]
        for at, cell in runs.cells_of(group, "procedure")
    ]
    table = Table("groups", "untied over tied samples", ["setting", "distinct directions", "gain"], rows)
    return Findings({"groups": group}, [table], answer=" ".join([answer, detail, *_missing(runs, group.gain)]))


def _powers(runs: Runs, group: xr.Dataset, values: xr.DataArray, along: str, name: str, subject: str) -> list[str]:
    """A sentence with the power of one setting in each series, at the largest d unless that is the setting."""
    if runs.cube.sizes.get(along, 0) < MIN_POINTS:
        return []
    group.update(runs.interval(power_law(runs.cube[along], values, runs.used.all("procedure"), along)[0], name))
    largest = {} if along == "d" else {"d": runs.cube.d.max().item()}
    parts = [
        " for ".join(
            filter(None, [str(estimate(cell, name)), named({key: at[key] for key in at if key not in largest})])
        )
        for at, cell in runs.cells_of(group, "procedure", along)
        if largest.items() <= at.items()
    ]
    opening = f"At {named(largest)}, the" if largest else "The"
    return [f"{opening} power of {along} in {subject} is {'; '.join(parts)}."]


def factor(runs: Runs) -> Findings:
    """Whether the factor r holds in every setting of a study."""
    gain, tied = gains(runs), runs.medians.sel(procedure="tied", drop=True)
    group = xr.Dataset(runs.interval(gain, "gain") | runs.interval(gain / runs.cube.r, "over_r"))
    used = runs.used.any("procedure") & (runs.cube.r > 1)  # Without a symmetry the two procedures are one.
    within, outside = (where & used for where in _near(group, runs.cube.r))
    word = "These runs do not tell"
    if not _has_few_seeds(runs) and (outside.any() or (within | ~used).all()):
        word = "Not everywhere" if outside.any() else "Yes"
    if not (np.isfinite(group.gain) & used).any():
        return Findings({"factor": group}, answer=" ".join(["These runs do not tell.", *_missing(runs, group.gain)]))
    shares = group.over_r.where(np.isfinite).where(used)
    answer = (
        f"{word}: at each procedure's best rate, untied over tied samples is {_span(shares)} "
        f"times r, and {int(within.sum())} of {int(used.sum())} intervals lie within a factor {FACTOR} of r."
    )
    sentences = _powers(runs, group, gain, "r", "power_of_r", "that ratio")
    for along in ("d", "orbits"):
        sentences += _powers(runs, group, tied, along, f"tied_power_of_{along}", "the tied samples")
    rows: list[list[Cell]] = [
        [named(at), estimate(cell, "gain", ".3g"), estimate(cell, "over_r")]
        for at, cell in runs.cells_of(group, "procedure")
    ]
    table = Table("factor", "untied over tied samples", ["setting", "gain", "gain / r"], rows)
    return Findings({"factor": group}, [table], answer=" ".join([answer, *sentences, *_missing(runs, group.gain)]))
