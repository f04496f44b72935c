"""`rate: best` and `precision`: what a study asks for next, given the runs that it has.

Nothing of this is stored. The rounds are replayed from the first, and each looks only at its own runs and earlier ones,
so a study ends the same however it was interrupted, and whatever else the store holds.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import xarray as xr

from ...stats.bootstrap import Bootstrap
from ...stats.power_laws import power_law
from ...stats.sequential import best_rung, next_counts, next_rungs, rate_at
from ...store.runs import Run, RunStore, Shard
from ...store.shards import read_shard
from .design import Choice, Combination, Design
from .premises import is_luck
from .resampling import over_seeds

TimesOf = Callable[[Run], np.ndarray | None]
"""A run's recovery times, for each threshold, or None if it has no result."""


@lru_cache(maxsize=2**18)
def _stored_times(shard: Shard) -> np.ndarray:
    return read_shard(shard.path)["recovery_samples"].copy()


def times_in(store: RunStore) -> TimesOf:
    return lambda run: _stored_times(shard) if (shard := store.find(run)) else None


def _times(study: Design, combination: Combination, seeds: Iterable[int], times_of: TimesOf) -> np.ndarray | None:
    """(seeds, thresholds), within the budget."""
    found = []
    for seed in seeds:
        if (times := times_of(study.run_of(combination, seed))) is None:
            return None
        found.append(np.where(times <= combination.budget, times, math.inf))
    return np.reshape(found, (-1, len(combination.settings.rho)))


def _search(study: Design, asked: Combination, times_of: TimesOf) -> Choice:
    """The rate with the least median time to the last threshold, among those whose recoveries are not chance."""
    first, times, lucky = round(2 * math.log2(asked.point["rate"])), dict[int, float](), set[int]()
    while rungs := next_rungs(first, times):
        tried = [rate_at(rung) for rung in sorted([*times, *rungs])]
        for rung in rungs:
            trial = study.at_rate(asked, rate_at(rung))
            if (found := _times(study, trial, study.searching_seeds, times_of)) is None:
                return Choice(asked.point["rate"], len(asked.seeds), tried, searching=True)
            times[rung] = float(np.median(found[:, -1]))
            if times[rung] < math.inf and is_luck(trial.settings, max(times[rung], 1), trial.settings.rho[-1]):
                times[rung], lucky = math.inf, lucky | {rung}
    best = best_rung(times)
    if times[best] == math.inf:  # No rate learns, and the lowest would only cost the most.
        return Choice(asked.point["rate"], len(asked.seeds), tried)
    return Choice(rate_at(best), len(asked.seeds), tried, bracketed={best - 1, best + 1} <= times.keys() - lucky)


def _half_width(study: Design, cells: list[Combination], times: list[np.ndarray]) -> float:
    """The widest among the procedures and thresholds that have an exponent, as the group `fit` will give it."""
    bootstrap, widths = Bootstrap(study.fit.resamples, study.fit.confidence), [0.0]
    for procedure in {cell.point["procedure"] for cell in cells}:
        medians = {}
        for cell, values in zip(cells, times, strict=True):
            if cell.point["procedure"] == procedure:
                labels = {name: cell.point[name] for name in ("d", "r", "group")}
                samples = xr.DataArray(values, labels, ("seed", "rho"))
                medians[labels["d"]] = over_seeds(bootstrap, samples, samples >= 0).reset_coords(drop=True)
        d = xr.DataArray(list(medians), dims="d")
        fit = bootstrap.interval(power_law(d, xr.concat(list(medians.values()), "d"), d > 0, "d")[0], "e")
        widths += ((fit["e_high"] - fit["e_low"]) / 2).fillna(np.inf).values[fit["e"].notnull().values].tolist()
    return max(widths)


def _sharpen(study: Design, cells: list[Combination], times_of: TimesOf) -> list[int]:
    """The seeds of each cell of one series. The procedures at one size have the same."""
    assert study.precision
    sizes = sorted({cell.point["d"] for cell in cells})
    places = [sizes.index(cell.point["d"]) for cell in cells]
    # Forecasts, and not measured times, which would differ from one machine to the next.
    costs = np.bincount(places, [study.run_of(cell, 0).cost.seconds for cell in cells]).tolist()
    counts = [max(len(cell.seeds) for cell in cells if cell.point["d"] == d) for d in sizes]
    times = [np.zeros((0, len(cell.settings.rho))) for cell in cells]
    while True:
        for index, (cell, place) in enumerate(zip(cells, places, strict=True)):
            if (more := _times(study, cell, range(len(times[index]), counts[place]), times_of)) is None:
                return [counts[place] for place in places]
            times[index] = np.concatenate([times[index], more])
        excess = min(_half_width(study, cells, times) / study.precision, 10)
        if (following := next_counts(sizes, counts, costs, excess, study.max_seeds)) == counts:
            return [counts[place] for place in places]
        counts = following


def replay(study: Design, times_of: TimesOf) -> list[Choice]:
    """For each combination, up to the first round that lacks a result."""
    asked, series = study.asked_combinations, defaultdict(list)
    choices = [
        _search(study, each, times_of) if study.searches else Choice(each.point["rate"], len(each.seeds), [])
        for each in asked
    ]
    for index, each in enumerate(asked if study.precision else []):
        series[tuple(each.point[name] for name in study.axes if name not in ("d", "procedure", "seed"))].append(index)
    for members in series.values():
        if not any(choices[index].searching for index in members):
            cells = [study.at_rate(asked[index], choices[index].rate) for index in members]
            for index, count in zip(members, _sharpen(study, cells, times_of), strict=True):
                choices[index] = choices[index]._replace(seeds=count)
    return choices
