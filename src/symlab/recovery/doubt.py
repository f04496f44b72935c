"""How far the rate that a search chose may fall short of the best one.

The search's seeds are resampled, to see by what factor another rate might be better. `rate_doubt` is the root mean
square of that factor's logarithm. Each resample of a median is then divided by a half-normal factor of that size.
"""

import numpy as np

RESAMPLES = 400


def doubt(results: np.ndarray, chosen: int) -> float:
    """The root mean square of log(median at the chosen rate / least median), as the search's seeds are resampled.

    `results` is (seeds, rates): the times, or the final errors, that the search minimised.

    >>> doubt(np.array([[1.0, 5], [2, 6], [3, 7]]), 0)
    0.0
    """
    medians = np.median(results, axis=0)
    rivals = results[:, medians >= medians[chosen]]  # A quicker rate was passed over, since it recovers by chance.
    picks = np.random.default_rng(0).integers(len(results), size=(RESAMPLES, len(results)))
    own, least = np.median(results[picks, chosen], axis=1), np.median(rivals[picks], axis=1).min(1)
    known = (own < np.inf) & (least > 0)
    return float(np.sqrt(np.mean(np.log(own[known] / least[known]) ** 2))) if known.any() else 0.0
