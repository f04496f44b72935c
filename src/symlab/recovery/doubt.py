"""How far the rate that a search chose may fall short of the best one."""

import numpy as np

RESAMPLES = 400


def _completed_medians(results: np.ndarray, chosen: int) -> np.ndarray:
    """A rate that was cut has no median. It is slower than the chosen one by as much as its quickest runs are."""
    medians, best = np.median(results, axis=0), np.sort(results[:, chosen])
    for place in np.flatnonzero(medians == np.inf):
        if (ended := np.sort(results[np.isfinite(results[:, place]), place])).size:
            medians[place] = medians[chosen] * max(ended[-1] / best[len(ended) - 1], 1)
    return medians


def doubt(results: np.ndarray, chosen: int) -> float:
    """The root mean square of log(median at the rate chosen / least median), as the search's seeds are resampled.

    `results` is (seeds, rates): the times, or the final errors, that the search minimised.

    >>> doubt(np.array([[1.0, 5], [2, 6], [3, 7]]), 0)
    0.0
    """
    if not 0 < np.median(results[:, chosen]) < np.inf:
        return 0.0
    with np.errstate(divide="ignore"):
        medians = _completed_medians(results, chosen)
    rivals = np.flatnonzero((medians >= medians[chosen]) & (medians < np.inf))  # Any quicker one recovers by chance.
    picks = np.random.default_rng(0).integers(len(results), size=(RESAMPLES, len(results)))
    resampled = np.median(results[:, rivals][picks], axis=1)
    winners = np.where(resampled.min(1) < np.inf, rivals[resampled.argmin(1)], chosen)
    return float(np.sqrt(np.mean(np.log(medians[winners] / medians[chosen]) ** 2)))
