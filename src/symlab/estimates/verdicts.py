"""The rules by which a measurement is held against a claim.

Each rule gives a band around the prediction. A claim is consistent if the whole interval lies in the band, inconsistent
if none of it does, and inconclusive otherwise, or if there is no interval.
"""

import math
from typing import NamedTuple

VERDICTS = ("consistent", "inconclusive", "inconsistent")
FEW_SEEDS = 5
"""With fewer seeds than this, a bootstrap interval is too narrow to decide anything."""


class Rule(NamedTuple):
    below: float
    above: float
    wording: str

    def stated(self, prediction: float) -> str:
        side = "at most " if self.below == math.inf else "at least " if self.above == math.inf else ""
        return "-" if math.isnan(prediction) else f"{side}{prediction:.3g}"

    def verdict(self, prediction: float, low: float, high: float) -> str:
        """
        >>> [POWER.verdict(3, *interval) for interval in [(2.92, 3.05), (2.95, 3.2), (3.2, 3.3), (math.nan, math.nan)]]
        ['consistent', 'inconclusive', 'inconsistent', 'inconclusive']
        """
        floor, ceiling = prediction - self.below, prediction + self.above
        if floor <= low and high <= ceiling:
            return "consistent"
        return "inconsistent" if high < floor or low > ceiling else "inconclusive"

    def seeds_factor(self, prediction: float, value: float, low: float, high: float) -> float:
        """How many times the seeds would clear the band's edges, if the estimate stayed where it is.

        >>> round(POWER.seeds_factor(0, 0.05, -0.05, 0.15), 6)
        4.0
        """
        edges = (edge for edge in (prediction - self.below, prediction + self.above) if low <= edge <= high)
        return max((((high if edge > value else low) - value) / (edge - value or 1e-12)) ** 2 for edge in edges)


class _Spread(Rule):
    """The rule for a value that is itself one draw from the measured distribution."""

    def verdict(self, prediction: float, low: float, high: float) -> str:
        return "consistent" if low <= prediction <= high else "inconsistent" if low <= high else "inconclusive"


POWER = Rule(0.1, 0.1, "within 0.1 of a power")
GROWTH = Rule(math.inf, 0.1, "at most 0.1 above an upper bound on a power")
DECAY = Rule(0.1, math.inf, "at most 0.1 below a lower bound on a power")
CHANCE = Rule(0.15, 0.15, "within 0.15 of a probability")
BOUND = Rule(math.inf, 0, "at or below an upper bound")
FLOOR = Rule(0, math.inf, "at or above a lower bound")
READING = Rule(0.1, 0.1, "within 10% of a value read from a published plot")
IDENTITY = Rule(0, 1e-6, "within 1e-6, the precision of stored curves, for an identity")
RULES = (POWER, GROWTH, DECAY, CHANCE, BOUND, FLOOR, READING, IDENTITY)
ONE_DRAW = _Spread(0, 0, "a published estimate lies within the spread of such estimates")
