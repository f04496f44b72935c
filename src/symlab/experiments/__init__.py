"""What a study with experiments of its own is built from. docs/code.md shows how.

Planning a sweep imports this package, so it loads neither torch nor xarray. Its module `training` has what needs torch,
and its module `digits` has real digits.
"""

from ..config.blocks import block, flat
from ..config.sections import Section, setting
from ..config.values import (
    BadValueError,
    among,
    as_list,
    choice,
    flag,
    listed,
    multiple_of,
    number,
    seed_list,
    text,
    whole,
)
from ..config.values import seeds as parse_seeds
from ..kinds.computation import Computation, Finished
from ..lazy import deferred
from ..store.runs import Run
from ..store.shards import Record
from .files import data_file, unchanged
from .grid import Experiment
from .runs import new_run
from .study import EpochStudy, ExperimentStudy, some_of

__all__ = [
    "BadValueError",
    "Computation",
    "EpochStudy",
    "Experiment",
    "ExperimentStudy",
    "Finished",
    "Record",
    "Run",
    "Section",
    "among",
    "as_list",
    "block",
    "choice",
    "data_file",
    "deferred",
    "flag",
    "flat",
    "listed",
    "multiple_of",
    "new_run",
    "number",
    "parse_seeds",
    "seed_list",
    "setting",
    "some_of",
    "text",
    "unchanged",
    "whole",
]
