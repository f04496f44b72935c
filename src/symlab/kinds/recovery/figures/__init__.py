"""The figures of a recovery study, by the analysis that they show."""

from collections.abc import Iterator

from ....store.cubes import Cube
from ...drawing import Drawing
from ..settings import Study
from . import coverage, dynamics, leaps, open_questions, rates, scaling, selection, sizes, trajectories

_FIGURES = {
    "scaling": (scaling.draw, trajectories.draw),
    "identity": (dynamics.identity,),
    "race": (dynamics.race,),
    "phases": (dynamics.phases, dynamics.against_flow),
    "quadratic": (sizes.quadratic,),
    "rank": (sizes.rank,),
    "escape": (sizes.escape,),
    "tuned_rate": (rates.draw,),
    "coverage": (coverage.draw,),
    "selection": (selection.draw,),
    "starts": (selection.starts,),
    "leap_error": (leaps.error,),
    "local_slope": (leaps.local_slope,),
    "high_rank": (open_questions.high_rank,),
    "partial": (open_questions.partial,),
    "squared": (open_questions.squared,),
    "strong": (open_questions.strong,),
    "two_notions": (open_questions.two_notions,),
}


def draw(study: Study, cube: Cube) -> Iterator[Drawing]:
    for name in study.analyses:
        if name == "scaling" or name in cube:
            for figures in _FIGURES.get(name, ()):
                yield from figures(study, cube)
