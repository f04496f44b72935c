"""Leaps against exact SGD from the same starts."""

import numpy as np
import xarray as xr

from ...estimates.findings import Findings, estimate
from ...estimates.tables import Cell, Number, Table
from ..slices import named, slices
from .runs import Runs

TOLERANCES = {"median_ratio": 0.02, "iqr_ratio": 0.10}


def _iqr(samples: np.ndarray, axis: int) -> np.ndarray:
    lower, upper = np.quantile(samples, [0.25, 0.75], axis, method="inverted_cdf")
    return np.where(lower == np.inf, np.nan, upper) - lower


def _over(times: xr.DataArray, reference: xr.DataArray) -> xr.DataArray:
    """Two runs that are both censored, or both recovered at the start, agree."""
    return (times / reference).where(times != reference, 1)


def _sentence(group: xr.Dataset, used: xr.DataArray) -> str:
    passed = (group.within_tolerance | ~used).all([name for name in used.dims if name != "leaps"])
    if (used & group.median_ratio.isnull()).any():
        return "Whether the leaps agree with exact SGD is not known: runs are pending or failed."
    enough = [count for count in group.leaps.values if passed.sel(leaps=slice(count, None)).all()]
    goal = "the median within 2% of exact SGD's and the interquartile range within 10%, intervals included"
    return (
        f"From {enough[0]:,} leaps on, every series has {goal}."
        if enough
        else f"No number of leaps tried is shown to have {goal}."
    )


def analyse(all_runs: Runs) -> Findings:
    cube = all_runs.cube
    runs = Runs(all_runs.study, cube.sel(engine="reduced", drop=True)) if "engine" in cube.dims else all_runs
    times = runs.cube.recovery_samples

    def against_exact(replicates: xr.DataArray, name: str) -> dict[str, xr.DataArray]:
        return runs.ratio(replicates, replicates.sel(leaps=0, drop=True), name)

    group = xr.Dataset(
        runs.interval(runs.over_seeds(_over(times, times.sel(leaps=0, drop=True))), "median_ratio")
        | against_exact(runs.medians, "ratio_of_medians")
        | against_exact(runs.over_seeds(times, _iqr), "iqr_ratio")
        | {"leap_length": runs.medians.isel(resample=0) / cube.leaps}
    )
    if "engine" in cube.dims and "flow" in cube.engine and runs.has("tied"):
        # Dividing by the flow's time takes out the spread between starts, and leaves that of the noise.
        flow = cube.recovery_samples.sel(engine="flow", procedure="tied", leaps=0, drop=True)
        group.update(against_exact(runs.over_seeds(_over(times, flow), _iqr), "noise_iqr_ratio"))
    bounds = [abs(group[name + end] - 1) <= limit for name, limit in TOLERANCES.items() for end in ("_low", "_high")]
    group["within_tolerance"] = xr.concat(bounds, "bound").all("bound")
    group, used = group.drop_sel(leaps=0), runs.used.drop_sel(leaps=0)

    columns = {
        "median_ratio": "paired median",
        "ratio_of_medians": "ratio of medians",
        "iqr_ratio": "IQR",
        "noise_iqr_ratio": "IQR of the noise alone",
    }
    columns = {name: label for name, label in columns.items() if name in group}
    rows: list[list[Cell]] = [
        [
            named(cell),
            Number(float(group.leap_length.sel(cell)), ".0f"),
            *(estimate(group.sel(cell), name, ".3f") for name in columns),
        ]
        for cell in slices(used.transpose(..., "leaps"))
        if used.sel(cell)
    ]
    table = Table("leap_error", "recovery times with leaps over exact SGD's", ["setting", "K", *columns.values()], rows)
    return Findings({"leap_error": group}, [table], sentences=[_sentence(group, used)])
