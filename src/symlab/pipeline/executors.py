"""The two ways to run a plan's jobs: through Snakemake, or directly on this machine."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from ..errors import SymlabError
from ..project import Jobs
from ..store.files import write_json, writing
from . import bundle
from .job import PARENT_VARIABLE, run_stage
from .jobs import Job, jobs_of
from .plan import Plan
from .sweep import Sweep, Task


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def profile_location(name: str) -> str:
    """A folder of the user's, a shipped profile, or a name for Snakemake to look up."""
    if Path(name).exists():
        return str(Path(name).absolute())
    if name != "slurm":
        return name
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise SymlabError("The slurm profile needs Snakemake's plugin. In symlab's checkout: pip install '.[slurm]'")
    if not shutil.which("sbatch"):
        raise SymlabError("The slurm profile needs `sbatch`, which is not on PATH. Run this on a login node.")
    return str(bundle.PROFILES / name)


def _start(sweep: Sweep, job: str, *arguments: str | Path) -> subprocess.Popen:
    """A Python module, with a log. It ends when this process does."""
    environment = os.environ | {PARENT_VARIABLE: str(os.getpid())}
    cache = platformdirs.user_cache_path()
    if not os.access(next(filter(os.path.isdir, (cache, *cache.parents))), os.W_OK) or any(
        map(Path.is_file, cache.parents)
    ):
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
        flags += [*self.options, "--config", f"results={results}", "sweep=ordered"]
        process = _start(
            sweep, "snakemake", "snakemake", "--snakefile", bundle.SNAKEFILE, "--cores", str(self.cores), *flags
        )
        try:
            while process.poll() is None:
                tick()
                time.sleep(0.1)
        finally:
            process.send_signal(signal.SIGINT)  # It cancels the jobs that are still queued.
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
            generating, training = jobs_of(part, self.jobs)
            # A job makes any input that it lacks, so cheap ones need no process of their own.
            for jobs in (
                [job for job in generating if job.tasks and not job.local],
                [job for job in training if job.tasks],
            ):
                for job in jobs:
                    sweep.freeze(job.name, Task.of(job.tasks, self.jobs.checkpoint_seconds, self.jobs.max_minutes))
                if not self.train(sweep, sorted(jobs, key=lambda job: -job.priority), tick):
                    tick()
                    return False
            for stage in part.stages:
                tick()
                run_stage(sweep.results, stage, name)
        run_stage(sweep.results, "report")
        return True
