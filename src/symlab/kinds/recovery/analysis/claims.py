"""Turns an estimate into verdicts, one for each series that can bear on the claim."""

from collections.abc import Callable
from typing import Any

import xarray as xr

from ....stats.verdicts import Rule
from ...findings import Claim
from ..slices import method, named, slices, with_interval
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
        cell = group.sel(series)
        predicted, low, high = (float(cell[key]) for key in ("prediction", f"{name}_low", f"{name}_high"))
        unfinished = own.status.isin(["pending", "failed"]).any()
        where = named(series | fixed)
        claims.append(
            Claim(
                source=source,
                order=SOURCES.index(source),
                statement=f"{statement} ({where})" if where else statement,
                prediction=f"{'at most ' * (rule.below == float('inf'))}{predicted:.3g}",
                measured=with_interval(cell, name, form),
                engine=method(own),
                verdict="inconclusive" if unfinished else rule.verdict(predicted, low, high),
            )
        )
    return claims
