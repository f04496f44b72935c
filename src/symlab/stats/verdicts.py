"""The rules by which a measurement is held against a claim.

Each rule gives a band around the prediction. A claim is consistent if the whole interval lies in the band, inconsistent
if none of it does, and inconclusive otherwise, or if there is no interval.
"""

import math
from typing import NamedTuple


class Rule(NamedTuple):
    below: float
    above: float
    wording: str

    def stated(self, prediction: float) -> str:
        side = "at most " if self.below == math.inf else "at least " if self.above == math.inf else ""
        return "-" if math.isnan(prediction) else f"{side}{prediction:.3g}"

    def verdict(self, prediction: float, low: float, high: float) -> str:
        """
        >>> [POWER.verdict(3, *interval) for interval in [(2.8, 3.2), (2.9, 3.3), (3.3, 3.6), (math.nan, math.nan)]]
        ['consistent', 'inconclusive', 'inconsistent', 'inconclusive']
        """
        floor, ceiling = prediction - self.below, prediction + self.above
        if floor <= low and high <= ceiling:
            return "consistent"
        return "inconsistent" if high < floor or low > ceiling else "inconclusive"


POWER = Rule(0.25, 0.25, "within 0.25 of a power")
GROWTH = Rule(math.inf, 0.25, "at most 0.25 above a bound on a power")
CHANCE = Rule(0.15, 0.15, "within 0.15 of a probability")
BOUND = Rule(math.inf, 0, "at or below an upper bound")
FLOOR = Rule(0, math.inf, "at or above a lower bound")
READING = Rule(0.1, 0.1, "within 10% of a value read from a published plot")
IDENTITY = Rule(0, 1e-6, "within 1e-6, the precision of stored curves, for an identity")
RULES = (POWER, GROWTH, CHANCE, BOUND, FLOOR, READING, IDENTITY)
