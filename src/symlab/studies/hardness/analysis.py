"""Tables and verdicts of a hardness study."""

import itertools

import numpy as np
import xarray as xr

from ...estimates.bootstrap import Bootstrap
from ...estimates.findings import Claim, Findings, estimate
from ...estimates.power_laws import power_law
from ...estimates.tables import Cell, Number, Table
from ...estimates.verdicts import BOUND, FLOOR
from ...store.cubes import Cube
from .settings import CONTROLS, HardnessStudy

HARD, EASY = 0.9, 0.3
_WORDING = {"source": "Hardness", "order": 110, "engine": "float32 training (approximate)"}


def _medians(study: HardnessStudy, group: xr.Dataset, values: dict[str, xr.DataArray]) -> xr.Dataset:
    bootstrap, medians = Bootstrap(study.fit.resamples, study.fit.confidence), xr.Dataset()
    for name, samples in values.items():
        medians.update(bootstrap.interval(bootstrap.over_seeds(samples, group.status != "unused", []), name))
    return medians


def _fixed(study: HardnessStudy, group: xr.Dataset) -> Findings:
    fit = _medians(study, group, {"train": group.train_mse.isel(step=-1, drop=True), "test": group.final_test_mse})
    rows, claims = [], []
    for target in group.target.values:
        line, hard = fit.sel(target=target), target in CONTROLS
        rows.append([target, *(estimate(line, name, ".3f") for name in ("train", "test"))])
        statement = f"Median test error on the {'hard target' if hard else 'control'} ({target}); chance is 1"
        claims.append(
            Claim.judged(
                FLOOR if hard else BOUND, HARD if hard else EASY, line, "test", ".3f", statement=statement, **_WORDING
            )
        )
    title = f"median errors after {study.fixed.steps:,} steps on a fixed training set"
    sentence = "The paper's bounds are asymptotic. A finite run that fails illustrates them, and proves nothing."
    return Findings({"fixed_fit": fit}, [Table("fixed", title, ["target", "train", "test"], rows)], claims, [sentence])


def _fresh(study: HardnessStudy, group: xr.Dataset) -> Findings:
    student = "cnn" if "k" in group.dims else "gnn"
    summary = (
        group[["learnt_step", "final_test_mse"]]
        .median("seed")
        .assign(learnt=(group.learnt_step < float("inf")).sum("seed"))
    )
    sizes = [name for name in ("n", "k") if name in group.dims]
    rows = [
        [
            *(Number(row[size]) for size in sizes),
            Number(row.learnt, words=f"{{}}/{group.sizes['seed']}"),
            Number(row.learnt_step, ".0f", words="censored" if row.learnt_step == float("inf") else "{}"),
            Number(row.final_test_mse, ".3f"),
        ]
        for _, row in summary.to_dataframe(sizes).reset_index().iterrows()
    ]
    title = f"where the {student.upper()} stops learning, in {study.fresh.steps:,} steps on fresh samples"
    return Findings(
        tables=[Table(f"fresh_{student}", title, [*sizes, "learnt", "median step", "median test error"], rows)]
    )


def _optimisers(_study: HardnessStudy, group: xr.Dataset) -> Findings:
    summary = xr.Dataset(
        {"best": group.best_test_mse.min("seed"), "diverged": (group.status == "diverged").sum("seed")}
    )
    frame = summary.to_dataframe(["target", "optimiser", "rate"]).dropna()
    rows = [
        [target, optimiser, Number(rate), Number(row.best, ".3f"), Number(row.diverged)]
        for (target, optimiser, rate), row in frame.iterrows()
    ]
    header = ["target", "optimiser", "rate", "best test error", "diverged"]
    claims = [
        Claim.judged(
            FLOOR,
            HARD,
            summary.sel(target=target).min(),
            "best",
            ".3f",
            statement=f"Best test error of any optimiser, rate, seed and step ({target})",
            **_WORDING,
        )
        for target in group.target.values
    ]
    return Findings(tables=[Table("optimisers", "other optimisers on the hard targets", header, rows)], claims=claims)


def _polynomials(study: HardnessStudy, group: xr.Dataset) -> Findings:
    """Each seed needs the fewest samples tried with which it succeeds, or else +inf."""
    bootstrap, fit = Bootstrap(study.fit.resamples, study.fit.confidence), xr.Dataset()
    succeeded = group.status.isin(["recovered", "learnt"])
    needed = group.samples.where(succeeded, np.inf).min("samples")
    relapses = (~succeeded & (group.samples > needed)).any("samples").sum("seed")
    fit["relapses"] = relapses
    medians = bootstrap.over_seeds(needed, xr.ones_like(needed, bool), [group.n])
    fit.update(bootstrap.interval(medians, "needed") | {"successes": np.isfinite(needed).sum("seed")})
    fit.update(bootstrap.interval(power_law(group.n, medians, group.n > 0, "n")[0], "power"))
    rows: list[list[Cell]] = []
    for degree, learner in itertools.product(group.degree.values, group.learner.values):
        line = fit.sel(degree=degree, learner=learner)
        counts = (estimate(line.sel(n=n), "needed", ",.0f") for n in group.n.values)
        rows.append([Number(degree), learner, *counts, estimate(line, "power")])
    header = ["degree", "learner", *(f"n = {n}" for n in group.n.values), "power of n"]
    note = (
        "The queries must recover the target exactly, and the network need only reach a test error below 0.5. "
        f"A seed that fails with up to {int(group.samples.max()):,} samples counts as infinite. "
        f"Of {needed.size} series of growing training sets, {int(relapses.sum())} fail again after their first success."
    )
    title = f"the median samples needed for a sparse polynomial (seeds: {group.sizes['seed']})"
    return Findings({"polynomials_fit": fit}, [Table("polynomials", title, header, rows, note)])


def analyse(study: HardnessStudy, cube: Cube) -> Findings:
    analyses = {
        "fixed": _fixed,
        "fresh_gnn": _fresh,
        "fresh_cnn": _fresh,
        "optimisers": _optimisers,
        "polynomials": _polynomials,
    }
    return Findings.of_experiments(study, cube, {name: analyses[name] for name in study.experiments})
