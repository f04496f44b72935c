"""The separation when each procedure takes its own best step size.

The paper's step sizes make the untied drift 1/r of the tied one, so only this comparison can fail to show the factor r.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

import symlab
from symlab import Estimate, Finding, Interval, Number, Plot, Runs
from symlab.theory import (
    DIRECTIONAL,
    EVIDENCE,
    LOW_RANK,
    PAPERS_MODEL,
    PAPERS_SGD,
    SEVERAL_SHIFTS,
    Need,
    check_of,
    is_luck,
    listed,
)

from .scaling import ratio_cell, ratio_plot
from .shared import BOTH, GAIN, POWER, TWO_SEEDS, claim

PREMISES = (DIRECTIONAL, SEVERAL_SHIFTS, PAPERS_SGD, LOW_RANK, *EVIDENCE)
"""The theorem's, but for small steps: large ones are the point here."""


def _factor_claim(name: str, rates: str) -> symlab.Claim:
    statement = f"Power of {name} in untied / tied samples, each at its best rate"
    return claim(
        "Theorem 3.2", statement, *PREMISES, needs=f"three values of {name}, each with best rates that {rates}"
    )


def _lasting_share(runs: Runs) -> Interval:
    """The share of first passages that lasted. It is NaN in a cube whose passages were not checked."""
    cube = runs.cube
    first = cube.get("first_passage_samples", xr.full_like(cube.recovery_samples, np.nan))
    return runs.share(cube.recovery_samples == first, among=check_of(first) <= cube.budget)


def _passage_note(runs: Runs) -> str:
    if "first_passage_samples" in runs.cube:
        return "Only passages that last are counted."
    return "These are first passages, and whether they last was not checked."


def _rates_plot(
    times: Interval, chosen: xr.DataArray, caption: str, key: str = "rate", label: str = "samples to recovery"
) -> Plot:
    plot = times.plot(key, hue="procedure", name="rates", label=label, caption=caption, log="xy")
    return plot.guide(x=chosen, label="chosen rate")


def _bracketed(runs: Runs) -> xr.DataArray:
    """Whether a search found worse rates on both sides of the one that it chose."""
    found, study = ~runs.used, runs.study
    for each, choice in zip(study.combinations, study.choices if study.searches else [], strict=False):
        found.loc[{name: each.point[name] for name in study.axes if name != "seed"}] = choice.bracketed
    return found


def searched_gain(runs: Runs) -> Estimate:
    """Untied over tied medians, where a search has bracketed both rates."""
    return runs.median().where(_bracketed(runs)).ratio(**GAIN)


@symlab.analysis(needs=[Need("`rate: best`", lambda study: study.searches)])
def best_rate(runs: Runs) -> Iterator[Finding]:
    """The rates that a search chose, and the separation at them. A study with `rate: best` has it without asking."""
    cube, bracketed, lasting, seeds = runs.cube, _bracketed(runs), _lasting_share(runs), runs.study.search_seeds
    key, by_error = runs.study.searched, runs.study.never_recovers
    rates = runs.per_cell(lambda run: getattr(run, key)).where(cube[key].notnull())
    median = runs.median("final_error") if by_error else runs.median()
    yield {"best_rate": rates, "bracketed": bracketed, "median": median, "lasting": lasting}
    columns: dict[str, Any] = {
        key: lambda at: Number(float(rates.sel(at)), words="{}" if bracketed.sel(at) else "{} (not bracketed)"),
        "neurons": (runs.per_cell(lambda run: run.neurons), ".0f"),
        "median final error" if by_error else "median samples": (median, ".3g"),
    }
    if not by_error:
        columns["first passages that last"] = lasting
    note = (
        f"Each rate was chosen on {seeds} other seeds. One not bracketed may not be the best: "
        f"no rate learnt, the search ran out, or a larger one recovers by chance."
    )
    if not by_error:
        note += f" {_passage_note(runs)}"
    yield runs.table("the best rates", columns, name="best_rates", note=note)
    if "rate_search" in runs.groups:
        times = runs.groups["rate_search"]["final_error" if by_error else "recovery_samples"]
        quartiles = (times.reduce(np.quantile, "search_seed", q=q, method="inverted_cdf") for q in (0.5, 0.25, 0.75))
        last = {"rho": -1} if "rho" in rates.dims else {}
        searched = Interval.between(*quartiles).only(runs.used.isel(last, drop=True))
        caption = f"The search for each best rate: medians and quartiles over {seeds} seeds that serve only this."
        if "budget" in runs.groups["rate_search"] and not by_error:
            caption += " A rate was stopped once it was sure to be slower than the best, and then shows as censored."
        caption += f" {runs.provenance(intervals=False)}"
        label = "final test error" if by_error else "samples to recovery"
        yield _rates_plot(searched, rates.isel(last).drop_vars(key), caption, key, label)
    if {"tied", "untied"} <= set(cube.procedure.values) and runs.holds([PAPERS_MODEL]).all():
        gain = searched_gain(runs)
        for name in (name for name in ("d", "r") if cube.sizes.get(name, 0) >= 3):
            predicted = gain.apply(lambda draws: xr.ones_like(draws) * cube.r).power(name).value.round(6) + 0  # Not -0.
            yield {f"power_of_{name}": (power := gain.power(name))}
            yield power.judge(predicted, within=POWER, claim=_factor_claim(name, "are bracketed"))


def choose_rate(runs: Runs) -> Any:
    """The best of the listed rates, among those at which the noise alone would not carry a weight past rho."""

    def learns(medians: xr.DataArray) -> xr.DataArray:
        lucky = xr.zeros_like(medians, bool)
        for at in runs.series():
            run, median = runs.settings(**at)[0], float(medians.loc[at])
            lucky.loc[at] = median < np.inf and is_luck(run, max(median, 1), run.rho[-1])
        return ~lucky

    return runs.choose("rate", allowed=learns)


def _rate_cell(line: xr.Dataset) -> Number:
    rate, lucky = float(line.best_rate), float(line.chance_rate)
    if line.bracketed:
        return Number(rate)
    if not np.isnan(lucky):
        return Number(rate, words=f"{{}} (from {Number(lucky)} on, recovery may be chance)")
    return Number(rate, words="none recovers" if np.isnan(rate) else "{} (edge of the sweep)")


@symlab.analysis(needs=[listed("rate"), BOTH, TWO_SEEDS])
def tuned_rate(runs: Runs) -> Iterator[Finding]:
    """Each procedure at its own best rate, chosen on half of the seeds and measured on the others."""
    choice, rates = choose_rate(runs), runs.cube.rate.where(runs.used)
    median, share = choice.median(), _lasting_share(choice.measuring)
    lasting = Interval.between(*map(choice.at_best, (share.value, *share.interval())), runs=runs).where(choice.found)
    ratio = median.where(choice.bracketed).ratio(**GAIN)
    breakdown = rates.where((rates > choice.at_best(runs.cube.rate)) & (choice.medians == np.inf)).min("rate")
    chosen = xr.Dataset({"best_rate": choice.label, "bracketed": choice.bracketed, "breakdown_rate": breakdown})
    yield (chosen := chosen.assign(chance_rate=rates.where(~choice.allowed).min("rate")))
    yield {"median": median, "lasting": lasting, "ratio": ratio}
    both = ("tied", "untied")
    columns: dict[str, Any] = {f"{x} rate": lambda at, x=x: _rate_cell(chosen.sel(at | {"procedure": x})) for x in both}
    columns |= {f"{name} samples": (median.sel(procedure=name), ".3g") for name in both}
    columns["untied / tied"] = lambda at: ratio_cell(ratio, median.value, at)
    columns |= {f"{name} first passages that last": lasting.sel(procedure=name) for name in both}
    note = f"Each rate is chosen on half of the seeds, and measured on the other half. {_passage_note(runs)}"
    yield runs.table("each procedure at its best rate", columns, name="tuned", note=note)
    yield _rates_plot(runs.median(), choice.label, "Median samples against the rate.")
    caption = "Untied over tied samples, each at its own best rate, measured on seeds that did not choose it."
    yield ratio_plot(runs, ratio, "tuned_ratio", caption)
    if "r" not in runs.cube.dims:
        yield "No verdict on Theorem 3.2 at the best rates: it needs a list of `r`."
        return
    yield {"power_of_r": (power := ratio.power("r"))}
    yield power.judge(1, within=POWER, claim=_factor_claim("r", "lie inside the sweep and are not chance"))
