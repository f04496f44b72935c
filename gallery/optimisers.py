"""The test error at which three optimisers settle."""

import numpy as np
from compare import comparison, stationary_error, swept

import symlab


def settled(run):
    """The solution of E = c sqrt(E + sigma^2)."""
    variances = np.repeat([1, 1 / 4], run.d // 2)
    factors = {
        "sign": np.pi / 4 * np.sqrt(variances).sum(),
        "adam": np.sqrt(variances).sum() / 2,
        "sgd": np.sqrt(np.pi / 8) * variances.sum(),
    }
    c = run.step_size * factors[run.optimiser.name]
    return (c**2 + c * np.sqrt(c**2 + 4 * run.noise**2)) / 2


@symlab.analysis
def optimisers(runs):
    runs = swept(runs)
    error, formula = stationary_error(runs, after=20_000), runs.per_cell(settled)
    plot = error.plot("step_size", hue=["optimiser", "loss"], marks="points", label="test error", xlabel="step size")
    yield plot.guide(formula, label="formula")
    yield comparison(runs, "the stationary E", error, formula)
