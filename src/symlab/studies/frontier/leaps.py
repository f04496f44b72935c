"""The error of leaps, and the slopes that they reach."""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import xarray as xr

import symlab
from symlab import Finding, Runs, named
from symlab.theory import Need, includes, listed, log_factor

TOLERANCES = {"median_ratio": 0.02, "iqr_ratio": 0.10}
COLUMNS = {
    "median_ratio": "paired median",
    "ratio_of_medians": "ratio of medians",
    "iqr_ratio": "IQR",
    "noise_iqr_ratio": "IQR of the noise alone",
}
WINDOW = 8
"""The slope at d is fitted to the sizes within this factor of it, and a quarter of the series' range in log d."""


def _iqr(samples: np.ndarray, axis: int) -> np.ndarray:
    lower, upper = np.quantile(samples, [0.25, 0.75], axis, method="inverted_cdf")
    return np.where(lower == np.inf, np.nan, upper) - lower


def _over(times: xr.DataArray, reference: xr.DataArray) -> xr.DataArray:
    """Two runs that are both censored, or both recovered at the start, agree."""
    return (times / reference).where(times != reference, 1)


def _sentence(within: xr.DataArray, used: xr.DataArray) -> str:
    passed = (within | ~used).all([name for name in used.dims if name != "leaps"])
    goal = "the median within 2% of exact SGD's and the interquartile range within 10%, intervals included"
    for count in within.leaps.values:
        if passed.sel(leaps=slice(count, None)).all():
            return f"From {count:,} leaps on, every series has {goal}."
    return f"No number of leaps tried is shown to have {goal}."


@symlab.analysis(
    needs=[listed("leaps"), includes("leaps", 0), Need("some leaps", lambda study: any(study.dimensions["leaps"]))]
)
def leap_error(all_runs: Runs) -> Iterator[Finding]:
    """Leaps against exact SGD from the same starts."""
    cube, runs = all_runs.cube, all_runs.sel(engine="reduced")
    times, leaping = runs.cube.recovery_samples, {"leaps": cube.leaps.values[1:]}
    relative = {"ratio_of_medians": runs.median(), "iqr_ratio": runs.statistic(times, _iqr)}
    if "flow" in cube.engine.values and "engine" in cube.dims and "tied" in cube.procedure.values:
        # Dividing by the flow's time takes out the spread between starts, and leaves that of the noise.
        flow = cube.recovery_samples.sel(engine="flow", procedure="tied", leaps=0, drop=True)
        relative["noise_iqr_ratio"] = runs.statistic(_over(times, flow), _iqr)
    found = {"median_ratio": runs.median(_over(times, times.sel(leaps=0, drop=True))).sel(**leaping)}
    found |= {name: values.sel(**leaping).ratio(values.sel(leaps=0)) for name, values in relative.items()}
    ends = [abs(end - 1) <= limit for name, limit in TOLERANCES.items() for end in found[name].interval()]
    within, length = xr.concat(ends, "end").all("end"), (runs.median().value / cube.leaps).sel(leaping)
    yield found | {"leap_length": length, "within_tolerance": within}
    columns = {"K": (length, ".0f")} | {COLUMNS[name]: (values, ".3f") for name, values in found.items()}
    yield runs.table("recovery times with leaps over exact SGD's", columns, name="leap_error")
    used = runs.used.sel(leaping)
    if (used & found["median_ratio"].value.isnull()).any():
        yield "Whether the leaps agree with exact SGD is not known: runs are pending or failed."
    else:
        yield _sentence(within, used)
    plots, caption = [], "Recovery times with leaps over exact SGD's from the same starts."
    for name in (name for name in found if name != "ratio_of_medians"):
        plot = found[name].plot("leaps", col=[], label=f"leaps / exact SGD: {COLUMNS[name]}", caption=caption, log="x")
        plot, limit = plot.guide(1, label="as exact SGD"), TOLERANCES.get(name)
        plots.append(plot.shade(1 - limit, 1 + limit, label="tolerance") if limit else plot)
    yield reduce(or_, plots)


@symlab.analysis
def local_slope(runs: Runs) -> Iterator[Finding]:
    """The local slope against d."""
    d, medians, theory = runs.cube.d, runs.median(), runs.groups["fit"].theory_exponent
    logs: Any = np.log(d).where(runs.used)
    reach = ((logs.max("d") - logs.min("d")) / 4).clip(max=np.log(WINDOW))
    slopes = [medians.only(abs(logs - np.log(centre)) <= reach * (1 + 1e-9)).power("d").draws for centre in d.values]
    yield {"slope": (slope := medians.apply(lambda _: xr.concat(slopes, d)).where(runs.used))}
    for at, line in slope.series("d"):
        if line.value.isnull().all():
            yield f"No local slope for {named(at)}: it needs 3 sizes with finite medians that lie close together."
    caption = (
        f"The slope of log samples against log d, over the sizes within a factor {WINDOW} of d and within a quarter of "
        "their range in log d."
    )
    plot = slope.plot("d", hue=["procedure", "leaps"], label="local slope", caption=caption, marks="band", log="x")
    yield plot.guide(theory, label="theory")
    if theory.notnull().any():
        scaled, look = medians / d.astype(float) ** theory, dict[str, Any](col=[], log="xy")
        caption = "Median samples over theory's power of d. A flat line on the right bears out its logarithms too."
        left = scaled.plot("d", name="compensated", label="samples / theory's power of $d$", caption=caption, **look)
        yield left | (scaled / log_factor(runs.cube)).plot("d", label="the same, over theory's logarithms", **look)
