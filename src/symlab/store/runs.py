"""A run's identity, and the files that belong to it."""

import logging
import math
import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from .files import FORMAT_VERSION, DamagedFileError, digest, read_json, write_json
from .provenance import platform_name
from .results import SHARD_NAME
from .shards import Record, read_header, read_shard, sealed_bytes, stated_progress, write_shard

log = logging.getLogger("symlab")


class Cost(NamedTuple):
    """Predictions, used to order, group and size jobs."""

    seconds: float
    megabytes: float
    disk_bytes: float
    abreast: int = 1  # `seconds` holds in a job with so many runs of its sort, which then train side by side


@dataclass(frozen=True)
class Run:
    """One unit of work with one shard. Its kind, settings and version are its identity; the rest is not.

    What the generate stage makes (a problem, a data set) is a run too, which others list in `needs`.
    """

    kind: str
    settings: dict[str, Any]
    version: int
    label: str  # the shard's path under the results folder, up to its hash
    cost: Cost
    budget: float = 0
    options: dict[str, Any] = field(default_factory=dict)
    needs: tuple["Run", ...] = ()
    worst_seconds: float = 0  # if it can take longer than its cost says; for forecasts only, and not stored
    overshoot: float = math.inf  # a shard that went this far past the budget cannot answer for it

    @property
    def is_input(self) -> bool:
        """Whether the generate stage makes it, for other runs to train on."""
        return self.label.startswith("inputs/")

    @property
    def device(self) -> str:
        return str(self.options.get("device", "cpu"))

    @property
    def model(self) -> "Run | None":
        """Where its trained model is kept, if it is: a run whose budget is the setting that `kept_by` names.

        So trainings that differ only in their length share their models, and a longer one continues a shorter.
        """
        if not (length := self.options.get("kept_by")):
            return None
        settings = {key: value for key, value in self.settings.items() if key != length}
        label, options = self.label.replace("runs/", "models/", 1), {"device": self.device}
        return Run(self.kind, settings, self.version, label, self.cost, self.settings[length], options, overshoot=1)

    @property
    def gpus(self) -> int:
        """How many a job must have for its device to exist: cuda:1 is the second."""
        kind, _, index = self.device.partition(":")
        return 1 + int(index if index.isdecimal() else 0) if kind == "cuda" else 0

    @cached_property
    def hash(self) -> str:
        return digest([self.kind, self.settings, self.version])

    def is_within(self, progress: float) -> bool:
        """Whether a state that far along is of use to it."""
        return progress - self.budget < self.overshoot

    def to_json(self) -> dict[str, Any]:
        left_out = ("worst_seconds", "overshoot" if self.overshoot == math.inf else "")
        stored = (name for name in self.__dataclass_fields__ if name not in left_out)
        return {name: getattr(self, name) for name in stored} | {"needs": [need.to_json() for need in self.needs]}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Run":
        needs = tuple(cls.from_json(need) for need in data["needs"])
        return replace(cls(**data), cost=Cost(*data["cost"]), needs=needs)


class Shard(NamedTuple):
    file: str  # Making a `Path` takes as long as to read and check a shard, and a plan needs none.
    checksum: str
    progress: float

    @property
    def path(self) -> Path:
        return Path(self.file)


@dataclass(frozen=True)
class _Failure:
    message: str


class RunStore:
    """The shards, checkpoints and failures of one results folder. It lists each folder once, so keep it short-lived."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[str, dict[str, list[re.Match[str]]]] = {}
        self._damaged: set[str] = set()

    def checkpoint_path(self, run: Run) -> Path:
        return self.root / "checkpoints" / f"{run.hash}.zarr.zip"

    def _failure_path(self, run: Run) -> Path:
        return self.root / "failures" / f"{run.hash}.json"

    def _file(self, run: Run, progress: str | None) -> str:
        upto = f"_upto{progress}" if progress else ""
        return f"{self.root}/{run.label}{upto}-{run.hash}.zarr.zip"

    def _path(self, run: Run, progress: float | None = None) -> Path:
        return Path(self._file(run, None if progress is None else str(int(progress))))

    def place_of(self, attrs: dict[str, Any], *, checkpoint: bool = False) -> Path:
        """Where the shard with these attributes belongs."""
        run = Run.from_json(attrs["run"])
        if checkpoint:
            return self.checkpoint_path(run)
        return self._path(run, None if attrs["finished"] else attrs["progress"])

    def _named_like(self, run: Run) -> list[re.Match[str]]:
        folder, _, stem = run.label.rpartition("/")
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            with suppress(OSError):
                for name in filter(None, map(SHARD_NAME.fullmatch, os.listdir(self.root / folder))):  # noqa: PTH208
                    listing[name["stem"]].append(name)
        return self._listings[folder].get(stem, [])

    def _budgets_spent(self, run: Run) -> list[int]:
        names = self._named_like(run)
        return sorted([int(name["progress"]) for name in names if name["hash"] == run.hash and name["progress"]])

    def unfinished_shards(self, run: Run) -> list[tuple[int, Path]]:
        """The shards in which this run spent a budget, with how far each went, shortest first."""
        return [(progress, self._path(run, progress)) for progress in self._budgets_spent(run)]

    def namesakes(self, run: Run) -> list[Path]:
        """The shards of other runs that have this run's label."""
        names = sorted(name.string for name in self._named_like(run) if name["hash"] != run.hash)
        return [self.root / run.label.rpartition("/")[0] / name for name in names]

    def shard_paths(self, run: Run) -> list[Path]:
        """Every shard that this run may have."""
        return [self._path(run), *(path for _, path in self.unfinished_shards(run))]

    def intact(self, path: Path) -> Shard | None:
        name = SHARD_NAME.fullmatch(path.name)
        return self._intact(str(path), *(name.group("hash", "progress") if name else ("", None)))

    def _intact(self, file: str, run_hash: str, progress: str | None) -> Shard | None:
        """`run_hash` and `progress` are what the file's name says."""
        try:
            content, checksum = sealed_bytes(file)
            if (stated := stated_progress(content, run_hash, progress)) is not None:
                return Shard(file, checksum, stated)
            attrs, checksum = read_header(path := Path(file))
            if path.name != self.place_of(attrs, checkpoint=path.parent.name == "checkpoints").name:
                raise DamagedFileError(f"{path} holds another run, or another part of it, than its name says.")
            return Shard(file, checksum, attrs["progress"])
        except DamagedFileError as error:
            if file not in self._damaged:
                log.warning("%s It is ignored, and `symlab run` computes it again.", error)
            self._damaged.add(file)
        except (FileNotFoundError, NotADirectoryError):
            pass
        return None

    def find(self, run: Run) -> Shard | None:
        """An intact shard that answers this run at its budget."""
        far_enough = [str(progress) for progress in self._budgets_spent(run) if progress >= run.budget]
        for progress in (*far_enough, None):
            shard = self._intact(self._file(run, progress), run.hash, progress)
            if shard and (run.overshoot == math.inf or run.is_within(shard.progress)):
                return shard
        return None

    def read(self, run: Run, shard: Shard) -> Record:
        """A run's record, from the shard that `find` gave."""
        return read_shard(shard.path)

    def outcome(self, run: Run) -> str:
        """The checksum of the run's shard, or else its status."""
        shard = self.find(run)
        return shard.checksum if shard else "failed" if self.failure(run) else "pending"

    def furthest(self, run: Run) -> Record | None:
        """The most advanced state from which this run can carry on."""
        usable = (path for progress, path in reversed(self.unfinished_shards(run)) if run.is_within(progress))
        records = []
        for path in filter(self.intact, [self.checkpoint_path(run), *islice(filter(self.intact, usable), 1)]):
            try:
                records.append(read_shard(path))
            except FileNotFoundError:  # Another process finished the run, and removed its checkpoint.
                continue
        records = [record for record in records if run.is_within(record.attrs["progress"])]
        furthest = max(records, key=lambda record: record.attrs["progress"], default=None)
        return self.furthest(run.model) if furthest is None and run.model else furthest

    @staticmethod
    def record(
        run: Run,
        arrays: dict,
        *,
        progress: float,
        finished: bool,
        cpu_seconds: float,
        tolerance: float = 0,
        kernel: str = "",
        resumed: Record | None = None,
    ) -> Record:
        """`resumed` is the state that the run carried on from. Where that was computed is part of the platform."""
        platforms = {platform_name(run.device, kernel), *(resumed.attrs["platform"].split(" + ") if resumed else ())}
        attrs = {
            "format_version": FORMAT_VERSION,
            "hash": run.hash,
            "run": run.to_json(),
            "finished": finished,
            "progress": progress,
            "cpu_seconds": cpu_seconds,
            "platform": " + ".join(sorted(platforms)),
            "device": run.device,
            "kernel": kernel,
            "tolerance": tolerance,
        }
        return Record(arrays, attrs)

    def save_checkpoint(self, run: Run, record: Record) -> None:
        write_shard(self.checkpoint_path(run), record)

    def save(self, run: Run, record: Record) -> None:
        path = self.place_of(record.attrs)
        if not self.intact(path):
            write_shard(path, record)
        self.checkpoint_path(run).unlink(missing_ok=True)
        self._failure_path(run).unlink(missing_ok=True)

    def save_failure(self, run: Run, message: str, details: str) -> None:
        write_json(self._failure_path(run), {"run": run.label, "message": message, "details": details})

    def failure(self, run: Run) -> str | None:
        """Why the last attempt at this run failed, if it did."""
        failure = read_json(self._failure_path(run), _Failure)
        return f"{failure.message} (see {self._failure_path(run)})" if failure else None
