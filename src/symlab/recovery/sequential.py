"""Rules for the next round of an experiment. They look at widths and brackets, and never at a prediction.

New seeds go where they narrow the interval most for their price, which is the mean length of the runs so far, times
16 + r. That rule is fixed, so the seeds do not depend on the machine. The procedures at one size get the same seeds.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..engines.recorder import check_of

MAX_RUNGS = 20
"""How far a search goes from its first rung, either way. Two rungs double the rate."""
BLIND_RUNGS = 8
"""How far down it goes while nothing recovers, with no sign that a smaller rate helps."""
PROGRESS = 0.7
"""Such a sign: runs fall short of their goal by less than this share of what they did at four times the rate."""
MARGIN = 1.05
"""How far past the best median a new rung is followed. Its two middle seeds then seldom need a round of their own."""
MAX_GROWTH = 4
"""The most that a seed count grows in one round: a width that rests on few seeds is itself uncertain."""


def rate_at(rung: int) -> float:
    """
    >>> [rate_at(rung) for rung in range(-1, 4)]
    [0.71, 1.0, 1.4, 2.0, 2.8]
    """
    return float(f"{2 ** (rung / 2):.2g}")


def best_rung(times: Mapping[int, float]) -> int:
    return min(sorted(times), key=times.__getitem__)


def _towards_recovery(first: int, shortfalls: Mapping[int, float]) -> tuple[int, tuple[int, ...]]:
    """The rung from which to go on while nothing recovers, and the steps from it. Each step down costs more."""
    lowest, highest = min(shortfalls), max(shortfalls)
    if shortfalls[highest] < PROGRESS * shortfalls.get(highest - 4, 0):
        return highest, (2, 4)
    closer = shortfalls[lowest] <= PROGRESS * shortfalls.get(lowest + 4, 0) and shortfalls[lowest] > 0
    return lowest, (-2, -4) if closer or lowest > first - BLIND_RUNGS else ()


def next_rungs(first: int, times: Mapping[int, float], shortfalls: Mapping[int, float]) -> list[int]:
    """Double or halve the rate until the least time lies inside, and then try the rungs beside it. None ends it.

    `shortfalls` says how far the runs at each rung stayed from their goal, and is +inf where they diverged.
    """
    if not times:
        return [first, first + 2, first + 4]
    best = best_rung(times)
    steps: tuple[int, ...] = (-2, -4) if best == min(times) else (2, 4) if best == max(times) else (-1, 1)
    if times[best] == 0:  # The start is past the goal.
        return []
    if times[best] == math.inf:
        best, steps = _towards_recovery(first, shortfalls)
        steps += (first + 6 - best,)  # The budget may be too short for all the rates below it.
    return sorted(rung for rung in {best + step for step in steps} - times.keys() if abs(rung - first) <= MAX_RUNGS)


def deciding_budget(best: float, times: np.ndarray | None) -> float:
    """The budget within which a rung either shows its median, or shows that this is above `best`.

    `times` are its seeds' so far, with +inf where censored. A median is the mean of the two middle times, so if the
    lower one is below `best`, the upper one must be as far above. A passage counts only once it has been checked.

    >>> [deciding_budget(100, np.array([60, lower, np.inf, np.inf])) for lower in (np.inf, 80)]
    [125.0, 150.0]
    """
    if times is None:
        return float(check_of(MARGIN * best))
    lower = np.sort(times)[(len(times) - 1) // 2]
    return float(check_of(2 * best - min(lower, best)))


def next_counts(
    sizes: Sequence[float], counts: Sequence[int], costs: Sequence[float], excess: float, most: int
) -> list[int]:
    """Seeds at each size for a slope whose interval is `excess` times too wide. The same counts end the rounds.

    The slope's variance is in proportion to sum_i w_i^2 / n_i, where w_i is log size i less the mean of those.

    >>> next_counts([10, 100, 1000], [20, 20, 20], [1, 1, 9], 1.3, 500)
    [74, 20, 25]
    """
    weights, seeds = (np.log(sizes) - np.log(sizes).mean()) ** 2, np.array(counts)
    if excess <= 1:
        return list(counts)
    target, limits = (weights / seeds).sum() / (1.1 * excess**2), np.minimum(MAX_GROWTH * seeds, most)
    while (weights / seeds).sum() > target:
        gains = weights / seeds**2 / costs * (seeds < limits) * (weights > 1e-3 * weights.max())
        # Once the cheap sizes are full for this round, a costly one waits for the next, unless it is now the best buy.
        if not gains.any() or gains.max() < (weights / seeds**2 / costs * (seeds < most)).max() / MAX_GROWTH:
            break
        best = gains.argmax()
        seeds[best] = min(math.ceil(1.05 * seeds[best]), limits[best])
    return seeds.tolist()
