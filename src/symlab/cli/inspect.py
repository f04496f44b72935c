"""`symlab status` and `symlab query`. They write nothing and take no lock, so they work during a sweep."""

from collections import Counter
from typing import Annotated, Literal

import typer

from ..config.project import Project
from ..pipeline.console import err, print_table
from ..pipeline.heartbeat import heartbeats
from ..pipeline.plan import make_plan
from ..store.results import Results
from ..store.runs import Run, RunStore
from .options import DEFAULT_RESULTS, Config, ResultsFolder, Studies


def status(studies: Studies = None, config: Config = None, folder: ResultsFolder = DEFAULT_RESULTS) -> None:
    """Count each study's done, running, failed and pending runs."""
    project, results = Project.load(config), Results(folder)
    plan, store = make_plan(results, project.select(studies or list(project.studies))), RunStore(results.root)
    beats = (beat for sweep in results.work.glob("sweep-*") for beat in heartbeats(sweep).values())
    running = {beat.current for beat in beats if beat.alive}

    def state(run: Run) -> str:
        return "running" if run.hash in running else "failed" if store.failure(run) else "pending"

    rows, states = [], ("running", "failed", "pending")
    for name, part in plan.studies.items():
        tally = Counter(map(state, part.missing))
        counts = [len(part.runs), len(part.runs) - len(part.missing), *(tally[key] for key in states)]
        cube = "current" if "fit" not in part.stages else "outdated" if results.cube(name).exists() else "none"
        rows.append([name, *map(str, counts), cube])
    if not folder.exists():
        err.print(f"{folder} does not exist yet.")
    print_table(None, ["study", "runs", "done", *states, "cube"], rows)
    for run in [run for run in plan.runs if state(run) == "failed"][:5]:
        err.print(f"failed: {run.label}: {store.failure(run)}")


def query(
    study: Annotated[str, typer.Argument(metavar="STUDY")],
    more: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="The same as --where.")] = None,
    folder: ResultsFolder = DEFAULT_RESULTS,
    where: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Keep these rows: d=36,64.")] = None,
    show: Annotated[list[str] | None, typer.Option(metavar="VARIABLE", help="Print these variables.")] = None,
    aggregate: Annotated[
        Literal["median", "mean", "min", "max"] | None, typer.Option(case_sensitive=False, help="Reduce over seeds.")
    ] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="A group of the cube, such as fit.")] = None,
    form: Annotated[Literal["table", "csv", "json"], typer.Option("--format", case_sensitive=False)] = "table",
) -> None:
    """Print a study's results, also while it is unfinished."""
    # Imported here, so that the other commands start without xarray.
    from ..queries import open_study
    from .tables import aggregated, print_rows, rows_of

    data = open_study(study, folder, group=group)
    variables = [name.strip().lower() for names in show or [] for name in names.split(",")]
    if not variables:
        variables = list(data.attrs.get("headline", ["recovery_samples"] if "recovery_samples" in data else data))
        variables = [name for name in variables if name in data]
    variables += [name for name in ("status", "exact") if name in data and name not in variables]
    rows = rows_of(data, variables, [*(where or []), *(more or [])])
    if aggregate:
        rows = aggregated(rows, [name for name in variables if name != "exact"], aggregate)
    print_rows(rows, form)
