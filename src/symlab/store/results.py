"""The layout of a results folder."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .files import FORMAT_VERSION, StoreError, check_format, read_json, walk, write_json
from .lock import Lock

SHARD_NAME = re.compile(r"(?:(?P<stem>[^.].*?)(?:_upto(?P<progress>\d+))?-)?(?P<hash>[0-9a-f]{16})\.zarr\.zip")
SHARD_FOLDERS = ("inputs", "runs", "models", "checkpoints")


@dataclass(frozen=True)
class _Marker:
    format_version: int


@dataclass(frozen=True)
class Results:
    root: Path

    def __post_init__(self) -> None:
        if self.root.exists() and not self.root.is_dir():
            raise StoreError(f"{self.root} is a file. Name a folder for the results.")
        if marker := read_json(self.marker, _Marker):
            check_format(marker.format_version, self.root)
        elif self.marker.exists() and (read_json(self.marker) or not (self.root / "cubes").exists()):
            # Beside cubes, one that is not even JSON is ours and damaged, and `lock` writes it again.
            raise StoreError(f"{self.marker} is not symlab's. Name another folder for the results, or move that file.")

    @property
    def marker(self) -> Path:
        return self.root / "store.json"

    @property
    def is_marked(self) -> bool:
        return bool(read_json(self.marker, _Marker))

    @property
    def work(self) -> Path:
        """Task lists, heartbeats and logs. Nothing in it outlives a sweep."""
        return self.root / ".work"

    @property
    def receipts(self) -> Path:
        """The outputs that training jobs declare. They are empty, and nothing is lost with them."""
        return self.root / "receipts"

    def receipt(self, job: str) -> Path:
        return self.receipts / f"{job}.done"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def published(self) -> Path:
        return self.root / "published"

    @property
    def kept(self) -> Path:
        """Cubes that a sweep replaced, and that it could not make again. Nothing in it is ever deleted."""
        return self.root / "kept"

    def code(self, digest: str) -> Path:
        """A user's frozen code."""
        return self.root / "code" / f"{digest}.zip"

    def stored_code(self) -> list[Path]:
        return sorted(self.root.glob(f"code/{'[0-9a-f]' * 16}.zip"))

    def cube(self, study: str) -> Path:
        return self.root / f"{study}.zarr"

    def derived(self, study: str) -> Path:
        """The study's definition, the versions of its cube, and each stage's stamp."""
        return self.root / "cubes" / study

    def collected(self, study: str) -> Path:
        return self.derived(study) / "collected.zarr.zip"

    def figures(self, study: str) -> Path:
        return self.root / "figures" / study

    def definition_path(self, study: str) -> Path:
        return self.derived(study) / "study.json"

    def definition(self, study: str) -> Any:
        """The study's settings when it was last run here, or None."""
        return read_json(self.definition_path(study))

    def save_definition(self, study: str, definition: Any) -> None:
        if definition != self.definition(study):
            write_json(self.definition_path(study), definition)

    def studies(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob("cubes/[!.]*/study.json"))

    def shards(self, *folders: str) -> list[Path]:
        """Every file that is named as a shard, under some of SHARD_FOLDERS."""
        return sorted(path for name in folders for path in walk(self.root / name) if SHARD_NAME.fullmatch(path.name))

    def must_exist(self) -> "Results":
        if not any(path.exists() for path in (self.marker, self.root / "runs", self.published)):
            raise StoreError(f"{self.root} holds no results. Check the path, or run a study first.")
        return self

    def lock(self) -> Lock:
        """Become the one driver until the lock is closed."""
        with ExitStack() as on_failure:
            lock = on_failure.enter_context(Lock(self.root))
            if not self.is_marked:
                write_json(self.marker, {"format_version": FORMAT_VERSION})
            on_failure.pop_all()
        return lock
