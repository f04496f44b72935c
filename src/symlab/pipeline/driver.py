"""Carries out a plan, and another for each further round, and for as long as interrupted jobs make headway."""

import math
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from ..errors import SymlabError
from ..kinds import Study
from ..store.files import write_bytes
from ..store.ownership import restore_link
from ..store.results import Results
from ..store.runs import RunStore
from ..terminal import counted, duration, err
from .calibration import Calibration
from .console import ProgressDisplay
from .definitions import save_study
from .edits import edits
from .host import Host
from .plan import Plan, make_plan
from .sweep import Sweep


class InterruptedSweepError(SymlabError):
    """Ctrl-C or SIGTERM."""


class Executor(Protocol):
    @property
    def host(self) -> Host: ...

    def execute(self, sweep: Sweep, plan: Plan, given_up: set[str], tick: Callable[[], None]) -> bool:
        """Run the plan's jobs, calling `tick` a few times a second. Return whether they all succeeded.

        If `tick` raises, cancel the jobs that are left.
        """


def _last_line(sweep: Sweep, job: str) -> str:
    log = sweep.log(job)
    return log.read_text(errors="replace").strip().rpartition("\n")[2] if log.exists() else ""


def _explain(sweep: Sweep) -> str:
    jobs = sorted(log.relative_to(sweep.folder / "logs").with_suffix("") for log in sweep.folder.glob("logs/**/*.log"))
    lines = {job: _last_line(sweep, job) for job in map(str, jobs)}
    reasons = [f"{line[7:]}\n  (log: {sweep.log(job)})" for job, line in lines.items() if line.startswith("error: ")]
    log = sweep.log("snakemake")
    tail = "\n".join(log.read_text(errors="replace").strip().splitlines()[-12:]) if log.exists() else ""
    return "\n".join(reasons[:3]) or f"The sweep failed:\n{tail}\n  (log: {log})"


@dataclass
class Driver:
    results: Results
    studies: dict[str, Study]
    executor: Executor
    max_cpu_seconds: float = math.inf  # forecast, of all the rounds together
    _given_up: set[str] = field(default_factory=set)
    _interrupted: bool = False

    def _on_signal(self, *_: object) -> None:
        self._interrupted = True

    def _execute(self, sweep: Sweep, plan: Plan) -> bool:
        def tick() -> None:
            display.update()
            if self._interrupted:
                sweep.stop_request.touch()
                deadline = time.monotonic() + 30
                while time.monotonic() < deadline and any(beat.at_work for beat in sweep.heartbeats()):
                    time.sleep(0.1)
                raise InterruptedSweepError("Stopped, with all work saved. Run the same command again to carry on.")

        calibration = Calibration(self.results, plan.inputs + plan.runs)
        seconds = calibration.seconds(plan.inputs + plan.runs)
        if plan.runs:
            err.print(
                f"{counted(len(plan.runs), 'run')} to compute: "
                f"about {duration(seconds)} of CPU time in training ({calibration.basis})."
            )
        sweep.clear()
        with (display := ProgressDisplay(sweep, plan, seconds)).bar:
            return self.executor.execute(sweep, plan, self._given_up, tick)

    def _headway(self, plan: Plan) -> list[tuple[str, float]]:
        store = RunStore(self.results.root)
        states = {run.hash: store.furthest(run) for run in plan.inputs + plan.runs}
        return [(name, state.attrs["progress"] if state else 0) for name, state in states.items()]

    def _give_up(self, sweep: Sweep, plan: Plan) -> None:
        """Record the runs whose process died under them, so that the others can go on without them."""
        runs = {run.hash: run for run in plan.inputs + plan.runs}
        if not (dead := {beat.current: beat.job for beat in sweep.heartbeats() if beat.current in runs}):
            raise SymlabError(_explain(sweep))
        for name, job in dead.items():
            message = "its process was killed before a checkpoint: it ran out of memory or time, or crashed"
            RunStore(self.results.root).save_failure(runs[name], message, _last_line(sweep, job))
            self._given_up.add(name)

    def _drive(self, plan: Plan) -> Plan:
        sweep, strikes, forecasts = Sweep(self.results), 0, dict[str, float]()
        while not plan.empty:
            forecasts |= {run.hash: run.cost.seconds for run in plan.runs}
            if (seconds := sum(forecasts.values())) > self.max_cpu_seconds:
                raise SymlabError(
                    f"The next round would bring the sweep to {seconds / 3600:.3g} CPU hours before calibration, which "
                    "is past --max-cpu-hours. The rounds so far are saved. Raise the limit, or ask for less precision."
                )
            before = self._headway(plan)
            if self._execute(sweep, plan) and not plan.provisional:
                break
            write_bytes(sweep.folder / "room", bytes(2**16))  # On a full disk, no log can say so.
            plan = make_plan(self.results, self.studies, given_up=self._given_up)
            strikes = strikes + 1 if self._headway(plan) == before else 0
            # One fruitless round can be bad luck, such as a preemption. Two are not.
            if strikes >= 2:
                self._give_up(sweep, plan)
                plan = make_plan(self.results, self.studies, given_up=self._given_up)
        sweep.clear()
        return make_plan(self.results, self.studies)

    def run(self, plan: Plan) -> Plan:
        """Carry out a plan, under the results' lock. Return what is left to do."""
        for name, study in self.studies.items():
            for sentence in edits(plan.studies[name]):
                err.print(sentence)
            save_study(self.results, name, study)
            restore_link(self.results, name)
        if plan.empty:
            err.print("Nothing to compute: everything is up to date.")
            return plan
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        handlers = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            return self._drive(plan)
        finally:
            self.executor.host.close()
            for number, handler in handlers.items():
                signal.signal(number, handler)
