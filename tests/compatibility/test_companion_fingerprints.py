"""The companion studies' numbers may change only with their versions. Add a row here with each new version."""

import pytest

from symlab.kinds import parse_study
from symlab.pipeline.verification import recompute

CASES = {
    "landscape": ({"experiments": "relaxation", "relaxation_steps": 200}, "eq_err"),
    "hardness": ({"experiments": "fixed", "fixed_steps": 100, "gnn_n": 5, "cnn_n": 6, "rate": 1e-4}, "train_mse"),
}
STORED = {("landscape", 1): [0.000576851, 2.597e-05, 0.0], ("hardness", 1): [1.0003, 1.02077, 0.977254, 0.835186]}


@pytest.mark.parametrize("kind", CASES)
def test_numbers_change_only_with_a_new_version(kind):
    settings, variable = CASES[kind]
    runs = parse_study({"kind": kind, "seeds": 1} | settings).runs()
    # The tolerance is for other CPUs, which round differently.
    assert [recompute(run)[variable][-1] for run in runs] == pytest.approx(
        STORED[kind, runs[0].version], rel=1e-3, abs=1e-9
    )
