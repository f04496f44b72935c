"""One run, in this process, with no files."""

import logging
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from .config.values import plain
from .engines.arrays import real_array
from .engines.catalogue import engine_for
from .engines.problems import problem_of
from .engines.settings import DEFAULTS, RunSettings
from .engines.training import Training, dynamics_for
from .errors import SettingsError
from .model.problem import unit
from .recovery.cube import labelled
from .recovery.settings import RecoveryStudy
from .recovery.variables import results_of, variables_with, weights_of
from .terminal import counted

UNIT_TOLERANCE = 1e-6
"""How far from 1 a given length may be. It allows for a vector that was scaled in float32."""


@cache
def _warn_once(message: str) -> None:
    """`simulate` is often called in a loop."""
    logging.getLogger("symlab").warning(message)


def _vectors(name: str, given: Any, d: int) -> np.ndarray:
    """The user's vectors, as the rows of a float64 array."""
    try:
        rows = np.atleast_2d(real_array(name, given))
    except ValueError as error:
        raise SettingsError(str(error)) from None
    if rows.ndim != 2 or rows.shape[1] != d or not len(rows):
        raise SettingsError(f"{name} has shape {np.shape(given)}. Give vectors of length d = {d}.")
    return rows


def _directions(name: str, given: Any, count: int, d: int, *, any_length: bool = False) -> np.ndarray:
    rows = _vectors(name, given, d)
    if len(rows) != count:
        raise SettingsError(f"{name} has {counted(len(rows), 'vector')}. Give {count}.")
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(rows, axis=1)
    if any_length:
        if not ((lengths > 0) & (lengths < np.inf)).all():
            raise SettingsError(f"{name} has a vector that is zero, or too short or long to square. Give another.")
        return rows
    if (abs(lengths - 1) > UNIT_TOLERANCE).any():
        other = " Or keep its length, with weights='free'." if name == "start" else ""
        raise SettingsError(
            f"{name} has a vector of length {lengths[abs(lengths - 1).argmax()]:.7g}, and the model needs unit "
            f"vectors. Divide each by its length.{other}"
        )
    return unit(rows)


def _check_inputs(run: RunSettings, count: int, max_samples: int | None) -> None:
    if not engine_for(run).has_weights:
        raise SettingsError(f"The {run.engine} engine never forms an input. With `inputs`, use engine='ambient'.")
    if run.measures_output:
        raise SettingsError(
            "error_curve, asymmetry and target_error are means over standard normal inputs, and not over yours. "
            "Drop them, and measure the result's `weights` on your own test inputs."
        )
    rows = counted(count, "row")
    if (max_samples or 0) > count:
        raise SettingsError(f"max_samples = {max_samples}, and `inputs` has only {rows}. Repeat them for epochs.")
    if not max_samples and count % run.batch:
        raise SettingsError(f"`inputs` has {rows}, which is no multiple of batch = {run.batch}. Drop the rest.")


def _refuse_beside(argument: str, run: RunSettings, *keys: str) -> None:
    for key in keys:
        if getattr(run, key) != DEFAULTS[key]:
            raise SettingsError(f"`{key}` shapes the seed's own {argument}, and you gave yours. Drop `{key}`.")


def _are_several(vectors: Any) -> bool:
    return np.iterable(vectors) and all(map(np.iterable, vectors))


def simulate(
    *,
    procedure: str = "tied",
    seed: int = 0,
    teacher: ArrayLike | None = None,
    start: ArrayLike | None = None,
    inputs: ArrayLike | None = None,
    **settings: Any,
) -> xr.Dataset:
    """Train one student, and return what a cube would hold for it.

    `settings` are those of a recovery study (docs/configuration.md), with one value each; only `rho` may be a list.
    `teacher` (d,) or (k, d) and `start` (d,) or (s, d) replace the seed's own. They are unit vectors, but with free
    weights a start has any length. `inputs` (n, d) replaces the seed's samples, and equal rows get equal labels. That
    needs the ambient engine, whose result also has the final `weights`, shaped as `start`.

    >>> run = simulate(d=36, r=6, p=4, procedure="untied", seed=1)
    >>> run.status.item(), bool(run.curve_overlap[-1] >= 0.5), run.exact.item()
    ('recovered', True, True)
    """
    for key, vectors in (("width", start), ("orbits", teacher)):
        if _are_several(vectors):
            settings.setdefault(key, len(vectors))  # type: ignore[arg-type]
    if "seeds" in settings or isinstance(plain(seed), list | range):
        raise SettingsError("simulate trains one run. Give one `seed`.")
    if unfit := [
        key for key in ("kind", "grids", "analyses", "fit", "plot") if settings.get(key) not in (None, "recovery")
    ]:
        raise SettingsError(f"simulate trains one run of a recovery study. For `{unfit[0]}`, call symlab.sweep.")
    study = RecoveryStudy.parse(settings | {"procedure": procedure, "seeds": [seed]})
    study.check_data()
    if len(study.combinations) > 1:
        raise SettingsError("simulate trains one run. Give each setting one value, or define a study to sweep them.")
    if study.goes_in_rounds:
        raise SettingsError("simulate trains one run. For `best`, call symlab.sweep.")
    for warning in study.warnings():
        _warn_once(warning)
    point, seeds, run, budget, _ = study.combinations[0]
    run = replace(run, seed=seeds[0])

    features = starts = None
    if teacher is not None:
        _refuse_beside("teacher", run, "support", "features")
        features = _directions("teacher", teacher, run.orbits, run.d)
    if start is not None:
        _refuse_beside("start", run, "start_scale", "start_overlap")
        starts = _directions("start", start, run.width, run.d, any_length=run.weights == "free")
    problem = problem_of(run, features, starts)
    if problem.masks is not None and problem.starts[~problem.masks].any():
        raise SettingsError("start has a weight that is not zero outside its `student_support`. Set it to zero there.")
    samples = None
    if inputs is not None:
        _refuse_beside("inputs", run, "data", "covariance")
        run, samples = replace(run, compiled=False), _vectors("inputs", inputs, run.d)
        _check_inputs(run, len(samples), point["max_samples"])
        budget = budget if point["max_samples"] else len(samples)

    training = Training(run, dynamics_for(run, problem, device=study.device, inputs=samples), budget, problem=problem)
    while not training.done:
        training.advance()

    values = results_of(run, training.arrays(), budget) | {
        "budget": np.array(float(budget)),
        "exact": np.array(run.exact),
    }
    values = {name: value for name, value in values.items() if study.curves or not name.startswith("curve_")}
    kept = weights_of(run, training.dynamics.save()) if engine_for(run).has_weights else {}
    values |= kept if study.keep_weights else {}
    coordinates = {key: value for key, value in point.items() if value is not None} | {"seed": run.seed}
    declared = variables_with(run.measures, [values])
    result = xr.Dataset({name: labelled(declared[name], (), value) for name, value in values.items()}, coordinates)
    if kept:  # These take the place of the setting `weights`.
        result, weights = result.drop_vars("weights"), kept["final_weights"]
        single = run.width == 1 and not _are_several(start)
        result["weights"] = ("coordinate", weights[0]) if single else (("weight", "coordinate"), weights)
    result = result.assign_coords(rho=list(run.rho))
    return result if isinstance(study.rho, list) else result.isel(rho=0)
