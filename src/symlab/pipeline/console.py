"""What a sweep prints: its progress, and its findings."""

import time
from collections import deque
from itertools import zip_longest

from rich.progress import BarColumn, Progress, TextColumn

from ..kinds import kind_named
from ..report.tallies import tallies
from ..store.ownership import cube_attributes
from ..store.results import Results
from ..terminal import counted, duration, err, out, print_table, shown_path
from .currency import Standing
from .plan import Plan
from .sweep import Sweep

_UPDATE_SECONDS, _LOG_SECONDS = 1, 30
_FAILURES_SHOWN = 5
_FORECAST_WEIGHT = 0.1


def seconds_left(forecast: float, share: float, timed_share: float, timed_seconds: float) -> float:
    """At first by the `forecast` for the whole sweep, and then more and more by the pace of the part that was timed.

    >>> [round(seconds_left(100, share, share, 200 * share)) for share in (0, 0.1, 0.9)]
    [100, 135, 19]
    """
    return (1 - share) * (timed_seconds + _FORECAST_WEIGHT * forecast) / (timed_share + _FORECAST_WEIGHT)


class ProgressDisplay:
    """A bar on a terminal or in a notebook, and a line now and then in a log."""

    def __init__(self, sweep: Sweep, plan: Plan, cpu_seconds: float) -> None:
        """`cpu_seconds` is the plan's calibrated forecast."""
        self.sweep, self.plan, self.cpu_seconds = sweep, plan, cpu_seconds
        units = {kind_named(part.study.kind).unit for part in plan.studies.values() if part.missing}
        self.unit = units.pop() if len(units) == 1 else None
        self.logged = time.monotonic()
        self.first_headway: tuple[float, float] | None = None  # Starting and compiling say nothing of the pace.
        self.history: deque[tuple[float, list[float]]] = deque([(self.logged, [])], maxlen=10)
        columns, live = (BarColumn(20), TextColumn("{task.description}")), err.is_terminal or err.is_jupyter
        self.bar = Progress(*columns, console=err, transient=True, disable=not live)
        self.task = self.bar.add_task("starting", total=1)

    def update(self) -> None:
        if (now := time.monotonic()) - self.history[-1][0] < _UPDATE_SECONDS:
            return
        beats, total = self.sweep.heartbeats(), len(self.plan.runs)
        done = min(sum(beat.runs_done for beat in beats), total)
        share = min(sum(beat.predicted_seconds_done for beat in beats) / max(self.plan.cpu_seconds, 1e-9), 1)
        self.history.append((now, [beat.progress for beat in beats]))
        then, earlier = self.history[0]
        # Job by job, since a leaping job's count would swamp the others' in a sum.
        rate = sum(new - old for new, old in zip_longest(self.history[-1][1], earlier, fillvalue=0)) / (now - then)
        left = "starting"
        if share > 0:
            began, share_then = self.first_headway = self.first_headway or (now, share)
            forecast = self.cpu_seconds / max(sum(not beat.ended for beat in beats), 1)
            left = f"about {duration(seconds_left(forecast, share, max(share - share_then, 0), now - began))} left"
        text = f"{done:,}/{counted(total, 'run')}, " + (f"{rate:.3g} {self.unit}/s, " if self.unit else "") + left
        text = text if done < total else "collecting, fitting and plotting"
        self.bar.update(self.task, completed=share, description=text)
        if self.bar.disable and now - self.logged > _LOG_SECONDS:
            self.logged = now
            err.print(text)


def failures_of(part: Standing) -> str:
    """How many of a study's runs failed, and why the first few did. It is empty if none did."""
    reasons = [f"  {run.label}: {why}" for run in part.missing if (why := part.store.failure(run))]
    count = f"{part.name}: {len(reasons):,} of {counted(len(part.runs), 'run')} failed. The same command tries again."
    return "\n".join([count, *reasons[:_FAILURES_SHOWN]]) if reasons else ""


def print_findings(results: Results, plan: Plan) -> bool:
    """Print each study's tables and files. Return whether every study is complete."""
    complete = True
    claims = []
    for name, part in plan.studies.items():
        failures = failures_of(part)
        if not all(map(part.store.failure, part.missing)) or (part.stages and not failures):
            err.print(f"{name} is not finished. Run the same command again to carry on.")
            complete = False
            continue
        findings = cube_attributes(part.cube)
        claims += findings["claims"]
        for table in findings["tables"]:
            print_table(f"{name}: {table['title']}", table["header"], table["rows"])
            if table["note"]:
                out.print(table["note"])
        for sentence in findings["sentences"]:
            out.print(sentence)
        out.print(f"\nCube:    {shown_path(results.cube(name))}\nFigures: {shown_path(results.figures(name))}/")
        if failures:
            err.print(failures)
            complete = False
    columns = ["verdict", "source", "statement", "prediction", "measured", "engine"]
    for heading, own in tallies(sorted(claims, key=lambda claim: claim["order"])):
        print_table(heading, columns, ([claim[column] for column in columns] for claim in own))
    if plan.report_is_current:
        out.print(f"Report:  {shown_path(results.report)}")
    return complete
