"""What is estimated from a recovery cube. Each analysis but `scaling` stores its estimates in a group of its name."""

from . import (
    coverage,
    escape,
    identity,
    leap_error,
    learning,
    local_slope,
    open_questions,
    phases,
    powers,
    quadratic,
    rank,
    runs,
    scaling,
    selection,
    tuned_rate,
)

__all__ = [
    "coverage",
    "escape",
    "identity",
    "leap_error",
    "learning",
    "local_slope",
    "open_questions",
    "phases",
    "powers",
    "quadratic",
    "rank",
    "runs",
    "scaling",
    "selection",
    "tuned_rate",
]
