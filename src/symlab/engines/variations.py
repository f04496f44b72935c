"""A run's variations on the paper's SGD, in the form that kernels take."""

import numpy as np

from ..kernels.draws import PADDING
from ..kernels.variations import Variation
from .settings import RunSettings


def variation_of(settings: RunSettings, block: int) -> Variation:
    return Variation(
        batch=settings.batch,
        squared=settings.loss == "squared",
        tied=settings.procedure == "tied",
        noise=float(settings.noise),
        shifts=settings.shifts,
        errors=np.zeros(block + PADDING, np.float32),
        picks=np.zeros(block * settings.shifts + PADDING, np.float32),
        chosen=np.arange(settings.r),
    )
