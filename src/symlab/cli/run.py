"""`symlab run`."""

import math
from itertools import chain
from typing import Annotated

import typer
from rich.filesize import decimal

from ..cluster.options import join_options
from ..errors import SymlabError
from ..machine import available_cores
from ..pipeline import preflight
from ..pipeline.calibration import Calibration
from ..pipeline.console import print_findings
from ..pipeline.driver import Driver
from ..pipeline.edits import edits
from ..pipeline.executors import ThroughSnakemake
from ..pipeline.jobs import jobs_of
from ..pipeline.plan import Plan, make_plan
from ..pipeline.sweep import Task
from ..project import Jobs, Project
from ..store.results import Results
from ..terminal import counted, duration, out, print_table
from .options import DEFAULT_RESULTS, Config, ResultsFolder, Studies


def _print_plan(results: Results, plan: Plan) -> None:
    rows, calibration = [], Calibration(results, new := plan.inputs + plan.runs)
    for name, part in plan.studies.items():
        typical, worst = duration(calibration.seconds(part.missing)), duration(calibration.worst_seconds(part.missing))
        stages = ", ".join(part.stages) or "nothing"
        rows.append([name, f"{len(part.runs):,}", f"{len(part.missing):,}", typical, stages, worst])
    print_table(None, ["study", "runs", "new", "CPU time", "then", "CPU time at worst"], rows)
    for name, part in plan.studies.items():
        for note in part.study.notes() if part.missing else ():
            out.print(f"{name}: {note}")
    for sentence in chain.from_iterable(map(edits, plan.studies.values())):
        out.print(sentence)
    later = max((part.study.analysis_megabytes() for part in plan.studies.values() if part.stages), default=0)
    out.print(
        f"\n{counted(len(plan.runs), 'new run')}. Predicted: {duration(calibration.seconds(new))} of CPU time in "
        f"training{f' ({calibration.basis})' if new else ''}, "
        f"{decimal(int(plan.megabytes * 1e6))} of memory a job, {decimal(int(plan.disk_bytes))} of disk.\n"
        f"At worst, if every run spends its budget: {duration(calibration.worst_seconds(new))} of CPU time. "
        f"Fits and figures take up to {decimal(int(later * 1e6))} of memory."
    )
    if (inputs := calibration.seconds(plan.inputs)) >= 10:
        out.print(
            f"Those times include {duration(inputs)} for the inputs that runs train on, which the table leaves out."
        )
    if plan.provisional:
        out.print(f"Only the next round is counted for {', '.join(plan.provisional)}. --max-cpu-hours limits them all.")


def _print_submissions(plan: Plan, options: Jobs) -> None:
    jobs = (job for part in plan.studies.values() for stage in jobs_of(part, options) for job in stage)
    tasks = {job.name: Task.of(job.tasks, options) for job in jobs if job.tasks and not job.local}.values()
    minutes, megabytes = (max((getattr(task, name) for task in tasks), default=0) for name in ("minutes", "megabytes"))
    out.print(
        f"{counted(len(tasks), 'submission')}, {sum(task.gpus > 0 for task in tasks):,} of them with a GPU. "
        f"The largest requests: {minutes:,} min, and {megabytes:,} MB."
    )


def _check_cost(plan: Plan, max_cpu_hours: float | None) -> None:
    if max_cpu_hours is not None and not plan.cpu_seconds <= 3600 * max_cpu_hours:
        raise SymlabError(
            f"The {counted(len(plan.runs), 'new run')} would take about {plan.cpu_seconds / 3600:.3g} CPU hours before "
            f"calibration, more than --max-cpu-hours {max_cpu_hours:g}. Raise the limit, or ask for less. "
            "Nothing was run."
        )


def run(
    context: typer.Context,
    studies: Studies = None,
    config: Config = None,
    folder: ResultsFolder = DEFAULT_RESULTS,
    cores: Annotated[int | None, typer.Option(min=1, metavar="N", help="Local cores. Default: all.")] = None,
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="slurm, none, or a Snakemake profile.")] = None,
    account: Annotated[str | None, typer.Option(metavar="NAME", help="The SLURM account.")] = None,
    partition: Annotated[str | None, typer.Option(metavar="NAME", help="The SLURM partition.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what is new and its cost; write nothing.")] = False,
    max_cpu_hours: Annotated[float | None, typer.Option(min=0, help="Refuse a sweep that would cost more.")] = None,
) -> None:
    """Compute what is missing from some studies, then fit and plot them. Options after -- go to Snakemake."""
    project = Project.load(config)
    chosen, results = project.select(studies or []), Results(folder.absolute())
    cores = cores or available_cores()
    options = join_options(profile, account, partition, context.obj or [], cores, submits=not dry_run)
    preflight.check(results, chosen, local=options.is_local, dry_run=dry_run)
    if dry_run:
        _print_plan(results, plan := make_plan(results, chosen))
        if not options.is_local:
            _print_submissions(plan, project.jobs)
        if "--set-resources" in options.arguments:
            out.print("--set-resources is not counted here: it replaces the requests that it names.")
        _check_cost(plan, max_cpu_hours)
        return

    with results.lock():
        plan = make_plan(results, chosen)
        _check_cost(plan, max_cpu_hours)
        executor = ThroughSnakemake(project.jobs, cores, options.arguments)
        left = Driver(results, chosen, executor, math.inf if max_cpu_hours is None else 3600 * max_cpu_hours).run(plan)
    if not print_findings(results, left):
        raise typer.Exit(1)
