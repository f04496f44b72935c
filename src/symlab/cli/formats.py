"""A cube in the formats that other programs read."""

import io
import json
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ..store.cubes import Cube
from .tables import rows_of, variables_of, write_csv


def _exporter() -> dict[str, str]:
    return {"exported_by": f"symlab {version('symlab')}"}


def netcdf(cube: Cube, root_attrs: dict[str, Any]) -> bytes:
    """NetCDF has no nested attributes, so those become JSON text."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cube.nc")
        for name, group in sorted(cube.items()):
            attrs = group.attrs if name else root_attrs | group.attrs | _exporter()
            flat = group.copy()
            flat.attrs = {key: json.dumps(v) if isinstance(v, dict | list | bool) else v for key, v in attrs.items()}
            packed = {key: {"zlib": True} for key, v in group.data_vars.items() if v.ndim and v.dtype.kind in "fiu"}
            flat.to_netcdf(path, mode="a" if name else "w", group=name or None, engine="h5netcdf", encoding=packed)
        return path.read_bytes()


def table_of(study: str, data: xr.Dataset, show: list[str], conditions: list[str]) -> pd.DataFrame:
    """By default a row is a run, or a series of a fit. Variables with further axes, such as curves, are left out."""
    axes = set(data.status.dims if "status" in data else data.dims)
    default = [str(name) for name in data if set(data[name].dims) <= axes]
    variables = variables_of([data], show, default)
    return rows_of({study: data}, variables, conditions, every_setting=True)


def provenance(cube: Cube, group: str | None, rows: pd.DataFrame, conditions: list[str]) -> dict[str, Any]:
    data = cube[group or ""]
    meanings = {name: data[name].attrs["description"] for name in rows if "description" in data[name].attrs}
    return cube[""].attrs | data.attrs | {"group": group or "", "where": conditions, "columns": meanings} | _exporter()


def parquet(rows: pd.DataFrame, attrs: dict[str, Any]) -> bytes:
    rows = rows.copy()
    rows.attrs = attrs  # pandas keeps them in the file's metadata.
    return bytes(rows.to_parquet(engine="pyarrow", index=False))


def as_csv(rows: pd.DataFrame) -> bytes:
    write_csv(rows, text := io.StringIO())
    return text.getvalue().encode()


def as_json(attrs: dict[str, Any]) -> bytes:
    return json.dumps(attrs, indent=1).encode()
