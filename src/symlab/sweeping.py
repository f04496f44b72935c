"""A whole study from Python, with no config file."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from .config.values import BadValueError, whole
from .errors import SettingsError
from .kinds import parse_study
from .machine import available_cores
from .pipeline import preflight
from .pipeline.driver import Driver, InterruptedSweepError
from .pipeline.executors import Directly
from .pipeline.plan import make_plan
from .project import Jobs, study_name
from .queries import group_of, open_groups
from .recovery.analyses import GROUPS
from .store.files import digest
from .store.results import Results


def sweep(
    *,
    results: str | PathLike[str] = "results",
    name: str | None = None,
    group: Any = None,
    cores: int | None = None,
    **settings: Any,
) -> xr.Dataset:
    """Run a study on this machine, as `symlab run` would, and return its cube.

    `settings` are a study's keys (docs/configuration.md). `group` is the teacher's, unless it names one of the cube's,
    such as "fit", which is then returned alone. Runs that `results` holds already are not computed again.
    The study is stored under `name`, by default `sweep-` and a hash of its settings, which the cube's attribute `study`
    gives. If it is interrupted, its work is saved, and the same call carries on.
    """
    if not isinstance(results, str | PathLike) or not isinstance(name, str | None):
        raise SettingsError(f"results = {results!r}, name = {name!r}: give a folder, and a name as text.")
    of_cube = isinstance(group, str) and (
        group in GROUPS or str(settings.get("kind", "recovery")).lower() != "recovery"
    )
    if group is not None and not of_cube:
        settings["group"], group = group, None
    plain = {key: x.tolist() if isinstance(x, np.ndarray | np.generic) else x for key, x in settings.items()}
    study, store = parse_study(plain), Results(Path(results).absolute())
    studies = {(name := study_name(name or f"sweep-{digest(study.definition())[:8]}")): study}
    try:
        executor = Directly(Jobs(), available_cores() if cores is None else whole(1, 10**6)(cores))
    except BadValueError as error:
        raise SettingsError(f"cores = {cores}: {error}") from None
    preflight.check(store, studies, local=True)
    with store.lock():
        try:
            Driver(store, studies, executor).run(make_plan(store, studies))
        except InterruptedSweepError as error:
            raise KeyboardInterrupt(str(error)) from None
        cube = open_groups(name, results)
    return group_of(name, cube, group) if group else cube[""]
