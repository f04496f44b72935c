"""The sweep that the rules work through, and helpers that read it.

Snakemake's own triggers miss edits under src/ and deleted shards, and retrain when .snakemake/ is lost. So symlab
compares the config with the store, and freezes what is missing as a *sweep*: a folder that lists the jobs. Each job
declares only a receipt in that folder, since Snakemake wipes declared outputs, and shards must outlive a failed job.
"""

import sys

from symlab.pipeline import standalone
from symlab.pipeline.sweep import Sweep

RUN_JOB = [sys.executable, "-m", "symlab.pipeline.job"]


wildcard_constraints:
    # The sweep's folder, and a job's place in its list. No study name ever reaches a shell.
    sweep=r".+",
    job=r"\d+",


def drop_default_rate_limit():
    """Under a limit, each finished job leaves a timer that wakes the scheduler every second from then on.

    After a hundred jobs that takes a quarter of a core. The default limit, 100 jobs a second, is never reached.
    """
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


# A cluster job parses this file again, and finds its sweep in its wildcards.
if "sweep" in config:
    SWEEP = Sweep(Path(config["sweep"]))

    onstart:
        drop_default_rate_limit()

elif workflow.is_main_process:
    SESSION = standalone.Session(workflow.overwrite_configfiles, config)
    SWEEP = SESSION.sweep

    onstart:
        drop_default_rate_limit()
        SESSION.start()

    onsuccess:
        SESSION.finish()

else:
    SWEEP = None


def receipts_up_to(stage):
    return SWEEP.receipts_up_to(stage) if SWEEP else []


def job_of(wildcards):
    return Sweep(Path(wildcards.sweep)).jobs[int(wildcards.job)]


def earlier_receipts(wildcards):
    return [Sweep(Path(wildcards.sweep)).receipt(job) for job in job_of(wildcards).after]


def longest_first(wildcards):
    """A sweep lists its jobs by their longest run."""
    return len(Sweep(Path(wildcards.sweep)).jobs) - int(wildcards.job)


def predicted_minutes(wildcards):
    return job_of(wildcards).minutes


def predicted_memory(wildcards, attempt):
    return job_of(wildcards).megabytes * min(attempt, 2)
