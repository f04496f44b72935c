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
from ..kinds import kind_named
from ..kinds.reuse import ReusingStore
from ..store.files import StoreError, write_bytes, writing
from ..store.runs import Run
from ..store.shards import Record, read_shard
from .attempt import Attempt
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
        self.open: list[Attempt] = []  # several only if they train side by side, or the last waits for the others
        self.progress_done = self.predicted_seconds_done = 0.0
        with writing(path := sweep.results.work / "claims"):
            self.claims = path.open("ab")

    def on_signal(self, *_: object) -> None:
        self.signalled = True

    def _must_stop(self) -> bool:
        return self.signalled or os.path.exists(self.sweep.stop_request)  # noqa: PTH110 (it never raises)

    def _claim(self, run: Run, operation: int = fcntl.LOCK_EX | fcntl.LOCK_NB) -> bool:
        """Studies share runs, so two jobs can hold one. A lock on one byte of a file saves computing it twice."""
        try:
            fcntl.lockf(self.claims, operation, 1, int(run.hash[:7], 16))
        except OSError as error:  # Without locks both compute it, which is harmless.
            return not isinstance(error, BlockingIOError | PermissionError)
        return True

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
            attempt = self._start(need)  # It is cheap, or it was lost after the sweep was planned.
            while not attempt.computation.done:
                attempt.advance([])
                self._keep_up([attempt, *self.open])
            attempt.save_result(self.store)
        shard = self.store.find(need)
        assert shard is not None
        return read_shard(shard.path)

    def _start(self, run: Run) -> Attempt:
        saved, inputs = self.store.furthest(run), [self._input(need) for need in run.needs]
        start, began = kind_named(run.kind).compute.start, time.process_time()
        with self._watched() if code_in(run.options) else nullcontext():
            computation = start(run, inputs, saved)
        return Attempt(run, computation, saved, time.process_time() - began)

    def _close(self, run: Run) -> None:
        self.progress_done += sum(each.progress_made for each in self.open if each.run is run)
        self.open = [each for each in self.open if each.run is not run]
        self.heartbeat.runs_done += not run.is_input
        self.predicted_seconds_done += run.cost.seconds
        self._claim(run, fcntl.LOCK_UN)

    @contextmanager
    def _failing_only(self, run: Run) -> Iterator[None]:
        try:
            with blamed_on_user():
                yield
        except (StoppedError, StoreError):
            raise
        except Exception as error:
            message = str(error) if isinstance(error, UserCodeError) else f"{type(error).__name__}: {error}"
            self.store.save_failure(run, message, traceback.format_exc())
            self._close(run)

    def _beat(self) -> None:
        begun = sum(min(each.cpu_seconds, 0.9 * each.run.cost.seconds) for each in self.open)
        self.heartbeat.predicted_seconds_done = self.predicted_seconds_done + begun
        self.heartbeat.progress = self.progress_done + sum(each.progress_made for each in self.open)
        self.sweep.beat(self.heartbeat)

    def _keep_up(self, attempts: list[Attempt], *, look: bool = False) -> None:
        """Beat, save the checkpoints that are due, and stop if asked. It looks for the request at each beat."""
        if is_due := time.time() - self.heartbeat.written > BEAT_SECONDS:
            self._beat()
        stopping = self._must_stop() if look or is_due else self.signalled
        for attempt in attempts:
            if stopping or time.monotonic() - attempt.last_saved > self.task.checkpoint_seconds:
                with self._failing_only(attempt.run):
                    attempt.save_checkpoint(self.store)
        if stopping:
            raise StoppedError

    def _finish_if_done(self, attempt: Attempt) -> None:
        if attempt.computation.done:
            attempt.save_result(self.store)
            self._close(attempt.run)

    def _begin(self, run: Run) -> None:
        if self.store.find(run):
            self._claim(run, fcntl.LOCK_UN)
            return
        if not kind_named(run.kind).is_current(run):
            raise StoreError("An engine of symlab has had a new version since this sweep began. Start the sweep again.")
        self.heartbeat.current = run.hash
        self._beat()
        with self._failing_only(run):
            self.open.append(attempt := self._start(run))
            self._finish_if_done(attempt)

    def _has_room(self) -> bool:
        """Whether another run might train beside those that are open."""
        companies = {each.company for each in self.open}
        return len(companies) <= 1 and all(company and len(self.open) < company.lanes for company in companies)

    def _advance(self) -> None:
        first, *later = self.open
        others, self.heartbeat.current = [each for each in later if each.company == first.company], first.run.hash
        with self._failing_only(first.run):
            first.advance(others)
            if first.company is None:
                self._finish_if_done(first)
        for attempt in (each for each in (first, *others) if each.needs_note):
            with self._failing_only(attempt.run):
                attempt.take_note()
                self._finish_if_done(attempt)

    def _begin_next(self, waiting: deque[Run]) -> bool:
        """Begin the first run that no one else is at work on. Return whether there is one."""
        for _ in range(len(waiting)):
            run = waiting.popleft()
            if all(each.run.hash != run.hash for each in self.open) and self._claim(run):
                self._begin(run)
                return True
            waiting.append(run)
            self.store = ReusingStore(self.store.root)  # What it has listed is about to change.
        return False

    def work(self) -> None:
        waiting = deque(map(Run.from_json, self.task.runs))
        try:
            while waiting or self.open:
                if waiting and self._has_room():
                    self._keep_up(self.open, look=True)
                    if self._begin_next(waiting):
                        continue
                if self.open:
                    self._advance()
                    if self.open:
                        self._keep_up(self.open)
                else:
                    time.sleep(0.2)
            # Not left to Snakemake, which would also write it for a job that vanished from the queue.
            write_bytes(self.sweep.results.receipt(self.heartbeat.job), b"", durable=False)
        finally:
            self.claims.close()
            self.heartbeat.current, self.heartbeat.ended = None, True
            self._beat()
