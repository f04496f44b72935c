"""Measured curves against samples, as medians over seeds at common sample counts."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

import symlab
from symlab import Finding, Interval, Plot, Runs
from symlab.theory import Need


def last_threshold(runs: Runs) -> Runs:
    return runs.sel(rho=runs.cube.rho.values.max())


def curve_plot(curve: Interval, quantity: str, name: str, caption: str) -> Plot:
    label, log = ("test error", "xy") if quantity == "error" else (quantity.replace("_", " "), "x")
    look: dict[str, Any] = {"name": name, "label": label, "caption": caption.format(label), "marks": "band", "log": log}
    engines = curve.value.engine.values.tolist() if "engine" in curve.value.dims else []
    if "ode" not in engines or len(engines) == 1:
        return curve.plot("samples", **look)
    others = [engine for engine in engines if engine != "ode"]
    return curve.sel(engine=others).plot("samples", **look).guide(curve.sel(engine="ode").value, label="ODE")


def _medians(runs: Runs, name: str) -> Interval:
    """One count at a time, so that the resamples of all need not fit in memory."""
    curves = runs.curves(name)
    parts = [runs.median(curves.sel(samples=count)).to_dataset() for count in curves.samples]
    ends = xr.concat(parts, curves.samples, coords="minimal", compat="override")
    return Interval.between(*ends.data_vars.values(), runs=runs)


@symlab.analysis(needs=[Need("`error_curve`, `asymmetry` or `measures`", lambda study: study.measured)])
def learning(all_runs: Runs) -> Iterator[Finding]:
    """Test error, asymmetry and your own measures against samples. A study that records one has it without asking."""
    runs = last_threshold(all_runs)
    for name in runs.study.measured:
        if f"curve_{name}" in runs.cube and runs.cube[f"curve_{name}"].dims == runs.cube.curve_samples.dims:
            yield {name: (curve := _medians(runs, name))}
            yield curve_plot(
                curve, name, name, "The median {} over seeds, with its interval, until the first run ends."
            )
    if "final_error" in runs.cube:
        yield {"final_error": (final := runs.median("final_error"))}
        columns = {
            "test error": (final, ".3g"),
            "neurons": (runs.per_cell(lambda run: run.neurons), ".0f"),
            "recovered": lambda at: runs.sel(**at).recovered,
            "engine": lambda at: runs.sel(**at).method,
        }
        yield runs.table("the median test error at the end of a run", columns, name="final_error")
