"""The figures of a recovery study."""

from . import (
    beyond,
    coverage,
    dynamics,
    leaps,
    learning,
    open_questions,
    rates,
    scaling,
    selection,
    sizes,
    trajectories,
)

__all__ = [
    "beyond",
    "coverage",
    "dynamics",
    "leaps",
    "learning",
    "open_questions",
    "rates",
    "scaling",
    "selection",
    "sizes",
    "trajectories",
]
