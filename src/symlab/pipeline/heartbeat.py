"""What each training job is doing, for the progress display and for `symlab status`."""

import os
import platform
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..store.files import read_json, write_json

INTERVAL = 1.0
_SILENCE = 120.0  # Shared file systems show a write late.


def process_exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # It belongs to another user.
        pass
    return True


@dataclass
class Heartbeat:
    current: str | None = None  # the hash of the run at work; a job that ends in good order clears it
    runs_done: int = 0
    progress: float = 0  # samples, or whatever else the runs count
    predicted_seconds_done: float = 0
    host: str = field(default_factory=platform.node)
    pid: int = field(default_factory=os.getpid)
    written: float = 0

    def write(self, sweep: Path, job: int) -> None:
        self.written = time.time()
        write_json(sweep / "heartbeats" / f"{job}.json", asdict(self), durable=False)

    @property
    def alive(self) -> bool:
        return time.time() - self.written < _SILENCE and (self.host != platform.node() or process_exists(self.pid))


def heartbeats(sweep: Path) -> dict[int, Heartbeat]:
    paths = (path for path in sweep.glob("heartbeats/*.json") if path.stem.isdecimal())
    return {int(path.stem): beat for path in paths if (beat := read_json(path, Heartbeat))}
