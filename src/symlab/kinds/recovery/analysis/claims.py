"""Turns an estimate into verdicts, one for each series that can bear on the claim."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import xarray as xr

from ....stats.verdicts import Rule
from ...findings import Claim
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


def independent_sgd(runs: xr.Dataset) -> bool:
    """Whether runs show more than their engine has built in.

    The flow has the factor r by construction, and outside the ambient engine augmented is a copy of tied.
    """
    copied = (runs.procedure == "augmented").all() and (runs.engine != "ambient").any() and not runs.shifts.any()
    return not copied and bool((runs.engine != "flow").all())


def judge(
    runs: Runs,
    group: xr.Dataset,
    name: str,
    *,
    source: str,
    statement: str,
    rule: Rule,
    prediction: xr.DataArray | float,
    admits: Callable[[xr.Dataset], Any] = independent_sgd,
    form: str = ".2f",
    **fixed: Any,
) -> list[Claim]:
    """A claim for each series of `group[name]` that is in use. `fixed` narrows the runs and the group further."""
    group = group.assign(prediction=prediction).sel({key: label for key, label in fixed.items() if key in group.dims})
    claims = []
    for series in slices(group[name]):
        own = runs.cube.sel({key: label for key, label in (fixed | series).items() if key in runs.cube.dims})
        if not (own.status != "unused").any() or not admits(own):
            continue
        cell, where = group.sel(series), named(series | fixed)
        wording = {"source": source, "order": SOURCES.index(source), "engine": method(own)}
        wording["statement"] = f"{statement} ({where})" if where else statement
        claim = Claim.judged(rule, float(cell.prediction), cell, name, form, **wording)
        claims.append(replace(claim, verdict="inconclusive") if own.status.isin(["pending", "failed"]).any() else claim)
    return claims
