"""Tables and verdicts of a weight-space study."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

import symlab
from symlab import Finding, Interval, Runs

from ..shared import control_verdicts, training_tally
from . import figures
from .settings import CHECKS, CONTROLS

_CHANGE = (
    "Change is the most that the strongest transformation moves the outputs of any of a row's models, "
    "relative to their spread over the test networks."
)


def _means(runs: Runs, score: str, *others: str) -> dict[str, Interval]:
    """`lead` is how much better MAGEP's score is. Models share a seed's split and copies, so it is paired."""
    means = {}
    for name in (name for name in (score, *others) if name in runs.cube):
        # With few seeds, Student's interval can pass what a score can be.
        mean, limits = runs.mean(name), (-1 if "tau" in name else 0, None if "error" in name else 1)
        means[name] = Interval.between(mean.value, *(end.clip(*limits) for end in mean.interval()), runs=runs)
    better = -runs.cube[score] if score == "error" else runs.cube[score]
    return means | (
        {"lead": runs.mean(better.sel(model="magep", drop=True) - better)} if "magep" in better.model else {}
    )


def _standing(where: str, means: dict[str, Interval], **at: Any) -> Iterator[str]:
    """Who is ahead. A gap counts only if its interval leaves out zero."""
    rivals: dict[str, list[str]] = {"ahead of": [], "behind": [], "not told apart from": []}
    for rival, lead in means["lead"].sel(**at).series() if "lead" in means else ():
        if rival["model"] != "magep" and lead.low.notnull():
            side = "ahead of" if lead.low > 0 else "behind" if lead.high < 0 else "not told apart from"
            rivals[side].append(f"{rival['model']} ({lead:+.3f})")
    if sides := [f"{side} {', '.join(names)}" for side, names in rivals.items() if names]:
        yield f"{where}, MAGEP is {'; '.join(sides)}."


def _table(runs: Runs, name: str, title: str, scores: dict[str, Interval]) -> Iterator[Finding]:
    def largest(values: xr.DataArray) -> xr.DataArray:
        return values.max([name for name in values.dims if name not in ("architecture", "start", "model")])

    columns: dict[str, Any] = {"parameters": (largest(runs.cube.parameters), ".0f")}
    columns |= {header: (values, ".3f") for header, values in scores.items()} | {
        "change": (largest(runs.cube.change), ".0e")
    }
    yield runs.table(f"{title} (seeds: {runs.cube.sizes['seed']})", columns, name=name, note=_CHANGE)
    yield from training_tally(name, runs.cube)


def _prediction(runs: Runs, name: str, axis: str, zoo: str) -> Iterator[Finding]:
    levels = runs.cube[axis].values
    yield (means := _means(runs, "tau", "tested_tau"))
    for architecture in runs.cube.architecture.values:
        for level in dict.fromkeys(levels[[0, -1]]):
            copies = f"at scale {level}" if axis == "scale" else f"with {level} copies"
            yield from _standing(
                f"In the {architecture} {zoo} zoo {copies}", means, architecture=architecture, **{axis: level}
            )
    title = f"Kendall's tau on {zoo} networks, by the copies' {'scale' if axis == 'scale' else 'signs'}"
    yield from _table(runs, name, title, {str(level): means["tau"].sel(**{axis: level}) for level in levels})


def _on_sines(runs: Runs, name: str, score: str, title: str) -> Iterator[Finding]:
    yield (means := _means(runs, score, f"{score}_moved", f"{score}_unedited"))
    for start in runs.cube.start.values:
        yield from _standing(f"In {name} with {start} starts", means, start=start)
    yield from _table(runs, name, title, {"as fitted": means[score], "permuted and flipped": means[f"{score}_moved"]})


@symlab.analysis(group="rescaling", figures=[figures.rescaling])
def rescaling_fit(runs: Runs) -> Iterator[Finding]:
    return _prediction(runs, "rescaling", "scale", "ReLU")


@symlab.analysis(group="signs", figures=[figures.signs])
def signs_fit(runs: Runs) -> Iterator[Finding]:
    return _prediction(runs, "signs", "copies", "tanh")


@symlab.analysis(group="classification", figures=[figures.classification])
def classification_fit(runs: Runs) -> Iterator[Finding]:
    return _on_sines(runs, "classification", "accuracy", "test accuracy on sine networks, where chance is 0.1")


@symlab.analysis(group="editing", figures=[figures.editing])
def editing_fit(runs: Runs) -> Iterator[Finding]:
    title = f"squared error of edited sine networks, against {float(runs.cube.error_unedited.mean()):.3f} unedited"
    return _on_sines(runs, "editing", "error", title)


@symlab.analysis(group="symmetry")
def symmetry(runs: Runs) -> Iterator[Finding]:
    checks, controls = ([name for name in names if name in runs.cube.check.values] for names in (CHECKS, CONTROLS))
    yield from control_verdicts(
        f"{len(checks)} checks of layers and networks, with scales up to 10,000 and with signs",
        runs.cube.largest_error.sel(check=checks),
        ", ".join(name.replace("_", " ") for name in controls),
        runs.cube.smallest_error.sel(check=controls),
        source="Weight space",
        order=130,
    )


ALL = (symmetry, rescaling_fit, signs_fit, classification_fit, editing_fit)
