"""Finding and removing what no study uses."""

import re
import shutil
from pathlib import Path

from ..config.values import suggestion
from ..errors import SymlabError
from ..kinds import Study
from ..pipeline.definitions import hashes_used, stored_study
from ..pipeline.sweep import Sweep
from ..store.files import TEMPORARY_SUFFIX
from ..store.ownership import is_edited, links_to_own_version, report_is_foreign
from ..store.results import SHARD_FOLDERS, SHARD_NAME, Results
from ..store.stamps import Stamp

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
    return [*Stamp(results, name, "plot").files, *[results.cube(name)] * bool(own_cube), *cubes, *stamps, definition]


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


def unused(results: Results, configured: dict[str, Study], forgotten: list[str]) -> list[Path]:
    """In the order in which to delete them."""
    stored = results.studies()
    for name in set(forgotten) - set(stored):
        raise SymlabError(f"There is no study '{name}' in {results.root}. {suggestion(name, stored)}")
    for name in set(forgotten) & set(configured):
        raise SymlabError(f"The config still defines '{name}'. Take it out of there before you forget it.")
    used = hashes_used(
        [*configured.values(), *(stored_study(results, n) for n in stored if n not in forgotten)], results
    )

    if any(beat.at_work for beat in Sweep(results).heartbeats()):
        raise SymlabError(f"Jobs are still at work in {results.root}. Wait for them, or cancel them.")
    files = [*results.shards(*SHARD_FOLDERS), *results.root.glob("failures/[!.]*.json")]
    paths = [path for path in files if (named := _HASH.search(path.name)) and named[1] not in used]
    names = filter(None, (SHARD_NAME.fullmatch(path.name) for path in files if path.parent.name != "checkpoints"))
    finished = used & {name["hash"] for name in names if not name["progress"]}
    paths += [path for path in files if path.parent.name == "checkpoints" and path.name[:16] in finished]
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
