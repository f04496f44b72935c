"""The figures of a recovery study."""

from . import coverage, dynamics, leaps, learning, open_questions, rates, scaling, selection, sizes, trajectories

__all__ = [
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
