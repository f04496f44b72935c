"""What a claim assumes of each run, and what an analysis needs of a whole study."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Premise:
    """A condition on a run's settings. A series with a run that fails it gets no verdict, and is told why."""

    holds: Callable[[Any], bool]
    otherwise: str | Callable[[Any], str]

    def why_not(self, run: Any) -> str:
        return self.otherwise if isinstance(self.otherwise, str) else self.otherwise(run)


def objection(premises: Iterable[Premise], runs: list[Any]) -> str:
    """The reason of the first premise that some run fails. It is empty if they all hold."""
    return next((premise.why_not(run) for premise in premises for run in runs if not premise.holds(run)), "")


@dataclass(frozen=True)
class Need:
    """A condition on a study. One that fails it is refused before any work starts."""

    wording: str
    met: Callable[[Any], Any]


def _values(study: Any, key: str) -> set[Any]:
    return {point.get(key, getattr(study, key, None)) for point, _ in study.points()}


def listed(key: str) -> Need:
    """The study sweeps a setting."""
    return Need(f"a list of `{key}`", lambda study: key in study.dimensions)


def single(key: str) -> Need:
    """The study does not sweep a setting."""
    return Need(f"a single `{key}`", lambda study: key not in study.dimensions)


def includes(key: str, *values: Any) -> Need:
    """A setting takes these values, and perhaps others."""
    return Need(f"`{key}: [{', '.join(map(str, values))}]`", lambda study: set(values) <= _values(study, key))


def only(key: str, value: Any) -> Need:
    """A setting takes this value, and no other."""
    return Need(f"`{key}: {str(value).lower()}`", lambda study: _values(study, key) == {value})
