"""Holds a study's stored estimates against the predictions in its config."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from ..config.values import exactly, suggestion
from ..errors import SettingsError
from ..estimates.runs import Runs
from ..estimates.verdicts import Claim, Verdicts
from ..kinds import Study
from ..kinds.predictions import Prediction

COUNTS_AS = "Predictions in the config"


def _labels(prediction: Prediction, dimensions: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """The labels as the cube has them. A config may write a number where a dimension has text, or `1e-3`."""
    found = {}
    for name, wanted in prediction.at.items():
        if name not in dimensions:
            raise SettingsError(f"predictions: there is no dimension `{name}`. {suggestion(name, dimensions)}")
        known = {_spelt(label): label for label in dimensions[name]}
        for label in wanted:
            if _spelt(label) not in known:
                raise SettingsError(f"predictions: `{name}` has no label {label}. {suggestion(str(label), known)}")
        found[name] = [known[_spelt(label)] for label in wanted]
    return found


def _spelt(label: Any) -> str:
    try:
        return exactly(float(label))
    except (TypeError, ValueError):
        return str(label).strip().lower()


def check(study: Study, analyses: Collection[str]) -> None:
    """Refuse what can be told before the runs. The names of an analysis' estimates are known only once it has run."""
    for prediction in study.predictions or ():
        if (group := prediction.estimate.partition(".")[0]) not in analyses:
            raise SettingsError(f"predictions: the study has no analysis `{group}`. {suggestion(group, analyses)}")
        if study.dimensions:
            _labels(prediction, study.dimensions)


def _band(low: float | None, high: float | None) -> tuple[dict[str, Any], str]:
    if low is None or high is None:
        return {"at_least": low, "at_most": high}, f"at most {high:g}" if low is None else f"at least {low:g}"
    return {"equals": (low + high) / 2, "within": (high - low) / 2}, f"{low:g} to {high:g}"


def verdicts(study: Study, runs: Runs) -> Iterator[Verdicts]:
    for prediction in study.predictions or ():
        group, _, name = prediction.estimate.partition(".")
        stored = [str(each).removesuffix("_low") for each in runs.groups.get(group, ()) if str(each).endswith("_low")]
        if name not in stored:
            raise SettingsError(f"predictions: `{group}` has stored no estimate `{name}`. {suggestion(name, stored)}")
        estimate = runs.stored(group, name)
        dimensions = {str(each): estimate.value[each].values.tolist() for each in estimate.value.dims}
        rule, words = _band(prediction.at_least, prediction.at_most)
        claim = Claim(prediction.that or prediction.estimate, needs="finite medians", counts_as=COUNTS_AS)
        found = estimate.sel(**_labels(prediction, dimensions)).judge(**rule, claim=claim, form=".3g")
        yield Verdicts([replace(row, prediction=words) for row in found.rows], found.sentences)
