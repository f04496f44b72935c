"""Older functions and attributes, in terms of what replaced them. symlab itself uses none of them."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..engines.catalogue import engine_for
from ..engines.settings import RunSettings
from ..kinds import Study, kind_named, parse_study
from ..kinds.findings import estimate
from ..pipeline.currency import Standing
from ..store.results import Results
from ..store.runs import Run, RunStore
from ..store.stamps import Stamp

VERSIONS, StudyPlan = kind_named("recovery").versions, Standing
collected_path, outcome_key, report_stamp = Results.collected, RunStore.outcome, Stamp.of_report


def CompiledAmbientSGD(settings: RunSettings, problem: Any) -> Any:
    from ..engines.compiled import CompiledSGD

    return CompiledSGD(replace(settings, engine="ambient"), problem)


def module_name(kind: str, part: str) -> str:
    return f"symlab.kinds.{kind}.{part}"


def load(kind: str, part: str) -> Any:
    return importlib.import_module(module_name(kind, part))


def with_interval(*arguments: Any, **options: Any) -> str:
    return str(estimate(*arguments, **options))


def is_current(run: Run) -> bool:
    return kind_named(run.kind).is_current(run)


def version_check(versions: dict[str, int]) -> Callable[[Run], bool]:
    return lambda run: run.version == versions[run.kind]


def describes(attrs: dict[str, Any], study: Study) -> bool:
    return parse_study(attrs["settings"]).definition("plot") == study.definition("plot")


def changed_versions(attrs: dict[str, Any]) -> list[str]:
    return [
        name for name, version in attrs["versions"].items() if kind_named(attrs["kind"]).versions.get(name) != version
    ]


def independent_sgd(runs: Any) -> bool:
    copied = (runs.procedure == "augmented").all() and (runs.engine != "ambient").any() and not runs.shifts.any()
    return not copied and bool((runs.engine != "flow").all() and not runs.leaps.any())


def is_figure_1(runs: Any) -> bool:
    paper = {"link": "h4", "rate": 0.1, "rho": 0.5, "loss": "correlation", "width": 1, "batch": 1, "d": runs.r**2}
    return all((runs[key] == value).all() for key, value in (paper | {"damping": 0, "shifts": 0, "noise": 0}).items())


def seconds_per_sample(run: RunSettings) -> float:
    return engine_for(run).seconds_per_sample(run)


def predicted_seconds(run: RunSettings) -> Callable[[float], float]:
    return partial(engine_for(run).seconds, run)


def predicted_megabytes(run: RunSettings) -> float:
    return engine_for(run).megabytes(run)


def paths(store: RunStore) -> Callable[[Run], list[Path]]:
    return lambda run: [*store.shard_paths(run), store.checkpoint_path(run), store._failure_path(run)]
