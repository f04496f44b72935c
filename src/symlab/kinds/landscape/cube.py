"""Lays a landscape study out as a cube, with a group for each experiment."""

import numpy as np
import xarray as xr

from ...store.cubes import Cube
from ...store.shards import Record
from ..experiments import scalar_row
from ..stacking import OutcomeOf
from .settings import RECORD_EVERY, Study, plane

_HEADLINES = {"basins": ["final_loss", "crossed"], "relaxation": ["distance_to_teacher", "distance_to_constraint"]}


def assemble(study: Study, outcome_of: OutcomeOf) -> Cube:
    labels = {
        "theta2": np.array(plane(study.grid)[1]),
        "step": np.arange(0, study.relaxation_steps + 1, RECORD_EVERY),
        "space": np.array(["constrained", "free"], object),
    }
    cube = {"": xr.Dataset()}
    for name, experiment in study.groups.items():
        # Exact: the loss is the population's, in closed form.
        group = experiment.dataset(outcome_of, lambda _, record: record.arrays, exact=True)
        scalars = [
            key for key in group if group[key].dims == group.status.dims and key not in ("run_hash", "cpu_seconds")
        ]
        group = group.assign_coords({axis: values for axis, values in labels.items() if axis in group.dims})
        cube[name] = group.assign_attrs(headline=_HEADLINES.get(name, scalars))
    return cube


def describe(record: Record) -> list[dict]:
    return [scalar_row(record)]
