"""`symlab publish`, `redraw` and `unpack`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..kinds import Study
from ..pipeline.plan import make_plan
from ..project import DEFAULT_CONFIG, Project
from ..store.results import Results
from ..terminal import counted, err, out, shown_path
from .options import DEFAULT_RESULTS, Config, ResultsFolder, Studies


def _studies_and_names(config: Path | None, typed: list[str] | None) -> tuple[dict[str, Study], list[str]]:
    """Published cubes need no config, but follow one that is there."""
    project = Project.load(config) if config or DEFAULT_CONFIG.exists() else Project()
    return project.studies, [member for name in typed or [] for member in project.groups.get(name, [name])]


def publish(
    studies: Studies = None,
    config: Config = None,
    folder: ResultsFolder = DEFAULT_RESULTS,
    refit: Annotated[bool, typer.Option("--refit", help="Analyse and draw the published runs again instead.")] = False,
) -> None:
    """Copy finished cubes and their figures into results/published, to be committed."""
    from ..upkeep import publication

    results = Results(folder).must_exist()
    if refit:
        configured, names = _studies_and_names(config, studies)
        with results.lock():
            names = publication.refit(results, names, configured)
    else:
        chosen = Project.load(config).select(studies or [])
        command = shlex.join(["symlab", "run", *(studies or []), *(["--config", config.name] if config else [])])
        with results.lock():
            publication.publish(results, make_plan(results, chosen), command)
        names = list(chosen)
    published = f"Published {', '.join(names)} in {shown_path(results.published)}."
    out.print(published if names else "Nothing to refit: the published findings are those of this code.")


def redraw(studies: Studies = None, config: Config = None, folder: ResultsFolder = DEFAULT_RESULTS) -> None:
    """Draw figures and a report from the published cubes, with the config's plot options. Trains nothing."""
    from ..upkeep import publication

    configured, names = _studies_and_names(config, studies)
    drawn = publication.redraw(Results(folder), names, configured)
    out.print(f"Drawn from the published cubes: {shown_path(drawn)}/, with report.html")


def unpack(studies: Studies = None, config: Config = None, folder: ResultsFolder = DEFAULT_RESULTS) -> None:
    """Copy the published results that come with symlab into results/published. It needs no network."""
    from ..upkeep import publication

    (_, names), results = _studies_and_names(config, studies), Results(folder)
    with results.lock():
        copied, left = publication.unpack(results, names)
    if left:
        err.print(f"Left as they are, since yours differ: {', '.join(left)}.")
    example = f" Try: symlab query {'figure1' if 'figure1' in copied else copied[0]}" if copied else ""
    out.print(f"Unpacked {counted(len(copied), 'study', 'studies')} into {shown_path(results.published)}.{example}")
