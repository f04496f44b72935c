"""Lays a sparse-vector study out as a cube, with a group for each experiment."""

from ...experiments.study import scalar_row
from ...kinds.stacking import OutcomeOf
from ...store.cubes import Cube
from ...store.shards import Record
from .settings import SparseVectorStudy


def assemble(study: SparseVectorStudy, outcome_of: OutcomeOf) -> Cube:
    labels = {"epoch": range(max(study.synthetic.epochs, study.digits.epochs) + 1)}
    headlines = {name: ["score", "score_error", "gain"] for name in ("synthetic", "digits")}
    # Approximate: scores are estimated on a finite test set, and errors of equivariance at random points.
    return study.cube(outcome_of, exact=False, labels=labels, headlines=headlines)


def describe(record: Record) -> list[dict]:
    return [scalar_row(record)]
