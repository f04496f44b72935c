"""Tables and verdicts of a sparse-vector study."""

import itertools
from statistics import NormalDist

import numpy as np
import xarray as xr

from ...estimates.findings import Claim, Findings, control_claims, estimate, training_tally
from ...estimates.means import mean_over_seeds
from ...estimates.tables import Cell, Number, Table
from ...store.cubes import Cube
from . import published
from .settings import LEARNED, SparseVectorStudy

SOS_TOLERANCE, SOS_SAMPLES, RUN_TOLERANCE = 0.03, 2500, 0.05
_WORDING = {"source": "Sparse vector", "order": 120}
_ESTIMATED = _WORDING | {"engine": "float32, on a finite test set (approximate)"}
_REFERENCE = (
    '"The reference" is a separate NumPy prototype written for this project, not the paper: 20 trials of 500 samples '
    "for sum-of-squares, and one training for each learned model."
)


def _means(study: SparseVectorStudy, group: xr.Dataset) -> xr.Dataset:
    """Intervals are over the seeds; with one seed, over its test samples alone."""
    asked, confidence = group.status != "unused", study.fit.confidence
    fit = xr.Dataset({"seeds": asked.sum("seed")})
    for name in ("score", "gain", "ceiling"):
        fit.update(mean_over_seeds(name, group[name], asked, confidence))
    for name, (end, side) in itertools.product(("score", "gain"), (("low", -1), ("high", 1))):
        radius = NormalDist().inv_cdf((1 + confidence) / 2) * group[f"{name}_error"].max("seed")
        fit[f"{name}_{end}"] = fit[f"{name}_{end}"].where(fit.seeds > 1, fit[name] + side * radius)
    return fit


def _beside(score: xr.DataArray, other: float | None) -> Number:
    gap = "" if other is None or score.isnull() else f" ({other:.3f}, {round(float(score) - other, 3) + 0:+.3f})"
    return Number(float(score), ".3f", words="{}" + gap)


def _columns(study: SparseVectorStudy) -> list[str]:
    """The two sum-of-squares estimators are equal, so one column does for both."""
    return [name for name in study.estimators if name != "sos2" or "sos1" not in study.estimators]


def _trials(fit: xr.Dataset) -> str:
    counts = fit.seeds.max([axis for axis in fit.seeds.dims if axis != "estimator"]).to_series()
    trials = ", ".join(f"{name} {count}" for name, count in counts.items() if count)
    return f"Trials, each with a test set of its own: {trials}."


def _as_published(estimator: str) -> str:
    return "sos1" if estimator == "sos2" else estimator


def _reference_claims(study: SparseVectorStudy, fit: xr.Dataset) -> list[Claim]:
    claims = []
    if "sos1" in study.estimators and fit.seeds.sel(estimator="sos1").min() * study.synthetic.test >= SOS_SAMPLES:
        scores = fit.score.sel(estimator="sos1")
        distances = [
            abs(float(scores.sel(scheme=scheme, covariance=covariance)) - published.REFERENCE_SOS[scheme][covariance])
            for scheme, covariance in itertools.product(study.synthetic.schemes, study.synthetic.covariances)
        ]
        worst = float(np.max(distances))
        statement = f"Largest distance of sum-of-squares from the reference, over {scores.size} rows"
        claims.append(Claim.at_most(SOS_TOLERANCE, worst, ".3f", statement=statement, **_ESTIMATED))
    for (scheme, covariance, estimator), reference in published.REFERENCE_RUNS.items():
        if (
            scheme in study.synthetic.schemes
            and covariance in study.synthetic.covariances
            and estimator in study.estimators
        ):
            score = float(fit.score.sel(scheme=scheme, covariance=covariance, estimator=estimator))
            statement = (
                f"Distance of {estimator} on {scheme}, {covariance} ({score:.3f}) from the reference's {reference}"
            )
            claims.append(
                Claim.at_most(RUN_TOLERANCE, abs(score - reference), ".3f", statement=statement, **_ESTIMATED)
            )
    return claims


def _synthetic(study: SparseVectorStudy, group: xr.Dataset) -> Findings:
    fit, columns = _means(study, group), _columns(study)
    comparable = study.at_published_size
    rows: list[list[Cell]] = []
    differences: dict[str, float] = {}
    for scheme, covariance in itertools.product(study.synthetic.schemes, study.synthetic.covariances):
        paper = published.PAPER.get((scheme, covariance), {}) if comparable else {}
        scores = {name: fit.score.sel(scheme=scheme, covariance=covariance, estimator=name) for name in columns}
        theirs = {name: paper[_as_published(name)] for name in columns if _as_published(name) in paper}
        rows.append([scheme, covariance, *(_beside(scores[name], theirs.get(name)) for name in columns)])
        differences |= {f"{name} on {scheme}, {covariance}": float(scores[name]) - theirs[name] for name in theirs}
    title = f"mean <v, v_hat>^2 on synthetic data, where chance is {1 / study.synthetic.d:.2g}"
    title += " (in brackets, the paper's score and ours minus it)" if differences else ""
    sentences = training_tally("synthetic", group, study.synthetic.epochs)
    if differences:
        far = [f"{cell} ({gap:+.3f})" for cell, gap in differences.items() if not abs(gap) <= RUN_TOLERANCE]
        near = (
            f"{len(differences) - len(far)} of the paper's {len(differences)} cells are within {RUN_TOLERANCE} of ours."
        )
        sentences.append(near + (f" The others: {'; '.join(far)}." if far else ""))
    if {"sos1", "sos2"} <= set(study.estimators):
        gap = float(abs(group.gain.sel(estimator="sos2")).max())
        sentences.append(f"The scores of sos1 and sos2 differ by at most {gap:.0e}, so the tables show only the first.")
    table = Table("synthetic", title, ["scheme", "covariance", *columns], rows, _trials(fit))
    claims = _reference_claims(study, fit) if comparable else []
    excuse = "No verdict against the reference: " + (
        f"it has none of these rows, or sum-of-squares has under {SOS_SAMPLES} test samples."
        if comparable
        else "its scores hold only at the paper's sizes."
    )
    return Findings({"synthetic_fit": fit}, [table], claims, [*sentences, _REFERENCE if claims else excuse])


def _digits(study: SparseVectorStudy, group: xr.Dataset) -> Findings:
    fit, columns = _means(study, group), _columns(study)
    learned = [name for name in columns if name in LEARNED]
    rows: list[list[Cell]] = []
    gains: list[list[Cell]] = []
    for side, corruption in itertools.product(study.digits.sides, study.digits.corruptions):
        line = fit.sel(side=side, corruption=corruption)
        scores = {name: line.score.sel(estimator=name) for name in columns}
        scores["ceiling"] = line.ceiling.isel(estimator=0)
        reference = published.REFERENCE_DIGITS if (side, study.digits.d, study.mnist) == (28, 20, None) else {}
        cells = (
            _beside(score, reference.get(_as_published(name), {}).get(corruption)) for name, score in scores.items()
        )
        rows.append([str(side), corruption, *cells])
        gains.append([*rows[-1][:2], *(estimate(line.sel(estimator=name), "gain", "+.3f") for name in learned)])
    title = "mean <v, v_hat>^2 on digits"
    if any("(" in str(cell) for row in rows for cell in row):
        title += " (in brackets, the reference's score and ours minus it)"
    note = f"{_trials(fit)} The ceiling is the mean over those of {study.estimators[0]}."
    tables = [Table("digits", title, ["side", "corruption", *columns, "ceiling"], rows, note)]
    if learned:
        title = "gain over sum-of-squares on the same test images"
        tables.append(Table("digit_gains", title, ["side", "corruption", *learned], gains))
    return Findings({"digits_fit": fit}, tables, sentences=training_tally("digits", group))


def _equivariance(_study: SparseVectorStudy, group: xr.Dataset) -> Findings:
    checked = "tensor maps of orders 1 to 4 under O(4), the Lorentz group and Sp(4)"
    return Findings(
        claims=control_claims(checked, group.error, "each map under another group", group.control_error, **_WORDING)
    )


def analyse(study: SparseVectorStudy, cube: Cube) -> Findings:
    analyses = {"equivariance": _equivariance, "synthetic": _synthetic, "digits": _digits}
    return Findings.of_experiments(study, cube, {name: analyses[name] for name in study.experiments})
