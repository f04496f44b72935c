"""The test error at which SGD settles, next to its teacher."""

import numpy as np
from compare import comparison, stationary_error, swept

import symlab


def against(runs, curvature):
    """Hold E against eta sigma^2 T / (1 - eta T), where T is the curvature."""
    run = runs.settings()[0]
    eta = run.step_size * run.d
    error = stationary_error(runs, after=600 * run.d)
    formula = eta * run.noise**2 * curvature / (1 - eta * curvature)
    yield error.plot("width", marks="points", label="test error", log="", zero=True).guide(formula, label="formula")
    yield comparison(runs, "the stationary E", error, formula)


@symlab.analysis
def extra_units(runs):
    teachers = runs.settings()[0].orbits
    yield from against(swept(runs), (runs.cube.width - teachers + teachers / np.sqrt(3)) / np.pi)


@symlab.analysis
def trained_readout(runs):
    width, d = runs.cube.width, runs.settings()[0].d
    yield from against(swept(runs), 1 / (np.sqrt(3) * np.pi * width) + width / (6 * d))
