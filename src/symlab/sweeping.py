"""A whole study from Python, with no config file."""

import logging
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from .cluster.options import join_options
from .config.values import BadValueError, whole
from .errors import SettingsError
from .kinds import parse_study
from .kinds.shipped import ANALYSES
from .machine import available_cores
from .pipeline import preflight
from .pipeline.console import failures_of
from .pipeline.driver import Driver, Executor, InterruptedSweepError
from .pipeline.executors import Directly, ThroughSnakemake
from .pipeline.plan import make_plan
from .project import Jobs, study_name
from .queries import group_of, open_groups
from .store.files import digest
from .store.results import Results

log = logging.getLogger("symlab")


def _executor(cores: Any, profile: str | PathLike[str] | None) -> tuple[Executor, bool]:
    """What runs the jobs, and whether this machine trains."""
    try:
        cores = available_cores() if cores is None else whole(1, 10**6)(cores)
    except BadValueError as error:
        raise SettingsError(f"cores = {cores}: {error}") from None
    if profile is None:
        return Directly(Jobs(), cores), True
    options = join_options(str(profile), None, None, [], cores, submits=True)
    return ThroughSnakemake(Jobs(), cores, options.arguments), options.is_local


def _is_cubes_group(settings: dict[str, Any]) -> bool:
    """Whether `group` names what to return, as `returns` does, and not the teacher's group."""
    group, kind = settings.get("group"), str(settings.get("kind", "recovery")).lower()
    return group is None or (
        isinstance(group, str) and (group in ("", "fit", "rate_search", *ANALYSES) or kind != "recovery")
    )


def sweep(
    experiment: Any = None,
    *,
    results: str | PathLike[str] = "results",
    name: str | None = None,
    returns: str | None = None,
    cores: int | None = None,
    profile: str | PathLike[str] | None = None,
    **settings: Any,
) -> xr.Dataset:
    """Run a study, as `symlab run` would, and return its runs, or the group of its cube that `returns` names.

    `settings` are a study's keys (docs/configuration.md), or those of your own `experiment` (docs/code.md).
    Runs that `results` holds already are not computed again. A `profile`, such as "slurm", says where jobs run.
    The study is stored under `name`, by default `sweep-` and a hash of its settings, which the cube's attribute `study`
    gives. If it is interrupted, its work is saved, and the same call carries on.
    """
    if not isinstance(results, str | PathLike) or not isinstance(name, str | None):
        raise SettingsError(f"results = {results!r}, name = {name!r}: give a folder, and a name as text.")
    if not isinstance(returns, str | None):
        raise SettingsError(f'returns = {returns!r}: name one group of the cube, such as "fit".')
    if experiment is not None:
        settings["experiment"] = experiment
    elif _is_cubes_group(settings) and (group := settings.pop("group", None)):
        if returns not in (None, group):
            raise SettingsError(f"group = {group}, returns = {returns}: both name a group of the cube. Keep `returns`.")
        returns = group
    plain = {key: x.tolist() if isinstance(x, np.ndarray | np.generic) else x for key, x in settings.items()}
    if experiment is None:  # These arrays are values, and not lists of them.
        plain |= {key: settings[key] for key in ("features", "data") if key in settings}
    study, store = parse_study(plain), Results(Path(results).absolute())
    studies = {(name := study_name(name or f"sweep-{digest(study.definition())[:8]}")): study}
    executor, is_local = _executor(cores, profile)
    preflight.check(store, studies, local=is_local)
    with store.lock():
        try:
            left = Driver(store, studies, executor).run(make_plan(store, studies))
        except InterruptedSweepError as error:
            raise KeyboardInterrupt(str(error)) from None
        cube = open_groups(name, results)
    if failures := failures_of(left.studies[name]):
        log.warning("%s", failures)
    return group_of(name, cube, returns) if returns else cube[""]
