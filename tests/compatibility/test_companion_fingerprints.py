"""The companion studies' numbers may change only with their versions. Add rows here with each new version."""

import numpy as np
import pytest

from symlab.kinds import parse_study
from symlab.upkeep.verification import recompute

VECTORS = {"untrained_seeds": 1, "epochs": 1, "digit_epochs": 1, "n": 12, "d": 3, "digit_d": 3, "sides": 14}
VECTORS |= dict.fromkeys(("train", "validation", "test", "digit_train", "digit_validation", "digit_test"), 20)
# A prediction epoch is one step here, and its loss is taken before that step: one epoch would show no training.
ZOOS = {"networks": 50, "sine_networks": 50, "sine_side": 7, "sine_steps": 3, "epochs": 3, "sine_epochs": 1}
ZOOS |= {"dense_width": 3, "conv_width": 2, "architectures": "conv", "scales": 10, "starts": "independent"}
ZOOS |= {"magep_channels": [2, 2], "sine_channels": [2, 2]}
CASES = {
    "landscape": ({"experiments": "relaxation", "relaxation_steps": 200}, "eq_err"),
    "hardness": ({"experiments": "fixed", "fixed_steps": 100, "gnn_n": 5, "cnn_n": 6, "rate": 1e-4}, "train_mse"),
    "sparse_vector samplers": (
        VECTORS | {"experiments": "synthetic", "estimators": "sos1", "covariances": "random"},
        "score",
    ),
    "sparse_vector digits": (VECTORS | {"experiments": "digits", "estimators": "ones"}, "score"),
    "sparse_vector estimators": (
        VECTORS | {"experiments": "synthetic", "schemes": "bg", "covariances": "diagonal"},
        "score",
    ),
    "weight_space prediction": (ZOOS | {"experiments": "rescaling"}, "train_loss"),
    "weight_space classification": (ZOOS | {"experiments": "classification"}, "train_loss"),
}
STORED = {
    ("landscape", 1): [0.000576851, 2.597e-05, 0.0],
    ("hardness", 1): [1.0003, 1.02077, 0.977254, 0.835186],
    ("sparse_vector samplers", 1): [0.704254, 0.888834, 0.390976, 0.704706, 0.687256],
    ("sparse_vector digits", 1): [0.958153, 0.563419, 0.630235, 0.721104],
    ("sparse_vector estimators", 1): [0.883966, 0.883966, 0.383769, 0.387412, 0.379222, 0.228672],
    ("weight_space prediction", 1): [0.62573, 0.631698, 0.648035, 0.627887, 0.629223],
    ("weight_space classification", 1): [2.29165, 2.29704, 2.284, 2.32557, 2.30661, 2.32676],
}


def numbers(case):
    settings, variable = CASES[case]
    runs = parse_study({"kind": case.split()[0], "seeds": 1} | settings).runs()
    inputs = {key: recompute(need) for key, need in {need.hash: need for run in runs for need in run.needs}.items()}
    records = (recompute(run, [inputs[need.hash] for need in run.needs]) for run in runs)
    return runs[0].version, [float(np.ravel(record[variable])[-1]) for record in records]


@pytest.mark.parametrize("case", CASES)
def test_numbers_change_only_with_a_new_version(case):
    version, found = numbers(case)
    # The tolerance is for other CPUs, which round differently.
    assert found == pytest.approx(STORED[case, version], rel=1e-3, abs=1e-9)
