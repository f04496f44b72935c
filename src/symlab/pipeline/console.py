"""What a sweep prints: its progress, and its findings."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

from ..store.ownership import cube_attributes
from ..store.results import Results
from ..store.runs import RunStore
from .heartbeat import Heartbeat, heartbeats
from .plan import Plan
from .sweep import Sweep

# No markup: a path or a name in brackets is text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_LOG_SECONDS = 30
_FAILURES_SHOWN = 5


def duration(seconds: float) -> str:
    """
    >>> [duration(seconds) for seconds in (5, 600, 9000, 1e8)]
    ['5 s', '10 min', '2.5 h', '3.2 years']
    """
    for unit, size, limit in (("s", 1, 120), ("min", 60, 120), ("h", 3600, 10_000)):
        if seconds / size < limit:
            return f"{seconds / size:,.{int(unit == 'h')}f} {unit}"
    return f"{seconds / 31_557_600:.2g} years"


def print_table(title: str | None, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*row)
    if title:
        out.print(f"\n{title}", style="bold")
    Console(markup=False, highlight=False, emoji=False, width=None if out.is_terminal else 1000).print(table)


class ProgressDisplay:
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self, sweep: Sweep, plan: Plan) -> None:
        self.sweep, self.plan = sweep, plan
        self.counts_samples = all(run.kind == "recovery" for run in plan.runs)  # Other kinds count steps.
        self.began = self.logged = time.monotonic()
        self.history: list[tuple[float, dict[int, Heartbeat]]] = []
        columns = BarColumn(20), TextColumn("{task.description}")
        self.bar = Progress(*columns, console=err, transient=True, disable=not err.is_terminal)
        self.task = self.bar.add_task("starting", total=1)

    def update(self) -> None:
        now, beats = time.monotonic(), heartbeats(self.sweep.folder)
        training = {job: beat for job, beat in beats.items() if self.sweep.jobs[job].stage == "train"}
        done = sum(beat.runs_done for beat in training.values())
        share = sum(beat.predicted_seconds_done for beat in beats.values()) / max(self.plan.cpu_seconds, 1e-9)
        self.history = [*self.history[-20:], (now, training)]
        then, earlier = self.history[0]
        # Job by job, since a leaping job's count would swamp the others' in a sum.
        samples = sum(
            beat.progress - (earlier[job].progress if job in earlier else 0) for job, beat in training.items()
        )
        rate = max(samples, 0) / max(now - then, 1e-9)
        left = f"about {duration((now - self.began) * (1 - share) / share)} left" if share > 0 else "starting"
        text = f"{done}/{len(self.plan.runs)} runs, " + f"{rate:.3g} samples/s, " * self.counts_samples + left
        if done == len(self.plan.runs):
            text = "collecting, fitting and plotting"
        self.bar.update(self.task, completed=share, description=text)
        if not err.is_terminal and now - self.logged > _LOG_SECONDS:
            self.logged = now
            err.print(text)


def shown_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def print_findings(results: Results, plan: Plan) -> bool:
    """Print each study's tables and files. Return whether every study is complete."""
    store, complete = RunStore(results.root), True
    claims = []
    for name, part in plan.studies.items():
        failures = [f"  {run.label}: {why}" for run in part.missing if (why := store.failure(run))]
        if len(failures) < len(part.missing) or (part.stages and not failures):
            err.print(f"{name} is not finished. Run the same command again to carry on.")
            complete = False
            continue
        findings = cube_attributes(results.cube(name))
        claims += findings["claims"]
        for table in findings["tables"]:
            print_table(f"{name}: {table['title']}", table["header"], table["rows"])
            if table["note"]:
                out.print(table["note"])
        for sentence in findings["sentences"]:
            out.print(sentence)
        out.print(f"\nCube:    {shown_path(results.cube(name))}\nFigures: {shown_path(results.figures(name))}/")
        if failures:
            err.print(f"{name}: {len(failures)} of {len(part.runs)} runs failed. The next run tries them again.")
            err.print("\n".join(failures[:_FAILURES_SHOWN]))
            complete = False
    if claims:
        columns = ["verdict", "source", "statement", "prediction", "measured", "engine"]
        rows = ([claim[column] for column in columns] for claim in sorted(claims, key=lambda claim: claim["order"]))
        print_table("Verdicts", columns, rows)
    if plan.report_is_current:
        out.print(f"Report:  {shown_path(results.report)}")
    return complete
