"""Opening stored results from Python."""

import logging
import re
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from . import bundle
from .config.reader import read_yaml
from .config.values import suggestion
from .errors import SymlabError, UntrustedCodeError
from .freezing import Frozen, digest_of, never_running_code
from .kinds import kind_named, parse_study
from .paths import relative_to
from .pipeline.collect import assemble
from .pipeline.currency import Flaw, Standing, flaws_of, is_shipped
from .pipeline.definitions import stored_study
from .pipeline.fit import analysed
from .project import DEFAULT_CONFIG, study_name
from .store.cubes import Cube, is_whole, open_cube, ordinary
from .store.files import DamagedFileError
from .store.results import Results
from .store.runs import Run
from .store.shards import read_shard
from .terminal import counted

log = logging.getLogger("symlab")

_OTHER_ENGINE = "%s was stored with another version of an engine. `symlab run` updates it."


def _stored_forms(settings: Any) -> dict[str, Any]:
    """By digest, how some settings hold code: alone, or under `code` beside what was read of it."""
    if not isinstance(settings, dict | list):
        return {}
    if isinstance(settings, dict) and (frozen := Frozen.from_json(settings.get("code", settings))):
        return {frozen.digest: settings}
    entries = settings.values() if isinstance(settings, dict) else settings
    return {digest: form for entry in entries for digest, form in _stored_forms(entry).items()}


def _with_stored_code(entry: Any, forms: dict[str, Any]) -> Any:
    """A config's entry with each "mine.py:name" in the stored form that has its digest. Parsing that runs nothing."""
    if isinstance(entry, dict):
        return {key: _with_stored_code(value, forms) for key, value in entry.items()}
    if isinstance(entry, list):
        return [_with_stored_code(value, forms) for value in entry]
    if not isinstance(entry, str) or not re.fullmatch(r"(.+\.py|[\w.]+):[^\W\d][\w.]*", entry):
        return entry
    if (digest := digest_of(entry)) not in forms:
        raise UntrustedCodeError(entry)
    return forms[digest]


def _changed_settings(entry: Any, settings: dict[str, Any]) -> list[str]:
    try:
        entry = _with_stored_code(entry, _stored_forms(settings))
    except UntrustedCodeError as reference:
        return [f"the code of {reference}"]
    if "own_signature" in settings and "experiment" in entry:  # The same code has the same arguments.
        entry = entry | {"own_signature": settings["own_signature"]}
    stored, configured = (parse_study(one).definition("description", "plot") for one in (settings, entry))
    return [key for key, value in configured.items() if stored.get(key) != value]


def _warn_if_reconfigured(name: str, cube: Cube, config: Path) -> None:
    try:
        with relative_to(config.parent):
            changed = _changed_settings(read_yaml(config)["studies"][name], cube[""].attrs["settings"])
    except (SymlabError, KeyError, TypeError):  # Results open without a config, and with a broken one.
        return
    if changed:
        message = (
            "%s has other settings in %s now (%s). These results are for the stored ones: `symlab run` replaces them."
        )
        log.warning(message, name, config, ", ".join(changed))


def _missing(results: Results, name: str) -> SymlabError:
    def published(folder: Path) -> set[str]:
        return {path.name.split(".zarr")[0] for path in folder.glob("published/[!.]*.zarr*")}

    known = sorted({*results.studies(), *published(results.root)})
    hint = suggestion(name, known) if known else "Run it first, or name the right results folder."
    if name in published(bundle.RESULTS):
        hint = "`symlab unpack` copies its published results here, with nothing to compute."
    elif not results.published.exists():
        hint += " `symlab unpack` copies the published studies here."
    return SymlabError(f"There is no study '{name}' in {results.root}. {hint}")


def _copied_cube(results: Results, name: str) -> Cube | None:
    """A cube with no study behind it in this folder: one copied into it, or a published one. It is given as stored."""
    paths = (folder / (name + end) for folder in (results.root, results.published) for end in (".zarr", ".zarr.zip"))
    if (path := next(filter(Path.exists, paths), None)) is None:
        return None
    if path.parent != results.root:
        log.warning("%s has not been run here. This is the published cube, %s.", name, path)
    cube = open_cube(path)
    if not is_whole(path, cube):
        log.warning("%s has lost or gained files since it was written. A lost one reads as empty: copy it again.", path)
    flaws, remedy = flaws_of(cube[""].attrs), "symlab run" if path.parent == results.root else "symlab publish --refit"
    if Flaw.OTHER_ANALYSIS in flaws and not is_shipped(path):
        log.warning("The fits and verdicts in %s are by other analysis code. `%s %s` renews them.", path, remedy, name)
    if Flaw.OTHER_ENGINE in flaws:
        log.warning(_OTHER_ENGINE, name)
    return cube


def _analysed(standing: Standing, cube: Cube) -> Cube | None:
    """The cube with today's findings, unless they take a user's analysis."""
    try:
        return analysed(standing.study, cube)
    except UntrustedCodeError:
        message = "The findings of %s are out of date, and opening it runs none of your code. %s"
        log.warning(message, standing.name, "These are the stored ones, if there are any. `symlab run` renews them.")
        return None


def _study_cube(results: Results, name: str, *, with_analysis: bool) -> Cube:
    if not results.definition_path(name).exists():
        if cube := _copied_cube(results, name):
            return cube
        raise _missing(results, name)
    try:
        standing = Standing(results, name, stored_study(results, name))
    except DamagedFileError as error:
        if not results.cube(name).exists() or not (cube := _copied_cube(results, name)):
            raise
        log.warning("%s This is the last cube that was made.", error)
        return cube
    if standing.flaws <= {Flaw.OTHER_ANALYSIS, Flaw.OTHER_ENGINE}:
        cube = open_cube(standing.cube)
        if Flaw.OTHER_ENGINE in standing.flaws:
            log.warning(_OTHER_ENGINE, name)
        if Flaw.OTHER_ANALYSIS not in standing.flaws:
            return cube
        if fresh := _analysed(standing, cube):
            log.warning("The analysis code has changed, so %s is analysed again. `symlab run` stores that.", name)
        return fresh or cube
    is_stored = standing.flaws == {Flaw.UNFINISHED} and standing.cube_has_every_outcome
    cube = open_cube(standing.cube) if is_stored else assemble(results, name, standing.study)[0]
    runs = cube[""].attrs["runs"]
    if runs["pending"] or runs["failed"]:
        total = counted(runs["total"], "run")
        log.warning("%s is unfinished: of %s, %d pending and %d failed.", name, total, runs["pending"], runs["failed"])
    if is_stored or not with_analysis:
        return cube
    return _analysed(standing, cube) or (cube if Flaw.UNREADABLE in standing.flaws else open_cube(standing.cube))


def open_groups(name: str, results: str | PathLike[str], *, with_analysis: bool = True) -> Cube:
    """All of a study's groups. Without `with_analysis`, one that is collected on the spot is not analysed."""
    with never_running_code():
        cube = _study_cube(Results(Path(results)), study_name(name), with_analysis=with_analysis)
        _warn_if_reconfigured(name, cube, Path(results).parent / DEFAULT_CONFIG)
    return {group: ordinary(data) for group, data in cube.items()}


def group_of(name: str, cube: Cube, group: str | None) -> xr.Dataset:
    if (group or "") not in cube:
        raise SymlabError(f"{name} has no group '{group}'. {suggestion(str(group), filter(None, cube))}")
    if not group and not cube[""].data_vars:
        raise SymlabError(f"{name} keeps each experiment in a group. Name one of: {', '.join(filter(None, cube))}.")
    return cube[group or ""]


def open_study(name: str, results: str | PathLike[str] = "results", *, group: str | None = None) -> xr.Dataset:
    """A study's cube, in memory, or one of its groups, such as "fit".

    A study that is unfinished, or whose cube is out of date or damaged, is collected from its shards on the spot, with
    the status `pending` or `failed` where there is no result. Nothing is written, so this is safe during a sweep.
    It warns if the config.yaml beside the results folder has changed the study since. A user's code is never run.
    """
    return group_of(name, open_groups(name, results, with_analysis=bool(group)), group)


def open_runs(results: str | PathLike[str] = "results") -> xr.Dataset:
    """Every stored run, whichever study asked for it, along the dimension `run`.

    A run with several thresholds has an entry for each. One that was continued appears as far as it went. `current` is
    False for a run of an earlier engine version.
    """
    store = Results(Path(results)).must_exist()
    furthest: dict[str, tuple[float, list[dict]]] = {}
    for path in store.shards("runs"):
        try:
            record = read_shard(path)
        except DamagedFileError as error:
            log.warning("%s It is left out.", error)
            continue
        run, progress = Run.from_json(record.attrs["run"]), record.attrs["progress"]
        if progress >= furthest.get(run.hash, (0, []))[0]:
            shared = {
                "kind": run.kind,
                "run_hash": run.hash,
                "current": kind_named(run.kind).is_current(run),
                "cpu_seconds": record.attrs["cpu_seconds"],
                "path": path.relative_to(store.root).as_posix(),
            }
            furthest[run.hash] = progress, [row | shared for row in kind_named(run.kind).cube.describe(record)]
    table = pd.DataFrame([row for _, rows in furthest.values() for row in rows])
    return xr.Dataset({name: ("run", column.to_numpy()) for name, column in table.items()})
