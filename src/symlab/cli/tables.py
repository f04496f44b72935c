"""A cube as rows: filtered, aggregated over seeds, and printed."""

import csv
import json
import math
import sys
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..config.values import BadValueError, parse_number, suggestion
from ..errors import SymlabError
from ..pipeline.console import print_table
from ..pipeline.text import spreadsheet_text

AGGREGATES = {"median": np.median, "mean": np.mean, "min": np.min, "max": np.max}


def _known(name: str, data: xr.Dataset) -> str:
    if (key := name.strip().lower()) not in data.variables:
        raise SymlabError(f"There is no setting or variable '{name}'. {suggestion(key, map(str, data.variables))}")
    return key


def _matches(values: xr.DataArray, typed: str) -> xr.DataArray:
    if values.dtype.kind in "fiu":
        try:
            number = math.inf if typed.lower() == "inf" else parse_number(typed)
        except BadValueError as error:
            raise SymlabError(f"--where {values.name}={typed}: {error}") from None
        found = values.copy(data=np.isclose(values, number, rtol=1e-9, atol=0))
    else:
        found = values.copy(
            data=np.vectorize(lambda label: str(label).lower() == typed.lower())(values.values.astype(object))
        )
    if values.name in values.coords and not found.any():
        labels = ", ".join(map(str, pd.unique(values.values.ravel())[:20]))
        raise SymlabError(f"--where {values.name}={typed}: the study has no such value. It has {labels}.")
    return found


def rows_of(data: xr.Dataset, variables: list[str], conditions: list[str]) -> pd.DataFrame:
    """A row for each cell in use that meets every condition. Values given for one key are alternatives."""
    wanted: dict[str, list[str]] = defaultdict(list)
    for condition in conditions:
        key, equals, values = condition.partition("=")
        if not equals:
            raise SymlabError(f"--where {condition}: write KEY=VALUE, as in d=64 or d=36,64.")
        wanted[_known(key, data)] += [value.strip() for value in values.split(",")]
    kept = data.status != "unused" if "status" in data else xr.DataArray(True)
    for key, values_typed in wanted.items():
        kept = kept & xr.concat([_matches(data[key], typed) for typed in values_typed], "choice").any("choice")

    chosen = data[list(dict.fromkeys(_known(name, data) for name in variables))]
    chosen = chosen.drop_vars([name for name, values in chosen.coords.items() if not values.ndim])
    order = list(dict.fromkeys([*max((data[name].dims for name in chosen), key=len), *chosen.dims, *kept.dims]))
    frame = chosen.assign(kept=kept.drop_vars(set(kept.coords) - set(kept.dims))).to_dataframe(order).reset_index()
    frame = frame[frame.pop("kept")]
    if "point" in frame:  # Curves are padded.
        frame = frame.dropna(subset=[name for name in chosen if "point" in chosen[name].dims], how="all")
    return frame[[*(name for name in frame if name not in chosen.data_vars), *chosen.data_vars]]


def aggregated(frame: pd.DataFrame, variables: list[str], how: str) -> pd.DataFrame:
    """Over seeds. A censored run counts as +inf, and a pending or failed one makes the result NaN."""
    if "seed" not in frame:
        raise SymlabError("--aggregate works over seeds, and this group has none.")
    numbers = [name for name in variables if frame[name].dtype.kind in "fiub"]
    keys = [name for name in frame if name not in (*variables, "seed")]
    statuses = sorted(frame["status"].unique()) if "status" in frame else []
    rows = [
        dict(zip(keys, labels, strict=True))
        | {f"{how}_{name}": AGGREGATES[how](part[name].to_numpy(float)) for name in numbers}  # type: ignore[operator]
        | {"seeds": len(part)}
        | {status: int((part["status"] == status).sum()) for status in statuses}
        for labels, part in frame.groupby(keys, sort=False, dropna=False)
    ]
    return pd.DataFrame(rows)


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) < 1e15
        return None if math.isnan(value) else str(value) if math.isinf(value) else int(value) if whole else value
    return value


def print_rows(frame: pd.DataFrame, form: str) -> None:
    header = list(map(str, frame))
    rows = [[_plain(value) for value in row] for row in frame.itertuples(index=False)]
    if form == "json":
        print(json.dumps([dict(zip(header, row, strict=True)) for row in rows], indent=1))
    elif form == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows([header, *(map(spreadsheet_text, row) for row in rows)])
    else:
        cells = ([f"{v:.6g}" if isinstance(v, float) else "-" if v is None else str(v) for v in row] for row in rows)
        print_table(None, header, cells)
