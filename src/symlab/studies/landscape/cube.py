"""Lays a landscape study out as a cube, with a group for each experiment."""

import numpy as np

from ...experiments.study import scalar_row
from ...kinds.stacking import OutcomeOf
from ...store.cubes import Cube
from ...store.shards import Record
from .settings import RECORD_EVERY, LandscapeStudy, plane

_HEADLINES = {"basins": ["final_loss", "crossed"], "relaxation": ["distance_to_teacher", "distance_to_constraint"]}


def assemble(study: LandscapeStudy, outcome_of: OutcomeOf) -> Cube:
    labels = {
        "theta2": np.array(plane(study.basins.grid)[1]),
        "step": np.arange(0, study.relaxation.steps + 1, RECORD_EVERY),
        "space": np.array(["constrained", "free"], object),
    }
    # Exact: the loss is the population's, in closed form.
    return study.cube(outcome_of, exact=True, labels=labels, headlines=_HEADLINES)


def describe(record: Record) -> list[dict]:
    return [scalar_row(record)]
