"""The group `fit`: median recovery times, their power of d, and the untied/tied ratio."""

from functools import lru_cache

import numpy as np
import xarray as xr

from ....model.theory import predicted_exponent
from ....stats.power_laws import MIN_POINTS, power_law
from ...findings import Findings, Table, with_interval
from ..slices import method, named, slices
from .runs import Runs

PUBLISHED = {"tied": 2.86, "augmented": 2.86, "untied": 3.38}
"""The paper's Figure 1, as given in a third party's reading notes. Shown for comparison only."""

STATUSES = ("recovered", "censored", "diverged", "failed", "pending")
FEW_SEEDS = 5


def log_factor(cube: xr.Dataset) -> xr.DataArray:
    """The logarithms that theory expects beside the power of d. The floor at 2 keeps r = 1 and r = d finite."""
    selection = np.log(np.maximum(cube.r, 2)) ** (-np.maximum(cube.p - 2, 0) / 2)
    growth = np.log(np.maximum(cube.d / cube.r, 2))
    factor: xr.DataArray = xr.where(cube.p == 2, growth, selection) * np.log(cube.d) ** cube.damping
    return factor


def _theory(runs: Runs) -> xr.DataArray:
    cube = runs.cube
    delta, _ = power_law(cube.d, cube.r.broadcast_like(runs.used), runs.used, "d")
    tied = xr.apply_ufunc(predicted_exponent, cube.p, vectorize=True)
    return (delta * (cube.procedure == "untied") + tied).round(6)


def _obstacle(fit: xr.Dataset) -> str:
    """Why one series has no exponent, or what to keep in mind about it."""
    fit = fit.isel(d=fit.seeds.values > 0)
    for reason, affected in (
        ("runs are pending or failed", fit["median"].isnull()),
        ("half or more of the runs did not recover", fit["median"] == np.inf),
        ("half or more of the starts are already past rho", fit["median"] == 0),
    ):
        if affected.any():
            return f"no fit: {reason} at d = {', '.join(map(str, fit.d.values[affected.values]))}"
    if fit.sizes["d"] < MIN_POINTS:
        return f"no fit: too few values of d ({fit.sizes['d']}, of {MIN_POINTS} needed)"
    return f"under {FEW_SEEDS} seeds: the interval is unreliable" if fit.seeds.min() < FEW_SEEDS else ""


@lru_cache(maxsize=1)
def fit_group(runs: Runs) -> xr.Dataset:
    cube, medians = runs.cube, runs.medians
    exponent, prefactor = power_law(cube.d, medians, runs.used, "d")
    corrected, _ = power_law(cube.d, medians / log_factor(cube), runs.used, "d")
    fit = xr.Dataset(
        runs.interval(medians, "median")
        | runs.interval(exponent, "exponent")
        | runs.interval(corrected, "corrected_exponent")
        | {"prefactor": prefactor.isel(resample=0), "theory_exponent": _theory(runs), "seeds": runs.asked.sum("seed")}
        | {status: (cube.status == status).sum("seed") for status in STATUSES}
    )
    if runs.has("tied", "untied"):
        ratio = medians.sel(procedure="untied", drop=True) / medians.sel(procedure="tied", drop=True)
        fit = fit.assign(runs.interval(ratio, "ratio"))
    fit["note"] = xr.full_like(fit.exponent, "", object)
    for series in slices(fit.exponent):
        fit["note"].loc[series] = _obstacle(fit.sel(series))
    return fit.assign_attrs(
        method="Medians over seeds, with censored runs as +inf; least squares in logarithms; percentile bootstrap",
        headline=[name + end for name in ("exponent", "corrected_exponent") for end in ("", "_low", "_high")]
        + ["note"],
        resamples=runs.bootstrap.resamples,
        confidence=runs.bootstrap.confidence,
    )


def is_figure_1(runs: xr.Dataset) -> bool:
    paper = {
        "link": "h4",
        "rate": 0.1,
        "damping": 0,
        "rho": 0.5,
        "width": 1,
        "shifts": 0,
        "loss": "correlation",
        "noise": 0,
        "batch": 1,
    }
    return all(np.all(runs[key] == value) for key, value in paper.items()) and bool((runs.r**2 == runs.d).all())


def recovered_of(fit: xr.Dataset) -> str:
    others = [f"{int(fit[status].sum())} {status}" for status in STATUSES[1:] if fit[status].sum()]
    return f"{int(fit.recovered.sum())}/{int(fit.seeds.sum())}" + (f" ({', '.join(others)})" if others else "")


def _exponent_table(runs: Runs, fit: xr.Dataset) -> Table:
    rows = []
    for series in slices(fit.exponent):
        line, own = fit.sel(series), runs.cube.sel(series)
        if line.seeds.any():
            exponents = [with_interval(line, name) for name in ("exponent", "corrected_exponent")]
            theory = f"{float(line.theory_exponent):.3g}".replace("nan", "-")
            published = str(PUBLISHED[series["procedure"]]) if is_figure_1(own) else "-"
            rows.append(
                [named(series), *exponents, theory, published, recovered_of(line), method(own), line.note.item()]
            )
    header = ["series", "exponent", "log-corrected", "theory", "published", "recovered", "engine", "note"]
    shown = [column for column in range(len(header)) if column < 2 or any(row[column].strip("-") for row in rows)]
    note = f"Brackets: {runs.bootstrap.confidence:.0%} bootstrap intervals over seeds."
    if header.index("published") in shown:
        note += " The published exponents are for d = 36 to 576."
    return Table(
        "exponents",
        "the power of d in the median sample count",
        [header[column] for column in shown],
        [[row[column] for column in shown] for row in rows],
        note,
    )


def _ratio_table(fit: xr.Dataset) -> Table:
    cells = ((selection, fit.sel(selection)) for selection in slices(fit.ratio))
    rows = [
        [named(at), f"{float(cell.r):g}", with_interval(cell, "ratio", ".3g")] for at, cell in cells if cell.seeds.any()
    ]
    few = ((fit.seeds > 0) & (fit.seeds < FEW_SEEDS)).any()
    note = f"With under {FEW_SEEDS} seeds, an interval is unreliable." if few else ""
    return Table("ratios", "untied over tied, in median samples", ["setting", "r (theory)", "ratio"], rows, note)


def analyse(runs: Runs) -> Findings:
    fit = fit_group(runs)
    return Findings(tables=[_exponent_table(runs, fit), *([_ratio_table(fit)] if "ratio" in fit else [])])
