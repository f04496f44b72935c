"""What every engine builds."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

if TYPE_CHECKING:
    from ..kernels.layout import Fence
    from ..model.reduction import Network


class Dynamics(Protocol):
    """An engine at work. Its path must not depend on where it pauses."""

    def advance(self, samples: float, until: float, fence: "Fence") -> float:
        """Train from `samples` until a step ends at or past `until`, or reaches the fence. Return the count."""

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        """The overlaps (s, k r), and each unit weight's length in the teacher's span (s,): NaN if it broke down."""

    def network(self) -> "Network": ...

    def save(self) -> np.ndarray: ...

    def restore(self, state: np.ndarray) -> None: ...
