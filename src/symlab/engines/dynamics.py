"""What every engine builds."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

import numpy as np

if TYPE_CHECKING:
    from ..kernels.layout import Fence
    from ..model.reduction import Network


class Goal(NamedTuple):
    """The arguments of `Dynamics.advance`."""

    samples: float
    until: float
    fence: "Fence"


class Dynamics(Protocol):
    """An engine at work. Its path must not depend on where it pauses."""

    def advance(self, samples: float, until: float, fence: "Fence") -> float:
        """Train from `samples` until a step ends at or past `until`, or reaches the fence. Return the count."""

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        """The overlaps (s, k r), and each unit weight's length in the teacher's span (s,): NaN if it broke down."""

    def network(self) -> "Network": ...

    def save(self) -> np.ndarray: ...

    def restore(self, state: np.ndarray) -> None: ...


class Company(Hashable, Protocol):
    @property
    def lanes(self) -> int: ...


class Lane(Dynamics, Protocol):
    """An engine that trains as many runs at once as it has lanes, if their `company` is equal."""

    @property
    def company(self) -> Company: ...

    def advance_beside(self, others: Sequence[Self], goals: Sequence[Goal]) -> tuple[list[int], list[bool]]:
        """Train it and the others until one reaches its goal. Return their counts, and which of them have."""
