"""One run, in this process, with no files."""

import logging
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from .config.values import plain
from .engines.catalogue import engine_for
from .engines.training import Training, dynamics_for
from .errors import SettingsError
from .kinds.recovery.cube import labelled
from .kinds.recovery.settings import RecoveryStudy
from .kinds.recovery.variables import results_of, weights_of
from .model.problem import unit


@cache
def _warn_once(message: str) -> None:
    """`simulate` is often called in a loop."""
    logging.getLogger("symlab").warning(message)


def _vectors(name: str, given: Any, d: int) -> np.ndarray:
    """The user's vectors, as the rows of a float64 array."""
    try:
        rows = np.array(given.detach().cpu().numpy() if hasattr(given, "detach") else given, ndmin=2)
        rows = rows.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise SettingsError(f"{name} must be an array of real numbers.") from None
    if rows.ndim != 2 or rows.shape[1] != d or not len(rows):
        raise SettingsError(f"{name} has shape {np.shape(given)}. Give vectors of length d = {d}.")
    if not np.isfinite(rows).all():
        raise SettingsError(f"{name} holds NaN or infinity. Give finite numbers.")
    return rows


def _directions(name: str, given: Any, count: int, d: int) -> np.ndarray:
    rows = _vectors(name, given, d)
    if len(rows) != count:
        raise SettingsError(f"{name} has {len(rows)} vectors. Give {count}.")
    if not rows.any(axis=1).all():
        raise SettingsError(f"{name} has a zero vector, which has no direction. Give another.")
    return unit(np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1]))  # Its square cannot overflow.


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
    `teacher` (d,) or (k, d) and `start` (d,) or (s, d) replace the seed's own, and are scaled to unit length. `inputs`
    (n, d) replaces its samples; that needs the ambient engine, whose result also has the final `weights`, shaped as
    `start`.

    >>> run = simulate(d=36, r=6, p=4, procedure="untied", seed=1)
    >>> run.status.item(), bool(run.curve_overlap[-1] >= 0.5), run.exact.item()
    ('recovered', True, True)
    """
    for key, vectors in (("width", start), ("orbits", teacher)):
        if _are_several(vectors):
            settings.setdefault(key, len(vectors))  # type: ignore[arg-type]
    if "seeds" in settings or isinstance(plain(seed), list | range):
        raise SettingsError("simulate trains one run. Give one `seed`.")
    study = RecoveryStudy.parse(settings | {"procedure": procedure, "seeds": [seed]})
    if len(study.combinations) > 1:
        raise SettingsError("simulate trains one run. Give each setting one value, or define a study to sweep them.")
    if study.goes_in_rounds:
        raise SettingsError("simulate trains one run. For `rate='best'`, call symlab.sweep.")
    for warning in study.warnings():
        _warn_once(warning)
    point, seeds, run, budget = study.combinations[0]
    run = replace(run, seed=seeds[0])

    problem = run.problem()
    if teacher is not None:
        problem = replace(
            problem, teacher=_directions("teacher", teacher, run.orbits, run.d).reshape(problem.teacher.shape)
        )
    if start is not None:
        problem = replace(problem, starts=_directions("start", start, run.width, run.d))
    samples = None
    if inputs is not None:
        if not engine_for(run).has_weights:
            raise SettingsError(f"The {run.engine} engine never forms an input. With `inputs`, use engine='ambient'.")
        run = replace(run, compiled=False)
        samples = _vectors("inputs", inputs, run.d)
        budget = min(point["max_samples"] or len(samples), len(samples)) // run.batch * run.batch

    training = Training(run, dynamics_for(run, problem, device=study.device, inputs=samples), budget)
    while not training.done:
        training.advance()

    values = results_of(run, training.arrays(), budget) | {
        "budget": np.array(float(budget)),
        "exact": np.array(run.exact),
    }
    kept = weights_of(run, training.dynamics.save()) if engine_for(run).has_weights else {}
    values |= kept if study.keep_weights else {}
    coordinates = {key: value for key, value in point.items() if value is not None} | {"seed": run.seed}
    result = xr.Dataset({name: labelled(name, (), value) for name, value in values.items()}, coordinates)
    if kept:  # These take the place of the setting `weights`.
        result, weights = result.drop_vars("weights"), kept["final_weights"]
        single = run.width == 1 and not _are_several(start)
        result["weights"] = ("coordinate", weights[0]) if single else (("weight", "coordinate"), weights)
    result = result.assign_coords(rho=list(run.rho))
    return result if isinstance(study.rho, list) else result.isel(rho=0)
