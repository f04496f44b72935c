"""An experiment: a grid of runs, and their results as one group of a cube."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import SymlabError
from ..kinds.stacking import OutcomeOf, Position, labels_of, stack
from ..store.runs import Run
from ..store.shards import Record

if TYPE_CHECKING:
    import xarray as xr

ResultsOf = Callable[[Run, Record], dict]
_BLANKS = {"status": (object, "unused"), "run_hash": (object, ""), "exact": (bool, False)}


@dataclass(frozen=True)
class Experiment:
    """One group of a cube, with a cell for each combination of the labels of its `axes`.

    `run_at` takes one label of each axis by keyword. It gives that cell's run, or None if the cell has none.
    """

    axes: dict[str, list[Any]]
    run_at: Callable[..., Run | None]

    @property
    def shape(self) -> Position:
        return tuple(map(len, self.axes.values()))

    @cached_property
    def cells(self) -> dict[Position, Run]:
        cells = {}
        for pairs in itertools.product(*map(enumerate, self.axes.values())):
            if run := self.run_at(**{name: label for name, (_, label) in zip(self.axes, pairs, strict=True)}):
                cells[tuple(place for place, _ in pairs)] = run
        return cells

    def changed(self, change: Callable[[Run], Run]) -> "Experiment":
        """The same grid, with each run changed."""
        return Experiment(self.axes, lambda **at: (run := self.run_at(**at)) and change(run))

    def dataset(self, outcome_of: OutcomeOf, results_of: ResultsOf, *, exact: bool) -> "xr.Dataset":
        """The results of every cell. An array that has the name of its only axis holds that axis' labels."""
        import xarray as xr  # Planning and training use this class too, and start faster without it.

        results = {}
        for position, run in self.cells.items():
            values = {"run_hash": ((), run.hash), "exact": ((), exact), "cpu_seconds": ((), math.nan)}
            if isinstance(outcome := outcome_of(run), str):
                values["status"] = (), outcome
            else:
                values |= {"status": ((), "done"), "cpu_seconds": ((), outcome.attrs["cpu_seconds"])}
                values |= results_of(run, outcome)
            results[position] = values
        labels = _joined_labels(results.values())
        places = {axis: {label: place for place, label in enumerate(own)} for axis, own in labels.items()}

        columns: dict[str, tuple[tuple[str, ...], dict[Position, Any]]] = {}
        for position, values in results.items():
            for name, (axes, value) in _spread(values, places).items():
                if shared := self.axes.keys() & {name, *axes}:
                    raise SymlabError(f"`{shared.pop()}` names an axis of an experiment, and part of its results too.")
                first_axes, column = columns.setdefault(name, (axes, {}))
                if axes != first_axes:
                    raise SymlabError(f"`{name}` has the axes {first_axes} in one run, and {axes} in another.")
                column[position] = value
        variables = {
            name: ((*self.axes, *axes), stack(self.shape, column, *_BLANKS.get(name, (float, math.nan))))
            for name, (axes, column) in columns.items()
        }
        return xr.Dataset(_padded(variables), labels_of(self.axes | labels))


def cube_of(
    groups: Mapping[str, Experiment],
    outcome_of: OutcomeOf,
    results_of: ResultsOf,
    labels: Mapping[str, Any],
    headlines: Mapping[str, list[str]],
    *,
    exact: bool,
) -> dict[str, "xr.Dataset"]:
    """A group for each experiment. `labels` and `headlines` are what a study's methods of those names give."""
    import xarray as xr

    cube = {"": xr.Dataset()}
    for name, experiment in groups.items():
        group = experiment.dataset(outcome_of, results_of, exact=exact)
        own = {str(axis): list(labels[str(axis)][:size]) for axis, size in group.sizes.items() if axis in labels}
        scalars = [key for key in group if group[key].dims == group.status.dims]
        headline = headlines.get(name, [key for key in scalars if key not in ("run_hash", "cpu_seconds")])
        cube[name] = group.assign_coords(labels_of(own)).assign_attrs(headline=headline)
    return cube


def _joined_labels(results: Iterable[dict]) -> dict[str, list[Any]]:
    """Every label that some run gives each of its own axes. Where runs differ, numbers are sorted."""
    found: dict[str, dict[tuple, None]] = {}
    for values in results:
        for name, (axes, labels) in values.items():
            if axes == (name,):
                found.setdefault(name, {})[tuple(np.asarray(labels).tolist())] = None
    joined = {}
    for name, variants in found.items():
        labels = list(dict.fromkeys(itertools.chain(*variants)))
        is_text = any(isinstance(label, str) for label in labels)
        joined[name] = labels if is_text or len(variants) == 1 else sorted(labels)
    return joined


def _spread(values: dict, places: dict[str, dict[Any, int]]) -> dict:
    """One run's arrays, with each entry at its label's place among those of all runs."""
    spread = {}
    for name, (axes, value) in values.items():
        if axes == (name,):
            continue
        for index, axis in enumerate(axes):
            if axis not in places:
                continue
            if axis not in values:
                raise SymlabError(f"The axis `{axis}` has labels in some runs, and none in others.")
            wider: Any = np.full((*value.shape[:index], len(places[axis]), *value.shape[index + 1 :]), math.nan)
            wider[*[slice(None)] * index, [places[axis][label] for label in values[axis][1].tolist()]] = value
            value = wider
        spread[name] = axes, value
    return spread


def _padded(variables: dict[str, tuple[tuple[str, ...], np.ndarray]]) -> dict:
    """Variables that share an axis, each at the greatest length that any has along it."""
    sizes: dict[str, int] = {}
    for axes, values in variables.values():
        sizes |= {axis: max(size, sizes.get(axis, 0)) for axis, size in zip(axes, values.shape, strict=True)}
    padded = {}
    for name, (axes, values) in variables.items():
        lacking = [(0, sizes[axis] - size) for axis, size in zip(axes, values.shape, strict=True)]
        padded[name] = axes, np.pad(values, lacking, constant_values=math.nan) if np.any(lacking) else values
    return padded
