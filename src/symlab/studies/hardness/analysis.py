"""Tables and verdicts of a hardness study."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

import symlab
from symlab import Claim, Finding, Interval, Number, Runs, Table

from . import figures
from .settings import CONTROLS

HARD, EASY = 0.9, 0.3
_claim = partial(Claim, source="Hardness", order=110, engine="float32 training (approximate)")


@symlab.analysis(group="fixed", figures=[figures.fixed])
def fixed_fit(runs: Runs) -> Iterator[Finding]:
    medians = {
        "train": runs.median(runs.cube.train_mse.isel(step=-1, drop=True)),
        "test": runs.median("final_test_mse"),
    }
    yield medians
    title = f"median errors after {runs.study.fixed.steps:,} steps on a fixed training set"
    yield runs.table(title, {name: (values, ".3f") for name, values in medians.items()}, name="fixed")
    hard, test = runs.cube.target.isin(list(CONTROLS)), medians["test"]
    yield test.judge(
        at_least=HARD, series=hard, form=".3f", claim=_claim("Median test error on the hard target, where chance is 1")
    )
    yield test.judge(
        at_most=EASY, series=~hard, form=".3f", claim=_claim("Median test error on the control, where chance is 1")
    )
    yield "The paper's bounds are asymptotic. A finite run that fails illustrates them, and proves nothing."


def _fresh(runs: Runs, student: str) -> Table:
    steps, learnt = runs.median("learnt_step").value, (runs.cube.learnt_step < np.inf).sum("seed")
    columns = {
        "learnt": lambda at: Number(float(learnt.sel(at)), words=f"{{}}/{runs.cube.sizes['seed']}"),
        "median step": lambda at: Number(
            float(steps.sel(at)), ".0f", words="censored" if steps.sel(at) == np.inf else "{}"
        ),
        "median test error": (runs.median("final_test_mse").value, ".3f"),
    }
    title = f"where the {student.upper()} stops learning, in {runs.study.fresh.steps:,} steps on fresh samples"
    return runs.table(title, columns, name=f"fresh_{student}")


@symlab.analysis(group="fresh_gnn", figures=[figures.fresh])
def fresh_gnn(runs: Runs) -> Table:
    return _fresh(runs, "gnn")


@symlab.analysis(group="fresh_cnn", figures=[figures.fresh])
def fresh_cnn(runs: Runs) -> Table:
    return _fresh(runs, "cnn")


@symlab.analysis(group="optimisers", figures=[figures.optimisers])
def optimisers(runs: Runs) -> Iterator[Finding]:
    best, diverged = runs.cube.best_test_mse.min("seed"), (runs.cube.status == "diverged").sum("seed")
    columns = {"best test error": (best, ".3f"), "diverged": (diverged, "")}
    yield runs.table("other optimisers on the hard targets", columns, name="optimisers")
    claim = _claim("Best test error of any optimiser, rate, seed and step")
    yield Interval.between(best.min(["optimiser", "rate"])).judge(at_least=HARD, form=".3f", claim=claim)


@symlab.analysis(group="polynomials")
def polynomials_fit(runs: Runs) -> Iterator[Finding]:
    """Each seed needs the fewest samples tried with which it succeeds, or else +inf."""
    cube, succeeded = runs.cube, runs.cube.status.isin(["recovered", "learnt"])
    needed, (fewest, most) = cube.samples.where(succeeded, np.inf).min("samples"), cube.samples.values[[0, -1]]
    relapses = (~succeeded & (cube.samples > needed)).any("samples").sum("seed")
    series = Runs(
        xr.Dataset({"status": xr.where(needed < np.inf, "recovered", "censored"), "exact": False}),
        strata=[cube.n],
        study=runs.study,
    )
    median = series.median(needed)
    yield {
        "relapses": relapses,
        "needed": median,
        "successes": (needed < np.inf).sum("seed"),
        "power": median.power("n"),
    }
    columns: dict[str, Any] = {f"n = {n}": (median.sel(n=n), ",.0f") for n in cube.n.values}
    note = (
        "The queries must recover the target exactly, and the network need only reach a test error below 0.5. "
        f"A seed that fails with up to {most:,} samples counts as infinite. "
        f"Of {needed.size} series of growing training sets, {int(relapses.sum())} fail again after their first success."
    )
    title = f"the median samples needed for a sparse polynomial (seeds: {cube.sizes['seed']})"
    yield series.table(title, columns | {"power of n": median.power("n")}, name="polynomials", note=note)
    caption = "The median samples with which each learner succeeds on the same data. Degree 1 is the control."
    plot = median.plot(
        "n", hue="learner", name="polynomials", xlabel="inputs $n$", label="samples needed", caption=caption, log="xy"
    )
    yield plot.guide(fewest, label="fewest and most tried").guide(most, label="fewest and most tried")


ALL = (fixed_fit, fresh_gnn, fresh_cnn, optimisers, polynomials_fit)
