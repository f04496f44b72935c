"""A run's settings as the store sees them: identity, path and predicted cost."""

from dataclasses import fields
from functools import lru_cache
from typing import Any

from ...engines.catalogue import ENGINE_VERSIONS, engine_for
from ...engines.settings import RunSettings
from ...store.runs import Cost, Run
from .grid import parse_link

KIND = "recovery"
PROBLEM_VERSION = 1

_ALWAYS_NAMED = ("d", "r", "link", "procedure", "seed", "engine", "rate", "rho", "recovery")
_DEFAULTS = {field.name: field.default for field in fields(RunSettings)}


@lru_cache(maxsize=4096)
def problem_run(d: int, r: int, seed: int, width: int) -> Run:
    settings = {"problem": True, "d": d, "r": r, "seed": seed, "width": width}
    values = d * (1 + width)
    cost = Cost(0.005 + 1e-7 * values, 300 + 1e-4 * values, 6000 + 8 * values)
    return Run(KIND, settings, PROBLEM_VERSION, f"inputs/{KIND}/d{d}_r{r}/width{width}_seed{seed}", cost)


def training_run(settings: RunSettings, budget: float, device: str) -> Run:
    # Settings at their defaults are left out, so that a new one does not change the identity of stored runs.
    values = {name: getattr(settings, name) for name in _DEFAULTS}
    identity = {name: value for name, value in values.items() if name in _ALWAYS_NAMED or value != _DEFAULTS[name]}
    identity.update(link=settings.link.label, rho=list(settings.rho))
    # A run depends on its problem, so a new way to draw problems retires it too.
    identity["problem_version"] = PROBLEM_VERSION
    folder = f"runs/{KIND}/{settings.link.label[:60]}_d{settings.d}_r{settings.r}"
    engine = engine_for(settings)
    state_bytes = 8 * (settings.d * settings.width if engine.has_weights else 2 * settings.r)
    return Run(
        KIND,
        identity,
        engine.version,
        f"{folder}/{settings.engine}_{settings.procedure}_rate{settings.rate:g}_seed{settings.seed}",
        Cost(engine.seconds(settings, budget), engine.megabytes(settings), 16_000 + state_bytes),
        budget,
        {"device": device} if engine.has_weights else {},
        (problem_run(settings.d, settings.r, settings.seed, settings.width),),
        engine.worst_seconds(settings, budget),
    )


def settings_of(identity: dict[str, Any]) -> RunSettings:
    values = {name: value for name, value in identity.items() if name in _DEFAULTS}
    values.update(link=parse_link(identity["link"]), rho=tuple(identity["rho"]))
    return RunSettings(**values)


def is_current(run: Run) -> bool:
    """Whether this symlab would compute a stored run the same way."""
    if run.is_input:
        return run.version == PROBLEM_VERSION
    return (run.version, run.settings["problem_version"]) == (
        ENGINE_VERSIONS.get(run.settings["engine"]),
        PROBLEM_VERSION,
    )


def job_label(run: Run) -> str:
    size = f"d{run.settings['d']}_r{run.settings['r']}"
    return (
        f"problems/{size}"
        if run.is_input
        else f"students/{run.settings['link'][:60]}/{size}/{run.settings['procedure']}"
    )
