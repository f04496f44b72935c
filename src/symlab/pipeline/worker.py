"""Computes a batch of runs: resumes each, checkpoints it, and records its failure as data."""

import os
import signal
import time
import traceback
from contextlib import suppress

from ..kinds import load, record_of
from ..store.files import StoreError
from ..store.runs import Run, RunStore
from ..store.shards import Record, read_shard
from .heartbeat import INTERVAL, Heartbeat, process_exists
from .sweep import Sweep

DRIVER_VARIABLE = "SYMLAB_DRIVER"
"""Holds the driver's process id, so that a local job ends when its driver has been killed."""


class StoppedError(Exception):
    """The job was asked to end, and has saved its state."""


class Worker:
    def __init__(self, sweep: Sweep, job: int) -> None:
        self.sweep, self.job, self.task = sweep, job, sweep.task(job)
        self.store, self.heartbeat = RunStore(sweep.results.root), Heartbeat()
        self.signalled = False
        self.driver = None if "SLURM_JOB_ID" in os.environ else os.environ.get(DRIVER_VARIABLE)

    def _on_signal(self, *_: object) -> None:
        self.signalled = True

    def _must_stop(self) -> bool:
        orphaned = self.driver is not None and not process_exists(int(self.driver))
        return self.signalled or orphaned or self.sweep.stop_request.exists()

    def _beat(self) -> None:
        self.heartbeat.write(self.sweep.folder, self.job)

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
        inputs, start = [self._input(need) for need in run.needs], load(run.kind, "compute").start
        earlier = saved.attrs["cpu_seconds"] if saved else 0.0
        began, last_saved = time.process_time(), time.monotonic()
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
            if time.time() - self.heartbeat.written > INTERVAL:
                self.heartbeat.predicted_seconds_done = predicted_before + min(cpu_seconds(), 0.9 * run.cost.seconds)
                self._beat()
                stopping = self._must_stop()
            due = time.monotonic() - last_saved > self.task["checkpoint_seconds"]
            if (stopping or due) and not computation.done:
                self.store.save_checkpoint(run, record())
                last_saved = time.monotonic()
                if stopping:
                    raise StoppedError
        self.store.save(run, record())

    def _attempt(self, run: Run) -> None:
        predicted_before = self.heartbeat.predicted_seconds_done
        self.heartbeat.current = run.hash
        self._beat()
        try:
            if not self.store.find(run):
                self._compute(run)
        except (StoppedError, StoreError):
            raise
        except Exception as error:
            self.store.save_failure(run, f"{type(error).__name__}: {error}", traceback.format_exc())
        self.heartbeat.runs_done += 1
        self.heartbeat.predicted_seconds_done = predicted_before + run.cost.seconds

    def work(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        try:
            for description in self.task["runs"]:
                if self._must_stop():
                    raise StoppedError
                self._attempt(Run.from_json(description))
        finally:
            self.heartbeat.current = None
            with suppress(StoreError):  # On a full disk, the error that names the shard matters more.
                self._beat()
