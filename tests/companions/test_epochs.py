"""The training loop that the companion studies share."""

import copy
import math

import numpy as np
import pytest
import scipy.stats
import torch
import xarray as xr
from torch import nn

from symlab import Runs
from symlab.experiments.training import EpochTraining, Schedule, stream
from symlab.kinds import kind_named, parse_study
from symlab.nn.layers import mlp
from symlab.store.runs import RunStore
from symlab.store.shards import Record
from symlab.upkeep.verification import recompute


class Regression:
    examples = 12

    def __init__(self, scores=None):
        self.x = torch.randn(12, 3, generator=torch.Generator().manual_seed(0))
        self.scores, self.validated = scores, []

    def loss(self, model, picks):
        return (model(self.x[picks])[:, 0] - 5 * self.x[picks, 0]).square().mean()

    def validate(self, model):
        self.validated.append(model(self.x).numpy())
        return self.scores[len(self.validated) - 1] if self.scores else -float(self.loss(model, slice(None)))

    def test(self, model):
        return {"outputs": (("example", "output"), model(self.x).numpy())}


def fresh_model(dropout=0.0):
    torch.manual_seed(0)
    return nn.Sequential(nn.BatchNorm1d(3), *mlp(3, 8, 1, dropout=dropout))


def finish(training):
    while not training.done:
        training.advance()
    return Record(training.arrays(), {})


def test_it_follows_a_plain_loop_with_torchs_own_schedules():
    task, model = Regression(), fresh_model()
    plain = copy.deepcopy(model)
    schedule = Schedule(epochs=3, batch=4, rate=0.05, decay=0.5, warmup=5, clip=1, keep_best=False)
    result = finish(EpochTraining(model, task, schedule, 7, None))

    optimiser = torch.optim.Adam(plain.parameters(), lr=0.05)
    warmup = torch.optim.lr_scheduler.LinearLR(optimiser, start_factor=1 / 5, total_iters=4)
    decay = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.5)
    for epoch in range(3):
        for picks in stream("order", 7, epoch).permutation(12).reshape(3, 4):
            optimiser.zero_grad()
            task.loss(plain, picks).backward()
            nn.utils.clip_grad_norm_(plain.parameters(), 1)
            optimiser.step()
            warmup.step()
        decay.step()
    assert np.allclose(result["outputs"], plain.eval()(task.x).detach(), atol=1e-5)
    assert not np.allclose(result["outputs"], task.validated[0], atol=1e-2)


def test_a_run_saved_and_started_again_at_every_step_ends_the_same():
    schedule = Schedule(epochs=4, batch=5, rate=0.5, decay=0.9)
    straight = finish(EpochTraining(fresh_model(0.3), Regression(), schedule, 0, None))
    training = EpochTraining(fresh_model(0.3), Regression(), schedule, 0, None)
    while training.advance() or not training.done:
        saved = Record(training.arrays(), {"progress": training.progress})
        training = EpochTraining(fresh_model(0.3), Regression(), schedule, 0, saved)
    np.testing.assert_equal(training.arrays(), straight.arrays)


@pytest.mark.parametrize(("rate", "patience"), [(0.5, math.inf), (3, 2), (1e30, math.inf)])
def test_twenty_epochs_and_ten_more_end_as_thirty_do(rate, patience):
    def training(epochs, saved=None):
        return EpochTraining(
            fresh_model(0.3), Regression(), Schedule(epochs, 5, rate, 0.9, patience=patience), 0, saved
        )

    finish(first := training(20))
    length, state = first.kept()
    assert (length == 20) == (rate == 0.5)
    continued = training(30, Record(state, {"progress": length}))
    assert continued.progress == first.progress
    np.testing.assert_equal(finish(continued).arrays, finish(training(30)).arrays)


SINES = {"sine_networks": 50, "sine_side": 7, "sine_steps": 2, "sine_channels": [2, 2], "sine_batch": 8, "dropout": 0.1}


@pytest.mark.parametrize(
    "settings",
    [
        {"kind": "sparse_vector", "experiments": "synthetic", "estimators": "svh", "n": 8, "train": 400, "epochs": 2},
        {"kind": "weight_space", "experiments": "classification", "sine_models": "magep", "sine_epochs": 2} | SINES,
    ],
)
def test_a_studys_run_carries_on_from_a_checkpoint_to_the_same_numbers(settings, tmp_path):
    run = parse_study(settings).runs()[0]
    start, inputs, store = kind_named(run.kind).compute.start, list(map(recompute, run.needs)), RunStore(tmp_path)
    training = start(run, inputs, None)
    for _ in range(5):
        training.advance()
    store.save_checkpoint(run, store.record(run, training.arrays(), progress=5.0, finished=False, cpu_seconds=0))
    straight, resumed = finish(training), start(run, inputs, store.furthest(run))
    assert not resumed.done and resumed.progress == 5
    np.testing.assert_equal(finish(resumed).arrays, straight.arrays)


def test_it_stops_once_patience_is_exceeded_and_tests_the_best_model():
    task = Regression([0, 1, 3, math.nan, 3, 2, 9, 9])
    result = finish(EpochTraining(fresh_model(), task, Schedule(7, 4, 0.1, patience=2), 0, None))
    assert (result["epochs_run"], result["kept_epoch"], result["diverged"]) == (5, 2, 0)
    assert np.array_equal(result["outputs"], task.validated[2])


def test_a_run_that_diverges_is_marked_and_tests_its_best_model():
    task = Regression()
    result = finish(EpochTraining(fresh_model(), task, Schedule(5, 4, 1e30, keep_best=False), 0, None))
    assert result["diverged"] and np.array_equal(result["outputs"], task.validated[0])


def test_means_have_students_interval_and_drop_no_seed():
    samples = xr.DataArray([[1.0, 2, 4, 99], [1, 2, math.nan, 3], [5, 0, 0, 0]], dims=("case", "seed"))
    asked = samples.copy(data=np.array([[1, 1, 1, 0], [1, 1, 1, 1], [1, 0, 0, 0]], bool))
    runs = Runs(xr.Dataset({"status": xr.where(asked, "done", "unused")}), confidence=0.9)
    mean, low, high = (part.values for part in runs.mean(samples).to_dataset().values())
    assert (low[0], high[0]) == pytest.approx(scipy.stats.ttest_1samp([1, 2, 4], 0).confidence_interval(0.9))
    assert np.isnan(mean[1]) and mean[2] == 5 and np.isnan(low[2])
