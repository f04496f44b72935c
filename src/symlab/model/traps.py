"""The mean of the teacher's orbit, at which a weight can be caught. docs/beyond.md states the criterion."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .blocks import blocks_of
from .groups import Group
from .links import Link


class OrbitMean(NamedTuple):
    """For a feature that is spread at random over many channels."""

    overlap: float  # that the mean has with every direction
    crowding: float  # mu: the largest multiplicity over dimension of a non-trivial part, over that of the trivial part

    def instability(self, link: Link) -> float:
        """Below 1, the mean is a local maximum of the correlation. For the link h_p this is (p - 1) mu."""
        slope = link.phi_slope_powers
        bend = self.overlap * np.polyval(np.polyder(slope), self.overlap) / np.polyval(slope, self.overlap)
        return round(float(bend) * self.crowding, 9)


@lru_cache(maxsize=64)
def orbit_mean(group: Group) -> OrbitMean | None:
    """None if the mean is zero, or is the feature itself.

    >>> [round(each, 3) for each in orbit_mean(Group.of("symmetric", 120))]
    [0.447, 0.25]
    """
    if group.order == 1 or group.negates:
        return None
    if group.family in ("cyclic", "torus"):
        return OrbitMean(group.order**-0.5, 1)
    blocks = blocks_of(group, group.sites)
    characters = [np.trace(own) for own in blocks.matrices(group)]
    whole, moved = sum(characters), [each for each in characters if not np.allclose(each, 1)]
    site_orbits = float(np.mean(whole))
    crowding = max(float(np.mean(whole * each) / each[0]) for each in moved) / site_orbits
    return OrbitMean(float(np.sqrt(site_orbits / group.sites)), round(crowding, 12))
