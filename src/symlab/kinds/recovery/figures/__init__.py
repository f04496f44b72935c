"""The figures of a recovery study."""

from . import coverage, dynamics, leaps, open_questions, rates, scaling, selection, sizes, trajectories

__all__ = ["coverage", "dynamics", "leaps", "open_questions", "rates", "scaling", "selection", "sizes", "trajectories"]
