"""Refuses a run whose open keys do not fit together, or whose formulas are not finite where they are needed."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..config.values import exactly
from ..engines.arrays import MAX_DATA_VALUES, Rows
from ..engines.optimisers import SGD, NamedOptimiser
from ..engines.settings import DEFAULTS, OPEN_MODEL, RunSettings
from ..engines.written import label_of
from ..formulas import Formula

MAX_GRAM = 256
MAX_POINTS = 10_000

_KEEPING_THE_RATE = frozenset(
    {"schedule", "weight_decay", "bias", "data", "student_support", "features=orthonormal"}
    | {"start_scale", "start_overlap", "readout_start"}
)
"""The open settings under which theory's power of d in the step size still means something."""

# A function may be undefined at single points, which have no probability. These avoid the likely ones.
_NORMALS = np.linspace(-6, 6, 98) + 1e-3 / np.pi
_SHARES = np.linspace(0.01, 0.99, 12)


def _refusal(run: RunSettings, key: str, remedy: str) -> ValueError:
    return ValueError(f"{key} = {exactly(label_of(getattr(run, key)))}: {remedy}")


def _require(run: RunSettings, key: str, remedy: str, fits: Any = np.isfinite, **at: Any) -> np.ndarray:
    """A formula's values at some points. The first that does not fit is refused."""
    formula = run.student.activation if key == "activation" else getattr(run, key)
    values = formula(**at)
    if len(bad := np.argwhere(~(np.isfinite(values) & fits(values)))):
        first = tuple(bad[0])
        used = (name for name in at if name in formula.variables)
        where = ", ".join(f"{name} = {np.broadcast_to(at[name], values.shape)[first]:.3g}" for name in used)
        found = f"it is {values[first]:.3g} at {where}" if where else "this is out of range"
        raise ValueError(f"{key} = {formula}: {found}. {remedy}")
    return values


def _check_functions(run: RunSettings) -> None:
    everywhere = "Write a function that is finite for every real {}, with abs or relu if need be."
    link, activation = run.link, run.student.activation
    labels = outputs = _NORMALS
    if isinstance(link, Formula):
        if not link.variables or ("z" in link.variables and len(link.variables) > 1):
            raise _refusal(run, "link", "write it either in z, to be summed over the features, or in z1 ... zk.")
        points = np.random.default_rng(0).permuted(np.tile(_NORMALS, (len(link.variables), 4)), axis=1)
        labels = _require(run, "link", everywhere.format("z"), **dict(zip(sorted(link.variables), points, strict=True)))
    if run.joint_link and run.activation is None and not run.head:
        raise _refusal(run, "link", "a link of several features is no activation. Give `activation`, such as relu(u).")
    if isinstance(activation, Formula) and not run.head:
        if "u" not in activation.variables:
            raise _refusal(run, "activation", "it does not depend on the input. Write it in u.")
        outputs = _require(run, "activation", everywhere.format("u"), u=_NORMALS, n=1)
    if isinstance(run.loss, Formula):
        if "f" not in run.loss.variables:
            raise _refusal(run, "loss", "it does not depend on the prediction. Write it in y and f.")
        # A loss such as the cross-entropy is defined only where a positive link and activation, or a head, put it.
        y = _SHARES if labels.min() >= 0 and not run.noise else _NORMALS / 2
        f = _SHARES if outputs.min() >= 0 or run.head else _NORMALS / 2 + 0.01
        _require(run, "loss", everywhere.format("y and f"), y=y[:, None], f=f)


def _check_indexed(run: RunSettings) -> None:
    features, weights = np.arange(1, run.orbits + 1), np.arange(1, run.width + 1)
    finite = "Make it finite. The index counts from 1."
    if run.strengths is not None:
        _require(run, "strengths", finite, i=features)
    if run.covariance is not None:
        channels = np.arange(1, len(run.variances) + 1)
        remedy = "A variance is finite and not negative. The channels count from 1."
        if not _require(run, "covariance", remedy, lambda values: values >= 0, j=channels).any():
            raise _refusal(run, "covariance", "every input would be zero. Give some channel a variance.")
    if run.start_scale is not None:
        _require(run, "start_scale", "A length is from 0 to 1e100.", lambda x: (x >= 0) & (x <= 1e100), j=weights)
    if isinstance(run.readout_start, Formula):
        _require(run, "readout_start", finite, j=weights)
    if run.start_overlap is not None:
        each = features[:, None] if "i" in run.start_overlap.variables else np.ones((1, 1))
        asked = _require(run, "start_overlap", "An overlap is from -1 to 1.", lambda x: abs(x) <= 1, i=each, j=weights)
        if (asked**2).sum(0).max() > 1 + 1e-9:
            raise _refusal(run, "start_overlap", "the squares of one weight's overlaps add up to over 1. Lower them.")
    if isinstance(run.features, Formula):
        for i in features:
            if not _require(run, "features", finite, i=i, j=np.arange(1, run.d + 1)).any():
                raise _refusal(run, "features", f"feature {i} is zero. Give it a coordinate that is not.")


def _check_arrays(run: RunSettings) -> None:
    if isinstance(run.features, Rows) and run.features.shape != (run.orbits, run.d):
        raise ValueError(f"features has shape {run.features.shape}. Give (orbits, d) = {run.orbits, run.d}.")
    if isinstance(run.data, Rows):
        if run.data.shape[1] != run.d:
            raise ValueError(f"data has inputs of length {run.data.shape[1]}, and d = {run.d}. Make them equal.")
        if not run.data.held_out and (run.error_curve or run.ridge or run.recovery == "error"):
            raise ValueError("data has no rows to test on. Give `held_out`, the number of last rows to keep for that.")
    if run.data and run.training_rows * run.d > MAX_DATA_VALUES:
        raise _refusal(run, "data", f"at d = {run.d} it is past the limit of {MAX_DATA_VALUES:.0e} numbers. Lower it.")


def _clashes(run: RunSettings) -> list[tuple[str, Any, str]]:
    """Each key, whether the other settings leave it no meaning, and the remedy."""
    group, own_features = run.teacher.group, not isinstance(run.features, str)
    room = group.near_origin(run.support).sum() * run.d // group.sites if run.support else run.d
    takes_momentum = isinstance(run.optimiser, NamedOptimiser) and run.optimiser.name in ("sgd", "sign")
    finer = run.student.group.sites > group.sites
    return [
        *((key, run.step_size, "`step_size` is given too. Keep one.") for key in ("rate", "damping", "rate_power")),
        ("strengths", run.joint_link, "a link in z1 ... zk is no sum over features. Write the factors into it."),
        ("start_scale", run.weights == "sphere", "weights on the sphere have length 1. Add weights: free."),
        ("start_overlap", run.student_support, "a local student cannot start along any feature. Drop one of the two."),
        ("momentum", not takes_momentum, "it is for sgd and sign. Give another optimiser its own options."),
        ("weight_decay", not isinstance(run.optimiser, NamedOptimiser), "give your own optimiser its own decay."),
        ("support", own_features, "it shapes random features, and `features` gives them. Drop it."),
        ("imperfection", own_features, "it is for random features, and `features` gives them. Drop it."),
        ("features", run.features == "orthonormal" and run.orbits > room, f"only {room} can be. Lower `orbits`."),
        ("covariance", isinstance(run.data, Rows), "`data` gives the inputs themselves. Drop it."),
        ("covariance", finer, "the student's group would mix channels. Give it the teacher's sites, or fewer."),
        *((key, run.head, "a head takes its place. Drop it.") for key in ("activation", "readout_start", "ridge")),
        ("train_error", not run.data, "there is no training set. Give `data`, or use error_curve: true."),
        ("gram", run.directions + run.width > MAX_GRAM, f"the limit is {MAX_GRAM} vectors. Write a measure."),
        ("asymmetric_share", not run.asymmetry, "it needs `asymmetry: true`. Give that too."),
        ("asymmetric_share", run.imperfection, "it is for an invariant teacher. Drop it, or `imperfection`."),
        ("asymmetry", not run.error_is_exact, "it needs a closed form, which these parts do not have. Drop it."),
    ]


def check_open_keys(run: RunSettings) -> None:
    for key, clashes, remedy in _clashes(run):
        if clashes and getattr(run, key) != DEFAULTS[key]:
            raise _refusal(run, key, remedy)
    _check_functions(run)
    _check_indexed(run)
    _check_arrays(run)


def check_what_theory_lacks(run: RunSettings, max_samples: int | None) -> None:
    """Ask for the step size and the budget where nothing says what they should be."""
    missing = []
    keeps_rate = _KEEPING_THE_RATE.issuperset(OPEN_MODEL.intersection(run.departures)) and run.signal.equivalent
    if not (run.step_size or keeps_rate or run.rate_power is not None):
        missing.append("`step_size`, such as " + ("0.1 / d" if run.optimiser == SGD else "0.001"))
    if not (max_samples or run.has_theory):
        missing.append("`max_samples`, such as 100 * d")
    if missing:
        keys = sorted({f"`{each.partition('=')[0]}`" for each in OPEN_MODEL.intersection(run.departures)})
        raise ValueError(f"theory gives no default with this {', '.join(keys)}. Give {', and '.join(missing)}.")


def fitted_to_budget(run: RunSettings, budget: float) -> RunSettings:
    """The run with the number of steps T in its schedule. Only in that way does a budget enter an identity."""
    if run.curve_every and budget / max(run.curve_every, run.batch) > MAX_POINTS:
        raise _refusal(run, "curve_every", f"a curve would have more than {MAX_POINTS:,} points. Raise it.")
    if run.schedule is None:
        return run
    steps = max(budget // run.batch, 1) * run.repeats
    try:
        run = replace(run, schedule=run.schedule.given({"T": steps}))
    except ValueError as error:
        raise _refusal(run, "schedule", str(error)) from None
    some = np.unique(np.append(np.arange(min(steps, 1000)), np.linspace(0, steps - 1, 4096).round()))
    remedy = "Keep it finite and not negative from t = 0 to T - 1."
    _require(run, "schedule", remedy, lambda values: values >= 0, t=some)
    return run
