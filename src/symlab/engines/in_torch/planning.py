"""What the engines in torch do with a run, and what that costs. Planning reads this without loading torch."""

from functools import lru_cache

import numpy as np

from ...formulas import Formula
from ..costs import block_size
from ..optimisers import NamedOptimiser
from ..settings import RunSettings

_FLOP = 2.5e-11
"""The seconds of one operation in a large product of float64 matrices. The other figures here are seconds too."""


def optimiser_memory(run: RunSettings) -> int:
    """How many arrays like the weights the optimiser keeps. A user's is forecast to be like Adam."""
    name = run.optimiser.name if isinstance(run.optimiser, NamedOptimiser) else "adam"
    return {"adam": 2, "muon": 1}.get(name, int(run.momentum > 0))


def commutes_with_rotations(run: RunSettings) -> bool:
    """Whether its optimiser is known to, without running a user's code."""
    return isinstance(run.optimiser, NamedOptimiser) and run.optimiser.name in ("sgd", "muon")


def single_precision(run: RunSettings) -> bool:
    """Whether literal steps multiply by the inputs in float32, as they do where that takes most of their time."""
    if run.engine == "ambient" or min(run.batch, run.width) < 64:
        return False
    lengths = np.ones(1) if run.start_scale is None else run.start_scale(j=np.arange(1, run.width + 1))
    return bool((abs(np.log10(lengths + (lengths == 0))) <= 12).all())


@lru_cache(maxsize=64)
def _shell_sizes(covariance: Formula | None, channels: int) -> np.ndarray:
    if covariance is None:
        return np.array([channels])
    return np.unique(covariance(j=np.arange(1, channels + 1)), return_counts=True)[1]


def _sizes(run: RunSettings) -> tuple[int, float, float, int]:
    """The sites, the mean size of a block, the rows of a block's vectors, and their columns."""
    own_sites, (_, sites) = run.teacher.group.sites, run.frame
    size, compresses = block_size(run), commutes_with_rotations(run)
    if run.student_support and compresses:
        size = sites = max(sites, own_sites)
    rows = size * (run.width + (run.directions if run.imperfection or sites == 1 else run.orbits))
    width = rows + size * run.width * (1 + optimiser_memory(run)) if compresses else run.d
    shells = _shell_sizes(run.covariance, run.d // own_sites) * own_sites / sites
    return sites, size, rows, int(np.minimum(shells, width).sum())


def _shared(run: RunSettings, numbers: float) -> float:
    """A step's parts and optimiser, with so many numbers in a weight."""
    units = run.batch * (run.directions + run.width * run.shifts_used)
    return 2.5e-4 + 8e-9 * units + 1e-9 * numbers * (run.width * (2 + optimiser_memory(run)) + run.directions)


def literal_seconds(run: RunSettings) -> float:
    copies, flop = run.shifts_used, _FLOP / (1 + single_precision(run))
    moved = (copies - 1) * (1 if run.shifts else min(2 * run.width / run.batch, 1))
    each_input = 3e-9 + 2 * flop * (run.directions + 2 * run.repeats * copies * run.width) + 1e-8 * moved
    return run.d * each_input + run.repeats * _shared(run, run.d) / run.batch


def input_free_seconds(run: RunSettings) -> float:
    sites, size, rows, columns = _sizes(run)
    rank, copies = min(rows, columns), run.r + run.student.group.order
    factors = sites / size * (1e-5 + columns * rows * (1e-8 + 30 * _FLOP * rank))
    each_sample = sites * rows * (1e-8 + _FLOP * (12 * rank + 2 * copies))
    return each_sample + (6e-4 * min(size, 2) + factors + _shared(run, sites * columns)) / run.batch


def literal_megabytes(run: RunSettings) -> float:
    samples = max(run.batch, 64) + 2 * (run.training_rows if run.data else 0)
    vectors = 2 * samples + 2 * run.batch * run.shifts_used + 8 * run.directions + 8 * run.width + 3 * run.shifts_used
    return 450 + 8e-6 * (run.d * vectors + 10 * run.batch * run.width * run.shifts_used)


def input_free_megabytes(run: RunSettings) -> float:
    sites, size, rows, columns = _sizes(run)
    setting_up = 6 * run.d * rows / size + sites * size * (run.r + run.student.group.order)
    step = sites * columns * (12 * run.width + 6 * run.directions) + 6 * run.batch * sites * rows
    return 450 + 8e-6 * (setting_up + step + 10 * run.batch * (run.directions + run.width * run.shifts_used))
