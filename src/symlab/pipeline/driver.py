"""Plans a sweep, hands it to Snakemake, and does so again for as long as interrupted jobs make headway."""

import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from ..config.project import Jobs
from ..errors import SymlabError
from ..kinds import Study
from ..store.results import Results
from ..store.runs import Run, RunStore
from . import bundle
from .console import ProgressDisplay, duration, err
from .heartbeat import heartbeats
from .plan import Plan, make_plan
from .sweep import Sweep, freeze
from .worker import DRIVER_VARIABLE


class InterruptedSweepError(SymlabError):
    """Ctrl-C or SIGTERM."""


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


def _usable_cache(results: Results) -> dict[str, str]:
    """Snakemake does not start without a cache folder, and some clusters have a read-only home."""
    folder = platformdirs.user_cache_path()
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))  # noqa: PTH110
    return {} if nearest.is_dir() and os.access(nearest, os.W_OK) else {"XDG_CACHE_HOME": str(results.work / "cache")}


@dataclass
class Driver:
    results: Results
    studies: dict[str, Study]
    jobs: Jobs
    cores: int
    snakemake_options: list[str] = field(default_factory=list)
    _interrupted: bool = False

    def _on_signal(self, *_: object) -> None:
        self._interrupted = True

    def _execute(self, sweep: Sweep, plan: Plan) -> bool:
        command = [sys.executable, "-m", "snakemake", "--snakefile", str(bundle.SNAKEFILE), "--cores", str(self.cores)]
        # The results have a lock of their own, which unlike Snakemake's does not outlive a kill.
        command += ["--nolock", "--keep-going", "--rerun-incomplete", "--drop-metadata", "--scheduler", "greedy"]
        command += [*self.snakemake_options, "--config", f"sweep={sweep.folder.name}"]
        environment = os.environ | {DRIVER_VARIABLE: str(os.getpid())} | _usable_cache(self.results)
        display = ProgressDisplay(sweep, plan)
        with (sweep.folder / "snakemake.log").open("wb") as log, display.bar:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(command, cwd=self.results.work, env=environment, **streams)  # type: ignore[call-overload]
            while process.poll() is None and not self._interrupted:
                display.update()
                time.sleep(0.25)
            if self._interrupted:
                self._stop(sweep, process)
        return bool(process.returncode == 0)

    def _stop(self, sweep: Sweep, snakemake: subprocess.Popen) -> None:
        sweep.stop_request.touch()
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline and any(b.current and b.alive for b in heartbeats(sweep.folder).values()):
            time.sleep(0.1)
        snakemake.send_signal(signal.SIGINT)  # It cancels the jobs that are still queued.
        snakemake.wait()
        raise InterruptedSweepError("Stopped, with all work saved. Run the same command again to carry on.")

    def _headway(self, plan: Plan) -> list[tuple[str, float]]:
        store = RunStore(self.results.root)
        states = {run.hash: store.furthest(run) for run in plan.inputs + plan.runs}
        return [(name, state.attrs["progress"] if state else 0) for name, state in states.items()]

    def _give_up(self, sweep: Sweep, plan: Plan) -> set[str]:
        """Record the runs whose process died under them, so that the others can go on without them."""
        runs: dict[str, Run] = {run.hash: run for run in plan.inputs + plan.runs}
        dead = {beat.current: job for job, beat in heartbeats(sweep.folder).items() if beat.current in runs}
        for name, job in dead.items():
            message = "its process was killed before a checkpoint: it ran out of memory or time, or crashed"
            RunStore(self.results.root).save_failure(runs[name], message, _tail(sweep.log(job)))
        return set(dead)

    def _drive(self, plan: Plan) -> Plan:
        given_up: set[str] = set()
        strikes, sweeps = 0, []
        while not plan.empty:
            if plan.runs:
                err.print(
                    f"{len(plan.runs):,} runs to compute: about {duration(plan.cpu_seconds)} of CPU time in training."
                )
            before, sweep = self._headway(plan), freeze(self.results, plan, self.jobs, self.cores)
            sweeps.append(sweep)
            if self._execute(sweep, plan):
                break
            plan = make_plan(self.results, self.studies, given_up=given_up)
            strikes = strikes + 1 if self._headway(plan) == before else 0
            # One fruitless round can be bad luck, such as a preemption. Two are not.
            if strikes >= 2:
                if not (dead := self._give_up(sweep, plan)):
                    raise SymlabError(_explain(sweep))
                given_up |= dead
                plan = make_plan(self.results, self.studies, given_up=given_up)
        for sweep in sweeps:
            shutil.rmtree(sweep.folder, ignore_errors=True)
        return make_plan(self.results, self.studies)

    def run(self, plan: Plan) -> Plan:
        """Carry out a plan, under the results' lock. Return what is left to do."""
        for name, study in self.studies.items():
            self.results.save_definition(name, study.definition())
        if plan.empty:
            err.print("Nothing to compute: everything is up to date.")
            return plan
        handlers = {number: signal.signal(number, self._on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            return self._drive(plan)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)


def _tail(log: Path, lines: int = 1) -> str:
    return "\n".join(log.read_text(errors="replace").strip().splitlines()[-lines:]) if log.exists() else ""


def _explain(sweep: Sweep) -> str:
    failed = [job for job in range(len(sweep.jobs)) if not Path(sweep.receipt(job)).exists()]
    reasons = [f"{reason}\n  (log: {sweep.log(job)})" for job in failed if (reason := _tail(sweep.log(job)))]
    log = sweep.folder / "snakemake.log"
    return "\n".join(reasons[:3]) or f"Snakemake failed:\n{_tail(log, 12)}\n  (log: {log})"
