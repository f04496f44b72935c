"""Taking in the runs of another results folder."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..freezing import read_archive
from ..kinds import Study
from ..pipeline.definitions import stored_study
from ..store.files import DamagedFileError, digest, write_bytes
from ..store.results import SHARD_FOLDERS, Results
from ..store.runs import RunStore
from ..store.shards import Record, read_shard
from .usage import Usage
from .verification import difference


@dataclass
class Merged:
    copied: int = 0
    present: int = 0
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _intact(path: Path) -> Record | None:
    try:
        return read_shard(path)
    except (DamagedFileError, FileNotFoundError):
        return None


def _has_all_of(name: str, theirs: Study, source: Results, target: Results) -> bool:
    """Whether the target's study of that name is sure to ask for all that the source's does."""
    with suppress(DamagedFileError):
        ours = stored_study(target, name)
        if ours.definition("description", "plot") == theirs.definition("description", "plot"):
            return True
        asked = Usage().add(source, name, theirs)
        return not asked.unsettled and asked.hashes <= Usage().add(target, name, ours).hashes
    return False


def _take_in_studies(source: Results, target: Results, merged: Merged) -> None:
    """Store the source's studies, so that they can be queried here, and gc knows that their runs are in use."""
    for name in source.studies():
        try:
            theirs, kept_as = stored_study(source, name), name
        except DamagedFileError as error:
            merged.problems.append(str(error))
            continue
        if name in target.studies():
            if _has_all_of(name, theirs, source, target):
                continue
            kept_as = f"{name[:50]}-merged-{digest(source.definition(name))[:4]}"
            merged.warnings.append(
                f"{name} has other settings here than in {source.root}. Theirs is stored as the study {kept_as}."
            )
        target.save_definition(kept_as, source.definition(name))


def _take_in_code(source: Results, target: Results, merged: Merged) -> None:
    """It records what computed the runs, and is never run from here."""
    for path in source.stored_code():
        if not read_archive(path, path.stem):
            merged.problems.append(f"{path} is damaged, and was not taken in.")
        elif read_archive(target.code(path.stem), path.stem):
            merged.present += 1
        else:
            write_bytes(target.code(path.stem), path.read_bytes())
            merged.copied += 1


def _count_unclaimed(target: Results, arrivals: dict[str, Path]) -> int:
    usage = Usage()
    for name in target.studies():
        with suppress(DamagedFileError):
            usage.add(target, name, stored_study(target, name))
    return sum(not usage.covers(run_hash, path.parent.relative_to(target.root)) for run_hash, path in arrivals.items())


def merge(source: Results, target: Results) -> Merged:
    """Copy what the target lacks. An intact shard is never replaced."""
    merged, store, paths = Merged(), RunStore(target.root), source.shards(*SHARD_FOLDERS)
    # Studies first: whatever an interrupted merge has copied is then safe from gc.
    _take_in_studies(source, target, merged)
    _take_in_code(source, target, merged)
    arrivals = {}
    for path in paths:
        if (theirs := _intact(path)) is None:
            merged.problems.append(f"{path} is damaged, and was not taken in.")
            continue
        checkpoint = path.parent.name == "checkpoints"
        destination = store.place_of(theirs.attrs, checkpoint=checkpoint)
        label = theirs.attrs["run"]["label"]
        if ".." in Path(label).parts or not label.startswith(("runs/", "inputs/", "models/")):
            merged.problems.append(f"{path} is not symlab's, and was not taken in.")
            continue
        ours = _intact(destination)
        arrivals[theirs.attrs["hash"]] = destination
        if (
            ours is None
            or ours.attrs["hash"] != theirs.attrs["hash"]
            or (checkpoint and theirs.attrs["progress"] > ours.attrs["progress"])
        ):
            write_bytes(destination, path.read_bytes())
            merged.copied += 1
        else:
            merged.present += 1
            if not checkpoint and (name := difference(ours, theirs)):
                merged.problems.append(f"{path} differs in `{name}` from {destination}, which was kept.")
    if unclaimed := _count_unclaimed(target, arrivals):
        merged.warnings.append(
            f"{unclaimed} of these runs and inputs belong to no stored study. `symlab gc --delete` deletes them, "
            "unless the config asks for them."
        )
    return merged
