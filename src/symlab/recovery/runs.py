"""A run's settings as the store sees them: identity, path and predicted cost."""

import math
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ..engines import costs
from ..engines.arrays import Rows
from ..engines.catalogue import ENGINE_VERSIONS, engine_for
from ..engines.measures import OwnMeasure
from ..engines.optimisers import NamedOptimiser
from ..engines.settings import DEFAULTS, RunSettings
from ..formulas import Formula
from ..freezing import Frozen
from ..model.groups import Generated
from ..model.links import Link
from ..store.runs import Cost, Run

KIND = "recovery"
PROBLEM_VERSION = 1

_ALWAYS_NAMED = ("d", "r", "link", "procedure", "seed", "engine", "rate", "rho", "recovery")


@lru_cache(maxsize=4096)
def problem_run(d: int, r: int, seed: int, width: int) -> Run:
    settings = {"problem": True, "d": d, "r": r, "seed": seed, "width": width}
    values = d * (1 + width)
    cost = Cost(0.005 + 1e-7 * values, 300 + 1e-4 * values, 6000 + 8 * values)
    return Run(KIND, settings, PROBLEM_VERSION, f"inputs/{KIND}/d{d}_r{r}/width{width}_seed{seed}", cost)


def _written(value: Any) -> Any:
    if isinstance(value, Generated):
        return {"name": value.name, "generators": [list(row) for row in value.generators]}
    if isinstance(value, OwnMeasure | NamedOptimiser | Rows):
        return value.stored()
    if isinstance(value, Frozen):
        return {"name": value.name, "digest": value.digest}
    if isinstance(value, Link | Formula):
        return value.label
    return list(map(_written, value)) if isinstance(value, tuple) else value


def _in_path(link: str | dict[str, str]) -> str:
    """A stored link as part of a file's name."""
    return re.sub(r"[^\w.+-]+", "_", link if isinstance(link, str) else link["name"], flags=re.ASCII)[:60]


def training_run(settings: RunSettings, budget: float, device: str, *, keep_weights: bool = False) -> Run:
    # Settings at their defaults are left out, so that a new one does not change the identity of stored runs.
    values = ((name, getattr(settings, name)) for name in DEFAULTS)
    identity = {name: _written(value) for name, value in values if name in _ALWAYS_NAMED or value != DEFAULTS[name]}
    # A run depends on its problem, so a new way to draw problems retires it too.
    identity["problem_version"] = PROBLEM_VERSION
    folder = f"runs/{KIND}/{_in_path(identity['link'])}_d{settings.d}_r{settings.r}"
    pace = f"step{settings.step_size:g}" if settings.step_size else f"rate{settings.rate:g}"
    engine, disk_bytes = engine_for(settings), 16_000 + costs.shard_bytes(settings)
    # Any other problem is drawn again by its run, which is quicker than to read it.
    stored = settings.papers_model and (engine.has_weights or settings.width == 1)
    return Run(
        KIND,
        identity,
        engine.version,
        f"{folder}/{settings.engine}_{settings.procedure}_{pace}_seed{settings.seed}",
        Cost(engine.seconds(settings, budget), engine.megabytes(settings), disk_bytes, engine.abreast),
        budget,
        {"device": device} if engine.has_weights or engine.takes_device else {},
        (problem_run(settings.d, settings.r, settings.seed, settings.width),) if stored else (),
        engine.worst_seconds(settings, budget),
        settings.batch if settings.keeps_its_end or (keep_weights and engine.has_weights) else math.inf,
    )


def with_seed(run: Run, seed: int) -> Run:
    """The same training on another seed. Its engine and its cost stay, and they are what is slow to work out."""
    settings = run.settings | {"seed": seed}
    needs = tuple(problem_run(settings["d"], settings["r"], seed, need.settings["width"]) for need in run.needs)
    return replace(run, settings=settings, label=f"{run.label.rpartition('_seed')[0]}_seed{seed}", needs=needs)


def is_current(run: Run) -> bool:
    """Whether this symlab would compute a stored run the same way."""
    if run.is_input:
        return run.version == PROBLEM_VERSION
    return (run.version, run.settings["problem_version"]) == (
        ENGINE_VERSIONS.get(run.settings["engine"]),
        PROBLEM_VERSION,
    )


def timed_with(run: Run) -> list[str]:
    """Its kernel, its engine, and all runs. One that was forecast otherwise than today is no guide to today's error."""
    if run.is_input:
        return ["problems"]
    settings = RunSettings.read(run.settings)
    if not math.isclose(training_run(settings, run.budget, run.device).cost.seconds, run.cost.seconds):
        return []
    engine = engine_for(settings)
    return [f"{engine.name} by {engine.kernel or engine.module}", engine.name, "all"]


def job_label(run: Run) -> str:
    size = f"d{run.settings['d']}_r{run.settings['r']}"
    return (
        f"problems/{size}"
        if run.is_input
        else f"students/{_in_path(run.settings['link'])}/{size}/{run.settings['procedure']}"
    )
