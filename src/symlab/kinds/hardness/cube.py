"""Lays a hardness study out as a cube, with a group for each experiment."""

import math

import numpy as np

from ...store.cubes import Cube
from ...store.runs import Run
from ...store.shards import Record
from ..experiments import scalar_row
from ..stacking import OutcomeOf
from .settings import EVALUATE_EVERY, Study

LEARNT = 0.5
"""A test error below this counts as having learnt. Chance is 1."""


def _results(steps: float, record: Record) -> dict:
    """What a run had recorded after some steps, even if its shard went further. Errors stay +inf after divergence."""
    points = int(steps) // EVALUATE_EVERY + 1
    train, test = (np.append(record[name], np.full(points, math.inf))[:points] for name in ("train_mse", "test_mse"))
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
    return _results(run.budget, record)


def assemble(study: Study, outcome_of: OutcomeOf) -> Cube:
    longest = max(study.fixed_steps, study.fresh_steps, study.optimiser_steps)
    labels = {"step": range(0, longest + 1, EVALUATE_EVERY)}
    headlines = {name: ["final_test_mse", "best_test_mse", "learnt_step"] for name in study.experiments}
    # Approximate: errors are estimated on a finite test set.
    return study.cube(outcome_of, _within_budget, exact=False, labels=labels, headlines=headlines)


def describe(record: Record) -> list[dict]:
    return [scalar_row(Record(_results(record.attrs["progress"], record), record.attrs))]
