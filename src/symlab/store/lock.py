"""One driver at a time in a results folder.

`flock` excludes a second one at once, and the system releases it when a process is killed. But on some shared file
systems it holds only within a node, and others lack it. So a driver also keeps a lease: a file that it renews.
"""

import fcntl
import io
import os
import platform
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from .files import StoreError, read_json, write_json, writing

RENEWAL_SECONDS, LEASE_SECONDS = 10.0, 120.0


def is_running(pid: int) -> bool:
    """Whether this node has a process with that number."""
    try:
        with suppress(PermissionError):  # It belongs to another user.
            os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@dataclass(frozen=True)
class _Lease:
    holder: str
    renewed: float
    node: str = ""
    pid: int = 0


class Lock(io.FileIO):
    """Held until it is closed."""

    def __init__(self, root: Path) -> None:
        self._root, self._holder = root, f"process {os.getpid()} on {platform.node()}"
        self._lease, self._released = root / f".lease-{uuid.uuid4().hex}", threading.Event()
        self._renewer = threading.Thread(target=self._keep_lease, daemon=True)
        with writing(path := root / ".lock"):
            super().__init__(path, "a+")
            try:
                fcntl.flock(self, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._alone_on_node = True
            except BlockingIOError:
                super().close()
                raise self._refusal(path.read_text(errors="replace") or "starting up") from None
            except OSError:  # The file system has no locks.
                self._alone_on_node = False
        try:
            self._renew()  # Before looking, so that of two who start together at least one sees the other.
            if other := self._other_holder():
                raise self._refusal(other, f" If it was killed, its claim lapses within {LEASE_SECONDS:.0f} s.")
            with writing(path):
                self.truncate(0)
                self.write(self._holder.encode())
        except BaseException:
            self.close()
            raise
        self._renewer.start()

    def _refusal(self, holder: str, more: str = "") -> StoreError:
        return StoreError(f"Another symlab ({holder}) is working in {self._root}. Wait for it, or stop it.{more}")

    def _renew(self) -> None:
        self._renewed = time.time()
        lease = _Lease(self._holder, self._renewed, platform.node(), os.getpid())
        write_json(self._lease, asdict(lease), durable=False)

    def _is_held(self, lease: _Lease) -> bool:
        if lease.node == platform.node() and (self._alone_on_node or not is_running(lease.pid)):
            return False
        return abs(time.time() - lease.renewed) < LEASE_SECONDS

    def _other_holder(self) -> str | None:
        for path in set(self._root.glob(".lease-*")) - {self._lease}:
            if (lease := read_json(path, _Lease)) and self._is_held(lease):
                return str(lease.holder)
            if lease:
                with suppress(OSError):
                    path.unlink()
        return None

    def _keep_lease(self) -> None:
        while not self._released.wait(RENEWAL_SECONDS):
            with suppress(StoreError, OSError):
                if time.time() - self._renewed > LEASE_SECONDS and (other := self._other_holder()):
                    print(f"error: while this symlab was suspended, {other} took over.", file=sys.stderr, flush=True)
                    os._exit(1)  # An orderly stop would stop the other's jobs too.
                self._renew()

    def close(self) -> None:
        if not self.closed:
            self._released.set()
            if self._renewer.is_alive():
                self._renewer.join()
            with suppress(OSError):
                self._lease.unlink()
        super().close()
