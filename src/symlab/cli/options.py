"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_RESULTS = Path("results")

Studies = Annotated[list[str] | None, typer.Argument(metavar="[STUDY]...", help="Studies, or groups of them.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Read this file instead of config.yaml.")]
ResultsFolder = Annotated[Path, typer.Option("--results", metavar="DIR", help="The results folder.")]
