"""`symlab status` and `symlab query`. They write nothing and take no lock, so they work during a sweep."""

from collections import Counter
from itertools import chain
from typing import Annotated, Literal

import typer

from ..errors import SymlabError
from ..pipeline.edits import edits
from ..pipeline.plan import make_plan
from ..pipeline.sweep import Sweep
from ..project import Project
from ..store.results import Results
from ..store.runs import Run, RunStore
from ..terminal import err, print_table
from .options import DEFAULT_RESULTS, Config, Group, ResultsFolder, Show, Studies, Where


def status(studies: Studies = None, config: Config = None, folder: ResultsFolder = DEFAULT_RESULTS) -> None:
    """Count each study's done, running, failed and pending runs."""
    project, results = Project.load(config), Results(folder)
    plan, store = make_plan(results, project.select(studies or list(project.studies))), RunStore(results.root)
    running = {beat.current for beat in Sweep(results).heartbeats() if beat.at_work}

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
    for sentence in chain.from_iterable(map(edits, plan.studies.values())):
        err.print(sentence)
    if jobs := Sweep(results).queue.unended():
        err.print(f"Submitted to SLURM, and not yet seen to end: {', '.join(job.id for job in jobs)}.")
    for run in [run for run in plan.runs if state(run) == "failed"][:5]:
        err.print(f"failed: {run.label}: {store.failure(run)}")


def query(
    arguments: Annotated[list[str], typer.Argument(metavar="STUDY... [KEY=VALUE]...", help="KEY=VALUE is --where.")],
    folder: ResultsFolder = DEFAULT_RESULTS,
    where: Where = None,
    show: Show = None,
    aggregate: Annotated[
        Literal["median", "mean", "min", "max"] | None, typer.Option(case_sensitive=False, help="Reduce over seeds.")
    ] = None,
    group: Group = None,
    form: Annotated[Literal["table", "csv", "json", "latex"], typer.Option("--format", case_sensitive=False)] = "table",
) -> None:
    """Print the results of one or more studies, also while they are unfinished."""
    # Imported here, so that the other commands start without xarray.
    from ..queries import open_study
    from .tables import aggregated, print_rows, rows_of, settings_shown, variables_of

    studies = {name: open_study(name, folder, group=group) for name in arguments if "=" not in name}
    if not studies:
        raise SymlabError("Name a study, as in: symlab query quick d=64")
    headlines = (
        data.attrs.get("headline", [name for name in ("recovery_samples", "final_error") if name in data] or data)
        for data in studies.values()
    )
    variables = variables_of(studies.values(), show or [], chain(*headlines))
    conditions = [*(where or []), *(word for word in arguments if "=" in word)]
    rows = rows_of(studies, variables, conditions, settings_shown(studies.values(), show or []))
    if rows.empty:
        err.print("No row meets all of the conditions.")
    if aggregate:
        rows = aggregated(rows, [name for name in variables if name != "exact"], aggregate)
    print_rows(rows, form, {name for data in studies.values() for name in data.coords})
