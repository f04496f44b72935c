"""`rate: best`: which rates each round of one search trains, and how far.

A rate is trained only until it is sure to have lost, and the search moves on only when each rate has a median or has
lost. So it tries and chooses the same rates as it would with whole budgets. Runs with `recovery: never` are not cut,
and nor are neighbours of the best rate that could recover by chance.

1. It opens with the power of two nearest to where theory's noise rivals the drift, and with twice and four times that.
   Without theory, it opens at a step size of batch / (8 d).
2. It doubles or halves the rate, up to a factor of 1000, until the best one has a worse one on each side. It then tries
   the rates sqrt(2) to either side.
3. If nothing recovers, it tries from a sixteenth of its first rate to eight times that rate. It goes further only while
   that brings the runs closer to the threshold.

Until some rate has a median, the budget grows in three rounds: twice theory's time, eight times that time, and the
study's own budget. Without theory they are a sixteenth, a quarter and all of the study's budget.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from .design import Choice, Combination, Design
from .premises import is_luck
from .sequential import best_rung, deciding_budget, next_rungs, rate_at


@dataclass
class Rung:
    """One rate, and what the search's seeds have shown at it."""

    trial: Combination  # with its whole budget, on which a schedule may depend
    budget: float = 0  # the part of that which the search has given it
    times: np.ndarray | None = None
    median: float = math.inf  # +inf if it is censored, or chance
    shortfall: float = math.inf
    lucky: bool = False

    def by_chance(self, samples: float) -> bool:
        return is_luck(self.trial.settings, samples, self.trial.settings.rho[-1])

    def extend(self, samples: float) -> bool:
        """Allow so many samples, in whole batches and within the whole budget. Return whether that is more."""
        batch, before = self.trial.settings.batch, self.budget
        self.budget = max(before, float(min(np.ceil(samples / batch) * batch, self.trial.budget)))
        return self.budget > before

    def record(self, times: list[float], shortfalls: list[float]) -> None:
        self.times, self.median, self.shortfall = np.array(times), float(np.median(times)), float(np.median(shortfalls))
        if 0 < self.median < math.inf and self.by_chance(self.median):
            self.median, self.shortfall, self.lucky = math.inf, math.inf, True


def _opening_budgets(asked: Combination) -> list[float]:
    """The budgets to try while there is no median to beat. Too little costs a round, and too much costs samples."""
    run = asked.settings
    if not run.has_theory:
        return [asked.budget / 16, asked.budget / 4]
    # The best median is seldom far above the drift's time at the rivalling rate. Two digits agree on every platform.
    expected = float(f"{run.typical_samples * run.rate / run.rivalling_rate:.1e}")
    return [2 * expected, 8 * expected]


class Search:
    """Seeks the rate with the least median time to a lasting passage of the last threshold, if that is not chance.

    Where `recovery` is never, the final test error takes the place of that time.
    """

    def __init__(self, study: Design, asked: Combination) -> None:
        self.study, self.asked = study, asked
        self.rungs: dict[int, Rung] = {}

    @property
    def _medians(self) -> dict[int, float]:
        return {place: rung.median for place, rung in self.rungs.items()}

    def _needed(self, place: int) -> float:
        """The samples that a rung without a median needs next."""
        rung, best = self.rungs[place], best_rung(self._medians)
        if self.asked.settings.recovery == "never":  # Nothing short of a run's end tells its final error.
            return math.inf
        if self.rungs[best].median == math.inf:
            reached = max(each.budget for each in self.rungs.values())
            return next((budget for budget in _opening_budgets(self.asked) if budget > reached), math.inf)
        if abs(place - best) == 1 and rung.by_chance(rung.trial.budget):
            return math.inf  # A neighbour that recovers by chance is no bracket, and only its median tells if it does.
        return deciding_budget(self.rungs[best].median, rung.times)

    def _extend(self) -> list[Rung]:
        unknown = (place for place, rung in self.rungs.items() if rung.median == math.inf and not rung.lucky)
        needs = {place: self._needed(place) for place in unknown}
        return [self.rungs[place] for place, samples in needs.items() if self.rungs[place].extend(samples)]

    def next_round(self) -> list[Rung]:
        """The rungs to train up to their new budgets, and to record before the next call. None ends the search."""
        if undecided := self._extend():
            return undecided
        first = round(2 * math.log2(self.asked.values[self.study.searched]))
        for place in next_rungs(first, self._medians, {place: rung.shortfall for place, rung in self.rungs.items()}):
            with suppress(ValueError):  # A rate that needs too many samples is refused.
                self.rungs[place] = Rung(self.study.at_rate(self.asked, rate_at(place)))
        return self._extend()

    def choice(self, *, searching: bool) -> Choice:
        places, best = sorted(self.rungs), best_rung(self._medians)
        tried, budgets = [rate_at(place) for place in places], [self.rungs[place].budget for place in places]
        choice = Choice(self.asked.values[self.study.searched], len(self.asked.seeds), tried, searching, False, budgets)
        if searching or not 0 < self.rungs[best].median < math.inf:  # No rate learns, or none needs to.
            return choice
        bracketed = all(place in self.rungs and not self.rungs[place].lucky for place in (best - 1, best + 1))
        return choice._replace(rate=rate_at(best), bracketed=bracketed)
