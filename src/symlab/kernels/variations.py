"""Variations on the paper's SGD, and the extra randomness that they need. Every engine draws it from here."""

from typing import NamedTuple

import numpy as np

from .draws import PADDING, fill_normals, fill_uniforms
from .jit import entry


class Variation(NamedTuple):
    batch: int
    squared: bool
    tied: bool  # under the squared loss, a tied network has one residual for all its shifts
    noise: float
    shifts: int  # how many of the r shifts each sample uses, or 0 for no choice
    errors: np.ndarray  # one block of standard normals, for the labels
    picks: np.ndarray  # one block of uniforms, `shifts` for each sample
    chosen: np.ndarray  # (r,): the current sample's shifts come first


@entry
def draw_variation(variation: Variation, key: int, block: int) -> None:
    """Draw from branches of the stream that plain SGD leaves alone, so that its samples stay the same."""
    if variation.noise:
        fill_normals(key, block, 5, variation.errors, len(variation.errors) - PADDING)
    if variation.shifts:
        fill_uniforms(key, block, 6, variation.picks, len(variation.picks) - PADDING)


@entry
def choose_shifts(variation: Variation, sample: int) -> None:
    """A uniform subset, by the first steps of a Fisher-Yates shuffle."""
    chosen, r = variation.chosen, len(variation.chosen)
    for k in range(r):
        chosen[k] = k
    for k in range(variation.shifts):
        other = min(k + int(variation.picks[sample * variation.shifts + k] * (r - k)), r - 1)
        chosen[k], chosen[other] = chosen[other], chosen[k]
