"""A sweep's folder: each job's frozen task, heartbeat and log. Editing the config cannot change a queued job."""

import math
import os
import platform
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..cluster.slurm import Queue
from ..project import Jobs
from ..store.files import StoreError, digest, read_json, write_json
from ..store.lock import is_running
from ..store.results import Results
from ..store.runs import Run

_SILENCE = 120.0  # Shared file systems show a write late.


@dataclass(frozen=True)
class Task:
    runs: list[dict[str, Any]]
    checkpoint_seconds: float
    minutes: int
    megabytes: int
    gpus: int

    @classmethod
    def of(cls, runs: list[Run], options: Jobs) -> "Task":
        # Recovery times scatter, and machines differ. A job that is cut off carries on in the next.
        minutes = math.ceil(min(5 + 4 * sum(run.cost.seconds for run in runs) / 60, options.max_minutes))
        megabytes = math.ceil(500 + 1.5 * max((run.cost.megabytes for run in runs), default=0))
        gpus = max((run.gpus for run in runs), default=0)
        return cls([run.to_json() for run in runs], options.checkpoint_seconds, minutes, megabytes, gpus)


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
    ended: bool = False

    @property
    def at_work(self) -> bool:
        if self.ended or (self.host == platform.node() and not is_running(self.pid)):
            return False
        return bool(self.current) and time.time() - self.written < _SILENCE


@dataclass(frozen=True)
class Sweep:
    results: Results
    _seen: dict[str, Heartbeat] = field(default_factory=dict, compare=False)

    @property
    def folder(self) -> Path:
        return self.results.work / "sweep"

    @property
    def stop_request(self) -> Path:
        """While this file exists, jobs save their state and end."""
        return self.folder / "stop"

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.folder / "slurm")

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
        """Each attempt at a job has a file of its own. No job fails for want of one."""
        heartbeat.written, attempt = time.time(), f"{heartbeat.job} {heartbeat.host} {heartbeat.pid}"
        with suppress(StoreError):
            write_json(self._file("heartbeats", attempt), asdict(heartbeat), durable=False)

    def heartbeats(self) -> list[Heartbeat]:
        """A job that has ended is not read again, and one that cannot be read just now keeps its last heartbeat."""
        with suppress(OSError):
            for path in self.folder.glob("heartbeats/*.json"):
                last = self._seen.get(path.name)
                if not (last and last.ended) and (beat := read_json(path, Heartbeat)):
                    self._seen[path.name] = beat
        return list(self._seen.values())

    def clear(self) -> None:
        """Remove the folder, once no job of its sweep is left in a queue."""
        self.queue.drain()
        self._seen.clear()
        shutil.rmtree(self.folder, ignore_errors=True)
