"""What shared file systems do: stale handles, and locks that hold on one node only."""

import errno
import os
from threading import current_thread

import pytest
from lab import wait_for

from symlab.errors import SymlabError
from symlab.pipeline.sweep import Heartbeat, Sweep
from symlab.store import files, lock
from symlab.store.results import Results
from symlab.store.shards import read_shard


@pytest.fixture
def reads(monkeypatch):
    """The files read so far. The next `reads.stale` reads fail."""

    class Reads(list):
        stale = 0

    def read_bytes(path):
        seen.append(path)
        if seen.stale:
            seen.stale -= 1
            raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
        return real(path)

    seen, real = Reads(), files._read_once
    monkeypatch.setattr(files, "_read_once", read_bytes)
    return seen


def test_progress_reads_only_live_jobs_and_outlasts_stale_handles(tmp_path, reads):
    sweep = Sweep(Results(tmp_path))
    for number in range(50):
        sweep.beat(Heartbeat(f"job {number}", runs_done=1, ended=number > 1))
    before = sweep.heartbeats()
    reads.clear()
    assert sweep.heartbeats() == before and len(reads) == 2 and len(before) == 50
    reads.stale = 1000
    assert sweep.heartbeats() == before


def test_a_stale_shard_is_opened_again(finished, reads):
    reads.stale = 1
    assert read_shard(next(iter(finished.shards()))).attrs["finished"]


def test_a_driver_on_another_node_is_refused_until_the_lease_lapses(tmp_path, monkeypatch):
    def lock_on(node):
        # The thread that renews the first lease stays on the first node.
        monkeypatch.setattr("platform.node", lambda: node if current_thread() is own_thread else "login1")
        return Results(tmp_path).lock()

    own_thread = current_thread()
    monkeypatch.setattr("fcntl.flock", lambda *_: None)
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.01)
    with lock_on("login1"):
        (lease,) = tmp_path.glob(".lease-*")
        killed = lease.read_bytes()
        wait_for(lambda: lease.read_bytes() != killed, 10)
        with pytest.raises(SymlabError, match=f"Another symlab .process {os.getpid()} on login1"):
            lock_on("login2")
    lock_on("login2").close()

    lease.write_bytes(killed)
    with pytest.raises(SymlabError, match="its claim lapses"):
        lock_on("login2")
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0)
    lock_on("login2").close()
