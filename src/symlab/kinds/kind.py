"""What the pipeline knows of a kind of study."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from ..config.sections import key_of
from ..config.values import BadValueError, choice
from ..errors import SettingsError
from ..store.runs import Run
from ..store.shards import Record
from .computation import Computation
from .shipped import KINDS
from .stacking import OutcomeOf
from .study import Study, kind_names

if TYPE_CHECKING:
    from ..store.cubes import Cube

Own = TypeVar("Own", bound=Study)
Given = TypeVar("Given", bound=Study, contravariant=True)


class Compute(Protocol):
    def start(self, run: Run, inputs: list[Record], saved: Record | None, /) -> Computation:
        """Begin a run or one of its inputs, or carry on from a saved state."""


class Layout(Protocol[Given]):
    def assemble(self, study: Given, outcome_of: OutcomeOf, /) -> "Cube": ...

    def describe(self, record: Record, /) -> list[dict[str, Any]]:
        """A run's rows in the table of all runs."""


class Reuse(Protocol):
    def may_stand_in(self, stored: dict[str, Any], run: Run, /) -> bool:
        """Whether a stored run with these settings, and with the same label, may know something of this run."""

    def standing_in(self, record: Record, run: Run, /) -> Record | None:
        """What this run would have recorded so far, if that record tells."""


def _by_folder(run: Run) -> str:
    return f"{'data' if run.is_input else 'experiments'}/{run.kind}/{run.label.split('/')[2]}"


@dataclass(frozen=True)
class Kind(Generic[Own]):
    """Its parts are modules that are imported `lazily`, each only in the stage that needs it."""

    name: str
    study: type[Own]
    versions: Mapping[str, int]  # one for each way to compute a run
    compute: Compute
    cube: Layout[Own]
    order: int  # its place in the report
    unit: str | None = None  # what a run's progress counts, if that is worth showing
    job_label: Callable[[Run], str] = _by_folder  # runs with one label may share a job; a rule reads it as wildcards
    # Names for the sets of stored runs whose times calibrate a run's forecast, from the narrowest to the widest.
    timed_with: Callable[[Run], list[str]] = lambda _: []
    cheap_inputs: bool = False  # whether one job on the driver's machine can make all the inputs with one label
    version_check: Callable[[Run], bool] | None = None  # for a kind with several versions
    reuse: Reuse | None = None
    warm_up: Callable[[Run], None] | None = None  # loads more of what a run needs than `compute` imports
    topic: str = ""  # heads its part of the report
    arxiv: str = ""  # the paper that it tests

    def prepare(self, run: Run) -> None:
        """Import what it takes to compute a run."""
        _ = self.compute.start
        if self.warm_up:
            self.warm_up(run)

    def is_current(self, run: Run) -> bool:
        """Whether this symlab would compute a stored run the same way."""
        return self.version_check(run) if self.version_check else run.version == self.versions[self.name]


@cache
def kind_named(name: str) -> Kind[Study]:
    """A name stands for a `Kind`, or for the class of a study made of experiments."""
    found = pkgutil.resolve_name(KINDS[name])
    kind: Kind[Study] = found if isinstance(found, Kind) else found.as_kind(name)
    return kind


def _refuse_forgotten_kind(keys: set[str], where: str) -> None:
    """Refuse a study without `kind` whose keys are all those of other kinds than the default."""
    if keys <= set(kind_named("recovery").study.known_keys()):
        return
    if fitting := [name for name in kind_names() if keys <= set(kind_named(name).study.known_keys())]:
        own = sorted(keys - set(kind_named("recovery").study.known_keys()))[0]
        remedy = " or ".join(f"`kind: {name}`" for name in fitting)
        raise SettingsError(
            f"{where or 'The study'} has no `kind`, and a recovery study has no key '{own}'. Add {remedy}."
        )


def parse_study(data: Any, where: str = "") -> Study:
    keys = {key_of(key): value for key, value in data.items()} if isinstance(data, dict) else {}
    if "experiment" in keys:
        keys.setdefault("kind", "experiment")
    if "kind" not in keys:
        _refuse_forgotten_kind(set(keys), where)
    try:
        name = choice(*kind_names())(keys.get("kind", "recovery"))
    except BadValueError as error:
        raise SettingsError(f"{where}.kind = {error.value}: {error}") from None
    return kind_named(name).study.parse(data, where)
