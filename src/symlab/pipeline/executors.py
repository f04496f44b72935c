"""The two ways to run a plan's jobs: through Snakemake, or directly on this machine."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from .. import bundle
from ..launch import LAUNCHER, PARENT_VARIABLE, job_environment
from ..project import Jobs
from ..store.files import write_json, writing
from ..terminal import err
from .host import Host
from .jobs import jobs_of
from .plan import Plan
from .sweep import Sweep, Task

_POLL_SECONDS = 0.02
_LATER_LIBRARIES = ("pandas", "xarray", "zarr", "matplotlib", "matplotlib.figure", "scipy.stats", "seaborn")
"""The stages after training run one at a time, and would leave the other cores idle while they import these."""
_SNAKEMAKE = "import symlab.launch as s; s.collect_garbage_rarely(); import snakemake.cli; snakemake.cli.main()"


def _start(sweep: Sweep, host: Host, log_name: str, command: Sequence[str | Path]) -> subprocess.Popen:
    """A process with a log, which ends when this one does."""
    environment = job_environment(os.environ | host.variables()) | {PARENT_VARIABLE: str(os.getpid())}
    cache = platformdirs.user_cache_path()
    nearest = next(filter(os.path.exists, (cache, *cache.parents)))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        environment["XDG_CACHE_HOME"] = str(sweep.results.work / "cache")  # Snakemake does not start without one.
    with writing(sweep.log(log_name)), sweep.log(log_name).open("ab") as log:
        return subprocess.Popen(
            command, cwd=sweep.results.work, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )


@dataclass(frozen=True)
class ThroughSnakemake:
    jobs: Jobs
    cores: int
    options: Sequence[str] = ()
    host: Host = field(default_factory=lambda: Host(_LATER_LIBRARIES))

    def execute(self, sweep: Sweep, plan: Plan, given_up: set[str], tick: Callable[[], None]) -> bool:
        studies = {name: part.study.definition() for name, part in plan.studies.items()}
        project = {"studies": studies, "jobs": self.jobs.model_dump(exclude_unset=True)}
        decisions = {name: part.decisions for name, part in plan.studies.items()}
        orders = {"project": project, "given_up": sorted(given_up), "decisions": decisions}
        write_json(sweep.folder / "orders.json", orders, durable=False)
        # A relative path keeps braces in the user's own from being read as wildcards.
        results = os.path.relpath(sweep.results.root.resolve(), sweep.results.work.resolve())
        # The results have a lock of their own, which unlike Snakemake's does not outlive a kill.
        flags = ["--nolock", "--keep-going", "--ignore-incomplete", "--drop-metadata", "--scheduler", "greedy"]
        flags += [*self.options, "--config", f"results={results}", "sweep=ordered"]
        targets = ["train"] if plan.provisional else []
        workflow = [*targets, "--snakefile", str(bundle.SNAKEFILE), "--cores", str(self.cores), *flags]
        process = _start(sweep, self.host, "snakemake", [sys.executable, "-c", _SNAKEMAKE, *workflow])
        queue = sweep.queue
        try:
            while process.poll() is None:
                queue.relay_notes(err.print)
                tick()
                time.sleep(_POLL_SECONDS)
            queue.relay_notes(err.print)
        finally:
            queue.close()
            # On SIGINT it cancels its jobs, but SLURM's plugin first sleeps for up to three minutes.
            process.send_signal(signal.SIGKILL if queue.folder.is_dir() else signal.SIGINT)
            process.wait()
        tick()
        return process.returncode == 0


@dataclass(frozen=True)
class Directly:
    """Each job has a process of its own, as in a rule, so that no setting of the caller's can reach a result."""

    jobs: Jobs
    cores: int
    host: Host = field(default_factory=lambda: Host(_LATER_LIBRARIES))

    def run_all(self, sweep: Sweep, stage: str, names: list[str], tick: Callable[[], None]) -> bool:
        """Run one stage's jobs in this order. Return whether they all succeeded."""
        waiting, started = list(names), list[subprocess.Popen]()
        try:
            while (busy := sum(process.poll() is None for process in started)) or waiting:
                if waiting and busy < self.cores:
                    name = waiting.pop(0)
                    log = name if stage == "train" else f"{stage}/{name}".rstrip("/")
                    started.append(_start(sweep, self.host, log, [*LAUNCHER, sweep.results.root, stage, name]))
                    continue
                tick()
                time.sleep(_POLL_SECONDS)
        finally:
            for process in started:
                process.terminate()
                process.wait()
        tick()
        return not any(process.returncode for process in started)

    def execute(self, sweep: Sweep, plan: Plan, given_up: set[str], tick: Callable[[], None]) -> bool:
        for name, part in plan.studies.items():
            # A job makes any input that it lacks, so cheap ones need no process of their own.
            for stage_jobs in jobs_of(part, self.jobs):
                jobs = sorted((job for job in stage_jobs if job.tasks and not job.local), key=lambda job: -job.priority)
                for job in jobs:
                    sweep.freeze(job.name, Task.of(job.tasks, self.jobs))
                if not self.run_all(sweep, "train", [job.name for job in jobs], tick):
                    return False
            if not plan.provisional and not all(self.run_all(sweep, stage, [name], tick) for stage in part.stages):
                return False
        return bool(plan.provisional) or self.run_all(sweep, "report", [""], tick)
