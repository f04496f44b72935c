"""What a study expects to find, written in its config before its runs."""

from typing import Any, Self

from pydantic import model_validator

from ..config.sections import Section, setting
from ..config.values import BadValueError, as_list, number, text

_REAL = number(-1e100, 1e100)


def _estimate(value: Any) -> str:
    group, _, name = (label := text(value).strip()).partition(".")
    if not (group and name):
        raise BadValueError(value, "name an analysis and an estimate that it stores, as in fit.exponent.")
    return label


def _labels(value: Any) -> dict[str, list[Any]]:
    if not isinstance(value, dict):
        raise BadValueError(value, "give labels by their dimension, as in {procedure: tied}.")
    return {str(name): as_list(labels) for name, labels in value.items()}


class Prediction(Section):
    that: str = setting("", text, "The prediction, in words.")
    estimate: str = setting("", _estimate, "The stored estimate that tests it, as `analysis.name`.")
    at: dict[str, list[Any]] = setting({}, _labels, "The labels at which it holds. By default, all.")
    at_least: float | None = setting(None, _REAL, "The lower end of the band in which the interval should lie.")
    at_most: float | None = setting(None, _REAL, "Its upper end.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.estimate or (self.at_least is None and self.at_most is None):
            raise ValueError("a prediction needs an `estimate`, and `at_least`, `at_most` or both.")
        if self.at_least is not None and self.at_most is not None and self.at_least >= self.at_most:
            raise ValueError("`at_least` is not below `at_most`, so no interval could lie between them.")
        return self
