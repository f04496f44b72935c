"""The separation when each procedure takes its own best step size.

The paper's step sizes make the untied drift 1/r of the tied one, so only this comparison can fail to show the factor r.
"""

import numpy as np
import xarray as xr

from ....stats.power_laws import power_law
from ....stats.verdicts import POWER
from ...findings import Findings, Table, with_interval
from ..slices import named, slices
from .claims import independent_sgd, judge
from .runs import Runs


def tuned(runs: Runs) -> tuple[xr.Dataset, xr.DataArray]:
    """The best rates with their medians, and those medians' resamples.

    Every other seed chooses the rate, and the rest measure it: the minimum of noisy medians would be biased low.
    """
    choosing, measuring = (Runs(runs.study, runs.cube.isel(seed=slice(first, None, 2))) for first in (0, 1))
    medians = choosing.cube.recovery_samples.median("seed").fillna(np.inf)
    best = runs.cube.rate.values[medians.argmin("rate")]
    best_rate = medians.isel(rate=0, drop=True).copy(data=best)
    rates = runs.cube.rate.where(runs.used)
    # A best rate at the edge of the sweep may not be the best.
    bracketed = (rates.min("rate") < best_rate) & (best_rate < rates.max("rate")) & (medians.min("rate") < np.inf)
    measured = measuring.medians.sel(rate=best_rate).drop_vars("rate")
    breakdown = rates.where((rates > best_rate) & (medians == np.inf)).min("rate")
    group = xr.Dataset(
        {"best_rate": best_rate.where(runs.used.any("rate")), "bracketed": bracketed, "breakdown_rate": breakdown}
        | runs.interval(measured, "median")
    )
    return group, measured.where(bracketed)


def rate_cell(line: xr.Dataset) -> str:
    return f"{float(line.best_rate):g}" + ("" if line.bracketed else " (edge of the sweep)")


def analyse(runs: Runs) -> Findings:
    group, measured = tuned(runs)
    ratio = measured.sel(procedure="untied", drop=True) / measured.sel(procedure="tied", drop=True)
    group.update(runs.interval(ratio, "ratio"))
    used, rows = runs.used.any(("rate", "procedure")), []
    for cell in slices(group.ratio):
        if used.sel(cell):
            line = group.sel(cell)
            both = [line.sel(procedure=name) for name in ("tied", "untied")]
            medians = [with_interval(own, "median", ".3g") for own in both]
            rows.append([named(cell), *map(rate_cell, both), *medians, with_interval(line, "ratio", ".3g")])
    header = ["setting", "tied rate", "untied rate", "tied samples", "untied samples", "untied / tied"]
    note = "Each rate is chosen on half of the seeds, and measured on the other half."
    findings = Findings({"tuned_rate": group}, [Table("tuned", "each procedure at its best rate", header, rows, note)])
    if "r" in ratio.dims:
        group.update(runs.interval(power_law(runs.cube.r, ratio, used, "r")[0], "power_of_r"))
        statement = "Power of r in untied / tied samples, each at its best rate"
        findings.claims = judge(
            runs,
            group,
            "power_of_r",
            source="Theorem 3.2",
            statement=statement,
            rule=POWER,
            prediction=1,
            admits=lambda own: independent_sgd(own) and (own.r**2 <= own.d).all(),
        )
    return findings
