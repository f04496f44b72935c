"""Lays a recovery study's runs out as a cube."""

from typing import Any

import numpy as np
import xarray as xr

from ..config.values import as_list, exactly
from ..engines.settings import DECLARED, DEFAULTS, RunSettings
from ..engines.written import label_of
from ..kinds.stacking import OutcomeOf, labels_of, stack
from ..store.cubes import Cube
from ..store.runs import Run
from ..store.shards import Record
from .design import Design
from .doubt import doubt
from .variables import VARIABLES, Variable, judged_by, results_of, variables_with, weights_of, within_budget

_NOT_COORDINATES = ("max_samples", "budget_factor")
_AS_TEXT = (*(key for key, declared in DECLARED.items() if declared.variables), "data", "head")
"""The keys whose values may be text. A column of a table is of one type."""
_OPTIONAL = ("error_at_recovery", "first_passage_samples", *(name for name in VARIABLES if name.startswith("final_")))
_SEARCHED = {
    "recovery_samples": "The count at a lasting passage; +inf if diverged, or censored at this rate's own `budget`",
    "final_error": VARIABLES["final_error"].meaning,
    "budget": "The most samples that the search gave the run. It stops a rate that is sure to have lost",
}
"""What the variables of the group `rate_search` mean."""


def _cell_values(run: Run, outcome: Record | str, keep_weights: bool) -> dict[str, Any]:
    settings = RunSettings.read(run.settings)
    values: dict[str, Any] = {
        "budget": run.budget,
        "run_hash": run.hash,
        "run_engine": f"{run.settings['engine']} v{run.version}",
        "exact": settings.exact,
    }
    if isinstance(outcome, str):
        return values | {"status": outcome}
    if keep_weights and settings.engine == "ambient":
        values |= weights_of(settings, outcome["state"])
    return values | results_of(settings, outcome.arrays, run.budget) | {"cpu_seconds": outcome.attrs["cpu_seconds"]}


def labelled(variable: Variable, dimensions: tuple[str, ...], values: np.ndarray) -> xr.Variable:
    return xr.Variable((*dimensions, *variable.axes), values, {"description": variable.meaning})


def _derived_coordinate(study: Design, name: str) -> xr.Variable | None:
    """A setting that is no dimension, along the fewest dimensions that determine it."""
    points = [combination.point for combination in study.combinations]
    dimensions = [dimension for dimension in study.axes if dimension != "seed"]
    if any(point[name] is None for point in points) or not study.follows(name, dimensions):
        return None
    # A setting stays along the one that defines it, even where another dimension happens to determine it too.
    kept = {"p": ["link"], "link": ["p"], "r": ["d"] if study.delta is not None else []}.get(name, [])
    for dimension in sorted(set(dimensions) - set(kept), key=lambda dimension: (dimension == "d", dimension)):
        if study.follows(name, fewer := [other for other in dimensions if other != dimension]):
            dimensions = fewer
    values = np.full([len(study.axes[dimension]) for dimension in dimensions], np.nan, object)
    for point in points:
        values[tuple(study.axes[dimension].index(point[dimension]) for dimension in dimensions)] = point[name]
    return xr.Variable(dimensions, values if isinstance(points[0][name], str) else np.array(values.tolist()))


def coordinates_of(study: Design) -> dict[str, Any]:
    """Every setting but rho."""
    coordinates: dict[str, Any] = labels_of(study.axes)
    if "max_samples" in coordinates and not isinstance(study.axes["max_samples"][0], str):
        coordinates["max_samples"] = coordinates["max_samples"].astype(float)  # It can lie past int64.
    for name in study.combinations[0].point:
        if name not in (*coordinates, *_NOT_COORDINATES) and (derived := _derived_coordinate(study, name)) is not None:
            coordinates[name] = derived
    coordinates.setdefault("delta", np.nan)  # `concat` fails on a coordinate that only one cube has.
    return coordinates


def _searches(study: Design, outcome_of: OutcomeOf) -> xr.Dataset:
    """The times to the last threshold, or the final errors, at each rate or step size that was tried."""
    name, key = judged_by(study.combinations[0].settings.recovery), study.searched
    rates = sorted({trial.point[key] for trial in study.trials})
    axes = {axis: labels for axis, labels in study.axes.items() if axis != "seed"}
    axes |= {"search_seed": list(study.searching_seeds), key: rates}
    times, budgets = {}, {}
    for trial in sorted(study.trials, key=lambda trial: trial.budget):  # Where grids overlap, the larger budget stands.
        for place, run in enumerate(study.runs_of(trial, trial.seeds)):
            at = (*study.position_of(trial), place, rates.index(trial.point[key]))
            budgets[at] = trial.budget
            if not isinstance(outcome := outcome_of(run), str):
                times[at] = within_budget(outcome.arrays, trial.budget)[name].flat[-1]
    shape = tuple(map(len, axes.values()))
    variables = {
        each: (tuple(axes), stack(shape, values, float, np.nan), {"description": meaning})
        for each, values, meaning in ((name, times, _SEARCHED[name]), ("budget", budgets, _SEARCHED["budget"]))
    }
    return xr.Dataset(variables, labels_of(axes))


def _doubts(study: Design, searches: xr.Dataset) -> xr.Variable:
    results, doubts = searches[judged_by(study.combinations[0].settings.recovery)], {}
    for each, choice in zip(study.combinations, study.choices, strict=True):
        own = results[study.position_of(each)].dropna(study.searched)
        if not choice.searching and choice.rate in (tried := own[study.searched].values.tolist()):
            doubts[study.position_of(each)] = np.array(doubt(own.values, tried.index(choice.rate)))
    meaning = "The root mean square of log(median at the chosen rate / median at the best one), by a bootstrap"
    return xr.Variable(results.dims[:-2], stack(results.shape[:-2], doubts, float, np.nan), {"description": meaning})


def assemble(study: Design, outcome_of: OutcomeOf) -> Cube:
    shape, rho = tuple(map(len, study.axes.values())), as_list(study.rho)
    cells, undecided = {}, study.undecided
    for position, run in study.cells.items():
        outcome = "pending" if position[:-1] in undecided else outcome_of(run)
        values = _cell_values(run, outcome, study.keep_weights).items()
        cells[position] = {name: value for name, value in values if study.curves or not name.startswith("curve_")}

    variables = {}
    for name, declared in variables_with(study.measures or (), list(cells.values())).items():
        present = {position: values[name] for position, values in cells.items() if name in values}
        if not present and (set(declared.axes) - {"rho"} or name in _OPTIONAL):
            continue
        # An axis of thresholds is there even while no run is.
        blank = {(0,) * len(shape): np.full(len(rho), declared.missing)} if declared.axes == ("rho",) else {}
        by_threshold = {at: np.broadcast_to(value, len(rho)) for at, value in present.items()} if blank else present
        array = stack(shape, blank | by_threshold, declared.dtype, declared.missing)
        variables[name] = labelled(declared, tuple(study.axes), array)

    cube = xr.Dataset(variables, coordinates_of(study) | {"rho": rho}, {"lasting": study.counts_lasting})
    if undecided:
        known = stack(shape[:-1], dict.fromkeys(undecided, False), bool, True)
        cube.coords[study.searched] = cube[study.searched].variable.where(xr.Variable(tuple(study.axes)[:-1], known))
    if study.choices:
        cube.attrs["choices"] = [list(choice) for choice in study.choices]
    searches = {"rate_search": _searches(study, outcome_of)} if study.trials else {}
    if searches:
        cube.coords["rate_doubt"] = _doubts(study, searches["rate_search"])
    return {"": cube if isinstance(study.rho, list) else cube.isel(rho=0)} | searches


def _in_column(key: str, value: Any) -> Any:
    if key in _AS_TEXT:
        return "" if value is None else exactly(label_of(value))
    return np.nan if value is None else label_of(value)


def describe(record: Record) -> list[dict[str, Any]]:
    """Rows for the table of all runs: one for each threshold."""
    run = Run.from_json(record.attrs["run"])
    settings = RunSettings.read(run.settings)
    values = results_of(settings, record.arrays, np.finfo(float).max)
    shared = {key: _in_column(key, getattr(settings, key)) for key in DEFAULTS} | {
        "group": str(settings.group),
        "activation": label_of(settings.student.activation),
        "student_r": settings.student_r or settings.r,
        "student_group": str(settings.student_group or settings.group),
        "rate": np.nan if settings.step_size else settings.rate,
        "rate_power": np.nan if settings.step_size else settings.power_of_d,
        "target_error": settings.target_error or 0.0,
        "p": settings.p,
        "exact": settings.exact,
        "measures": " ".join(own.label for own in settings.measures),
    }
    values = {name: value for name, value in values.items() if name in VARIABLES}
    shared |= {name: value.item() for name, value in values.items() if not VARIABLES[name].axes}
    by_threshold = {name: value.tolist() for name, value in values.items() if VARIABLES[name].axes == ("rho",)}
    return [
        shared | {"rho": rho} | {name: value[place] for name, value in by_threshold.items()}
        for place, rho in enumerate(settings.rho)
    ]
