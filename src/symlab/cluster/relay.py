"""Stands between Snakemake's SLURM plugin and SLURM's commands. The scripts in `bin/` call it."""

import os
import re
import subprocess
import sys
import time
import uuid
from itertools import pairwise
from pathlib import Path

from .commands import ENDED, FAILED, Listing, Submission, accounted, array_of, cancel, queued
from .slurm import CLIENT_VARIABLES, RELAYS, Queue

_IN_JOB = RELAYS / "in_job"
_LIMIT = re.compile("(Max|Grp)Submit|temporarily un")
_NO_ANSWER = re.compile("Socket timed out|Unable to contact slurm controller|Zero Bytes were|Connection (reset|timed)")
_SOME_LIMIT = "job submit limit, user's size and/or time limits"  # Of which kind, sbatch does not always say.
# Some versions of SLURM give PartitionConfig for a time limit too.
_TOO_LONG = re.compile("PartitionTimeLimit|PartitionConfig|MaxWallDuration|time limit is invalid")
# InvalidAccount and PartitionNodeLimit are not among these: SLURM also gives them for jobs that start later.
_NEVER_STARTS = re.compile(
    "PartitionTimeLimit|PartitionConfig|BadConstraints|MaxMemPerLimit|InvalidQOS|NotAllowed|PerJob|PerNode|QOSMin"
)


def _with_remedy(words: str) -> str:
    if _TOO_LONG.search(words):
        remedy = "Lower jobs.max_minutes to the queue's time limit, or choose a --partition that allows more."
        return f"{words}\n{remedy}"
    return f"{words}\nCheck --account, --partition, the options after --, and the profile's resources."


def _value(arguments: list[str], option: str) -> str:
    return dict(pairwise(arguments)).get(option, "")


def _can_clear(words: str, queue: Queue) -> bool:
    """A limit that names no cause may be on the number of jobs, if this sweep has some in the queue."""
    if _LIMIT.search(words) or _NO_ANSWER.search(words):
        return True
    return _SOME_LIMIT in words and not re.search(r"error: (QOS|Assoc)\w+", words) and bool(queue.unended())


def _tagged(arguments: list[str], tag: str) -> list[str]:
    """The arguments with a tag at the end of the job's comment, by which the job can be found in the queue."""
    if "--comment" not in arguments:
        return ["--comment", tag, *arguments]
    place = arguments.index("--comment") + 1
    return [*arguments[:place], f"{arguments[place]} {tag}", *arguments[place + 1 :]]


def _accept(queue: Queue, arguments: list[str], tag: str, number: str, cluster: str) -> None:
    """Follow a job, or each task of an array."""
    spans = filter(None, (re.fullmatch(r"--array=(\d+)-(\d+)", word) for word in arguments))
    tasks = [f"{number}_{task}" for span in spans for task in range(int(span[1]), int(span[2]) + 1)]
    queue.record(*(Submission(job, cluster, _value(arguments, "-p"), tag) for job in tasks or [number]))
    queue.limit.write("")
    if queue.refusal.read():  # The sweep ended meanwhile.
        cancel([Submission(number, cluster)])


def sbatch(queue: Queue, arguments: list[str], submitter: int) -> int:
    """Wait out a limit, adopt a job that SLURM accepted without saying so, and keep any other refusal in its words."""
    script, pause, tag, in_doubt = sys.stdin.read(), 1, f"symlab:{uuid.uuid4().hex[:12]}", False
    cluster = _value(arguments, "--clusters")
    while not queue.refusal.read():
        listed = queued([cluster]) if in_doubt else Listing()
        for number, row in (listed or {}).items():
            if row.comment.endswith(tag):
                _accept(queue, arguments, tag, array_of(number), cluster)
                print(array_of(number))
                return 0
        if listed is not None:
            done = subprocess.run(["sbatch", *_tagged(arguments, tag)], input=script, capture_output=True, text=True)
            if done.returncode == 0:
                # A site's own sbatch may print more than the job's number.
                for found in re.findall(r"(?:^|batch job )(\d+)(?:;(\S+))?\s*$", done.stdout, re.MULTILINE)[-1:]:
                    _accept(queue, arguments, tag, *found)
                print(done.stdout, end="")
                return 0
            words = (done.stderr or done.stdout).strip()
            if _NO_ANSWER.search(words) and not in_doubt:
                in_doubt = True
                queue.record_doubt(tag, cluster)
            if not _can_clear(words, queue):
                queue.refusal.write(_with_remedy(f"SLURM refused a job:\n{words}"))
                break
            queue.limit.write(f"SLURM takes no more jobs for now, so symlab waits and tries again:\n{words}")
        time.sleep(pause := min(2 * pause, 60))
        os.kill(submitter, 0)  # If Snakemake is gone, this ends the relay too.
    print(queue.refusal.read(), file=sys.stderr)
    return 1


def _unlisted(jobs: list[Submission]) -> dict[str, str]:
    """The states of jobs that squeue does not list. They have ended, unless the accounts say otherwise."""
    accounts, states = accounted(jobs), {}
    for job in jobs:
        state = row.state if (row := accounts.about(job.id)) else "COMPLETED"
        # If no account says otherwise, the job's receipt decides: Snakemake fails one that left none.
        states[job.id] = "FAILED" if state in FAILED else state
    cancel(job for job in jobs if not accounts.about(job.id))  # It may only be hidden.
    return states


def status(queue: Queue) -> int:
    """Print a state for every job, in terms that the plugin acts on."""
    jobs = queue.unended()  # Before the query: a job submitted in between is then not taken for gone.
    if (listed := queued(queue.clusters())) is None:
        queue.pending.write("squeue gives no answer, so symlab waits and asks again.")
        return 1
    states = _unlisted([job for job in jobs if not listed.about(job.id)])
    reasons = {f"sacct has a job as {state} that squeue lacks" for state in set(states.values()) - ENDED}
    doomed = queue.strays(listed, twins_only=True)  # Any other is about to be adopted.
    for job in jobs:
        if not (row := listed.about(job.id)):
            continue
        states[job.id] = row.state
        if row.state == "PENDING" and _NEVER_STARTS.search(row.reason) and "," not in job.partitions:
            queue.refusal.write(_with_remedy(f"SLURM's job {job.id} can never start: {row.reason}."))
            doomed.append(job)
        elif row.state in ("PREEMPTED", "NODE_FAIL") or "launch failed" in row.reason.replace("_", " "):
            doomed.append(job)  # SLURM must not requeue it as well.
            states[job.id] = "CANCELLED"
        elif row.state == "PENDING" and row.reason not in ("", "None"):
            reasons.add(row.reason)
    cancel(doomed)
    queue.record_ends({job: state for job, state in states.items() if state in ENDED})
    waiting = f"Jobs are pending in SLURM, which gives as its reasons: {'; '.join(sorted(reasons))}"
    queue.pending.write(waiting if reasons else "")
    print("".join(f"{job}|{state}\n" for job, state in (queue.ends() | states).items()), end="")
    return 0


def main(command: str, *rest: str) -> int:
    arguments, queue, submitter = list(rest), Queue(Path(os.environ["SYMLAB_QUEUE"])), os.environ["SYMLAB_SUBMITTER"]
    for folder in (_IN_JOB, RELAYS):
        os.environ["PATH"] = os.environ["PATH"].replace(f"{folder}{os.pathsep}", "")
    client = {name: os.environ[f"SYMLAB_{name}"] for name in CLIENT_VARIABLES if f"SYMLAB_{name}" in os.environ}
    os.environ.update(client)
    if command == "sbatch":
        if client:  # Inside a job, Snakemake drops these before it calls srun, so the job needs a relay too.
            os.environ["PATH"] = f"{_IN_JOB}{os.pathsep}{os.environ['PATH']}"
        return sbatch(queue, arguments, int(submitter))
    if command in ("squeue", "sacct") and "--name" in arguments:  # Only the plugin's status queries have it.
        return status(queue)
    os.execvp(command, [command, *arguments])
