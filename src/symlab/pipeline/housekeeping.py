"""Finding what no study uses, and taking in another folder's runs."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ..config.values import suggestion
from ..errors import SymlabError
from ..kinds import Study, parse_study
from ..store.files import TEMPORARY_SUFFIX, DamagedFileError, write_bytes
from ..store.results import Results
from ..store.runs import RunStore
from ..store.shards import Record, read_shard
from .heartbeat import heartbeats
from .verification import difference


def unused(results: Results, configured: dict[str, Study], forgotten: list[str]) -> list[Path]:
    stored = results.studies()
    for name in set(forgotten) - set(stored):
        raise SymlabError(f"There is no study '{name}' in {results.root}. {suggestion(name, stored)}")
    for name in set(forgotten) & set(configured):
        raise SymlabError(f"The config still defines '{name}'. Take it out of there before you forget it.")
    studies = list(configured.values())
    studies += [parse_study(results.definition(name), name) for name in stored if name not in forgotten]
    store = RunStore(results.root)
    used = {
        path for study in studies for run in study.runs() for each in (run, *run.needs) for path in store.paths(each)
    }

    sweeps = list(results.work.glob("sweep-*"))
    if any(beat.current and beat.alive for sweep in sweeps for beat in heartbeats(sweep).values()):
        raise SymlabError(f"Jobs are still at work in {results.root}. Wait for them, or cancel them.")
    files = [*results.shards("runs", "inputs", "checkpoints"), *results.root.glob("failures/*.json")]
    derived = [path(name) for name in forgotten for path in (results.cube, results.figures, results.derived)]
    derived += [results.report] if forgotten else []  # It shows them.
    leftovers = [*sweeps, *results.root.rglob("." + "[0-9a-f]" * 32 + TEMPORARY_SUFFIX)]
    return [path for path in files if path not in used] + [path for path in derived + leftovers if path.exists()]


def size_of(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path.rglob("*") if _is_folder(path) else [path]))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def remove(path: Path) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@dataclass
class Merged:
    copied: int = 0
    present: int = 0
    problems: list[str] = field(default_factory=list)


def _intact(path: Path) -> Record | None:
    try:
        return read_shard(path)
    except (DamagedFileError, FileNotFoundError):
        return None


def merge(source: Results, target: Results) -> Merged:
    """Copy what the target lacks. An intact shard is never replaced."""
    merged = Merged()
    for path in source.shards("inputs", "runs", "checkpoints"):
        destination = target.root / path.relative_to(source.root)
        theirs, ours = _intact(path), _intact(destination)
        checkpoint = path.parent.name == "checkpoints"
        if theirs is None:
            merged.problems.append(f"{path} is damaged, and was not taken in.")
        elif ours is None or (checkpoint and theirs.attrs["progress"] > ours.attrs["progress"]):
            write_bytes(destination, path.read_bytes())
            merged.copied += 1
        else:
            merged.present += 1
            if not checkpoint and (name := difference(ours, theirs)):
                merged.problems.append(f"{path} differs in `{name}` from {destination}, which was kept.")
    # Their studies come along, so that they can be queried here, and so that gc knows that their runs are in use.
    for name in set(source.studies()) - set(target.studies()):
        target.save_definition(name, source.definition(name))
    return merged
