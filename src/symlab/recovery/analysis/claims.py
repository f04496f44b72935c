"""Turns an estimate into verdicts: one for each series that meets the claim's premises, and a reason for the others."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import xarray as xr

from ...estimates.findings import Claim, Findings
from ...estimates.verdicts import CHANCE, FEW_SEEDS, IDENTITY, Rule
from ...terminal import duration
from ..design import Combination
from ..premises import Premise, objection
from ..slices import method, named, slices
from .runs import Runs

SOURCES = (
    "Figure 1",
    "Theorem 3.2",
    "Section 8.1",
    "Corollary 3.5",
    "Theorem 3.7",
    "Theorem 5.4",
    "Section 7",
    "Appendix A",
    "Figure 2",
    "Figure 3",
)


def _objection(premises: Sequence[Premise], combinations: list[Combination]) -> str | None:
    own = [each.settings for each in combinations if each.point["procedure"] == each.settings.procedure]
    return objection(premises, own) if own else "this engine computes augmented as a copy of tied"


def _why_no_interval(runs: xr.Dataset, cell: xr.Dataset, name: str, needs: str, *, resampled: bool) -> str | None:
    if runs.status.isin(["pending", "failed"]).any():
        return "runs are pending or failed"
    unrecovered, asked = runs.status.isin(["censored", "diverged"]).sum("seed"), (runs.status != "unused").sum("seed")
    if cell[name].notnull():
        if cell[f"{name}_low"].isnull():
            return "one seed gives no interval"
        few = resampled and ((asked > 0) & (asked < FEW_SEEDS)).any()
        return f"under {FEW_SEEDS} seeds give no reliable interval" if few else None
    if ((2 * unrecovered >= asked) & (asked > 0)).any():
        return f"an estimate needs {needs}; at some setting, half or more of the runs did not recover"
    return f"an estimate needs {needs}"


def _price(runs: xr.Dataset, rule: Rule, cell: xr.Dataset, name: str) -> str:
    """What deciding a claim would take."""
    factor = rule.seeds_factor(float(cell.prediction), *(float(cell[name + end]) for end in ("", "_low", "_high")))
    if not factor < 1e4:
        return "its interval is unbounded, or the estimate lies on the band's edge"
    spent = runs[["run_hash", "cpu_seconds"]].to_dataframe().drop_duplicates("run_hash").cpu_seconds.sum()
    price = f"{math.ceil(10 * factor) / 10:.1f} times the seeds, or {duration(factor * spent)} of CPU time"
    return f"if the estimate holds, deciding it takes {price}"


def _among_others(values: xr.DataArray, at: dict[str, Any], form: str) -> str:
    """A verdict on one chosen cell says how the others stand."""
    if not at or (count := int(values.count())) < 2:
        return ""
    return f"; one of {count} cells, which range from {float(values.min()):{form}} to {float(values.max()):{form}}"


def judge(
    runs: Runs,
    group: xr.Dataset,
    name: str,
    *,
    source: str,
    statement: str,
    rule: Rule,
    prediction: xr.DataArray | float,
    premises: Sequence[Premise],
    concerns: Callable[[xr.Dataset], Any] = lambda _: True,
    objects: Callable[[xr.Dataset], str | None] = lambda _: None,
    needs: str = "three sizes, with finite medians above zero",
    form: str = ".2f",
    by: str = "",
    **fixed: Any,
) -> Findings:
    """A claim for each series of `group[name]` that is in use. `fixed` narrows the runs and the group further.

    A series that the claim `concerns` must meet the `premises` in each run, and `objects` may refuse it as a whole.
    `needs` says what an estimate takes, and `by` names its engine if that is not the runs'.
    """
    group, at = (
        group.assign(prediction=prediction),
        {key: label for key, label in fixed.items() if key in group[name].dims},
    )
    claims, excuses = [], defaultdict(list)
    for series in slices(group[name], *at):
        selection = series | fixed
        own = runs.cube.sel({key: label for key, label in selection.items() if key in runs.cube.dims})
        if not (own.status != "unused").any() or not concerns(own):
            continue
        where = named(selection)
        if why := _objection(premises, runs.combinations(selection)) or objects(own):
            excuses["No verdict", why].append(where)
            continue
        cell = group.sel({key: label for key, label in selection.items() if key in group.dims})
        setting = where + _among_others(group[name].sel(series), at, form)
        wording = {"source": source, "order": SOURCES.index(source), "engine": by or method(own)}
        wording["statement"] = f"{statement} ({setting})" if setting else statement
        claim = Claim.judged(rule, float(cell.prediction), cell, name, form, **wording)
        if why := _why_no_interval(own, cell, name, needs, resampled=rule not in (CHANCE, IDENTITY) and not by):
            claim = replace(claim, verdict="inconclusive")
            excuses["Inconclusive", why].append(where)
        elif claim.verdict == "inconclusive" and not by:
            excuses["Inconclusive", _price(own, rule, cell, name)].append(where)
        claims.append(claim)
    sentences = []
    for (outcome, why), places in excuses.items():
        listed = f" ({'; '.join(places)})" if any(places) else ""
        sentences.append(f'{outcome} on {source}, "{statement}"{listed}: {why}.')
    return Findings(claims=claims, sentences=sentences)
