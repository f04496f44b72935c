"""`symlab publish` and `symlab redraw`."""

import shlex

from ..config.project import DEFAULT_CONFIG, Project
from ..pipeline.console import out, shown_path
from ..pipeline.plan import make_plan
from ..store.results import Results
from .options import DEFAULT_RESULTS, Config, ResultsFolder, Studies


def publish(studies: Studies = None, config: Config = None, folder: ResultsFolder = DEFAULT_RESULTS) -> None:
    """Copy finished cubes and their figures into results/published, to be committed."""
    from ..pipeline import publication

    chosen, results = Project.load(config).select(studies or []), Results(folder).must_exist()
    command = shlex.join(["symlab", "run", *(studies or []), *(["--config", config.name] if config else [])])
    with results.lock():
        publication.publish(results, make_plan(results, chosen), command)
    out.print(f"Published {', '.join(chosen)} in {shown_path(results.published)}.")


def redraw(studies: Studies = None, config: Config = None, folder: ResultsFolder = DEFAULT_RESULTS) -> None:
    """Draw figures and a report from the published cubes, with the config's plot options. Trains nothing."""
    from ..pipeline import publication

    project = Project.load(config) if config or DEFAULT_CONFIG.exists() else Project()
    names = [member for name in studies or [] for member in project.groups.get(name, [name])]
    drawn = publication.redraw(Results(folder), names, {name: study.plot for name, study in project.studies.items()})
    out.print(f"Drawn from the published cubes: {shown_path(drawn)}/, with report.html")
