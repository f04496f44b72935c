"""Asking SLURM which jobs it has, and cancelling them."""

import os
import subprocess
from collections.abc import Collection, Iterable
from typing import NamedTuple

FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
ENDED = {"COMPLETED", *FAILED}
"""A job in any other state may still run."""

_ANSWER_SECONDS = 18  # The plugin gives a status query a minute, and that may take three commands.
_FILTERS = ("SQUEUE_", "SACCT_", "SCANCEL_")  # A user's defaults, such as SQUEUE_PARTITION, would hide jobs.


class Submission(NamedTuple):
    id: str  # as in 17, or 17_2 for a task of an array
    cluster: str = ""  # empty for the local one
    partitions: str = ""
    tag: str = ""  # ends its comment


class Listed(NamedTuple):
    state: str
    reason: str = ""
    comment: str = ""


class Listing(dict[str, Listed]):
    """Jobs by their numbers."""

    def about(self, job: str) -> Listed | None:
        """A job's own row, or else one into which the pending tasks of its array are folded, as in 17_[2-9]."""
        folded = (row for number, row in self.items() if number.startswith(f"{array_of(job)}_["))
        return self.get(job) or next(folded, None)


def array_of(job: str) -> str:
    return job.partition("_")[0]


def ask(*command: str) -> str | None:
    """What a SLURM command prints, or None if it gives no answer."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_FILTERS)}
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=_ANSWER_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return None
    return None if done.returncode else done.stdout


def _listing(printed: str) -> Listing:
    listing = Listing()
    for line in printed.splitlines():
        if "|" in line:
            number, state, *rest = (cell.strip() for cell in line.split("|", 3))
            listing[number] = Listed(state.partition(" ")[0], *rest)  # as in "CANCELLED by 0"
    return listing


def _on(clusters: Collection[str]) -> list[str]:
    return ["--clusters=all"] if any(clusters) else []


def queued(clusters: Collection[str]) -> Listing | None:
    """All of this user's jobs that the controller knows, in hidden partitions too. None if it gives no answer."""
    options = ["--noheader", "--me", "--all", "--array", "--states=all", "--format=%i|%T|%r|%k"]
    printed = ask("squeue", *options, *_on(clusters))
    return None if printed is None else _listing(printed)


def accounted(jobs: Collection[Submission]) -> Listing:
    """What the accounts say of some jobs, if the cluster keeps any."""
    if not jobs:
        return Listing()
    numbers, clusters = ",".join(sorted({array_of(job.id) for job in jobs})), [job.cluster for job in jobs]
    options = ["-X", "--parsable2", "--noheader", "--format=JobID,State", "--jobs", numbers]
    return _listing(ask("sacct", *options, *_on(clusters)) or "")


def cancel(jobs: Iterable[Submission]) -> None:
    """A job that is cancelled saves its state. Cancelling one that has ended does nothing."""
    jobs = list(jobs)
    for cluster in {job.cluster for job in jobs}:
        elsewhere = [f"--clusters={cluster}"] if cluster else []
        ask("scancel", *(job.id for job in jobs if job.cluster == cluster), *elsewhere)
