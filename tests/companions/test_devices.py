"""Every companion training on a device that is not the CPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from elsewhere import DEVICE, at_work, elsewhere, stand_in_and_gpu

from symlab import SettingsError
from symlab.kinds import kind_named, parse_study, record_of
from symlab.pipeline.sweep import Task
from symlab.project import Jobs
from symlab.studies.weight_space import zoos
from symlab.upkeep.verification import recompute

SINES = {"networks": 50, "side": 7, "steps": 2, "channels": 2, "frequencies": 2, "batch": 18, "epochs": 1}
SINES |= {"starts": "shared"}
PREDICTION = {"networks": 50, "dense_width": 2, "conv_width": 2, "epochs": 2, "head": 4, "magep_channels": [2, 2]}
STUDIES = {
    "landscape": {"experiments": ["basins", "relaxation"], "basins": {"grid": 2, "steps": 3}, "relaxation_steps": 20},
    "hardness": {
        "experiments": ["fixed", "polynomials"],
        "fixed": {"steps": 200, "gnn_n": 4, "cnn_n": 4},
        "polynomials": {"n": 5, "degrees": 3, "samples": 500, "steps": 200, "batch": 4},
    },
    "sparse_vector": {
        "experiments": "synthetic",
        "synthetic": {"schemes": "bg", "covariances": "random", "n": 8, "train": 20, "test": 9, "epochs": 2},
    },
    "weight_space": {
        "experiments": ["rescaling", "classification", "editing"],
        "prediction": PREDICTION | {"models": ["magep", "monomial", "np", "hnp", "statnn", "flat"]},
        "rescaling": {"architectures": "conv", "scales": 10},
        "classification": SINES | {"models": "magep_cosines", "dropout": 0.1},
        "editing": SINES | {"models": ["magep", "hnp"]},
    },
}


def placed_runs(kind, device):
    runs = parse_study({"kind": kind, "seeds": 1, "device": device} | STUDIES[kind]).runs()
    return list({run.label.split("/")[2]: run for run in runs if run.device == device}.values())


def advanced(run, inputs, saved=None, times=10**9):
    computation = kind_named(run.kind).compute.start(run, inputs, saved)
    while not computation.done and (times := times - 1) >= 0:
        computation.advance()
    return record_of(run, computation, cpu_seconds=0)


def assert_close(found, expected):
    assert found.arrays.keys() == expected.arrays.keys()
    for name in found.arrays:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-3, atol=1e-4, err_msg=name)


@stand_in_and_gpu(pytest.mark.slow)
@pytest.mark.parametrize("kind", STUDIES)
def test_a_training_leaves_nothing_on_the_cpu_and_its_checkpoint_moves_both_ways(kind, device):
    runs = placed_runs(kind, device)
    made = {key: recompute(need) for key, need in {need.hash: need for run in runs for need in run.needs}.items()}
    for run in runs:
        inputs, at_home = [made[need.hash] for need in run.needs], replace(run, options={})
        expected, begun = advanced(at_home, inputs), advanced(at_home, inputs, times=1)
        with at_work(device, 10):
            ended_there, begun_there = advanced(run, inputs, begun), advanced(run, inputs, times=1)
        if device == DEVICE or not run.settings.get("dropout"):  # A GPU draws other masks.
            assert_close(ended_there, expected)
            assert_close(advanced(at_home, inputs, begun_there), expected)
        if device != DEVICE:
            np.testing.assert_equal(advanced(run, inputs, begun_there).arrays, advanced(run, inputs).arrays)


@stand_in_and_gpu(pytest.mark.slow)
def test_so_does_making_a_zoo(monkeypatch, device):
    monkeypatch.setattr(zoos, "MOST_STEPS", 21)
    needs = {need.hash: need for run in placed_runs("weight_space", device) for need in run.needs}
    assert len(needs) == 2
    for need in needs.values():
        with at_work(device, 10):
            found = advanced(need, [])
        assert_close(found, recompute(need))


def test_the_stand_in_notices_a_tensor_left_behind():
    with elsewhere():
        there = torch.ones(3).to(DEVICE)
        assert (2 * there).sum().item() == 6
        for mistake in (lambda: there + torch.ones(3), there.numpy):
            with pytest.raises(AssertionError):
                mistake()


@pytest.mark.parametrize("kind", STUDIES)
def test_a_device_asks_for_a_gpu_and_changes_no_hash(kind):
    runs = placed_runs(kind, "cuda")
    assert all(Task.of([run], Jobs()).gpus == 1 for run in runs)
    assert [run.hash for run in runs] == [run.hash for run in placed_runs(kind, DEVICE)]
    precision = "float64" if kind == "landscape" else "float32"
    with pytest.raises(SettingsError, match=f"device = cuda:99: torch cannot use {precision}"):
        parse_study({"kind": kind, "device": " CUDA:99"}).check_machine()


def test_a_dry_run_forecasts_for_a_device_that_this_machine_lacks(lab):
    lab.write(studies={"own": {"kind": "hardness", "device": "cuda:99"}})
    dry = lab.symlab("run", "--dry-run")
    assert "Predicted" in dry.stdout and "own cannot run on this machine" in dry.stderr
    assert "device = cuda:99" in lab.symlab("run", status=1).stderr and not lab.shards()
