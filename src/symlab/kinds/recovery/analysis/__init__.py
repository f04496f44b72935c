"""What is estimated from a recovery cube."""

from ....store.cubes import Cube
from ...findings import Findings
from ..settings import Study
from . import scaling
from .runs import Runs


def analyse(study: Study, cube: Cube) -> Findings:
    return scaling.analyse(Runs(study, cube[""]))
