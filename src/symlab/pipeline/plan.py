"""What some studies still need, and what that would cost."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from ..kinds import Study
from ..store.results import Results
from ..store.runs import Run
from .currency import Standing, report_is_current


def _once_each(runs: Iterable[Run]) -> list[Run]:
    """The request with the largest budget for each run. Its shard answers all the others that allow it."""
    ordered = sorted(runs, key=lambda run: run.budget)
    return list({(run.hash, run.overshoot < math.inf and run.budget): run for run in ordered}.values())


@dataclass(frozen=True)
class Plan:
    studies: dict[str, Standing]
    report_is_current: bool

    @cached_property
    def runs(self) -> list[Run]:
        return _once_each(run for part in self.studies.values() for run in part.missing)

    @cached_property
    def inputs(self) -> list[Run]:
        return _once_each(run for part in self.studies.values() for run in part.missing_inputs)

    @cached_property
    def provisional(self) -> list[str]:
        """The studies that may ask for more runs. While there are any, a sweep only trains."""
        return [name for name, part in self.studies.items() if part.is_provisional]

    @property
    def empty(self) -> bool:
        return self.report_is_current and not any(part.stages for part in self.studies.values())

    @cached_property
    def cpu_seconds(self) -> float:
        """As forecast, and so the same on every machine."""
        return sum(run.cost.seconds for run in self.inputs + self.runs)

    @property
    def disk_bytes(self) -> float:
        return sum(run.cost.disk_bytes for run in self.inputs + self.runs)

    @property
    def megabytes(self) -> float:
        """The memory of the largest job."""
        return max((run.cost.megabytes for run in self.inputs + self.runs), default=0)


def make_plan(results: Results, studies: dict[str, Study], *, given_up: Collection[str] = ()) -> Plan:
    """Writes nothing. It is a picture of the store as it is now."""
    standings = {name: Standing(results, name, study, given_up) for name, study in studies.items()}
    for standing in standings.values():
        _ = standing.stages, standing.missing_inputs
    return Plan(standings, report_is_current(results))
