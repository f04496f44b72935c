"""The separation when each procedure takes its own best step size.

The paper's step sizes make the untied drift 1/r of the tied one, so only this comparison can fail to show the factor r.
"""

import numpy as np
import xarray as xr

from ...config.values import exactly
from ...engines.recorder import check_of
from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import power_law
from ...estimates.tables import Cell, Number, Table
from ...estimates.verdicts import POWER
from ..premises import DIRECTIONAL, EVIDENCE, LOW_RANK, PAPERS_SGD, SEVERAL_SHIFTS, is_luck
from ..slices import named, slices
from .claims import judge
from .runs import Runs
from .scaling import ratio_cell, untied_and_tied

PREMISES = (DIRECTIONAL, SEVERAL_SHIFTS, PAPERS_SGD, LOW_RANK, *EVIDENCE)
"""The theorem's, but for small steps: large ones are the point here."""


def _by_chance(runs: Runs, medians: xr.DataArray) -> xr.DataArray:
    """Where the noise alone could have carried a weight past rho within the median time."""
    lucky = xr.zeros_like(medians, bool)
    for point, _, settings, *_ in runs.combinations({}):
        for rho in settings.rho:
            cell = {name: (point | {"rho": rho})[str(name)] for name in medians.dims}
            median = float(medians.loc[cell])
            lucky.loc[cell] = median < np.inf and is_luck(settings, max(median, 1), rho)
    return lucky


def lasting_share(runs: Runs) -> dict[str, xr.DataArray]:
    """The share of first passages that lasted. It is NaN in a cube whose passages were not checked."""
    cube = runs.cube
    first = cube.get("first_passage_samples", xr.full_like(cube.recovery_samples, np.nan))
    return runs.share("lasting", cube.recovery_samples == first, ["seed"], among=check_of(first) <= cube.budget)


def passage_note(runs: Runs) -> str:
    if "first_passage_samples" in runs.cube:
        return "Only passages that last are counted."
    return "These are first passages, and whether they last was not checked."


def tuned(runs: Runs) -> tuple[xr.Dataset, xr.DataArray]:
    """The best rates with their medians, and those medians' resamples.

    Every other seed chooses the rate, and the rest measure it: the minimum of noisy medians would be biased low.
    """
    choosing, measuring = (Runs(runs.study, runs.cube.isel(seed=slice(first, None, 2))) for first in (0, 1))
    medians = choosing.medians.isel(resample=0, drop=True)
    # A rate without a result may be the best one.
    complete = (medians.notnull() | ~choosing.used).all("rate")
    medians = medians.where(complete).fillna(np.inf)
    lucky = _by_chance(runs, medians)
    learnt = medians.where(~lucky, np.inf)
    best_rate = medians.isel(rate=0, drop=True).copy(data=runs.cube.rate.values[learnt.argmin("rate")])
    rates, found = runs.cube.rate.where(runs.used), learnt.min("rate") < np.inf
    # A best rate at the edge of the sweep, or of the rates that learn, may not be the best.
    inside = (rates.min("rate") < best_rate) & (best_rate < rates.max("rate"))
    bracketed = inside & found & (learnt.min("rate") == medians.min("rate"))
    measured = measuring.medians.sel(rate=best_rate).drop_vars("rate").where(complete & (found | ~lucky.any("rate")))
    group = xr.Dataset(
        {
            "best_rate": best_rate.where(found),
            "bracketed": bracketed,
            "breakdown_rate": rates.where((rates > best_rate) & (medians == np.inf)).min("rate"),
            "chance_rate": rates.where(lucky).min("rate"),
        }
        | runs.interval(measured, "median")
        | {name: x.sel(rate=best_rate).drop_vars("rate").where(found) for name, x in lasting_share(measuring).items()}
    )
    return group, measured.where(bracketed)


def rate_cell(line: xr.Dataset) -> Number:
    rate, lucky = float(line.best_rate), float(line.chance_rate)
    if line.bracketed:
        return Number(rate)
    if not np.isnan(lucky):
        return Number(rate, words=f"{{}} (from {exactly(lucky)} on, recovery may be chance)")
    return Number(rate, words="none recovers" if np.isnan(rate) else "{} (edge of the sweep)")


def analyse(runs: Runs) -> Findings:
    group, measured = tuned(runs)
    untied, tied = untied_and_tied(measured)
    group.update(runs.ratio(untied, tied, "ratio"))
    used = runs.used.any(("rate", "procedure"))
    rows: list[list[Cell]] = []
    for cell in slices(group.ratio):
        if used.sel(cell):
            line = group.sel(cell)
            both = [line.sel(procedure=name) for name in ("tied", "untied")]
            medians = [estimate(own, "median", ".3g") for own in both]
            lasting = [estimate(own, "lasting") for own in both]
            rows.append([named(cell), *map(rate_cell, both), *medians, ratio_cell(line), *lasting])
    header = ["setting", "tied rate", "untied rate", "tied samples", "untied samples", "untied / tied"]
    header += ["tied first passages that last", "untied first passages that last"]
    note = f"Each rate is chosen on half of the seeds, and measured on the other half. {passage_note(runs)}"
    findings = Findings({"tuned_rate": group}, [Table("tuned", "each procedure at its best rate", header, rows, note)])
    if "r" not in group.dims:
        return findings + Findings(sentences=["No verdict on Theorem 3.2 at the best rates: it needs a list of `r`."])
    group.update(runs.interval(power_law(runs.cube.r, untied / tied, used, "r")[0], "power_of_r"))
    return findings + judge(
        runs,
        group,
        "power_of_r",
        source="Theorem 3.2",
        statement="Power of r in untied / tied samples, each at its best rate",
        rule=POWER,
        prediction=1,
        premises=PREMISES,
        needs="three values of r, each with best rates that lie inside the sweep and are not chance",
    )
