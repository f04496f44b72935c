"""The two ways to run a plan's jobs: through Snakemake, or directly on this machine."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from .. import bundle
from ..project import Jobs
from ..store.files import write_json, writing
from ..terminal import err
from .job import PARENT_VARIABLE, run_stage
from .jobs import Job, jobs_of
from .plan import Plan
from .sweep import Sweep, Task


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start(sweep: Sweep, job: str, *arguments: str | Path) -> subprocess.Popen:
    """A Python module, with a log. It ends when this process does."""
    environment = os.environ | {PARENT_VARIABLE: str(os.getpid())}
    cache = platformdirs.user_cache_path()
    nearest = next(filter(os.path.exists, (cache, *cache.parents)))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        environment["XDG_CACHE_HOME"] = str(sweep.results.work / "cache")  # Snakemake does not start without one.
    with writing(sweep.log(job)), sweep.log(job).open("ab") as log:
        command = [sys.executable, "-m", *arguments]
        return subprocess.Popen(
            command, cwd=sweep.results.work, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )


@dataclass(frozen=True)
class ThroughSnakemake:
    jobs: Jobs
    cores: int
    options: Sequence[str] = ()

    def execute(self, sweep: Sweep, plan: Plan, given_up: set[str], tick: Callable[[], None]) -> bool:
        studies = {name: part.study.definition() for name, part in plan.studies.items()}
        project = {"studies": studies, "jobs": self.jobs.model_dump(exclude_unset=True)}
        write_json(sweep.folder / "orders.json", {"project": project, "given_up": sorted(given_up)}, durable=False)
        # A relative path keeps braces in the user's own from being read as wildcards.
        results = os.path.relpath(sweep.results.root.resolve(), sweep.results.work.resolve())
        # The results have a lock of their own, which unlike Snakemake's does not outlive a kill.
        flags = ["--nolock", "--keep-going", "--ignore-incomplete", "--drop-metadata", "--scheduler", "greedy"]
        workflow = ["train"] * bool(plan.provisional) + ["--snakefile", str(bundle.SNAKEFILE)]
        flags += [*self.options, "--config", f"results={results}", "sweep=ordered"]
        process = _start(sweep, "snakemake", "snakemake", *workflow, "--cores", str(self.cores), *flags)
        queue = sweep.queue
        try:
            while process.poll() is None:
                queue.relay_notes(err.print)
                tick()
                time.sleep(0.1)
            queue.relay_notes(err.print)
        finally:
            if process.poll() is None or queue.refusal.read():
                queue.close()
            # On SIGINT it cancels its jobs, but SLURM's plugin first sleeps for up to three minutes.
            process.send_signal(signal.SIGKILL if queue.folder.is_dir() else signal.SIGINT)
            process.wait()
        tick()
        return process.returncode == 0


@dataclass(frozen=True)
class Directly:
    """Training has a process for each job, on one thread as in a rule, so that its numbers are the same."""

    jobs: Jobs
    cores: int

    def train(self, sweep: Sweep, waiting: list[Job], tick: Callable[[], None]) -> bool:
        started: list[subprocess.Popen] = []
        try:
            while (busy := sum(process.poll() is None for process in started)) or waiting:
                if waiting and busy < self.cores:
                    name = waiting.pop(0).name
                    started.append(_start(sweep, name, "symlab.pipeline.job", sweep.results.root, "train", name))
                    continue
                tick()
                time.sleep(0.1)
        finally:
            for process in started:
                process.terminate()
                process.wait()
        return not any(process.returncode for process in started)

    def execute(self, sweep: Sweep, plan: Plan, given_up: set[str], tick: Callable[[], None]) -> bool:
        for name, part in plan.studies.items():
            # A job makes any input that it lacks, so cheap ones need no process of their own.
            for stage_jobs in jobs_of(part, self.jobs):
                jobs = [job for job in stage_jobs if job.tasks and not job.local]
                for job in jobs:
                    sweep.freeze(job.name, Task.of(job.tasks, self.jobs))
                if not self.train(sweep, sorted(jobs, key=lambda job: -job.priority), tick):
                    tick()
                    return False
            for stage in [] if plan.provisional else part.stages:
                tick()
                run_stage(sweep.results, stage, name)
        if not plan.provisional:
            run_stage(sweep.results, "report")
        return True
