"""Stands between Snakemake's SLURM plugin and `sbatch`, `squeue` and `sacct`. The scripts in `bin/` call it."""

import os
import re
import subprocess
import sys
import time
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

from .slurm import RELAYS, Queue, Submission, ask, cancel

_TEMPORARY = re.compile("(Max|Grp)Submit|temporarily un|Socket timed out|Unable to contact slurm controller")
_SOME_LIMIT = "job submit limit, user's size and/or time limits"  # Of which kind, sbatch does not always say.
# Some versions of SLURM give PartitionConfig for a time limit too.
_TOO_LONG = re.compile("PartitionTimeLimit|PartitionConfig|MaxWallDuration|time limit is invalid")
# InvalidAccount and PartitionNodeLimit are not among these: SLURM also gives them for jobs that start later.
_NEVER_STARTS = re.compile(
    "PartitionTimeLimit|PartitionConfig|BadConstraints|MaxMemPerLimit|InvalidQOS|NotAllowed|PerJob|PerNode|QOSMin"
)
_FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}


def _with_remedy(words: str) -> str:
    if _TOO_LONG.search(words):
        remedy = "Lower jobs.max_minutes to the queue's time limit, or choose a --partition that allows more."
        return f"{words}\n{remedy}"
    return f"{words}\nCheck --account, --partition, the options after --, and the profile's resources."


def _value(arguments: list[str], option: str) -> str:
    return dict(pairwise(arguments)).get(option, "")


def _can_clear(words: str, name: str) -> bool:
    """A limit that names no cause may be on the number of jobs, if this sweep has some in the queue."""
    if _TEMPORARY.search(words):
        return True
    unnamed = _SOME_LIMIT in words and not re.search(r"error: (QOS|Assoc)\w+", words)
    return unnamed and bool((ask("squeue", "--noheader", "--format=%i", "--name", name) or "").strip())


def sbatch(queue: Queue, arguments: list[str], submitter: int) -> int:
    """Wait out a limit, and keep any other refusal in SLURM's own words."""
    script, pause = sys.stdin.read(), 1
    while not queue.refusal.read():
        done = subprocess.run(["sbatch", *arguments], input=script, capture_output=True, text=True)
        if done.returncode == 0:
            # A site's own sbatch may print more than the job's number.
            found = re.findall(r"(?:^|batch job )(\d+)(?:;(\S+))?\s*$", done.stdout, re.MULTILINE)
            for number, cluster in found[-1:]:
                queue.record(job := Submission(number, cluster, _value(arguments, "-p")))
                cancel([job] if queue.refusal.read() else [])  # The sweep ended meanwhile.
            queue.limit.write("")
            print(done.stdout, end="")
            return 0
        words = (done.stderr or done.stdout).strip()
        if not _can_clear(words, _value(arguments, "--job-name")):
            queue.refusal.write(_with_remedy(f"SLURM refused a job:\n{words}"))
            break
        queue.limit.write(f"SLURM takes no more jobs for now, so symlab waits and tries again:\n{words}")
        time.sleep(pause := min(2 * pause, 60))
        os.kill(submitter, 0)  # If Snakemake is gone, this ends the relay too.
    print(queue.refusal.read(), file=sys.stderr)
    return 1


def _rows(printed: str | None) -> dict[str, list[str]]:
    rows = ([cell.strip() for cell in line.split("|")] for line in (printed or "").splitlines() if "|" in line)
    return {number: rest for number, *rest in rows}


def _accounted(name: str, options: list[str]) -> dict[str, str]:
    """How jobs ended, if the cluster keeps accounts."""
    since = ["--starttime", f"{date.today() - timedelta(days=2)}T00:00", "--endtime", "now"]
    printed = ask(
        "sacct", "-X", "--parsable2", "--noheader", "--format=JobIdRaw,State", *since, "--name", name, *options
    )
    return {number: row[0].partition(" ")[0] for number, row in _rows(printed).items()}  # as in "CANCELLED by 0"


def status(queue: Queue, name: str) -> int:
    """Print a state for every job, in terms that the plugin acts on."""
    jobs = queue.submitted()  # Before the query: a job submitted in between is then not taken for gone.
    options = ["--clusters", "all"] * any(job.cluster for job in jobs)
    printed = ask("squeue", "--noheader", "--states=all", "--format=%i|%T|%r", "--name", name, *options)
    if printed is None:
        queue.pending.write("squeue gives no answer, so symlab waits and asks again.")
        return 1
    listed = _rows(printed)
    states, reasons = {number: row[0] for number, row in listed.items()}, set[str]()
    accounted = _accounted(name, options) if any(job.id not in listed for job in jobs) else {}
    for job in jobs:
        state, reason = states.get(job.id), listed.get(job.id, [""])[-1]
        if state is None:
            # If no account says otherwise, the job's receipt decides: Snakemake fails one that left none.
            states[job.id] = "FAILED" if accounted.get(job.id) in _FAILED else "COMPLETED"
        elif state == "PENDING" and _NEVER_STARTS.search(reason) and "," not in job.partitions:
            queue.refusal.write(_with_remedy(f"SLURM's job {job.id} can never start: {reason}."))
            cancel([job])
        elif state == "PREEMPTED" or "launch failed" in reason.replace("_", " "):
            cancel([job])  # SLURM must not requeue it as well.
            states[job.id] = "CANCELLED"
        elif state == "PENDING" and reason not in ("None", "PENDING"):
            reasons.add(reason)
    queue.pending.write(
        f"Jobs are pending in SLURM, which gives as its reasons: {'; '.join(sorted(reasons))}" * bool(reasons)
    )
    print("".join(f"{number}|{state}\n" for number, state in states.items()), end="")
    return 0


def main(command: str, *rest: str) -> int:
    arguments, queue, submitter = list(rest), Queue(Path(os.environ["SYMLAB_QUEUE"])), os.environ["SYMLAB_SUBMITTER"]
    os.environ["PATH"] = os.environ["PATH"].replace(f"{RELAYS}{os.pathsep}", "")
    if command == "sbatch":
        return sbatch(queue, arguments, int(submitter))
    if "--name" in arguments:  # Only the plugin's status queries have it.
        return status(queue, _value(arguments, "--name"))
    os.execvp(command, [command, *arguments])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
