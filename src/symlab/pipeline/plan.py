"""Compares what the studies ask for with what the store holds."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ..kinds import Study
from ..store.results import Results
from ..store.runs import Run, RunStore
from ..store.stamps import Stamp
from . import keys


def worst_seconds(runs: Iterable[Run]) -> float:
    """The CPU time if every run spends its whole budget."""
    return sum(max(run.cost.seconds, run.worst_seconds) for run in runs)


@dataclass(frozen=True)
class StudyPlan:
    study: Study
    runs: list[Run]
    missing: list[Run]
    stages: list[str]  # those after training that are out of date


@dataclass(frozen=True)
class Plan:
    studies: dict[str, StudyPlan]
    inputs: list[Run]
    runs: list[Run]
    report_is_current: bool

    @property
    def empty(self) -> bool:
        return self.report_is_current and not any(plan.stages for plan in self.studies.values())

    @property
    def cpu_seconds(self) -> float:
        return sum(run.cost.seconds for run in self.inputs + self.runs)

    @property
    def worst_cpu_seconds(self) -> float:
        return worst_seconds(self.inputs + self.runs)

    @property
    def analysis_megabytes(self) -> float:
        return max((plan.study.analysis_megabytes() for plan in self.studies.values() if plan.stages), default=0)

    @property
    def disk_bytes(self) -> float:
        return sum(run.cost.disk_bytes for run in self.inputs + self.runs)

    @property
    def megabytes(self) -> float:
        """The memory of the largest job."""
        return max((run.cost.megabytes for run in self.inputs + self.runs), default=0)


def _stale_stages(results: Results, name: str, study: Study, outcomes: list[str]) -> list[str]:
    collected = keys.collect_key(study, outcomes)
    fitted = keys.fit_key(study, collected)
    stages = list(keys.STUDY_STAGES)
    for place, key in enumerate((collected, fitted, keys.plot_key(study, fitted))):
        if not Stamp(results, name, stages[place]).is_current(key):
            return stages[place:]
    return []


def _once_each(runs: Iterable[Run]) -> list[Run]:
    """Of the requests for one run, the one with the largest budget: its shard answers them all."""
    return list({run.hash: run for run in sorted(runs, key=lambda run: run.budget)}.values())


def make_plan(results: Results, studies: dict[str, Study], *, given_up: Collection[str] = ()) -> Plan:
    """Writes nothing. `given_up` holds the hashes of runs that are not to be tried again."""
    store, plans = RunStore(results.root), {}
    for name, study in studies.items():
        runs = study.runs()
        outcomes = [keys.outcome_key(store, run) for run in runs]
        unanswered = (run for run, outcome in zip(runs, outcomes, strict=True) if outcome in ("pending", "failed"))
        missing = [run for run in unanswered if run.hash not in given_up]
        stages = list(keys.STUDY_STAGES) if missing else _stale_stages(results, name, study, outcomes)
        plans[name] = StudyPlan(study, runs, missing, stages)
    runs = _once_each(run for plan in plans.values() for run in plan.missing)
    needs = _once_each(need for run in runs for need in run.needs)
    inputs = [need for need in needs if need.hash not in given_up and not store.find(need)]
    return Plan(plans, inputs, runs, keys.report_stamp(results).is_current(keys.report_key(results)))
