"""One sweep's jobs in SLURM's queue: which they are, why they wait, and why the sweep cannot go on.

Snakemake's plugin waits for ever on a job that was preempted or has left `squeue`, and hides why `sbatch` refused one.
It finds SLURM's commands on PATH, so those in `bin/` stand in front of them. See `relay`.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import SymlabError

RELAYS = Path(__file__).with_name("bin")
_ANSWER_SECONDS = 25  # The plugin gives a status query a minute, and that may take two commands.


class Submission(NamedTuple):
    id: str
    cluster: str  # empty for the local one
    partitions: str


def ask(*command: str) -> str | None:
    """What a SLURM command prints, or None if it gives no answer."""
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=_ANSWER_SECONDS, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None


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


class Queue:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.refusal = Note(folder / "refusal")  # Once there is one, nothing more is submitted.
        self.limit, self.pending = Note(folder / "limit"), Note(folder / "pending")
        self._said = {""}

    def intercept(self) -> None:
        """Send the SLURM commands of this process through the relay."""
        self.folder.mkdir(parents=True, exist_ok=True)
        os.environ.update(
            PATH=f"{RELAYS}{os.pathsep}{os.environ['PATH']}",
            SYMLAB_PYTHON=sys.executable,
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

    def record(self, job: Submission) -> None:
        with (self.folder / "jobs").open("a", encoding="utf-8") as file:
            file.write("|".join(job) + "\n")

    def submitted(self) -> list[Submission]:
        return [Submission(*line.split("|", 2)) for line in Note(self.folder / "jobs").read().split("\n")[:-1]]

    def close(self) -> None:
        """Submit no more, and cancel what is left. A job that is cancelled saves its state."""
        if self.folder.is_dir():
            with suppress(OSError):
                self.refusal.write(self.refusal.read() or "The sweep has ended.")
            cancel(self.submitted()[::-1])


def cancel(jobs: list[Submission]) -> None:
    for cluster in {job.cluster for job in jobs}:
        ask("scancel", *(job.id for job in jobs if job.cluster == cluster), *[f"--clusters={cluster}"] * bool(cluster))
