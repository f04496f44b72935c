"""Finding and removing what no study uses."""

import logging
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ..config.values import suggestion
from ..errors import SymlabError
from ..freezing import code_in
from ..kinds import Study
from ..pipeline.definitions import parse_stored, stored_study
from ..pipeline.sweep import Sweep
from ..store.files import TEMPORARY_SUFFIX, DamagedFileError
from ..store.ownership import cube_attributes, is_edited, links_to_own_version, report_is_foreign
from ..store.results import SHARD_FOLDERS, SHARD_NAME, Results
from ..store.runs import RunStore
from ..store.shards import read_header
from ..store.stamps import Stamp
from .usage import Usage

log = logging.getLogger("symlab")

_TEMPORARY = "." + "[0-9a-f]" * 32 + TEMPORARY_SUFFIX
_HASH = re.compile(r"([0-9a-f]{16})\.(zarr\.zip|json)$")


def _written_for(results: Results, name: str) -> list[Path]:
    """A study's own files. Its definition is the last to go, so that an interrupted deletion can be run again."""
    if is_edited(results, name):
        raise SymlabError(f"{results.cube(name)} holds files that symlab did not write. Move it away first.")
    own_cube = links_to_own_version(results, name) or Stamp(results, name, "fit").key
    folder, definition = results.derived(name), results.definition_path(name)
    stamps = [folder / f"{stage}.json" for stage in ("collect", "fit", "plot")]
    cubes = [*folder.glob("[0-9a-f]" * 12 + ".zarr"), results.collected(name)]
    link = [results.cube(name)] if own_cube else []
    return [*Stamp(results, name, "plot").files, *link, *cubes, *stamps, definition]


def _leftovers(results: Results) -> list[Path]:
    """What interrupted writes left in symlab's folders. A `*` follows links, where `**` does not."""
    folders = (
        "",
        "*/",
        "cubes/*/",
        "figures/*/",
        "published/figures/",
        "redrawn/*/",
        *(f"{name}/*/*/" for name in SHARD_FOLDERS),
    )
    return sorted(path for folder in folders for path in results.root.glob(folder + _TEMPORARY))


def _is_finished(results: Results, path: Path) -> bool:
    """Whether a file is the intact shard of a run that has no use for a checkpoint any more."""
    name = SHARD_NAME.fullmatch(path.name)
    return bool(name and name["stem"] and not name["progress"] and RunStore(results.root).intact(path))


def _stored_names(results: Results) -> set[str]:
    """The studies of which something is stored, even if their definitions are lost."""
    cubes = {path.stem for path in results.root.glob("[!.]*.zarr") if "settings" in cube_attributes(path)}
    return cubes | {path.parent.name for path in results.root.glob("cubes/[!.]*/*")}


def _usage(results: Results, configured: dict[str, Study], stored: set[str]) -> Usage:
    usage = Usage()
    for name, study in configured.items():
        usage.add(results, name, study)
    for name in sorted(stored):
        if results.definition_path(name).exists():
            usage.add(results, name, stored_study(results, name))
        # A cube can be older than its study's definition, or have lost that.
        for attrs in map(cube_attributes, {results.cube(name), Stamp(results, name, "fit").cube_folder}):
            if "settings" in attrs:
                usage.hashes |= {run.hash for run in parse_stored(attrs["settings"]).as_collected(attrs).runs()}
                usage.code |= code_in(attrs["settings"])
    for name in dict.fromkeys(usage.unsettled):
        log.warning("%s lacks runs of one of its rounds, so all that its later rounds could use is kept.", name)
    return usage


def _unused_code(results: Results, usage: Usage, kept: set[Path]) -> list[Path]:
    """Code stays while a study names it, or a shard that stays was computed by it."""
    unused = set(results.stored_code()) - {results.code(frozen.digest) for frozen in usage.code}
    for path in kept if unused else ():
        with suppress(DamagedFileError):
            unused -= {results.code(frozen.digest) for frozen in code_in(read_header(path)[0]["run"])}
    return sorted(unused)


def unused(results: Results, configured: dict[str, Study], forgotten: list[str]) -> list[Path]:
    """The files that no study can use, in the order in which to delete them."""
    stored, sweep = _stored_names(results), Sweep(results)
    for name in forgotten:
        if name not in stored:
            raise SymlabError(f"There is no study '{name}' in {results.root}. {suggestion(name, sorted(stored))}")
        if name in configured:
            raise SymlabError(f"The config still defines '{name}'. Take it out of there before you forget it.")
    usage = _usage(results, configured, stored - set(forgotten))

    if any(beat.at_work for beat in sweep.heartbeats()) or sweep.queue.left():
        raise SymlabError(f"Jobs are still at work in {results.root}, or queued. Wait for them, or cancel them.")
    files, paths = [*results.shards(*SHARD_FOLDERS), *results.root.glob("failures/[!.]*.json")], []
    checkpoints = {path.name[:16]: path for path in files if path.parent.name == "checkpoints"}
    for path in files:
        if not (named := _HASH.search(path.name)):
            continue
        if not usage.covers(named[1], path.parent.relative_to(results.root)):
            paths.append(path)
        elif named[1] in checkpoints and _is_finished(results, path):
            paths.append(checkpoints.pop(named[1]))
    paths += _unused_code(results, usage, {path for path in files if path.suffix == ".zip"} - set(paths))
    paths += [*results.work.glob("sweep*"), *_leftovers(results)]
    paths += [results.report] if forgotten and not report_is_foreign(results) else []  # It shows them.
    paths += sorted(results.receipts.glob("**/[!.]*.done")) if forgotten else []
    paths += [path for name in forgotten for path in _written_for(results, name)]
    return [path for path in paths if path.exists() or path.is_symlink()]


def size_of(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path.rglob("*") if _is_folder(path) else [path]))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def remove(path: Path) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    if path.parent.parent.name in ("cubes", "figures") and _is_folder(path.parent) and not any(path.parent.iterdir()):
        path.parent.rmdir()
