"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_RESULTS = Path("results")

Studies = Annotated[list[str] | None, typer.Argument(metavar="[STUDY]...", help="Studies, or groups of them.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Read this file instead of config.yaml.")]
ResultsFolder = Annotated[Path, typer.Option("--results", metavar="DIR", help="The results folder.")]
Where = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Keep these rows: d=36,64.")]
Show = Annotated[list[str] | None, typer.Option(metavar="VARIABLE", help="Give these variables.")]
Group = Annotated[str | None, typer.Option(metavar="NAME", help="A group of the cube, such as fit.")]
