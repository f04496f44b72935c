"""A user's own law, fitted to a cube."""

import inspect
import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from scipy.optimize import least_squares

from .config.values import suggestion
from .errors import SettingsError
from .estimates.analysis import as_dataset
from .estimates.bootstrap import DRAW
from .estimates.labels import slices
from .estimates.runs import Runs


def _arguments(law: Callable[..., Any], cube: xr.Dataset) -> tuple[list[str], dict[str, float]]:
    """The settings that a law reads, and its parameters with their starting values."""
    try:
        arguments = inspect.signature(law).parameters.values()
    except (TypeError, ValueError):
        raise SettingsError(f"The law is {law!r}. Give a function, as in lambda d, c=1, a=2: c * d**a.") from None
    settings = [each.name for each in arguments if each.default is each.empty]
    known = [name for name, values in cube.coords.items() if "seed" not in values.dims]
    for each in arguments:
        if each.default is each.empty and (each.name not in known or each.kind is each.POSITIONAL_ONLY):
            hint = suggestion(each.name, map(str, known))
            raise SettingsError(
                f"The law's `{each.name}` is no setting of the cube. {hint} A parameter needs a start, as in a=1."
            )
        if each.default is not each.empty and not (isinstance(each.default, Real) and math.isfinite(each.default)):
            raise SettingsError(f"The law's `{each.name}` starts at {each.default!r}. Give a finite number.")
    if not (starts := {each.name: float(each.default) for each in arguments if each.name not in settings}):
        raise SettingsError(
            "The law has nothing to fit. Give each parameter a start, as in lambda d, c=1, a=2: c * d**a."
        )
    return settings, starts


def _fit_series(
    predict: Callable[[np.ndarray], np.ndarray], medians: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, str]:
    """From medians (resamples, points): the parameters of each resample, or NaN and why."""
    fits = np.full((len(medians), len(start)), np.nan)
    if medians.shape[1] <= len(start):
        return fits, f"no fit: {len(start)} parameters need {len(start) + 1} points or more"
    if np.isnan(medians[0]).any():
        return fits, "no fit: runs are pending or failed"
    with np.errstate(all="ignore"):
        if not np.isfinite(logs := np.log(medians))[0].all():
            return fits, "no fit: a median is censored, or not above zero"
        if not np.isfinite(np.log(predict(start))).all():
            raise SettingsError("At its starting values the law is not positive and finite everywhere. Choose others.")
        for row in np.flatnonzero(np.isfinite(logs).all(1)):
            fit = least_squares(
                lambda x, y: np.log(predict(x)) - y, fits[0] if row else start, x_scale="jac", args=[logs[row]]
            )
            if not row and (
                not fit.success or np.linalg.cond(fit.jac / np.linalg.norm(fit.jac, axis=0).clip(1e-300)) > 1e6
            ):
                return fits, "no fit: these points do not determine the parameters, from this start"
            fits[row] = fit.x if fit.success else np.nan
    return fits, ""


def fit_law(
    cube: xr.Dataset,
    law: Callable[..., Any],
    *,
    over: str | Sequence[str] = "d",
    variable: str = "recovery_samples",
    resamples: int = 1000,
    confidence: float = 0.95,
) -> xr.Dataset:
    """Fit `law` to the medians of a variable, by least squares in logarithms, along the dimensions `over`.

    The law's arguments without a default are settings of the cube, and it gets them as arrays. The others are its
    parameters, and their defaults are where the fit starts: `lambda d, r, c=1, a=2: c * r * d**a`.

    Each combination of the other dimensions gets each parameter, with `<name>_low` and `<name>_high` from the same
    paired bootstrap as the group `fit`. `misfit` is the root mean square of log(median / law). A censored run counts as
    +inf. Where that leaves a median infinite there is no fit, and `note` says so.
    """
    over = list(over) if isinstance(over, Sequence) and not isinstance(over, str) else [over]
    if not over or not all(isinstance(name, str) for name in (*over, variable)) or len(set(over)) < len(over):
        raise SettingsError(f"over = {over}, variable = {variable!r}: give names, and each dimension once.")
    if not isinstance(cube, xr.Dataset) or not {"status", "seed"} <= set(cube.variables):
        raise SettingsError("fit_law takes the runs of a study, as symlab.open_study or symlab.sweep gives them.")
    cube = cube if "seed" in cube.dims else cube.expand_dims("seed")
    runs = Runs(cube, resamples=resamples, confidence=confidence)
    asked = runs.asked
    known = [
        str(name) for name, values in cube.items() if values.dtype.kind == "f" and set(values.dims) <= set(asked.dims)
    ]
    for name, choices in ((variable, known), *((name, set(map(str, asked.dims)) - {"seed"}) for name in over)):
        if name not in choices:
            raise SettingsError(f"The cube has no `{name}` to fit by. {suggestion(name, sorted(choices))}")
    (settings, starts), estimate = _arguments(law, cube), runs.median(variable)
    medians, used = estimate.draws, runs.used
    blank = xr.full_like(medians.max(over), np.nan).transpose(..., DRAW)
    fits, misfit = {name: blank.copy() for name in starts}, blank.isel({DRAW: 0}).copy()
    note = xr.full_like(misfit, "", object)
    for series in slices(misfit):
        if not (mask := used.sel(series).transpose(*over)).any():
            continue
        labels = cube.sel(series).coords
        values = {name: labels[name].broadcast_like(mask).transpose(*over).values[mask.values] for name in settings}
        values = {
            name: x.astype(float) if x.dtype.kind in "iu" else x for name, x in values.items()
        }  # d**6 can pass int64

        def predict(x: np.ndarray, values: dict[str, np.ndarray] = values) -> np.ndarray:
            try:
                predicted = np.asarray(law(**values, **dict(zip(starts, x, strict=True))), float)
                return np.broadcast_to(predicted, int(mask.sum()))
            except Exception as error:
                raise SettingsError(
                    f"The law fails with {type(error).__name__}: {error}. It gets its settings as NumPy arrays, and "
                    "must return one number for each."
                ) from error

        own = medians.sel(series).transpose(DRAW, *over).values[:, mask.values]
        parameters, note.loc[series] = _fit_series(predict, own, np.array(list(starts.values())))
        for name, column in zip(starts, parameters.T, strict=True):
            fits[name].loc[series] = column
        if not np.isnan(parameters[0]).any():
            misfit.loc[series] = np.sqrt(np.mean(np.log(own[0] / predict(parameters[0])) ** 2))
    # A parameter may share its name with a setting, such as p.
    clashing = [f"{name}{end}" for name in fits for end in ("", "_low", "_high")]
    found = {
        name: estimate.apply(lambda _, fit=fit: fit.drop_vars(clashing, errors="ignore")) for name, fit in fits.items()
    }
    others = {"misfit": misfit, "note": note}.items()
    result = as_dataset(found | {name: values.drop_vars(clashing, errors="ignore") for name, values in others})
    shared = {name: x for name, x in cube.coords.variables.items() if not x.ndim and name not in result}
    return result.assign_coords(shared).assign_attrs(resamples=runs.resamples, confidence=runs.confidence)
