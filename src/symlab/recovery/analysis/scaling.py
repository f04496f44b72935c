"""The group `fit`: median recovery times, their power of d, and the untied/tied ratio."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import xarray as xr

from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import MIN_POINTS, power_law
from ...estimates.tables import Cell, Number, Table
from ...estimates.verdicts import FEW_SEEDS
from ...kinds.stacking import WORDS
from ...model.theory import predicted_exponent
from ..design import MAX_RESAMPLED, Design
from ..premises import FIGURE_1, PAPERS_MODEL, THEORY, objection
from ..slices import method, named, slices
from .runs import Runs

PUBLISHED = {"tied": 2.86, "augmented": 2.86, "untied": 3.38}
"""The paper's Figure 1, as given in a third party's reading notes."""
PUBLISHED_SIZES = (36, 576)

STATUSES = ("recovered", "censored", "done", "diverged", "failed", "pending")
BUILT_IN = "The paper's step sizes make the untied drift 1/r of the tied one, so this ratio is built in."
NO_RATIO = (
    "No ratio of untied over tied samples is given, since the step sizes build in a factor r. "
    "`rate: best` compares each procedure at its own best rate."
)


def log_factor(cube: xr.Dataset) -> xr.DataArray:
    """The logarithms that theory expects beside the power of d. The floor at 2 keeps r = 1 and r = d finite."""
    selection = np.log(np.maximum(cube.r, 2)) ** (-np.maximum(cube.p - 2, 0) / 2)
    growth = np.log(np.maximum(cube.d / cube.r, 2))
    factor: xr.DataArray = xr.where(cube.p == 2, growth, selection) * np.log(cube.d) ** cube.damping
    return factor


def log_corrected(runs: Runs) -> xr.DataArray:
    """The medians without those logarithms. Beyond the paper's model, theory expects none in particular."""
    return (runs.medians / log_factor(runs.cube)).where(runs.holds([PAPERS_MODEL]))


def _theory(runs: Runs) -> xr.DataArray:
    cube = runs.cube
    delta, _ = power_law(cube.d, cube.r.broadcast_like(runs.used), runs.used, "d")
    tied = xr.apply_ufunc(predicted_exponent, cube.p, vectorize=True)
    return (
        (delta.where(cube.procedure == "untied", 0) + tied).round(6).where(runs.holds(THEORY, "d") & runs.used.any("d"))
    )


def _misses(fit: xr.Dataset, precision: float) -> xr.DataArray:
    """Where an exponent lacks the precision that was asked for."""
    return ~((fit.exponent_high - fit.exponent_low) / 2 <= precision) & fit.seeds.any("d")


def _obstacle(fit: xr.Dataset, precision: float | None) -> str:
    """Why one series has no exponent, or what to keep in mind about it."""
    fit = fit.isel(d=fit.seeds.values > 0)
    for reason, affected in (
        ("`recovery` is never", fit.done > 0),
        ("runs are pending or failed", fit["median"].isnull()),
        ("half or more of the runs did not recover", fit["median"] == np.inf),
        ("half or more of the starts are already past rho", fit["median"] == 0),
    ):
        if affected.any():
            return f"no fit: {reason} at d = {', '.join(map(str, fit.d.values[affected.values]))}"
    if fit.sizes["d"] < MIN_POINTS:
        return f"no fit: too few values of d ({fit.sizes['d']}, of {MIN_POINTS} needed)"
    if precision and _misses(fit, precision):
        return f"the precision {precision:g} was missed"
    return f"under {FEW_SEEDS} seeds: the interval is unreliable" if fit.seeds.min() < FEW_SEEDS else ""


def _estimates(runs: Runs) -> xr.Dataset:
    """In pieces where all the resamples would not fit in memory. Most cells of such a cube are usually not in use."""
    sizes = {str(name): size for name, size in runs.used.sizes.items() if name not in ("d", "procedure") and size > 1}
    if not runs.used.any():
        runs = Runs(runs.study, runs.cube, resamples=1)
    if sizes and runs.used.size * runs.bootstrap.resamples > MAX_RESAMPLED:
        name = max(sizes, key=sizes.__getitem__)
        halves = (runs.cube.isel({name: half}) for half in np.array_split(np.arange(sizes[name]), 2))
        pieces = [_estimates(Runs(runs.study, half)) for half in halves]
        return xr.concat(pieces, name, data_vars="minimal", coords="minimal", compat="override", join="exact")
    cube, medians = runs.cube, runs.medians
    exponent, prefactor = power_law(cube.d, medians, runs.used, "d")
    corrected, _ = power_law(cube.d, log_corrected(runs), runs.used, "d")
    fit = xr.Dataset(
        runs.interval(medians, "median")
        | runs.interval(exponent, "exponent")
        | runs.interval(corrected, "corrected_exponent")
        | {"prefactor": prefactor.isel(resample=0), "seeds": runs.asked.sum("seed")}
        | {status: (cube.status == status).sum("seed") for status in STATUSES}
    )
    if runs.has("tied", "untied"):
        fit = fit.assign(runs.ratio(*untied_and_tied(medians), "ratio"))
    return fit


def untied_and_tied(values: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    return values.sel(procedure="untied", drop=True), values.sel(procedure="tied", drop=True)


@lru_cache(maxsize=1)
def fit_group(runs: Runs) -> xr.Dataset:
    fit = _estimates(runs).assign(theory_exponent=_theory(runs), papers_model=runs.holds([PAPERS_MODEL], "procedure"))
    fit["note"] = xr.full_like(fit.exponent, "", object)
    for series in slices(fit.exponent):
        fit["note"].loc[series] = _obstacle(fit.sel(series), runs.study.precision)
    return fit.assign_attrs(
        method="Medians over seeds, with censored runs as +inf; least squares in logarithms; percentile bootstrap",
        headline=[name + end for name in ("exponent", "corrected_exponent") for end in ("", "_low", "_high")]
        + ["note"],
        resamples=runs.bootstrap.resamples,
        confidence=runs.bootstrap.confidence,
    )


def fitted(runs: Runs) -> Findings:
    """What every study has, whichever analyses it asks for."""
    fit, precision, sentences = fit_group(runs), runs.study.precision, []
    finished = not runs.cube.status.isin(["pending", "failed"]).any()
    if precision and finished and (missed := _misses(fit, precision)).any():
        series = "; ".join(named(at) for at in slices(missed) if missed.sel(at))
        sentences.append(
            f"The precision {precision:g} was missed ({series}): the seeds reached max_seeds = "
            f"{runs.study.max_seeds}, or a median is censored."
        )
    return Findings({"": runs.cube, "fit": fit}, sentences=sentences)


def shown_ratios(study: Design, fit: xr.Dataset) -> xr.DataArray:
    """Where untied over tied samples may be shown: at the best rates, or as the paper shows it."""
    return (fit.papers_model | study.searches) & fit.seeds.any("procedure")


def recovered_of(runs: xr.Dataset) -> str:
    counts = {status: int((runs.status == status).sum()) for status in STATUSES}
    others = [f"{counts[status]} {status}" for status in STATUSES[1:] if counts[status]]
    if counts["censored"] and "censoring" in runs:
        reasons = ((why, int((runs.censoring == why).sum())) for why in WORDS["censoring"])
        others[0] += ": " + " + ".join(f"{count} {why}" for why, count in reasons if count)
    return f"{counts['recovered']}/{sum(counts.values())}" + (f" ({', '.join(others)})" if others else "")


def _exponent_table(runs: Runs, fit: xr.Dataset) -> Table:
    rows: list[list[Cell]] = []
    for series in slices(fit.exponent):
        line, own = fit.sel(series), runs.cube.sel(series)
        if line.seeds.any():
            exponents = [estimate(line, name) for name in ("exponent", "corrected_exponent")]
            theory = Number(float(line.theory_exponent), ".3g")
            settings = [combination.settings for combination in runs.combinations(series)]
            published = Number(np.nan if objection([FIGURE_1], settings) else PUBLISHED[series["procedure"]])
            rows.append(
                [named(series), *exponents, theory, published, recovered_of(own), method(own), line.note.item()]
            )
    header = ["series", "exponent", "log-corrected", "theory", "published", "recovered", "engine", "note"]
    shown = [column for column in range(len(header)) if column < 2 or any(str(row[column]).strip("-") for row in rows)]
    note = f"Brackets: {runs.bootstrap.confidence:.0%} bootstrap intervals over seeds."
    if header.index("published") in shown:
        note += " The published exponents are second-hand, and for d = {} to {}.".format(*PUBLISHED_SIZES)
    return Table(
        "exponents",
        "the power of d in the median sample count",
        [header[column] for column in shown],
        [[row[column] for column in shown] for row in rows],
        note,
    )


def ratio_cell(cell: xr.Dataset) -> Number:
    """The ratio of the medians at one setting, or which of them is censored."""
    censored = [name for name in ("tied", "untied") if cell["median"].sel(procedure=name) == np.inf]
    return replace(estimate(cell, "ratio", ".3g"), words=f"{' and '.join(censored)} censored" if censored else "{}")


def _ratio_table(runs: Runs, fit: xr.Dataset) -> Table:
    cells = ((selection, fit.sel(selection)) for selection in slices(fit.ratio))
    predicted = runs.cube.r.where(runs.holds(THEORY).sel(procedure=["tied", "untied"]).all("procedure"))
    shown = shown_ratios(runs.study, fit)
    rows: list[list[Cell]] = [
        [named(at), Number(float(predicted.sel(at))), ratio_cell(cell)] for at, cell in cells if shown.sel(at)
    ]
    notes = ["Each procedure is at its own best rate." if runs.study.searches else BUILT_IN]
    if ((fit.seeds > 0) & (fit.seeds < FEW_SEEDS)).any():
        notes.append(f"With under {FEW_SEEDS} seeds, an interval is unreliable.")
    header = ["setting", "r (theory)", "ratio"]
    return Table("ratios", "untied over tied, in median samples", header, rows, " ".join(notes))


def analyse(runs: Runs) -> Findings:
    if runs.study.never_recovers:
        return Findings()
    fit = fit_group(runs)
    findings = Findings(tables=[_exponent_table(runs, fit)])
    if "ratio" in fit:
        findings.tables.append(_ratio_table(runs, fit))
        if (fit.seeds.any("procedure") & ~shown_ratios(runs.study, fit)).any():
            findings.sentences.append(NO_RATIO)
    return findings
