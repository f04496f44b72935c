"""`rate: best` and `precision`: what a study asks for next, given the runs that it has.

The rounds are replayed from the first, and each looks only at its own runs and earlier ones. So a study ends the same
however it was interrupted, whatever else the store holds, and whatever its runs are forecast to cost.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from ..estimates.runs import Runs
from ..kinds.stacking import Position, stack
from ..store.runs import Run, RunStore
from .design import Choice, Combination, Design
from .search import Search
from .sequential import next_counts
from .variables import judged_by, within_budget

_REMEMBERED = 2**18


class Outcome(NamedTuple):
    """What the rounds need to know of one run, within its budget."""

    times: np.ndarray  # to recovery, at each threshold. A run that never ends is judged by its final test error
    shortfall: float = 1  # how far its second half stayed from its goal; +inf if it diverged


OutcomeOf = Callable[[Run], Outcome | None]
_outcomes: dict[tuple[str, str, float], Outcome] = {}


def _shortfall(run: Run, values: dict[str, np.ndarray]) -> float:
    if (values["status"] == "diverged").any():
        return math.inf
    late = values["curve_samples"] >= values["curve_samples"][-1] / 2
    if run.settings["recovery"] in ("error", "never") and "curve_error" in values:
        return float(np.median(values["curve_error"][late]))
    scores = values["curve_projection" if run.settings["recovery"] == "subspace" else "curve_overlap"]
    goal = 1 if run.settings["recovery"] == "error" else run.settings["rho"][-1]
    return max(goal - float(np.median(scores[late])), 0)


def outcomes_in(store: RunStore) -> OutcomeOf:
    def outcome_of(run: Run) -> Outcome | None:
        if not (shard := store.find(run)):
            return None
        if (key := (shard.checksum, run.hash, run.budget)) not in _outcomes:
            if len(_outcomes) > _REMEMBERED:
                _outcomes.clear()
            values = within_budget(store.read(run, shard).arrays, run.budget)
            judged = values[judged_by(run.settings["recovery"])]
            _outcomes[key] = Outcome(np.atleast_1d(judged), _shortfall(run, values))
        return _outcomes[key]

    return outcome_of


def _all_outcomes(study: Design, at: Combination, seeds: Iterable[int], outcome_of: OutcomeOf) -> list[Outcome] | None:
    found = []
    for run in study.runs_of(at, seeds):
        if (outcome := outcome_of(run)) is None:
            return None
        found.append(outcome)
    return found


def _search(study: Design, asked: Combination, outcome_of: OutcomeOf) -> Choice:
    search = Search(study, asked)
    while rungs := search.next_round():
        for rung in rungs:
            found = _all_outcomes(study, rung.trial._replace(budget=rung.budget), study.searching_seeds, outcome_of)
            if found is None:
                return search.choice(searching=True)
            rung.record([outcome.times[-1] for outcome in found], [outcome.shortfall for outcome in found])
    return search.choice(searching=False)


def _half_width(study: Design, cells: list[Combination], times: list[np.ndarray]) -> float:
    """The widest interval among the procedures and thresholds that have an exponent, as the group `fit` gives it."""
    widths = [0.0]
    for procedure in {cell.point["procedure"] for cell in cells}:
        own = [
            (cell.point, values)
            for cell, values in zip(cells, times, strict=True)
            if cell.point["procedure"] == procedure
        ]
        by_size: dict[Position, np.ndarray] = {(place,): values for place, (_, values) in enumerate(own)}
        labels = {name: ("d", [point[name] for point, _ in own]) for name in ("d", "r", "group")}
        samples = xr.DataArray(stack((len(own),), by_size, float, np.nan), labels, ("d", "seed", "rho"))
        cube = xr.Dataset({"recovery_samples": samples, "status": xr.where(samples.isnull(), "unused", "done")})
        power = Runs(cube, **study.fit.model_dump()).median().power("d")
        widths += ((power.high - power.low) / 2).fillna(np.inf).values[power.value.notnull().values].tolist()
    return max(widths)


def _price(cell: Combination, times: np.ndarray) -> float:
    """What one more seed costs, by a fixed rule: the mean steps of the runs so far, times 16 + r."""
    run = cell.settings
    steps = np.minimum(times[:, -1], cell.budget).mean() if run.exact else run.leaps
    return float(max(steps, 1000) * (16 + run.r))


def _sharpen(study: Design, cells: list[Combination], outcome_of: OutcomeOf) -> list[int]:
    """The seeds of each cell of one series. The procedures at one size have the same."""
    assert study.precision
    sizes = sorted({cell.point["d"] for cell in cells})
    places = [sizes.index(cell.point["d"]) for cell in cells]
    counts = [max(len(cell.seeds) for cell in cells if cell.point["d"] == d) for d in sizes]
    times = [np.zeros((0, len(cell.settings.rho))) for cell in cells]
    while True:
        for index, (cell, place) in enumerate(zip(cells, places, strict=True)):
            if (more := _all_outcomes(study, cell, range(len(times[index]), counts[place]), outcome_of)) is None:
                return [counts[place] for place in places]
            times[index] = np.vstack([times[index], *(outcome.times for outcome in more)])
        excess = min(_half_width(study, cells, times) / study.precision, 10)
        prices = np.bincount(places, list(map(_price, cells, times))).tolist()
        if (following := next_counts(sizes, counts, prices, excess, study.max_seeds)) == counts:
            return [counts[place] for place in places]
        counts = following


def replay(study: Design, outcome_of: OutcomeOf, earlier: Sequence[Choice] = ()) -> list[Choice]:
    """A choice for each combination, up to the first round that lacks a result.

    `earlier` has the choices in the study's stored cube. Its seeds are kept, even if another release chose them.
    """
    asked, series = study.asked_combinations, defaultdict(list)
    choices = [
        _search(study, each, outcome_of) if study.searches else Choice(each.values[study.searched], len(each.seeds), [])
        for each in asked
    ]
    for index, each in enumerate(asked if study.precision else []):
        series[tuple(each.point[name] for name in study.axes if name not in ("d", "procedure", "seed"))].append(index)
    for members in series.values():
        if any(choices[index].searching for index in members):
            continue
        cells = [study.at_rate(asked[index], choices[index].rate) for index in members]
        if earlier and all(earlier[index].rate == choices[index].rate for index in members):
            cells = [cell._replace(seeds=range(earlier[i].seeds)) for cell, i in zip(cells, members, strict=True)]
        for index, count in zip(members, _sharpen(study, cells, outcome_of), strict=True):
            choices[index] = choices[index]._replace(seeds=count)
    return choices
