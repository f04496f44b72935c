"""What the kinds of study with several experiments share. Each experiment is a group of the cube."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from ..config.blocks import Nested
from ..config.sections import setting
from ..config.values import MAX_RUNS, choice, flag, listed, text
from ..kinds.stacking import OutcomeOf, Position, labels_of, stack
from ..kinds.study import Study
from ..lazy import lazily
from ..store.runs import Cost, Run
from ..store.shards import Record

if TYPE_CHECKING:
    import xarray as xr

    from ..nn import devices
    from ..store.cubes import Cube
else:
    (devices,) = lazily("symlab.nn", "devices")

ResultsOf = Callable[[Run, Record], dict]
"""What a record puts in the cube, as {name: (axes, values)}. Its status defaults to done."""


@dataclass(frozen=True)
class Experiment:
    """One group of a cube: a run for each combination of labels, or None where there is none."""

    axes: dict[str, list[Any]]
    run_at: Callable[..., Run | None]

    @cached_property
    def cells(self) -> dict[Position, Run]:
        cells = {}
        for pairs in itertools.product(*map(enumerate, self.axes.values())):
            if run := self.run_at(**{name: label for name, (_, label) in zip(self.axes, pairs, strict=True)}):
                cells[tuple(place for place, _ in pairs)] = run
        return cells

    def dataset(self, outcome_of: OutcomeOf, results_of: ResultsOf, *, exact: bool) -> "xr.Dataset":
        import xarray as xr  # Planning and training use this class too, and start faster without it.

        columns: dict[str, tuple[tuple[str, ...], dict[Position, Any]]] = {}
        for position, run in self.cells.items():
            values = {"run_hash": ((), run.hash), "exact": ((), exact), "cpu_seconds": ((), math.nan)}
            if isinstance(outcome := outcome_of(run), str):
                values["status"] = (), outcome
            else:
                values |= {"status": ((), "done"), "cpu_seconds": ((), outcome.attrs["cpu_seconds"])}
                values |= results_of(run, outcome)
            for name, (axes, value) in values.items():
                columns.setdefault(name, (axes, {}))[1][position] = value
        shape = tuple(map(len, self.axes.values()))
        blanks = {"status": (object, "unused"), "run_hash": (object, ""), "exact": (bool, False)}
        variables = {
            name: ((*self.axes, *axes), stack(shape, cells, *blanks.get(name, (float, math.nan))))
            for name, (axes, cells) in columns.items()
        }
        return xr.Dataset(variables, labels_of(self.axes))


def some_of(options: Sequence[str], meaning: str = "The experiments to run.", *, optional: Sequence[str] = ()) -> Any:
    """A setting that lists some options, in their own order. By default it lists all but the `optional` ones."""
    if optional:
        meaning += f" Also: {', '.join(f'`{name}`' for name in optional)}."
    return setting([name for name in options if name not in optional], listed(choice(*options), options.index), meaning)


def as_recorded(_run: Run, record: Record) -> dict:
    diverged = "diverged" in record.arrays and record["diverged"]
    return record.arrays | {"status": ((), "diverged" if diverged else "done")}


class ExperimentStudy(Nested, Study):
    precision_on_device: ClassVar[str] = "float32"
    device: str = setting(
        "cpu", lambda value: text(value).strip().lower(), "The torch device that trains, such as `cuda`."
    )

    @cached_property
    def groups(self) -> dict[str, Experiment]:
        raise NotImplementedError

    @property
    def _options(self) -> dict[str, Any]:
        """The options of a training. They are no part of its identity."""
        return {"device": self.device}

    def check_machine(self) -> None:
        if self.device != "cpu":
            devices.usable_device(self.device, self.precision_on_device)

    def warnings(self) -> list[str]:
        """A warning for each block that is set, but whose defaults would give the same runs."""
        fields, warnings = type(self).model_fields, []
        values = {name: getattr(self, name) for name in fields}
        for name in self._blocks():
            default = fields[name].default
            changed = [f"{name}.{key}" for key, value in values[name] if value != getattr(default, key)]
            if changed and self.model_construct(**values | {name: default}).runs() == self.runs():
                warnings.append(f"no run of {', '.join(self.groups)} depends on {', '.join(changed)}.")
        return warnings

    def definition(self, *without: str) -> dict[str, Any]:
        return self.flattened(super().definition(*without))

    def cube(
        self,
        outcome_of: OutcomeOf,
        results_of: ResultsOf = as_recorded,
        *,
        exact: bool,
        labels: Mapping[str, Sequence[Any] | np.ndarray],
        headlines: Mapping[str, list[str]],
    ) -> "Cube":
        """A group for each experiment. `labels` are for the runs' own axes.

        `symlab query` shows a group's `headlines`, or else all its single numbers.
        """
        import xarray as xr

        cube = {"": xr.Dataset()}
        for name, experiment in self.groups.items():
            group = experiment.dataset(outcome_of, results_of, exact=exact)
            sizes = {str(axis): size for axis, size in group.sizes.items()}
            own = {axis: list(labels[axis][:size]) for axis, size in sizes.items() if axis in labels}
            scalars = [key for key in group if group[key].dims == group.status.dims]
            headline = headlines.get(name, [key for key in scalars if key not in ("run_hash", "cpu_seconds")])
            cube[name] = group.assign_coords(labels_of(own)).assign_attrs(headline=headline)
        return cube

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        cells = sum(math.prod(map(len, experiment.axes.values())) for experiment in self.groups.values())
        if not 0 < cells <= MAX_RUNS:
            raise ValueError(
                f"it asks for {cells:,} runs. Ask for at least one, and at most the limit of {MAX_RUNS:,}."
            )
        for name, experiment in self.groups.items():
            if not all(experiment.axes.values()):
                raise ValueError(f"a list that `{name}` sweeps is empty. Give it a value, or drop the experiment.")
            if not experiment.cells:  # Laying the runs out also raises their own refusals before any work starts.
                raise ValueError(f"these settings leave no run in `{name}`. Change them, or drop the experiment.")
        return self

    def runs(self) -> list[Run]:
        runs = (run for experiment in self.groups.values() for run in experiment.cells.values())
        return list({(run.hash, run.budget): run for run in runs}.values())


class EpochStudy(ExperimentStudy):
    """A study whose models train by epochs."""

    keep_models: bool = setting(True, flag, "Store each trained model, so that it loads and more epochs continue it.")

    @property
    def _options(self) -> dict[str, Any]:
        return super()._options | ({"kept_by": "epochs"} if self.keep_models else {})


def simple_run(
    kind: str,
    version: int,
    folder: str,
    settings: dict[str, Any],
    seconds: float,
    budget: float = 0,
    disk_bytes: float = 15e3,
    *,
    named: Sequence[str] | None = None,
    megabytes: float = 600,
    needs: Sequence[Run] = (),
    options: dict[str, Any] | None = None,
    generated: bool = False,
    worst_seconds: float = 0,
    parameters: float = 0,
) -> Run:
    """A run in torch, with its settings in its path, or only the `named` ones. A `generated` one is others' input."""
    parts = []
    for key in named or settings:
        if (value := settings[key]) or key == "seed":  # Zero means "off", except for a seed.
            parts.append(value if isinstance(value, str) else f"{key}{value:g}")
    label = f"{'inputs' if generated else 'runs'}/{kind}/{folder}/{'_'.join(parts)}"
    kept = 20 * parameters if "kept_by" in (options or ()) else 0  # The last and the best model, and Adam's state.
    cost = Cost(seconds, megabytes, disk_bytes + kept)
    return Run(kind, settings, version, label, cost, budget, options or {}, (*needs,), worst_seconds)


def scalar_row(record: Record) -> dict[str, Any]:
    """A run's settings and its single numbers, for the table of all runs."""
    scalars = {name: value for name, (axes, value) in record.arrays.items() if not axes}
    return dict(record.attrs["run"]["settings"]) | {name: np.asarray(value).item() for name, value in scalars.items()}


def is_complete(group: "xr.Dataset") -> bool:
    return not group.status.isin(["pending", "failed"]).any()
