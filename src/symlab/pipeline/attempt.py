"""One run that a job is at work on: its computation, its CPU time, and its checkpoints."""

import time
from typing import cast

from ..engines.dynamics import Company
from ..kinds import Computation, record_of
from ..kinds.computation import Keepable, Sociable
from ..store.runs import Run, RunStore
from ..store.shards import Record


class Attempt:
    def __init__(self, run: Run, computation: Computation, saved: Record | None, cpu_seconds: float) -> None:
        """`cpu_seconds` is what it took to start the computation from the `saved` state."""
        self.run, self.computation, self.saved = run, computation, saved
        self.cpu_seconds = cpu_seconds + (saved.attrs["cpu_seconds"] if saved else 0.0)
        self.company: Company | None = getattr(computation, "company", None)
        self.first_progress, self.last_saved = computation.progress, time.monotonic()
        self.needs_note = False

    @property
    def progress_made(self) -> float:
        return self.computation.progress - self.first_progress

    def advance(self, others: list["Attempt"]) -> None:
        """Work for a fraction of a second, beside some others of its company. They share the time that it takes."""
        began, everyone = time.process_time(), [self, *others]
        if self.company is None:
            self.computation.advance()
        else:
            first, *rest = (cast(Sociable, each.computation) for each in everyone)
            for each, paused in zip(everyone, first.advance_beside(rest), strict=True):
                each.needs_note = paused
        share = (time.process_time() - began) / len(everyone)
        for each in everyone:
            each.cpu_seconds += share

    def take_note(self) -> None:
        """This is apart from `advance`, so that a user's measure which raises an error fails only its own run."""
        began, self.needs_note = time.process_time(), False
        if self.company is not None:
            cast(Sociable, self.computation).take_note()
        self.cpu_seconds += time.process_time() - began

    def _record(self) -> Record:
        return record_of(self.run, self.computation, cpu_seconds=self.cpu_seconds, resumed=self.saved)

    def save_checkpoint(self, store: RunStore) -> None:
        self.take_note()
        store.save_checkpoint(self.run, self._record())
        self.last_saved = time.monotonic()

    def save_result(self, store: RunStore) -> None:
        if self.run.model and isinstance(self.computation, Keepable):  # First: a run with a result never starts again.
            progress, state = self.computation.kept()
            kept = RunStore.record(
                self.run.model,
                state,
                progress=progress,
                finished=False,
                cpu_seconds=self.cpu_seconds,
                resumed=self.saved,
            )
            store.save(self.run.model, kept)
        store.save(self.run, self._record())
