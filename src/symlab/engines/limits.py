"""The values that an engine refuses. Each function gives the reason and the remedy, or None."""

from ..freezing import Frozen
from . import costs
from .settings import RunSettings

MAX_AMBIENT_VALUES = 10**8
MAX_MEGABYTES = 16_000
MIN_LEAPS = 10
MAX_ODE_UNITS, MAX_ODE_NUMBERS = 256, 10**6


def without_weights(run: RunSettings) -> str | None:
    if not (needing := [own.label for own in run.measures if own.needs == "weights"]):
        return None
    return (
        f"the measure `{needing[0]}` needs the weights, which the {run.engine} engine never forms. Use engine: ambient."
    )


def too_few_leaps(run: RunSettings) -> str | None:
    if run.leaps >= MIN_LEAPS:
        return None
    return f"leaps = {run.leaps} is too few to follow a run. Choose {MIN_LEAPS} or more, or 0 for exact SGD."


def too_large(run: RunSettings) -> str | None:
    if run.d * max(run.width, run.batch) * max(run.directions, run.shifts_used, 64) <= MAX_AMBIENT_VALUES:
        return None
    return (
        f"d = {run.d}, r = {run.r}: the ambient engine's limit on d x max(width, batch) x max(r, 64) is "
        f"{MAX_AMBIENT_VALUES:.0e}. Use engine: reduced."
    )


def too_long(run: RunSettings) -> str | None:
    if (needed := costs.uncompressed_megabytes(run)) <= MAX_MEGABYTES:
        return None
    return (
        f"d = {run.d}, r = {run.r}, width = {run.width}: these settings keep the run in R^d, where it would need about "
        f"{needed / 1000:.0f} GB, and the limit is {MAX_MEGABYTES // 1000}. Lower one of them."
    )


def student_in_python(run: RunSettings) -> str | None:
    if not isinstance(run.student.activation, Frozen):
        return None
    return (
        "the student takes the link, which is in Python and cannot be compiled. Give `activation`, or drop `compiled`."
    )


def too_fast(run: RunSettings) -> str | None:
    if run.typical_samples >= 0.01:
        return None
    return f"rate = {run.rate:g}: the flow would be over within one sample. Choose a smaller rate."


def too_many_equations(run: RunSettings) -> str | None:
    units = run.directions + run.width * run.student.group.order
    if units > MAX_ODE_UNITS:
        return (
            f"the ODE follows {MAX_ODE_UNITS} pre-activations at most, and this run has {units}. Use engine: reduced."
        )
    if costs.ode_numbers(run) > MAX_ODE_NUMBERS or run.d * run.directions > MAX_AMBIENT_VALUES:
        return "the ODE would not fit in memory. Use engine: reduced, or fewer sites, weights or distinct variances."
    return None
