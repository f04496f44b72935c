"""A run in progress, of any kind."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

from ..engines.dynamics import Company
from ..store.runs import Run, RunStore
from ..store.shards import Record

if TYPE_CHECKING:
    from torch import nn


class Computation(Protocol):
    """A run in progress. It must end the same wherever it is saved and started again."""

    @property
    def progress(self) -> float:
        """How much of its budget is spent."""

    @property
    def finished(self) -> bool:
        """Whether a larger budget would change nothing."""

    @property
    def done(self) -> bool:
        """Whether it has finished or spent its budget."""

    def advance(self) -> None:
        """Work for a fraction of a second."""

    def arrays(self) -> dict:
        """Its results so far and all that it needs to carry on, as {name: (axes, array)}."""


class Sociable(Computation, Protocol):
    """One that trains faster beside others with an equal `company`, and ends the same as it would alone."""

    @property
    def company(self) -> Company | None: ...

    def advance_beside(self, others: Sequence[Self]) -> list[bool]:
        """Work until one of them pauses. Return which have, since those must then `take_note`."""

    def take_note(self) -> None:
        """Record where it is. It may be done at any time, and must be before `done` or `arrays` is read."""


@runtime_checkable
class Trained(Protocol):
    def trained_model(self) -> "nn.Module":
        """The one whose results the run reports."""


@runtime_checkable
class Keepable(Protocol):
    def kept(self) -> tuple[int, dict]:
        """Once it is done: the length that it needed, and the arrays from which a longer training carries on."""


def record_of(run: Run, computation: Computation, **provenance: Any) -> Record:
    """A computation may have a `tolerance`: how far, relatively, another sound way to compute it can differ.

    It may also name its `kernel`, where several follow one path to rounding.
    """
    state: dict[str, Any] = {"progress": computation.progress, "finished": computation.finished}
    state |= {name: getattr(computation, name) for name in ("tolerance", "kernel") if hasattr(computation, name)}
    return RunStore.record(run, computation.arrays(), **state, **provenance)


class Finished:
    """A computation so short that it is done in one go, before this is made."""

    progress, finished, done = 0.0, True, True

    def __init__(self, arrays: dict) -> None:
        self._arrays = arrays

    def advance(self) -> None:
        """Nothing is left to do."""

    def arrays(self) -> dict:
        return self._arrays
