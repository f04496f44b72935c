"""Lays a weight-space study out as a cube, with a group for each experiment."""

from typing import Any

from ...experiments.study import scalar_row
from ...kinds.stacking import OutcomeOf
from ...store.cubes import Cube
from ...store.shards import Record
from .settings import LEVELS, WeightSpaceStudy


def assemble(study: WeightSpaceStudy, outcome_of: OutcomeOf) -> Cube:
    labels: dict[str, Any] = {f"test_{axis}": levels for axis, levels in LEVELS.values()}
    labels["epoch"] = range(max(study.prediction.epochs, study.classification.epochs, study.editing.epochs) + 1)
    headlines = {name: ["tau", "change"] for name in LEVELS} | {
        "classification": ["accuracy", "change"],
        "editing": ["error", "change"],
    }
    # Approximate: scores are estimated on a finite test set, and errors of symmetry at random points.
    cube = study.cube(outcome_of, exact=False, labels=labels, headlines=headlines)
    for name, (axis, _) in LEVELS.items():
        if name in cube and "tested_tau" in (group := cube[name]):
            tau = group.tested_tau.sel({f"test_{axis}": group[axis]}).drop_vars(f"test_{axis}")
            group["tau"] = tau.transpose(*group.status.dims)
    return cube


def describe(record: Record) -> list[dict]:
    row = scalar_row(record)
    if row["experiment"] in LEVELS:
        axis, levels = LEVELS[row["experiment"]]
        row["tau"] = record["tested_tau"][levels.index(row[axis])].item()
    return [row]
