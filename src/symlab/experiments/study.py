"""A study made of experiments. Each experiment is a group of its cube."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from ..config.blocks import Nested
from ..config.sections import setting
from ..config.values import MAX_RUNS, choice, flag, listed, text
from ..kinds import Computation, Kind, Study
from ..kinds.shipped import KINDS
from ..kinds.stacking import OutcomeOf
from ..lazy import lazily
from ..store.runs import Run
from ..store.shards import Record
from .grid import Experiment, cube_of
from .runs import with_inputs

if TYPE_CHECKING:
    from ..nn import devices
    from ..store.cubes import Cube
else:
    (devices,) = lazily("symlab.nn", "devices")


def some_of(options: Sequence[str], meaning: str = "The experiments to run.", *, optional: Sequence[str] = ()) -> Any:
    """A setting that lists some options, in their own order. By default it lists all but the `optional` ones."""
    if optional:
        meaning += f" Also: {', '.join(f'`{name}`' for name in optional)}."
    return setting([name for name in options if name not in optional], listed(choice(*options), options.index), meaning)


class ExperimentStudy(Nested, Study):
    """A subclass declares its keys with `setting`, and defines `lay_out` and `start`.

    It may also define `results`, `labels`, `headlines`, `completed` and `describe`, which shape what is read back.
    Until the study's cube is made, `open_study` warns, and gives the runs without `results` and `completed`.

    A `version` stands for the code in each run's identity, and `exact` says that the results have no sampling error.
    A budget that is smaller than a stored run's is answered by that run, and `results` may cut a curve back to it.
    """

    version: ClassVar[int] = 0
    """It stands for the code in each run's identity. Raise it whenever an edit changes the numbers."""
    exact: ClassVar[bool] = False
    """Whether the results are free of sampling error."""
    topic: ClassVar[str] = ""
    """The heading of its part of the report."""
    arxiv: ClassVar[str] = ""
    """The paper that it tests."""
    own_analyses: ClassVar[str] = "symlab.estimates.overview:fit"
    """Where the analyses are that each of its studies gets."""
    precision_on_device: ClassVar[str] = "float32"

    device: str = setting(
        "cpu", lambda value: text(value).strip().lower(), "The torch device that trains, such as `cuda`."
    )

    def lay_out(self) -> dict[str, Experiment]:
        """The study's experiments, by the names of their groups. The root group is called ""."""
        raise NotImplementedError(f"{type(self).__name__} must define lay_out(self).")

    @staticmethod
    def start(run: Run, inputs: list[Record], saved: Record | None, /) -> Computation:
        """Begin a run, or carry on from its `saved` state. `inputs` has the record of each of its `needs`."""
        raise NotImplementedError("The study's class must define start(run, inputs, saved).")

    @staticmethod
    def results(run: Run, record: Record, /) -> dict:
        """What a record puts in the cube, as {name: (axes, values)}. Its status defaults to done."""
        diverged = "diverged" in record.arrays and record["diverged"].any()
        return record.arrays | {"status": ((), "diverged" if diverged else "done")}

    def labels(self) -> Mapping[str, Sequence[Any] | np.ndarray]:
        """Labels for the axes of the runs' own arrays. Each is cut to the length that its axis has in a group."""
        return {}

    def headlines(self) -> Mapping[str, list[str]]:
        """The variables that `symlab query` shows of each group. Otherwise it shows all that are single numbers."""
        return {}

    @staticmethod
    def completed(cube: "Cube", /) -> "Cube":
        """The cube, with any variables that depend on a run's cell as well as on its record."""
        return cube

    @classmethod
    def describe(cls, record: Record, /) -> list[dict[str, Any]]:
        """A run's row in the table of all runs: its settings, and its single numbers as far as it went."""
        run = Run.from_json(record.attrs["run"] | {"budget": record.attrs["progress"]})
        results = cls.results(run, record).items()
        return [run.settings | {name: np.asarray(value).item() for name, (axes, value) in results if not axes}]

    def analysis_references(self) -> list[Any]:
        return [self.own_analyses, *super().analysis_references()]

    @property
    def groups_of_runs(self) -> list[str]:
        return list(self.groups)

    @property
    def dimensions(self) -> dict[str, list[Any]]:
        return {name: labels for experiment in self.groups.values() for name, labels in experiment.axes.items()}

    @property
    def run_options(self) -> dict[str, Any]:
        """The `options` for a run that trains."""
        return {"device": self.device}

    @classmethod
    def as_kind(cls, name: str) -> Kind[Self]:
        parts: Any = cls
        versions, order = {name: cls.version}, list(KINDS).index(name)
        about: dict[str, Any] = {"order": order, "topic": cls.topic, "arxiv": cls.arxiv}
        return Kind(name, cls, versions, parts, parts, timed_with=cls._timed_with, **about)

    @staticmethod
    def _timed_with(run: Run) -> list[str]:
        return [run.label.rpartition("/")[0], "all"]

    def _owned(self, run: Run) -> Run:
        return replace(run, kind=self.kind, version=self.version, label=run.label.replace("/", f"/{self.kind}/", 1))

    @cached_property
    def groups(self) -> dict[str, Experiment]:
        """The experiments, with their runs as they are stored."""
        owned = with_inputs(self._owned)
        return {name: experiment.changed(owned) for name, experiment in self.lay_out().items()}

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

    def assemble(self, outcome_of: OutcomeOf) -> "Cube":
        cube = cube_of(self.groups, outcome_of, self.results, self.labels(), self.headlines(), exact=self.exact)
        return self.completed(cube)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        cells = sum(math.prod(experiment.shape) for experiment in self.groups.values())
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
    """A study whose models train by epochs. A run with the setting `epochs` and its `run_options` keeps its model."""

    keep_models: bool = setting(True, flag, "Store each trained model, so that it loads and more epochs continue it.")

    @property
    def run_options(self) -> dict[str, Any]:
        return super().run_options | ({"kept_by": "epochs"} if self.keep_models else {})
