"""Cubes as rows: filtered, aggregated over seeds, and printed."""

import csv
import difflib
import json
import math
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TextIO

import numpy as np
import pandas as pd
import xarray as xr

from ..config.values import BadValueError, exactly, parse_number, suggestion
from ..errors import SymlabError
from ..kinds.stacking import WORDS
from ..report.text import latex_table, spreadsheet_text
from ..terminal import print_table

AGGREGATES = {"median": np.median, "mean": np.mean, "min": np.min, "max": np.max}
_VALUES_LISTED = 20


def _known(name: str, studies: Iterable[xr.Dataset]) -> str:
    names = dict.fromkeys(str(key) for data in studies for key in data.variables)
    key = name.strip() if name.strip() in names else name.strip().lower()
    if key not in names:
        raise SymlabError(f"There is no setting or variable '{name}'. {suggestion(key, names)}")
    return key


def _matches(values: xr.DataArray, typed: str) -> xr.DataArray:
    if values.dtype.kind not in "fiu":
        return values.copy(data=np.char.lower(values.values.astype(str)) == typed.lower())
    try:
        return values == (math.inf if typed.lower() == "inf" else parse_number(typed))
    except BadValueError as error:
        raise SymlabError(f"--where {values.name}={typed}: {error}") from None


def _check_value(key: str, typed: str, columns: list[xr.DataArray]) -> None:
    """A status that no run has is a fair question. Any other value must be there."""
    words = ("true", "false") if columns[0].dtype == bool and key not in columns[0].coords else WORDS.get(key, ())
    if typed.lower() in words or any(_matches(column, typed).any() for column in columns):
        return
    stored = {value for column in columns for value in np.unique(column).tolist() if value == value and value != ""}
    if columns[0].dtype.kind in "fiu":
        number = sys.float_info.max if typed.lower() == "inf" else parse_number(typed)
        close = sorted(stored, key=lambda value: (abs(value - number), -value))[:_VALUES_LISTED]
    else:
        close = difflib.get_close_matches(typed.lower(), list(map(str, stored | set(words))), _VALUES_LISTED, cutoff=0)
    listed = ", ".join(map(exactly, sorted(close))) + (", and more" if len(stored) > _VALUES_LISTED else "")
    hint = f"Did you mean {exactly(close[0])}? It has {listed}." if close else "It has none at all."
    raise SymlabError(f"--where {key}={typed}: there is no such value. {hint}")


def conditions_on(studies: Collection[xr.Dataset], conditions: list[str]) -> dict[str, list[str]]:
    """The values that each key may take."""
    wanted: dict[str, list[str]] = defaultdict(list)
    for condition in conditions:
        typed_key, equals, values = condition.partition("=")
        if not equals:
            raise SymlabError(f"--where {condition}: write KEY=VALUE, as in d=64 or d=36,64.")
        key = _known(typed_key, studies)
        for value in map(str.strip, values.split(",")):
            _check_value(key, value, [data[key] for data in studies if key in data.variables])
            wanted[key].append(value)
    return wanted


def variables_of(studies: Collection[xr.Dataset], show: list[str], default: Iterable[str]) -> list[str]:
    """The variables that were asked for, or else the default ones, and what must always stand beside them."""
    names = [_known(name, studies) for typed in show for name in typed.split(",")]
    names = [name for name in names if any(name in data.data_vars for data in studies)] or list(default)
    names = list(dict.fromkeys([*names, "status", "exact"]))
    return [name for name in names if any(name in data.data_vars for data in studies)]


def settings_shown(studies: Collection[xr.Dataset], show: list[str]) -> set[str]:
    names = {_known(name, studies) for typed in show for name in typed.split(",")}
    return {name for name in names if any(name in data.coords for data in studies)}


def _rows(
    data: xr.Dataset, variables: list[str], wanted: dict[str, list[str]], settings: set[str], shown: Collection[str]
) -> pd.DataFrame:
    kept = data.status != "unused" if "status" in data else xr.DataArray(True)
    for key, values in wanted.items():
        choices = [_matches(data[key], typed) for typed in values] if key in data.variables else [xr.DataArray(False)]
        kept = kept & xr.concat(choices, "_choice").any("_choice")
    chosen = data[[name for name in variables if name in data]]
    chosen = chosen.assign_coords({name: data[name] for name in shown if name in data.coords})
    chosen = chosen.drop_vars([name for name, v in chosen.coords.items() if not v.ndim and name not in settings])
    order = list(
        dict.fromkeys([*max((data[name].dims for name in chosen), key=len, default=()), *chosen.dims, *kept.dims])
    )
    chosen = chosen.assign(_kept=kept.drop_vars(set(kept.coords) - set(kept.dims))).expand_dims("_row")
    frame = chosen.to_dataframe(["_row", *order]).reset_index().drop(columns="_row")
    frame = frame[frame.pop("_kept")]
    if "point" in frame:  # Curves are padded.
        curves = [name for name in variables if name in data and "point" in data[name].dims]
        frame = frame.dropna(subset=curves, how="all") if curves else frame
    return frame


def rows_of(
    studies: dict[str, xr.Dataset],
    variables: list[str],
    conditions: list[str],
    shown: Collection[str] = (),
    *,
    every_setting: bool = False,
) -> pd.DataFrame:
    """A row for each cell in use that meets every condition. Values given for one key are alternatives.

    A setting with one value has a column only if the studies differ in it, if it is `shown`, or with `every_setting`.
    """
    wanted = conditions_on(studies.values(), conditions)
    labels: dict[str, set] = defaultdict(set)
    for data in studies.values():
        for name, values in data.coords.items():
            labels[str(name)] |= set(map(exactly, values.values.ravel().tolist()))
    settings = {name for name, values in labels.items() if every_setting or name in shown or len(values) > 1}
    frames = {name: _rows(data, variables, wanted, settings, shown) for name, data in studies.items()}
    if len(frames) > 1:
        frames = {name: frame.assign(study=name)[["study", *frame]] for name, frame in frames.items()}
    frame = pd.concat(frames.values(), ignore_index=True)
    return frame[[*(name for name in frame if name not in variables), *variables]]


def aggregated(frame: pd.DataFrame, variables: list[str], how: str) -> pd.DataFrame:
    """Over seeds. A censored run counts as +inf, and a pending or failed one makes the result NaN."""
    if "seed" not in frame:
        raise SymlabError("--aggregate works over seeds, and this group has none.")
    numbers = [name for name in variables if frame[name].dtype.kind in "fiub"]
    if "point" in frame:
        raise SymlabError("--aggregate: the points of a curve lie at other counts for each seed. Use --group learning.")
    for name in variables:
        if name.endswith("_direction") or not (name in numbers or name in WORDS):
            raise SymlabError(f"--aggregate: {name} is a label, and has no {how}. Take it out of --show.")
    keys = [name for name in frame if name not in (*variables, "seed")]
    words = {name: sorted(set(frame[name].dropna()) - {""}) for name in variables if name in WORDS}
    rows = [
        dict(zip(keys, labels, strict=True))
        | {f"{how}_{name}": AGGREGATES[how](part[name].to_numpy(float)) for name in numbers}  # type: ignore[operator]
        | {"seeds": len(part)}
        | {word: int((part[name] == word).sum()) for name in words for word in words[name]}
        for labels, part in frame.groupby(keys, sort=False, dropna=False)
    ]
    return pd.DataFrame(rows, columns=None if rows else keys)


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) < 1e15
        return None if math.isnan(value) else str(value) if math.isinf(value) else int(value) if whole else value
    return value


def _plain_rows(frame: pd.DataFrame) -> Iterator[list[Any]]:
    return ([_plain(value) for value in row] for row in frame.itertuples(index=False))


def _as_text(column: tuple[Any, ...], *, setting: bool) -> list[str]:
    """A setting can be typed back. A result has six digits, or as many more as it takes to tell its column apart."""
    fractions = {value for value in column if isinstance(value, float)}
    numbers = fractions | {value for value in column if isinstance(value, int)}

    def written(value: Any, digits: int) -> str:
        return "-" if value is None else exactly(value) if setting or value not in fractions else f"{value:.{digits}g}"

    digits = next(n for n in range(6, 18) if len({written(value, n) for value in numbers}) == len(numbers))
    return [written(value, digits) for value in column]


def write_csv(frame: pd.DataFrame, stream: TextIO) -> None:
    rows = (map(spreadsheet_text, row) for row in _plain_rows(frame))
    csv.writer(stream, lineterminator="\n").writerows([list(frame), *rows])


def print_rows(frame: pd.DataFrame, form: str, settings: Collection[Any] = ()) -> None:
    header = list(map(str, frame))
    if form == "csv":
        write_csv(frame, sys.stdout)
    elif form == "json":
        print(json.dumps([dict(zip(header, row, strict=True)) for row in _plain_rows(frame)], indent=1))
    else:
        columns = zip(header, zip(*_plain_rows(frame), strict=True), strict=False)
        rows = zip(*(_as_text(column, setting=name in settings) for name, column in columns), strict=True)
        if form == "latex":
            print(latex_table(header, rows), end="")
        else:
            print_table(None, header, rows)
