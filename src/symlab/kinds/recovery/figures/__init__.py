"""The figures of a recovery study."""

from collections.abc import Iterator

from ....store.cubes import Cube
from ...drawing import Drawing
from ..settings import Study
from . import scaling, trajectories


def draw(study: Study, cube: Cube) -> Iterator[Drawing]:
    yield from scaling.draw(study, cube)
    yield from trajectories.draw(study, cube)
