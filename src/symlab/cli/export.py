"""`symlab export`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import SymlabError
from ..store.files import write_all
from ..terminal import out
from .options import DEFAULT_RESULTS, Group, ResultsFolder, Show, Where


def export(
    study: Annotated[str, typer.Argument(metavar="STUDY")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="It ends in .nc, .parquet or .csv.")],
    folder: ResultsFolder = DEFAULT_RESULTS,
    group: Group = None,
    where: Where = None,
    show: Show = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write a study as NetCDF, Parquet or CSV, with its provenance."""
    # Imported here, so that the other commands start without xarray.
    from ..queries import group_of, open_groups
    from . import formats

    suffix = file.suffix.lower()
    if suffix not in (".nc", ".parquet", ".csv"):
        raise SymlabError(f"{file}: end the name in .nc for NetCDF, .parquet or .csv.")
    if suffix == ".nc" and (where or show):
        raise SymlabError("--where and --show choose from a table. NetCDF takes whole groups: use .parquet or .csv.")
    cube = open_groups(study, folder)
    if suffix == ".nc":
        chosen = {"": group_of(study, cube, group)} if group else cube
        files = {file: formats.netcdf(chosen, cube[""].attrs)}
    else:
        rows = formats.table_of(study, group_of(study, cube, group), show or [], where or [])
        provenance = formats.provenance(cube, group, rows, where or [])
        if suffix == ".parquet":
            files = {file: formats.parquet(rows, provenance)}
        else:
            files = {file.with_name(f"{file.name}.json"): formats.as_json(provenance), file: formats.as_csv(rows)}
    for path, content in files.items():
        if path.exists() and not overwrite and path.read_bytes() != content:
            raise SymlabError(f"{path} exists, and is left as it is. Add --overwrite, or choose another name.")
    write_all(files)
    out.print(f"Wrote {' and '.join(map(str, reversed(files)))}.")
