"""`symlab verify`, `gc`, `merge` and `init`."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from .. import bundle
from ..errors import SettingsError, SymlabError
from ..project import DEFAULT_CONFIG, Project, study_name
from ..store.files import write_all
from ..store.results import Results
from ..terminal import counted, err, out, shown_path
from ..upkeep import housekeeping, merging, verification
from .options import DEFAULT_RESULTS, Config, ResultsFolder


def _report(problems: list[str]) -> None:
    for problem in problems:
        err.print(f"error: {problem}")
    if problems:
        raise typer.Exit(1)


def verify(
    config: Config = None,
    folder: ResultsFolder = DEFAULT_RESULTS,
    sample: Annotated[int, typer.Option(min=0, metavar="N", help="How many runs to compute again.")] = 5,
    max_seconds: Annotated[float, typer.Option(min=0, help="Leave costlier runs out of the sample.")] = 10,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes the sample. Default: a new one each time.")] = None,
) -> None:
    """Check every checksum, and compute a sample of runs again. Of a user's code, only what the config names runs."""
    try:
        if config or DEFAULT_CONFIG.exists():
            Project.load(config)
    except SettingsError as error:
        logging.getLogger("symlab").warning("The config is not used: %s", error)
    audit = verification.Audit(Results(folder).must_exist(), sample, max_seconds, seed)
    for line in audit.run():
        out.print(line)
    _report(audit.problems)


def gc(
    config: Config = None,
    folder: ResultsFolder = DEFAULT_RESULTS,
    forget: Annotated[list[str] | None, typer.Option(metavar="STUDY", help="Count a stored study as unused.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete what is listed.")] = False,
) -> None:
    """List the files that no study uses: none in the config, and none that has been run in this folder."""
    results = Results(folder).must_exist()
    configured = Project.load(config).studies if config or DEFAULT_CONFIG.exists() else {}
    with results.lock():
        unused = housekeeping.unused(results, configured, [study_name(name) for name in forget or []])
        size = decimal(sum(map(housekeeping.size_of, unused)))
        for path in unused:
            out.print(shown_path(path))
            if delete:
                housekeeping.remove(path)
    outcome = "Deleted." if delete else "Nothing was deleted: add --delete."
    out.print(f"{len(unused)} unused, {size}. {outcome}" if unused else "Nothing is unused.")


def merge(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="Another results folder. It is only read.")],
    folder: ResultsFolder = DEFAULT_RESULTS,
) -> None:
    """Take in the runs of another results folder. A study with other settings here arrives as <study>-merged-<hash>."""
    other, results = Results(source).must_exist(), Results(folder)
    with results.lock():
        merged = merging.merge(other, results)
    taken = counted(merged.copied, "file")
    out.print(f"{taken} taken in, {merged.present} here already. `symlab run` brings cubes up to date.")
    for warning in merged.warnings:
        logging.getLogger("symlab").warning(warning)
    _report(merged.problems)


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]")] = Path(),
    shipped: Annotated[bool, typer.Option("--shipped", help="Write the config with all of symlab's studies.")] = False,
) -> None:
    """Start a project: a small config.yaml, a mine.py for your code, and a Snakefile for rules of your own."""
    if (path := folder / DEFAULT_CONFIG).exists():
        raise SymlabError(f"{path} exists, and is left as it is. Choose another folder.")
    files = {folder / name: bundle.STARTER / name for name in ("Snakefile", "mine.py", "config.yaml")}
    if shipped:
        files = {folder / "Snakefile": bundle.STARTER / "Snakefile", path: bundle.CONFIG}
    elif (own := folder / "mine.py").exists() and own.read_bytes() != files[own].read_bytes():
        raise SymlabError(f"{own} exists, and is left as it is. Choose another folder, or rename it.")
    write_all(new := {file: source.read_bytes() for file, source in files.items() if not file.exists()})
    out.print(f"Wrote {', '.join(map(str, new))}.")
    out.print("Next, in that folder: `symlab run`, or `symlab unpack` for the published results.")
