"""Computes a job's runs: resumes each, checkpoints it, and records its failure as data."""

import fcntl
import os
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from ..errors import UserCodeError
from ..freezing import blamed_on_user, code_in
from ..kinds import kind_named, record_of
from ..kinds.computation import Keepable
from ..kinds.reuse import ReusingStore
from ..store.files import StoreError, write_bytes, writing
from ..store.runs import Run, RunStore
from ..store.shards import Record, read_shard
from .sweep import Heartbeat, Sweep

BEAT_SECONDS = 1.0
GRACE_BEATS = 2
"""How long a user's function may work on after its job was asked to end."""


class StoppedError(Exception):
    """The job was asked to end, and has saved its state."""


class Worker:
    def __init__(self, sweep: Sweep, job: str) -> None:
        if (task := sweep.task(job)) is None:
            raise StoreError(f"The job {job} has no task in {sweep.folder}. Its sweep has ended.")
        self.sweep, self.task, self.store = sweep, task, ReusingStore(sweep.results.root)
        self.heartbeat, self.signalled = Heartbeat(job), False

    def on_signal(self, *_: object) -> None:
        self.signalled = True

    def _must_stop(self) -> bool:
        return self.signalled or os.path.exists(self.sweep.stop_request)  # noqa: PTH110 (it never raises)

    @contextmanager
    def _claim(self, run: Run) -> Iterator[bool]:
        """Studies share runs, so two jobs can hold one. A lock on one byte of a file saves computing it twice."""
        with writing(path := self.sweep.results.work / "claims"):
            file = path.open("ab")
        with file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(run.hash[:7], 16))
                free = True
            except OSError as error:  # Without locks both compute it, which is harmless.
                free = not isinstance(error, BlockingIOError | PermissionError)
            yield free

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Keep the heartbeat going through a call that may take hours, and end the job if asked. It has no state."""

        def watch() -> None:
            beats_since_asked = 0
            while not over.wait(BEAT_SECONDS):
                beats_since_asked += self._must_stop()
                self.heartbeat.ended = beats_since_asked > GRACE_BEATS
                self.sweep.beat(self.heartbeat)
                if self.heartbeat.ended:  # It still names its run, which the driver gives up if it is always cut off.
                    os._exit(os.EX_TEMPFAIL)

        over, watcher = threading.Event(), threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()

    def _input(self, need: Run) -> Record:
        if not self.store.find(need):
            if failure := self.store.failure(need):
                raise RuntimeError(f"its input {need.label} failed: {failure}")
            self._compute(need)  # It was lost after the sweep was planned.
        shard = self.store.find(need)
        assert shard is not None
        return read_shard(shard.path)

    def _compute(self, run: Run) -> None:
        saved = self.store.furthest(run)
        inputs, start = [self._input(need) for need in run.needs], kind_named(run.kind).compute.start
        earlier = saved.attrs["cpu_seconds"] if saved else 0.0
        began, last_saved = time.process_time(), time.monotonic()
        with self._watched() if code_in(run.options) else nullcontext():
            computation = start(run, inputs, saved)
        progress_before = self.heartbeat.progress - computation.progress
        predicted_before = self.heartbeat.predicted_seconds_done

        def cpu_seconds() -> float:
            return earlier + time.process_time() - began

        def record() -> Record:
            return record_of(run, computation, cpu_seconds=cpu_seconds(), resumed=saved)

        while not computation.done:
            computation.advance()
            self.heartbeat.progress = progress_before + computation.progress
            stopping = self.signalled
            if time.time() - self.heartbeat.written > BEAT_SECONDS:
                self.heartbeat.predicted_seconds_done = predicted_before + min(cpu_seconds(), 0.9 * run.cost.seconds)
                self.sweep.beat(self.heartbeat)
                stopping = self._must_stop()
            due = time.monotonic() - last_saved > self.task.checkpoint_seconds
            if (stopping or due) and not computation.done:
                self.store.save_checkpoint(run, record())
                last_saved = time.monotonic()
                if stopping:
                    raise StoppedError
        if run.model and isinstance(computation, Keepable):  # First, since a run with a result is never started again.
            progress, state = computation.kept()
            kept = RunStore.record(
                run.model, state, progress=progress, finished=False, cpu_seconds=cpu_seconds(), resumed=saved
            )
            self.store.save(run.model, kept)
        self.store.save(run, record())

    def _attempt(self, run: Run) -> None:
        if self.store.find(run):
            return
        if not kind_named(run.kind).is_current(run):
            raise StoreError("An engine of symlab has had a new version since this sweep began. Start the sweep again.")
        predicted_before = self.heartbeat.predicted_seconds_done
        self.heartbeat.current = run.hash
        self.sweep.beat(self.heartbeat)
        try:
            with blamed_on_user():
                self._compute(run)
        except (StoppedError, StoreError):
            raise
        except Exception as error:
            message = str(error) if isinstance(error, UserCodeError) else f"{type(error).__name__}: {error}"
            self.store.save_failure(run, message, traceback.format_exc())
        self.heartbeat.runs_done += not run.is_input
        self.heartbeat.predicted_seconds_done = predicted_before + run.cost.seconds

    def work(self) -> None:
        waiting = deque(map(Run.from_json, self.task.runs))
        try:
            while waiting:
                if self._must_stop():
                    raise StoppedError
                with self._claim(run := waiting.popleft()) as free:
                    if free:
                        self._attempt(run)
                    else:
                        waiting.append(run)
                        self.store = ReusingStore(self.store.root)  # What it has listed is about to change.
                        time.sleep(0.2 / len(waiting))
            # Not left to Snakemake, which would also write it for a job that vanished from the queue.
            write_bytes(self.sweep.results.receipt(self.heartbeat.job), b"", durable=False)
        finally:
            self.heartbeat.current, self.heartbeat.ended = None, True
            self.sweep.beat(self.heartbeat)
