"""Questions on the test error. With a list of rates in place of a search, each count of samples takes its best."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

import symlab
from symlab import Answer, Estimate, Finding, Plot, Runs, Settings, named
from symlab.model.activations import correlation
from symlab.theory import HERMITE, Need, includes, listed, only

from ..paper.shared import BOTH, CURVES, TWO_SEEDS
from .gains import UNTOLD
from .learning import curve_plot, last_threshold

NEEDS = [CURVES, only("recovery", "never"), only("error_curve", True), TWO_SEEDS]
RIGHT_GROUP = Need(
    "one `r`, among the `student_r`",
    lambda study: "r" not in study.dimensions and study.points()[0][0]["r"] in study.dimensions["student_r"],
)
NO_GROUP = Need(
    "for a list of `imperfection`: 0 among them, and the untied student or `student_r: 1`",
    lambda study: (
        len(flaws := study.dimensions.get("imperfection", [0])) < 2
        or (0 in flaws and ("untied" in study.dimensions["procedure"] or 1 in study.dimensions["student_r"]))
    ),
)
TEACHERS = 16
"""The floor is the median over so many."""
UNFINISHED = Answer(f"{UNTOLD}: some are pending or failed.")


def _tuned(runs: Runs, *curves: xr.DataArray) -> tuple[list[Estimate], Answer]:
    """The medians of some curves at the best rates, and a warning if the final error may be less at another rate."""
    if "rate" not in runs.cube.dims:
        return list(map(runs.median, curves)), Answer()
    choice = runs.choose("rate", runs.curves("error"))
    count = int((~choice.bracketed.isel(samples=-1) & runs.used.any("rate")).sum())
    warning = f"In {count} of the settings the best rate is at an end of the list, so may be beaten." if count else ""
    return list(map(choice.median, curves)), Answer(warning)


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


def _final(runs: Runs, errors: Estimate) -> Estimate:
    """After a search, the interval of the final error allows for the choice of the rate."""
    return runs.median("final_error") if runs.study.searches else errors.sel(samples=errors.value.samples.values[-1])


def _per_cell(runs: Runs, value_of: Any) -> xr.DataArray:
    values = runs.per_cell(value_of)
    return values.max("rate") if "rate" in values.dims else values


def _unequal(neurons: xr.DataArray) -> Iterator[Answer]:
    if neurons.min() < neurons.max():
        yield Answer(
            f"The students have {neurons.min():.0f} to {neurons.max():.0f} neurons, so they differ in size too."
        )


def _floor(run: Settings) -> float:
    """E y^2 - E (the mean of y over the student's group)^2, which no student with that symmetry can get below."""
    floors = []
    for seed in range(TEACHERS):
        directions = replace(run, seed=seed, width=1).problem().directions()
        cosines = run.student.symmetry.orbit(directions) @ directions.T
        with_copies = correlation(run.link, 1, run.link, 1, cosines).sum((0, 2)) / len(directions)
        floors.append(with_copies[0] - with_copies.mean())
    return round(float(np.median(floors)), 12)


def _with_floor(errors: Estimate, floor: xr.DataArray, x: str, xlabel: str, log: str) -> Plot:
    caption = (
        "The median test error at the end. The floor is the part of the teacher that lacks the student's symmetry."
    )
    plot = errors.plot(x, col=[], xlabel=xlabel, label="test error", caption=caption, log=log)
    return plot.guide(floor.where(floor > 0), label="the floor")


def _break_even(runs: Runs, final: Estimate, floor: xr.DataArray, r: int) -> Iterator[Finding]:
    """The imperfection at which the right group does no better than none."""
    none = {"procedure": "untied", "student_r": r} if "untied" in runs.cube.procedure else {"student_r": 1}
    flaws, right = runs.cube.imperfection, final.sel(procedure="tied", student_r=r)
    yield {"break_even": (even := _reaches_one(right / final.sel(**{"procedure": "tied"} | none), flaws))}
    for at, one in even.series():
        limit = f"more than {float(flaws[-1]):g}" if one.value == np.inf else f"{one:.2f}"
        yield Answer(f"{_opening(at)}Tying stops paying in test error at an imperfection of {limit}.")
    swept = final.used.sum("imperfection") > 1
    plot = _with_floor(
        final.only(swept),
        floor.sel(procedure="tied", student_r=r, drop=True),
        "imperfection",
        "imperfection of the teacher",
        "y",
    )
    yield replace(plot, name="imperfection")


@symlab.analysis(needs=[*NEEDS, HERMITE, includes("procedure", "tied"), listed("student_r"), RIGHT_GROUP, NO_GROUP])
def wrong_symmetry(all_runs: Runs) -> Iterator[Finding]:
    """Test error under the wrong group, and the imperfection at which tying stops paying."""
    if (runs := last_threshold(all_runs)).is_unfinished:
        yield UNFINISHED
        return
    ((curves,), warning), r = _tuned(runs, runs.curves("error")), int(runs.cube.r)
    final, floor, neurons = _final(runs, curves), _per_cell(runs, _floor), _per_cell(runs, lambda run: run.neurons)
    at = {"procedure": "tied"} | ({"imperfection": 0} if "imperfection" in runs.cube.dims else {})
    perfect = final.sel(**at)
    cost, over_floor = perfect / perfect.sel(student_r=r), final / floor.where(floor > 0)
    yield {"error": final, "over_right_group": cost, "floor": floor, "over_floor": over_floor}
    columns = {
        "neurons": (neurons, ".0f"),
        "error": (final, ".3g"),
        "floor": (floor, ".3g"),
        "error / floor": over_floor,
    }
    yield runs.table("the median test error at the end", columns, name="wrong_symmetry")
    for setting, line in cost.series("student_r"):
        floors = over_floor.sel(**at | setting)
        words = []
        for own, one in line.series():
            if (order := own["student_r"]) > r:
                words.append(f"{floors.sel(**own):.2f} times its floor at order {order}")
            elif order < r:
                words.append(f"{one:.3g} times the right group's at order {order}")
        yield Answer(f"{_opening(setting)}With a teacher of order {r}, the final error is {'; '.join(words)}.")
    xlabel = f"order of the student's group (the teacher's is {r})"
    yield _with_floor(perfect, floor.sel(at, drop=True), "student_r", xlabel, "xy")
    if runs.cube.sizes.get("imperfection", 0) > 1:
        yield from _break_even(runs, final, floor, r)
    yield from (warning, *_unequal(neurons))


def _reaching(procedure: str, sooner: Estimate) -> str:
    if sooner.value > 0:
        return f"the {procedure} one with {sooner:.3g} times fewer samples"
    return f"the {procedure} one never" if sooner.value == 0 else f"the {procedure} one at an unknown count"


@symlab.analysis(needs=[*NEEDS, BOTH, only("asymmetry", True)])
def invariance(all_runs: Runs) -> Iterator[Finding]:
    """Learning curves at the best rates, and how much of the untied student's error is asymmetric."""
    if (runs := last_threshold(all_runs)).is_unfinished:
        yield UNFINISHED
        return
    names = [name for name in ("error", "asymmetry", "asymmetric_share") if f"curve_{name}" in runs.cube]
    medians, warning = _tuned(runs, *map(runs.curves, names))
    curves, errors, neurons = (
        dict(zip(names, medians, strict=True)),
        medians[0],
        _per_cell(runs, lambda run: run.neurons),
    )
    counts, final = errors.value.samples, _final(runs, errors)
    last = counts.values[-1]
    # The count at which each procedure has the error that the untied one ends with.
    above = errors.apply(lambda own, level: level / own, errors.sel(procedure="untied", samples=last))
    sooner = _reaches_one(above, np.log(counts)).apply(lambda logs: last / np.exp(logs))
    at_the_end = {f"final_{name}": curves[name].sel(samples=last) for name in names[1:]}
    yield curves | at_the_end | {"sooner": sooner, "over_tied": final / final.sel(procedure="tied")}
    columns = {
        name.replace("_", " "): (values, ".3g") for name, values in ({"final_error": final} | at_the_end).items()
    }
    yield runs.table("medians at the end", {"neurons": (neurons, ".0f")} | columns, name="invariance")
    for at, line in sooner.series("procedure"):
        untied = {name: values.sel(**at, procedure="untied") for name, values in at_the_end.items()}
        share = untied.get("final_asymmetric_share")
        yield Answer(
            f"{_opening(at)}After {last:,.0f} samples the untied student's asymmetry is {untied['final_asymmetry']:.2g}"
            + (f", which makes up {share:.2f} of its test error." if share else ". It must fall with the test error.")
        )
        if "rate" in runs.cube.dims or runs.study.searches:  # At one rate, the step sizes would decide this.
            others = (_reaching(own["procedure"], one) for own, one in line.series() if own["procedure"] != "untied")
            yield Answer(f"The others reach that error: {', and '.join(others)}.")
    yield from (warning, *_unequal(neurons))
    for name, curve in curves.items():
        yield curve_plot(
            curve, name, f"tuned_{name}", "The median {}, with each student at the study's best rate for it."
        )
