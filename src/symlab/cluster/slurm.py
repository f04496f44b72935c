"""One sweep's jobs in SLURM's queue: which they are, why they wait, and why the sweep cannot go on.

Snakemake's plugin waits for ever on a job that was preempted or has left `squeue`, and hides why `sbatch` refused one.
It finds SLURM's commands on PATH, so those in `bin/` stand in front of them. See `relay`.
"""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import SymlabError
from ..launch import module_path
from .commands import ENDED, Listing, Submission, array_of, cancel, queued

RELAYS = Path(__file__).with_name("bin")
CLIENT_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
"""How SLURM's commands find their cluster. Its other variables describe the job that a process runs in."""
DRAIN_SECONDS = 90.0
"""SLURM kills a cancelled job after its `KillWait`, which is 30 s by default."""


@dataclass(frozen=True)
class Note:
    """A message between the processes of a sweep, which all run on the login node."""

    path: Path

    def read(self) -> str:
        with suppress(OSError):
            return self.path.read_text(encoding="utf-8")
        return ""

    def write(self, text: str) -> None:
        (temporary := self.path.with_suffix(f".{os.getpid()}")).write_text(text, encoding="utf-8")
        temporary.replace(self.path)

    def add(self, *lines: str) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write("".join(f"{line}\n" for line in lines))

    def lines(self) -> list[str]:
        return self.read().split("\n")[:-1]


class Queue:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.refusal = Note(folder / "refusal")  # Once there is one, nothing more is submitted.
        self.limit, self.pending = Note(folder / "limit"), Note(folder / "pending")
        self._home, self._jobs, self._ended = Note(folder / "home"), Note(folder / "jobs"), Note(folder / "ended")
        self._doubts = Note(folder / "doubts")
        self._said, self._closed = {""}, False

    def open(self) -> "Queue":
        self.folder.mkdir(parents=True, exist_ok=True)
        self._home.write(str(self.folder.resolve()))
        return self

    def intercept(self) -> None:
        """Send the SLURM commands of this process through the relay."""
        self.open()
        if "SLURM_JOB_ID" in os.environ:  # The plugin would drop the client's variables along with the job's.
            for name in [name for name in os.environ if name.startswith("SLURM_") and name not in CLIENT_VARIABLES]:
                del os.environ[name]
        os.environ.update(
            {f"SYMLAB_{name}": os.environ[name] for name in CLIENT_VARIABLES if name in os.environ},
            PATH=f"{RELAYS}{os.pathsep}{os.environ['PATH']}",
            SYMLAB_PYTHON=sys.executable,
            SYMLAB_RELAY_PATH=module_path(),
            SYMLAB_QUEUE=str(self.folder.absolute()),
            SYMLAB_SUBMITTER=str(os.getpid()),
        )

    def relay_notes(self, say: Callable[[str], None]) -> None:
        """Say each note once, and raise a refusal."""
        if refusal := self.refusal.read():
            raise SymlabError(f"{refusal}\nFinished work is kept.")
        for note in {self.limit.read(), self.pending.read()} - self._said:
            self._said.add(note)
            say(note)

    def watch(self, say: Callable[[str], None]) -> None:
        """Relay the notes in the background, and end the sweep at a refusal. This is for a sweep with no driver."""

        def relay() -> None:
            try:
                while True:
                    self.relay_notes(say)
                    time.sleep(0.2)
            except SymlabError as error:
                if not self._closed:
                    say(f"error: {error}")
                    self.close()

        threading.Thread(target=relay, daemon=True).start()

    def record(self, *jobs: Submission) -> None:
        self._jobs.add(*map("|".join, jobs))

    def record_ends(self, states: dict[str, str]) -> None:
        self._ended.add(*map("|".join, states.items()))

    def record_doubt(self, tag: str, cluster: str) -> None:
        """Note a call of sbatch that gave no clear answer. A job with this tag in its comment may yet appear."""
        self._doubts.add(f"{tag}|{cluster}")

    def ends(self) -> dict[str, str]:
        """How each job that has been seen to end did so."""
        return dict(line.split("|") for line in self._ended.lines())

    def _submitted(self) -> list[Submission]:
        return [Submission(*line.split("|")) for line in self._jobs.lines()]

    @property
    def _is_own(self) -> bool:
        """Whether this is no copy of the folder. A copy must leave its original's jobs alone."""
        return self._home.read() == str(self.folder.resolve())

    def unended(self) -> list[Submission]:
        """The jobs that may still be queued or running."""
        ended = self.ends()
        return [job for job in self._submitted() if job.id not in ended] if self._is_own else []

    def clusters(self) -> set[str]:
        return {line.split("|")[1] for line in self._jobs.lines() + self._doubts.lines()}

    def strays(self, listed: Listing, *, twins_only: bool = False) -> list[Submission]:
        """The jobs that SLURM accepted without saying so. A twin is one for which another job has been submitted."""
        doubts, jobs = dict(line.split("|") for line in self._doubts.lines() if self._is_own), self._submitted()
        known, strays = {array_of(job.id) for job in jobs}, []
        tags = doubts.keys() & {job.tag for job in jobs} if twins_only else doubts.keys()
        for number, row in listed.items():
            tag = row.comment.rpartition(" ")[2]
            if tag in tags and row.state not in ENDED and array_of(number) not in known:
                strays.append(Submission(array_of(number), doubts[tag]))
        return strays

    def left(self) -> list[Submission]:
        """Ask SLURM which jobs of this sweep it still has. If it gives no answer, any may be left."""
        jobs = self.unended()
        if not (jobs or self._doubts.read()) or not shutil.which("squeue"):
            return []
        if (listed := queued(self.clusters())) is None:
            return jobs
        live = [job for job in jobs if (row := listed.about(job.id)) and row.state not in ENDED]
        return live + self.strays(listed)

    def close(self) -> None:
        """Submit no more, and cancel what is left."""
        self._closed = True
        if self.folder.is_dir():
            with suppress(OSError):
                self.refusal.write(self.refusal.read() or "The sweep has ended.")
            cancel(self.unended()[::-1])
            if self._doubts.read():
                cancel(self.strays(queued(self.clusters()) or Listing()))

    def drain(self) -> None:
        """Cancel the jobs that a sweep has left behind, and wait until they are gone."""
        self.close()
        deadline = time.monotonic() + DRAIN_SECONDS
        while left := self.left():
            if time.monotonic() > deadline:
                raise SymlabError(
                    f"SLURM may still have the jobs {', '.join(job.id for job in left)} of an earlier sweep. They are "
                    "cancelled. Try again once `squeue` answers, and does not list them."
                )
            time.sleep(1)
