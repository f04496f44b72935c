"""Questions on the test error. With a list of rates, each count of samples takes the rate that does best by then."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

import symlab
from symlab import Answer, Estimate, Finding, Number, Runs, named
from symlab.theory import Need, includes, listed, only

from ..paper.shared import BOTH, CURVES, TWO_SEEDS
from .gains import UNTOLD
from .learning import curve_plot, last_threshold

INVARIANT, ASYMMETRIC = 0.05, 0.5
"""A network counts as invariant below the first asymmetry, and as not at all above the second."""
NEEDS = [BOTH, CURVES, only("recovery", "never"), only("error_curve", True), TWO_SEEDS]
RIGHT_GROUP = Need(
    "one `r`, among the `student_r`",
    lambda study: "r" not in study.dimensions and study.points()[0][0]["r"] in study.dimensions["student_r"],
)
UNFINISHED = Answer(f"{UNTOLD}: some are pending or failed.")


def _tuned(runs: Runs, *names: str) -> tuple[list[Estimate], Answer]:
    """The medians of some curves at the best rates, and a warning if the final error may be less at another rate."""
    if "rate" not in runs.cube.dims:
        return [runs.median(runs.curves(name)) for name in names], Answer()
    choice = runs.choose("rate", runs.curves("error"))
    count = int((~choice.bracketed.isel(samples=-1) & runs.used.any("rate")).sum())
    warning = f"In {count} of the settings the best rate is at an end of the list, so may be beaten." if count else ""
    return [choice.median(runs.curves(name)) for name in names], Answer(warning)


def _crossing(x: np.ndarray, y: np.ndarray) -> float:
    """Where y first reaches zero from below, by linear interpolation. +inf if it never does."""
    if np.isnan(y).any():
        return np.nan
    after = int(np.argmax(y >= 0))
    if y[after] < 0 or not after:
        return np.inf if y[after] < 0 else float(x[0])
    return float(np.interp(0, y[after - 1 : after + 1], x[after - 1 : after + 1]))


def _reaches_one(ratio: Estimate, x: Any) -> Estimate:
    return ratio.apply(lambda y: xr.apply_ufunc(_crossing, x, np.log(y), input_core_dims=[x.dims] * 2, vectorize=True))


def _opening(at: dict[str, Any]) -> str:
    varied = named({key: label for key, label in at.items() if key != "d"})
    return f"For {varied}: " if varied else ""


@symlab.analysis(needs=[*NEEDS, listed("imperfection"), includes("imperfection", 0), listed("student_r"), RIGHT_GROUP])
def wrong_symmetry(all_runs: Runs) -> Iterator[Finding]:
    """Test error under the wrong group, and the imperfection at which tying stops paying."""
    if (runs := last_threshold(all_runs)).is_unfinished:
        yield UNFINISHED
        return
    ((curves,), warning), r, flaws = _tuned(runs, "error"), int(runs.cube.r), runs.cube.imperfection
    last = curves.value.samples.values[-1]
    errors = curves.sel(
        samples=list(dict.fromkeys(curves.value.samples.sel(samples=[last, last / 10], method="nearest").values))
    )
    right, perfect = errors.sel(student_r=r), errors.sel(procedure="tied", imperfection=0)
    break_even = _reaches_one(right.sel(procedure="tied").apply(np.divide, right.sel(procedure="untied")), flaws)
    cost = perfect / perfect.sel(student_r=r)
    yield {"error": errors, "break_even": break_even, "over_right_group": cost}
    for at, line in break_even.series("samples"):
        limits = (
            f"{f'more than {float(flaws[-1]):g}' if one.value == np.inf else f'{one:.2f}'} after {named(count)}"
            for count, one in line.series()
        )
        others = (x for x in cost.sel(**at, samples=last).series() if x[0]["student_r"] != r)
        yield Answer(
            f"{_opening(at)}Tying stops paying in test error at an imperfection of {', and '.join(limits)}. "
            f"With a perfect teacher of order {r}, the wrong group multiplies the final error by "
            + "; ".join(f"{one:.3g} at order {order['student_r']}" for order, one in others)
            + "."
        )
    yield warning
    rate = "the best of the rates" if "rate" in runs.cube.dims else "the study's step size"
    if "rate" in runs.cube.coords and not runs.cube.rate.ndim:
        rate = f"rate {Number(float(runs.cube.rate))}"
    title = f"the median test error after {Number(float(last))} samples, at {rate}"
    yield runs.table(title, {"error": (errors.sel(samples=last), ".3g")}, name="wrong_symmetry")
    caption = "Median test errors at the study's best rate: with a perfect teacher (left), and the right group (right)."
    left = perfect.plot(
        "student_r", col=[], xlabel="order of the student's group", label="test error", caption=caption, log="xy"
    )
    yield left.guide(x=r, label="the teacher's order") | right.plot(
        "imperfection", col=[], xlabel="imperfection of the teacher", label="test error", log="y"
    )


def _invariance_word(asymmetry: Estimate, runs: Runs) -> str:
    low, high = asymmetry.interval()
    if runs.cube.sizes["seed"] < (10 if "rate" in runs.cube.dims else 5):
        return UNTOLD
    if high < INVARIANT or low > ASYMMETRIC:
        return "Yes" if high < INVARIANT else "No"
    return "In part" if low >= INVARIANT and high <= ASYMMETRIC else UNTOLD


def _reaching(procedure: str, sooner: Estimate) -> str:
    if sooner.value > 0:
        return f"the {procedure} one with {sooner:.3g} times fewer samples"
    return f"the {procedure} one never" if sooner.value == 0 else f"the {procedure} one at an unknown count"


@symlab.analysis(needs=[*NEEDS, only("asymmetry", True)])
def invariance(all_runs: Runs) -> Iterator[Finding]:
    """Learning curves at the best rates, and whether the untied student becomes invariant."""
    if (runs := last_threshold(all_runs)).is_unfinished:
        yield UNFINISHED
        return
    (errors, asymmetry), warning = _tuned(runs, "error", "asymmetry")
    counts = errors.value.samples
    first, last = counts.values[[0, -1]]
    # The count at which each procedure has the error that the untied one ends with.
    above = errors.apply(lambda own, level: level / own, errors.sel(procedure="untied", samples=last))
    sooner = _reaches_one(above, np.log(counts)).apply(lambda logs: last / np.exp(logs))
    yield {"error": errors, "asymmetry": asymmetry, "sooner": sooner}
    for at, line in sooner.series("procedure"):
        error, share = (curve.sel(**at, procedure="untied") for curve in (errors, asymmetry))
        yield Answer(
            f"{_opening(at)}{_invariance_word(share.sel(samples=last), runs)}: in {last:,.0f} samples the untied "
            f"student's asymmetry goes from {float(share.value[0]):.2f} to {share.sel(samples=last):.2g}, and its test "
            f"error from {float(error.sel(samples=first).value):.2g} to {error.sel(samples=last):.2g}."
        )
        if "rate" in runs.cube.dims:  # At one rate, the step sizes would decide this.
            others = (_reaching(own["procedure"], one) for own, one in line.series() if own["procedure"] != "untied")
            yield Answer(f"The others reach that error: {', and '.join(others)}.")
    yield warning
    for name, curve in (("error", errors), ("asymmetry", asymmetry)):
        caption = "The median {}, at the rate that gives the least test error by each count of samples."
        yield curve_plot(curve, name, f"tuned_{name}", caption)
