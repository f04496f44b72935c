"""First answers to the questions that the paper leaves open. Each sentence is made from its study's numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from ...config.values import exactly
from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import power_law
from ...estimates.tables import Cell, Table
from ..slices import named, slices
from .runs import Runs
from .scaling import untied_and_tied
from .selection import leader_won
from .tuned_rate import tuned

PAPERS_RATE = 0.1


def _series(group: xr.Dataset, name: str, *kept: str) -> Iterator[tuple[str, xr.Dataset]]:
    """Each series that has a value, with the words that open a sentence about it."""
    for selection in slices(group[name], *kept):
        if (line := group.sel(selection))[name].notnull().any():
            yield (f"For {named(selection)}: " if selection else ""), line


def _along(line: xr.Dataset, name: str, dimension: str, symbol: str | None = None, form: str = ".2f") -> str:
    labels = line[dimension].values[line[name].notnull().values]
    return "; ".join(
        f"{estimate(line.sel({dimension: at}), name, form)} at {symbol or dimension} = {exactly(at)}"
        for at in labels.tolist()
    )


def _ratio_over_r(runs: Runs, medians: xr.DataArray, name: str) -> dict[str, xr.DataArray]:
    untied, tied = untied_and_tied(medians)
    return runs.ratio(untied / runs.cube.r, tied, name)


def _small_rates(runs: Runs) -> Runs:
    """The runs at the paper's rate or below, or else at the lowest that was run."""
    cube = runs.cube
    return (
        Runs(runs.study, cube.sel(rate=slice(max(PAPERS_RATE, float(cube.rate.min())))))
        if "rate" in cube.dims
        else runs
    )


def _sweeps_rates(runs: Runs) -> bool:
    return runs.cube.sizes.get("rate", 0) > 2 and runs.cube.sizes["seed"] > 1


def high_rank(runs: Runs) -> Findings:
    small = _small_rates(runs)
    tied = Runs(runs.study, small.cube.sel(procedure="tied", drop=True))
    group = xr.Dataset(
        _ratio_over_r(small, small.medians, "ratio_over_r") | tied.share("leader_wins", leader_won(tied.cube), ["seed"])
    )
    wording = {"leader_wins": "the tied student's starting leader wins with chance"}
    if _sweeps_rates(runs):
        group.update(_ratio_over_r(runs, tuned(runs)[1], "tuned_ratio_over_r"))
        wording["tuned_ratio_over_r"] = "at each procedure's best rate, untied / tied samples over r is"
    sentences = [
        f"{opening}{words} {_along(line, name, 'r')}."
        for name, words in wording.items()
        for opening, line in _series(group, name, "r")
    ]
    return Findings({"high_rank": group}, sentences=sentences)


def partial(all_runs: Runs) -> Findings:
    runs = Runs(all_runs.study, all_runs.cube.sel(procedure="augmented", drop=True))
    q = runs.cube.shifts.where(runs.cube.shifts > 0, runs.cube.r)
    lowest = Runs(runs.study, runs.cube.isel(rate=0, drop=True)) if "rate" in runs.cube.dims else runs
    medians = {"fixed": lowest.medians}
    group, sentences = xr.Dataset({"q": q}), []
    if _sweeps_rates(runs):
        best, medians["tuned"] = tuned(runs)
        group["best_rate"] = best.best_rate
    for name, samples in medians.items():
        group.update(runs.interval(samples, f"{name}_samples") | runs.interval(samples * q, f"{name}_gradients"))
        power, _ = power_law(q, samples, lowest.used, "shifts")
        group.update(runs.interval(power, f"{name}_power") | runs.interval(power + 1, f"{name}_gradients_power"))
    if runs.study.searches or _sweeps_rates(runs):
        name = "fixed" if runs.study.searches else "tuned"
        sentences = [
            f"{opening}at each q's best rate, samples go as q to the power {estimate(line, f'{name}_power')}, and "
            f"computation (q gradients a sample) as q to the power {estimate(line, f'{name}_gradients_power')}."
            for opening, line in _series(group, f"{name}_power")
        ] or ["No power of q is given. It needs three values of q, each with a best rate that is bracketed."]
    else:
        sentences = ["No power of q is given, since the step sizes build in a factor r/q. Give a list of rates."]
    return Findings({"partial": group}, sentences=sentences)


def _at_largest_d(runs: Runs) -> dict[str, Any]:
    return {"d": [runs.cube.d.values.max()]}


def squared(runs: Runs) -> Findings:
    by_loss = [runs.medians.sel(loss=name, drop=True) for name in ("squared", "correlation")]
    group = xr.Dataset(
        runs.ratio(by_loss[0], by_loss[1], "over_correlation") | _ratio_over_r(runs, by_loss[0], "ratio_over_r")
    )
    sentences = []
    for opening, line in _series(group.sel(_at_largest_d(runs)), "ratio_over_r"):
        costs = (f"{estimate(line.sel(procedure=name), 'over_correlation')} ({name})" for name in line.procedure.values)
        sentences.append(
            f"{opening}the squared loss takes {', '.join(costs)} times the samples of the correlation loss."
        )
    return Findings({"squared": group}, sentences=sentences)


def strong(runs: Runs) -> Findings:
    cube = runs.cube
    group = xr.Dataset(
        runs.ratio(runs.medians, runs.medians.isel(rho=0, drop=True), "relative_samples")
        | runs.share("reached", cube.status == "recovered", ["seed"])
    )
    # A run that never reached a threshold counts as the worst there.
    errors = cube.get("error_at_recovery", xr.full_like(cube.recovery_samples, np.nan))
    errors = errors.where(cube.recovery_samples != np.inf, np.inf).where(cube.procedure != "untied")
    group.update(runs.interval(runs.over_seeds(errors), "error"))
    cells = [cell for cell in slices(runs.used) if runs.used.sel(cell) and cell["d"] == cube.d.max()]
    names = ("reached", "relative_samples", "error")
    rows: list[list[Cell]] = [
        [named(cell), *(estimate(group.sel(cell), name, ".3g") for name in names)] for cell in cells
    ]
    header = ["setting", "share that reached it", "samples over the lowest threshold's", "median prediction error"]

    first, last, sentences = exactly(float(cube.rho[0])), exactly(float(cube.rho[-1])), []
    for opening, line in _series(group.sel(_at_largest_d(runs) | {"procedure": "tied"}), "reached", "rho"):
        low, high = line.isel(rho=0), line.isel(rho=-1)
        sentences.append(
            f"{opening}{float(high.reached):.0%} of the tied runs reach {last}, in "
            f"{estimate(high, 'relative_samples')} times the samples for {first}. "
            f"The median prediction error goes from {float(low.error):.2g} to {float(high.error):.2g}."
        )
    note = "The prediction error is the tied network's, so untied runs have none." if runs.has("untied") else ""
    table = Table("strong", "strong recovery at the largest d", header, rows, note)
    return Findings({"strong": group}, [table], sentences=sentences)


def two_notions(runs: Runs) -> Findings:
    medians = {name: runs.over_seeds(runs.cube[f"{name}_samples"]) for name in ("subspace", "directional")}
    group = xr.Dataset(runs.ratio(medians["directional"], medians["subspace"], "delay"))
    for name, replicates in medians.items():
        power, _ = power_law(runs.cube.d, replicates, runs.used, "d")
        group.update(runs.interval(replicates, name) | runs.interval(power, f"{name}_exponent"))
    sentences = []
    for opening, line in _series(group, "delay", "d"):
        powers = (
            f"the subspace takes d to the power {estimate(line, 'subspace_exponent')} samples, "
            f"and a direction d to the power {estimate(line, 'directional_exponent')}."
            if line.subspace_exponent.notnull() and line.directional_exponent.notnull()
            else "the powers of d need three sizes, with finite medians above zero."
        )
        sentences.append(f"{opening}{powers} Directional over subspace samples is {_along(line, 'delay', 'd')}.")
    return Findings({"two_notions": group}, sentences=sentences)
