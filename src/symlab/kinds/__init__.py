"""What every kind of study has, and what the pipeline asks of it."""

from .computation import Computation, Finished, record_of
from .kind import Kind, kind_named, parse_study
from .study import FitOptions, PlotOptions, Study, kind_names

__all__ = [
    "Computation",
    "Finished",
    "FitOptions",
    "Kind",
    "PlotOptions",
    "Study",
    "kind_named",
    "kind_names",
    "parse_study",
    "record_of",
]
