"""Tables and verdicts of a sparse-vector study."""

from collections.abc import Iterator
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
import xarray as xr

import symlab
from symlab import Claim, Finding, Interval, Number, Runs

from ..shared import control_verdicts, training_tally
from . import figures, published
from .settings import LEARNED

SOS_TOLERANCE, SOS_SAMPLES, RUN_TOLERANCE = 0.03, 2500, 0.05
_WORDING: dict[str, Any] = {"source": "Sparse vector", "order": 120}
_REFERENCE = (
    '"The reference" is a separate NumPy prototype written for this project, not the paper: 20 trials of 500 samples '
    "for sum-of-squares, and one training for each learned model."
)


def _means(runs: Runs) -> dict[str, Any]:
    """Intervals are over the seeds; with one seed, over its test samples alone."""
    means = {name: runs.mean(name) for name in ("score", "gain", "ceiling")}
    for name in ("score", "gain"):
        mean, radius = (
            means[name],
            NormalDist().inv_cdf((1 + runs.confidence) / 2) * runs.cube[f"{name}_error"].max("seed"),
        )
        ends = mean.low.where(runs.seeds > 1, mean.value - radius), mean.high.where(runs.seeds > 1, mean.value + radius)
        means[name] = Interval.between(mean.value, *ends, runs=runs)
    return means


def _beside(scores: xr.DataArray, reference: Any, name: str, at: dict[str, Any]) -> Number:
    """A score, with another's and the gap between them if `reference` has one."""
    score, other = float(scores.sel(at)), reference("sos1" if name == "sos2" else name, **at)
    gap = "" if other is None or np.isnan(score) else f" ({other:.3f}, {round(score - other, 3) + 0:+.3f})"
    return Number(score, ".3f", words="{}" + gap)


def _scores(runs: Runs, means: Interval) -> dict[str, xr.DataArray]:
    """The two sum-of-squares estimators are equal, so one column does for both."""
    names = runs.study.estimators
    return {name: means.sel(estimator=name).value for name in names if name != "sos2" or "sos1" not in names}


def _trials(runs: Runs) -> str:
    counts = runs.seeds.max([axis for axis in runs.used.dims if axis != "estimator"]).to_series()
    trials = ", ".join(f"{name} {count}" for name, count in counts.items() if count)
    return f"Trials, each with a test set of its own: {trials}."


def _within(tolerance: float, distance: float, statement: str) -> Finding:
    claim = Claim(statement, engine="float32, on a finite test set (approximate)", **_WORDING)
    return Interval.between(distance).judge(at_most=tolerance, form=".3f", claim=claim)


def _reference_verdicts(runs: Runs, scores: xr.DataArray) -> Iterator[Finding]:
    if "sos1" in scores.estimator and runs.seeds.sel(estimator="sos1").min() * runs.study.synthetic.test >= SOS_SAMPLES:
        rows = runs.series("estimator")
        gaps = [
            scores.sel(**at, estimator="sos1") - published.REFERENCE_SOS[at["scheme"]][at["covariance"]] for at in rows
        ]
        statement = f"Largest distance of sum-of-squares from the reference, over {len(rows)} rows"
        yield _within(SOS_TOLERANCE, np.abs(gaps).max(), statement)
    for (scheme, covariance, estimator), reference in published.REFERENCE_RUNS.items():
        if (at := {"scheme": scheme, "covariance": covariance, "estimator": estimator}) in runs.series():
            score = float(scores.sel(at))
            statement = (
                f"Distance of {estimator} on {scheme}, {covariance} ({score:.3f}) from the reference's {reference}"
            )
            yield _within(RUN_TOLERANCE, abs(score - reference), statement)


@symlab.analysis(group="synthetic", figures=[figures.synthetic])
def synthetic_fit(runs: Runs) -> Iterator[Finding]:
    study, means = runs.study, _means(runs)
    yield means | {"seeds": runs.seeds}

    def papers(name: str, scheme: str, covariance: str) -> float | None:
        return published.PAPER.get((scheme, covariance), {}).get(name) if study.at_published_size else None

    scores, rows = _scores(runs, means["score"]), runs.sel(estimator=study.estimators[0])
    gaps = {
        f"{name} on {symlab.named(at)}": float(values.sel(at)) - theirs
        for at in rows.series()
        for name, values in scores.items()
        if (theirs := papers("sos1" if name == "sos2" else name, **at)) is not None
    }
    title = f"mean <v, v_hat>^2 on synthetic data, where chance is {1 / study.synthetic.d:.2g}"
    title += " (in brackets, the paper's score and ours minus it)" if gaps else ""
    columns = {name: partial(_beside, values, papers, name) for name, values in scores.items()}
    yield rows.table(title, columns, name="synthetic", note=_trials(runs))
    yield from training_tally("synthetic", runs.cube, study.synthetic.epochs)
    if gaps:
        far = [f"{cell} ({gap:+.3f})" for cell, gap in gaps.items() if not abs(gap) <= RUN_TOLERANCE]
        others = f" The others: {'; '.join(far)}." if far else ""
        yield f"{len(gaps) - len(far)} of the paper's {len(gaps)} cells are within {RUN_TOLERANCE} of ours.{others}"
    if {"sos1", "sos2"} <= set(study.estimators):
        gap = float(abs(runs.cube.gain.sel(estimator="sos2")).max())
        yield f"The scores of sos1 and sos2 differ by at most {gap:.0e}, so the tables show only the first."
    if not study.at_published_size:
        yield "No verdict against the reference: its scores hold only at the paper's sizes."
    elif verdicts := list(_reference_verdicts(runs, means["score"].value)):
        yield from (*verdicts, _REFERENCE)
    else:
        yield f"No verdict against the reference: it lacks these rows, or there are under {SOS_SAMPLES} test samples."


@symlab.analysis(group="digits", figures=[figures.digits])
def digits_fit(runs: Runs) -> Iterator[Finding]:
    study, means = runs.study, _means(runs)
    yield means | {"seeds": runs.seeds}
    comparable = (study.digits.d, study.mnist) == (20, None) and 28 in study.digits.sides

    def references(name: str, side: int, corruption: str) -> float | None:
        return published.REFERENCE_DIGITS.get(name, {}).get(corruption) if comparable and side == 28 else None

    scores = _scores(runs, means["score"]) | {"ceiling": means["ceiling"].sel(estimator=study.estimators[0]).value}
    title = "mean <v, v_hat>^2 on digits" + (
        " (in brackets, the reference's score and ours minus it)" if comparable else ""
    )
    note = f"{_trials(runs)} The ceiling is the mean over those of {study.estimators[0]}."
    columns = {name: partial(_beside, values, references, name) for name, values in scores.items()}
    yield runs.sel(estimator=study.estimators[0]).table(title, columns, name="digits", note=note)
    if gains := {name: (means["gain"].sel(estimator=name), "+.3f") for name in scores if name in LEARNED}:
        yield runs.table("gain over sum-of-squares on the same test images", gains, name="digit_gains")
    yield from training_tally("digits", runs.cube)


@symlab.analysis(group="equivariance")
def equivariance(runs: Runs) -> Iterator[Finding]:
    checked = "tensor maps of orders 1 to 4 under O(4), the Lorentz group and Sp(4)"
    yield from control_verdicts(
        checked, runs.cube.error, "each map under another group", runs.cube.control_error, **_WORDING
    )


ALL = (equivariance, synthetic_fit, digits_fit)
