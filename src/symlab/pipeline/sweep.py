"""A sweep's folder: each job's frozen task, heartbeat and log. Editing the config cannot change a queued job."""

import math
import os
import platform
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..store.files import digest, read_json, write_json
from ..store.results import Results
from ..store.runs import Run

_SILENCE = 120.0  # Shared file systems show a write late.


@dataclass(frozen=True)
class Task:
    runs: list[dict[str, Any]]
    checkpoint_seconds: float
    minutes: int
    megabytes: int

    @classmethod
    def of(cls, runs: list[Run], checkpoint_seconds: float, max_minutes: float) -> "Task":
        # Recovery times scatter, and machines differ. A job that is cut off carries on in the next.
        minutes = math.ceil(min(5 + 4 * sum(run.cost.seconds for run in runs) / 60, max_minutes))
        megabytes = math.ceil(500 + 1.5 * max((run.cost.megabytes for run in runs), default=0))
        return cls([run.to_json() for run in runs], checkpoint_seconds, minutes, megabytes)


@dataclass
class Heartbeat:
    job: str
    current: str | None = None  # the hash of the run at work; a job that ends in good order clears it
    runs_done: int = 0
    progress: float = 0  # samples, or whatever else the runs count
    predicted_seconds_done: float = 0
    host: str = field(default_factory=platform.node)
    pid: int = field(default_factory=os.getpid)
    written: float = 0

    @property
    def at_work(self) -> bool:
        if self.host == platform.node():
            try:
                with suppress(PermissionError):  # It belongs to another user.
                    os.kill(self.pid, 0)
            except ProcessLookupError:
                return False
        return bool(self.current) and time.time() - self.written < _SILENCE


@dataclass(frozen=True)
class Sweep:
    results: Results

    @property
    def folder(self) -> Path:
        return self.results.work / "sweep"

    @property
    def stop_request(self) -> Path:
        """While this file exists, jobs save their state and end."""
        return self.folder / "stop"

    def log(self, job: str) -> Path:
        return self.folder / "logs" / f"{job}.log"

    def _file(self, folder: str, job: str) -> Path:
        return self.folder / folder / f"{digest(job)}.json"

    def freeze(self, job: str, task: Task) -> None:
        write_json(self._file("tasks", job), vars(task), durable=False)

    def task(self, job: str) -> Task | None:
        task: Task | None = read_json(self._file("tasks", job), Task)
        return task

    def beat(self, heartbeat: Heartbeat) -> None:
        heartbeat.written = time.time()
        write_json(self._file("heartbeats", heartbeat.job), asdict(heartbeat), durable=False)

    def heartbeats(self) -> list[Heartbeat]:
        return list(filter(None, (read_json(path, Heartbeat) for path in self.folder.glob("heartbeats/*.json"))))

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
