"""Every variable of a recovery cube, declared once, and how a budget is applied to a run's record."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..engines.measures import BUILT_IN, STANDARD_ERRORS, OwnMeasure
from ..engines.settings import RunSettings
from .censoring import censoring


class Variable(NamedTuple):
    axes: tuple[str, ...]  # beyond those of the sweep
    dtype: type
    missing: Any
    meaning: str


def _count(axes: tuple[str, ...], meaning: str) -> Variable:
    return Variable(axes, np.float64, math.nan, meaning)


def _curve(meaning: str) -> Variable:
    return Variable(("point",), np.float32, math.nan, meaning)


RESULTS = {
    "recovery_samples": _count(("rho",), "The count at recovery, or at a `lasting` one; +inf if censored or diverged"),
    "first_passage_samples": _count(("rho",), "The first passage, whether it lasted or not; only with `lasting`"),
    "status": Variable(("rho",), object, "unused", "recovered, censored, done, diverged, failed, pending or unused"),
    "censoring": Variable(
        ("rho",),
        object,
        "",
        "Why a run is censored, roughly: rising, stalled, wrong_sign, or trapped at its orbit's mean",
    ),
    "samples_used": _count((), "How far the run went, within this study's budget"),
    "directional_samples": _count(
        ("rho",), "The first count at which some q_k reached rho; +inf if not within the run"
    ),
    "subspace_samples": _count(("rho",), "The same for the squared projection on the teacher's span"),
    "escape_samples": _count((), "The same for some overlap reaching 2 sqrt(log(r) / d) in size"),
    "hit_samples": _count(
        ("rho", "weight", "direction"), "The same for each weight and k; only if `recovery` counts hits"
    ),
    "starting_direction": Variable((), np.int32, -1, "The k with the largest q_k at the start; -1 without a result"),
    "winning_direction": Variable(("rho",), np.int32, -1, "The k with the largest q_k at recovery; -1 without one"),
    "initial_overlap": _count((), "The largest q_k at the start"),
    "initial_competitor": _count((), "The second largest q_k of the same weight; NaN for r = 1"),
    "initial_projection": _count((), "The largest squared projection on the teacher's span at the start"),
    "competitor_at_recovery": _count(("rho",), "The second largest q_k of the leading weight at recovery"),
    "error_at_recovery": _count(("rho",), "The tied network's E (y - f)^2 at recovery; only with `prediction_error`"),
    "curve_samples": _count(("point",), "The sample count at each point of the curves; NaN pads the axis"),
    "curve_overlap": _curve("The largest q_k"),
    "curve_competitor": _curve("The second largest q_k of the same weight"),
    "curve_projection": _curve("The largest squared projection on the teacher's span"),
    **{
        measure.variable: Variable(
            measure.axes(2 if key == "gram" else 0), measure.dtype, math.nan, f"{measure.meaning}; only with `{key}`"
        )
        for key, measure in (*BUILT_IN.items(), *STANDARD_ERRORS.items())
    },
    "final_error": _count((), "The test error at the last sample; +inf if diverged; only with `error_curve`"),
    "final_error_se": _count((), "Its standard error, where it is sampled"),
    "final_refitted_error": _count((), "The refitted test error at the last sample; only with `ridge`"),
    "final_train_error": _count((), "The training error at the last sample; only with `train_error`"),
    "final_overlaps": _count(("weight", "direction"), "The overlaps at the last sample; only with `keep_overlaps`"),
    "final_weights": _count(("weight", "coordinate"), "The weights at the last sample; only with `keep_weights`"),
    "final_readout": _count(
        ("weight",), "The readout at the last sample; with `keep_weights`, or with `step_size` and the like"
    ),
    "final_biases": _count(("weight",), "The biases at the last sample; only with `bias`"),
}
PROVENANCE = {
    "budget": _count((), "The most samples that this study allows the run"),
    "run_hash": Variable((), object, "", "The run's identity, which ends its shard's name"),
    "run_engine": Variable((), object, "", "The engine and its version"),
    "exact": Variable((), np.bool_, False, "Whether the run has exactly the law of SGD"),
    "cpu_seconds": _count((), "CPU time of the shard. Cells that share a run repeat it"),
}
VARIABLES = RESULTS | PROVENANCE


def variables_with(measures: Iterable[OwnMeasure], runs: list[dict[str, Any]]) -> dict[str, Variable]:
    """A cube's variables. The axes of a user's measure are known only from the values of its runs."""
    variables = dict(VARIABLES)
    for measure in (own.as_measure() for own in measures):
        own_axes = max((values[measure.variable].ndim - 1 for values in runs if measure.variable in values), default=0)
        variables[measure.variable] = Variable(measure.axes(own_axes), measure.dtype, math.nan, measure.meaning)
    return variables


def judged_by(recovery: str) -> str:
    """The variable that a search for the best rate minimises."""
    return "final_error" if recovery == "never" else "recovery_samples"


def results_of(settings: RunSettings, arrays: Mapping[str, Any], budget: float) -> dict[str, np.ndarray]:
    """A run's values of the variables in RESULTS, and of its measures."""
    values = within_budget(arrays, budget)
    if settings.recovery == "never":
        values["status"][values["status"] == "censored"] = "done"
    for own in settings.measures:
        name = own.as_measure().variable
        values[name] = arrays[name][1][: len(values["curve_samples"])]
    return values | {"censoring": censoring(settings, values)}


def weights_of(settings: RunSettings, state: np.ndarray) -> dict[str, np.ndarray]:
    """Read the ambient engine's state: weights, their velocities, and then the readout if it is trained."""
    s, d, state = settings.width, settings.d, state.ravel()
    if settings.is_open:  # Its readout is among its results.
        return {"final_weights": state[: s * d].reshape(s, d)}
    readout = state[settings.moving_vectors * d :][:s] if settings.readout_rate else np.full(s, settings.signal.sign)
    return {"final_weights": state[: s * d].reshape(s, d), "final_readout": readout}


def within_budget(arrays: Mapping[str, tuple[Any, np.ndarray]], budget: float) -> dict[str, np.ndarray]:
    """What a run would have recorded with this budget, even if its shard went further."""
    values = {name: array for name, (_, array) in arrays.items() if name in RESULTS}
    used, in_time = values["samples_used"], values["curve_samples"] <= budget
    for name, array in values.items():
        if name.startswith("curve_"):
            values[name] = array[in_time]
        elif name.endswith("_samples"):
            values[name] = np.where(array <= budget, array, math.inf)
    if "checked_samples" in arrays:  # A passage is known to have lasted only once it has been checked.
        checked = arrays["checked_samples"][1] <= budget
        values["recovery_samples"] = np.where(checked, values["recovery_samples"], math.inf)
    recovered = np.isfinite(values["recovery_samples"])
    for name in values:
        if name == "winning_direction" or name.endswith("_at_recovery"):
            values[name] = np.where(recovered, values[name], RESULTS[name].missing)
    otherwise = "diverged" if arrays["diverged"][1] and used <= budget else "censored"
    values.update(samples_used=np.minimum(used, budget), status=np.where(recovered, "recovered", otherwise))
    return {name: np.asarray(array).astype(RESULTS[name].dtype) for name, array in values.items()}
