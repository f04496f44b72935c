"""The shells of a covariance: the sets of channels of equal variance, within which rotations change nothing."""

from functools import lru_cache

import numpy as np

from ..formulas import Formula
from .optimisers import SGD
from .settings import RunSettings


@lru_cache(maxsize=8)
def _shells(covariance: Formula, channels: int, least: float) -> tuple[list[np.ndarray], np.ndarray]:
    _, which, sizes = np.unique(covariance(j=np.arange(1, channels + 1)), return_inverse=True, return_counts=True)
    shells = [np.flatnonzero(which == shell) for shell in np.flatnonzero(sizes > least)]
    return shells, np.flatnonzero(sizes[which] <= least)


def can_compress(run: RunSettings) -> bool:
    """Whether the compiled kernel's run commutes with the rotations of each shell."""
    return run.optimiser == SGD and not (run.data or run.student_support)


def shells_of(run: RunSettings) -> tuple[list[np.ndarray], np.ndarray]:
    """The shells that the compiled kernel gains by compressing, and all the other channels."""
    sites, teachers = run.teacher.group.sites, run.directions if run.imperfection or run.frame[1] == 1 else run.orbits
    return _shells(
        run.covariance, run.d // sites, (teachers + run.moving_vectors + run.block_samples) * run.frame[1] / sites
    )
