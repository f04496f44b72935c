"""Your own code. An edit to a function makes new results, and an edit to a comment does not."""

from collections.abc import Iterator

import numpy as np

import symlab


@symlab.measure
def spread(state: symlab.State) -> float:
    """A measure is recorded along each run, here as `curve_spread`."""
    return float(state.overlaps.std())


@symlab.analysis
def slowest(runs: symlab.Runs) -> Iterator[symlab.Finding]:
    """An analysis turns a study's runs into estimates with intervals, tables, verdicts and plots."""
    slow = runs.quantile("recovery_samples", 0.75)
    yield {"slow": slow, "power": slow.power("d")}
    yield slow.power("d").table("the power of d in the upper quartile")
    yield slow.plot("d", hue="procedure", label="samples, upper quartile")


@symlab.experiment(seconds=0.01)
def ridge(n: int, penalty: float = 0.1, *, seed: int) -> dict[str, float]:
    """An experiment is one run of anything. Its arguments are its study's settings."""
    generator = np.random.default_rng(seed)
    truth, x = generator.standard_normal(20), generator.standard_normal((n, 20))
    y = x @ truth + generator.standard_normal(n)
    miss = np.linalg.solve(x.T @ x + penalty * np.eye(20), x.T @ y) - truth
    return {"error": miss @ miss}
