"""Lays a hardness study out as a cube, with a group for each experiment."""

import math

import numpy as np

from ...experiments.study import scalar_row
from ...kinds.stacking import OutcomeOf
from ...store.cubes import Cube
from ...store.runs import Run
from ...store.shards import Record
from .settings import EVALUATE_EVERY, HardnessStudy

LEARNT = 0.5
"""A test error below this counts as having learnt. Chance is 1."""


def _results(steps: float, record: Record) -> dict:
    """What a run had recorded after some steps, even if its shard went further. One that ended keeps its errors."""
    if "recovered" in record.arrays:
        status = "recovered" if record["recovered"] else "censored"
        return {"final_test_mse": record.arrays["final_test_mse"], "status": ((), status)}
    points = int(steps) // EVALUATE_EVERY + 1
    train, test = (np.pad(record[name], (0, points), "edge")[:points] for name in ("train_mse", "test_mse"))
    learnt = test < LEARNT
    return {name: array for name, array in record.arrays.items() if name != "state"} | {
        "train_mse": (("step",), train),
        "test_mse": (("step",), test),
        "final_test_mse": ((), test[-1]),
        "best_test_mse": ((), test.min()),
        "learnt_step": ((), float(EVALUATE_EVERY * learnt.argmax()) if learnt.any() else math.inf),
        "status": ((), "diverged" if test[-1] == math.inf else "learnt" if learnt.any() else "censored"),
    }


def _within_budget(run: Run, record: Record) -> dict:
    results = _results(run.budget, record)
    if run.settings["target"] == "polynomial":  # Its many curves stay in the shards.
        return {name: result for name, result in results.items() if not result[0]}
    return results


def assemble(study: HardnessStudy, outcome_of: OutcomeOf) -> Cube:
    longest = max(study.fixed.steps, study.fresh.steps, study.optimisers.steps)
    labels = {"step": range(0, longest + 1, EVALUATE_EVERY)}
    headlines = {name: ["final_test_mse", "best_test_mse", "learnt_step"] for name in study.experiments}
    # Approximate: errors are estimated on a finite test set.
    return study.cube(outcome_of, _within_budget, exact=False, labels=labels, headlines=headlines)


def describe(record: Record) -> list[dict]:
    return [scalar_row(Record(_results(record.attrs["progress"], record), record.attrs))]
