"""How the noise of SGD moves a tied weight's overlaps with its own copies. docs/beyond.md gives the equation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from scipy.integrate import solve_ivp

import symlab
from symlab import Finding, Runs, Settings
from symlab.model.activations import correlation
from symlab.theory import HERMITE, SEVERAL_SHIFTS, SHARING, Premise, only

PLAIN_SGD = Premise(
    lambda run: (
        run.group == "cyclic"
        and (run.loss, run.weights, run.batch, run.repeats) == ("correlation", "sphere", 1, 1)
        and not (run.momentum or run.shifts or run.student_r or run.readout_rate)
    ),
    "the equation is for plain SGD on the sphere, under a cyclic group",
)
_NUDGE = 1e-8


def predicted(run: Settings, samples: np.ndarray) -> np.ndarray:
    """The solution of dq/ds = psi(q) / psi(1) - q from q = 0, where s adds up the squared lengths of the steps."""
    activation = run.student.activation

    def psi(q: Any) -> Any:
        """E a'(u) a'(v), which is the slope of E a(u) a(v) in the correlation q."""
        lower, upper = (correlation(activation, 1, activation, 1, np.asarray(q) - nudge) for nudge in (_NUDGE, 0))
        return (upper - lower) / _NUDGE

    s = samples * run.eta**2 * run.d * (run.link.variance + run.noise**2) * psi(1.0)
    return np.array(solve_ivp(lambda _, q: psi(q) / psi(1.0) - q, (0, s[-1]), [0.0], t_eval=s, rtol=1e-6).y[0])


@symlab.analysis(
    needs=[HERMITE, SHARING, SEVERAL_SHIFTS, PLAIN_SGD, only("self_overlap", True), only("recovery", "never")]
)
def self_overlaps(runs: Runs) -> Iterator[Finding]:
    """A weight's mean overlap with its own copies, against the equation for it."""
    measured = runs.mean(runs.curves("self_overlap"), bootstrap=True)
    equation, samples = xr.full_like(measured.value, np.nan), measured.value.samples.values
    for at in runs.series():
        equation.loc[at] = predicted(runs.settings(**at)[0], samples)
    last = {"samples": samples[-1]}
    yield {"measured": measured, "equation": equation, "gap": (gap := (measured - equation).sel(**last))}
    columns = {"measured": measured.sel(**last), "equation": (equation.sel(last, drop=True), ".2f"), "gap": gap}
    yield runs.table(f"the mean self-overlap after {samples[-1]:,.0f} samples", columns, name="self_overlaps")
    caption = "The mean cosine between a tied weight and its own other copies, with the equation for it."
    shown = measured.sel(samples=samples[:: -max(len(samples) // 10, 1)])  # More points would hide the equation.
    plot = shown.plot("samples", col=[], marks="points", label="self-overlap", caption=caption, log="")
    yield plot.guide(equation, label="the equation")
