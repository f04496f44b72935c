"""A run's variations on the paper's SGD, in the form that kernels take."""

import math

import numpy as np

from ..kernels.draws import PADDING
from ..kernels.general import Pace
from ..kernels.variations import Variation
from ..model.theory import typical_start, typical_time
from .settings import RunSettings


def variation_of(settings: RunSettings, block: int) -> Variation:
    return Variation(
        batch=settings.batch,
        squared=settings.loss == "squared",
        tied=settings.method.shares_weights,
        noise=float(settings.noise),
        shifts=settings.shifts,
        errors=np.zeros(block + PADDING, np.float32),
        picks=np.zeros(block * settings.shifts + PADDING, np.float32),
        chosen=np.arange(settings.student_r or settings.r),
    )


def pace_of(settings: RunSettings) -> Pace:
    """Half of the leaps are spread evenly over a typical run, and half over the logarithm of the leading overlap.

    The typical run is the one to 0.5, whatever rho is, so that rho does not change the path.
    """
    d, directions, link, half = settings.d, settings.directions, settings.drift_link, settings.leaps / 2
    time = typical_time(d, directions, link, 0.5, link.quadratic) * max(settings.shifts_used / settings.r, 1)
    growth = max(math.log(0.5 / typical_start(d, directions)), 1)
    return Pace(half / time, half / growth, settings.samples_per_time, link.phi_slope_powers)
