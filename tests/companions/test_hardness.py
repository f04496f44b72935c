import math

import numpy as np
import pytest
import torch
from scipy import stats

from symlab import SettingsError
from symlab.kinds import parse_study
from symlab.nn.invariant_students import InvariantCNN, InvariantGNN, initialise
from symlab.nn.invariant_targets import DegreeCount, PlanarReLU, degree_probabilities, planar_relu
from symlab.store.runs import Run
from symlab.studies.hardness.compute import start
from symlab.upkeep.verification import recompute


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def test_graph_functions_ignore_the_order_of_nodes_but_not_of_rows_alone(generator):
    target, student = DegreeCount.draw(7, generator, parity=True), InvariantGNN().double()
    initialise(student, generator)
    graphs, order = target.inputs(100, generator).double(), generator.permutation(7)
    for function in (target, student):
        torch.testing.assert_close(function(graphs[:, order][:, :, order]), function(graphs), atol=1e-10, rtol=0)
        assert (function(graphs.mT) - function(graphs)).abs().max() > 1e-3


def test_cyclic_functions_ignore_shifts_but_not_swaps(generator):
    target, student = PlanarReLU.draw(9, generator, k=4).double(), InvariantCNN(9).double()
    initialise(student, generator)
    x = target.inputs(100, generator).double()
    for function in (target, student):
        torch.testing.assert_close(function(x.roll(4, -1)), function(x), atol=1e-10, rtol=0)
        assert (function(x[:, [1, 0, *range(2, 9)]]) - function(x)).abs().max() > 1e-3


def test_a_small_relu_network_computes_the_parity(generator):
    target = DegreeCount.draw(15, generator, parity=True)
    graphs = target.inputs(500, generator)
    gap = graphs.sum(-1, keepdim=True) - torch.arange(16)
    count = (((gap + 1).relu() - 2 * gap.relu() + (gap - 1).relu()) @ target.subset).sum(-1)
    assert torch.equal(count.relu() + 2 * sum((-1) ** j * (count - j).relu() for j in range(1, 15)), target(graphs))
    assert 0.25 <= degree_probabilities(15) @ target.subset.numpy() <= 0.75


@pytest.mark.parametrize(
    ("differing", "expected"), [([7], 5.628e-4), ([4], 0.2712), ([3], 0.6554), ([0, 1, 2], 0.8948)]
)
def test_correlations_of_parities(generator, differing, expected):
    first = DegreeCount.draw(15, generator, parity=True)
    second = DegreeCount((first.subset + torch.eye(16)[differing].sum(0)) % 2, parity=True)
    graphs = first.inputs(40_000, generator)
    assert (1 - 2 * degree_probabilities(15)[differing].sum()) ** 15 == pytest.approx(expected, rel=2e-4)
    products = (-1) ** (first(graphs) + second(graphs)).double()
    assert products.mean() == pytest.approx(expected, abs=4 * stats.sem(products))


@pytest.mark.parametrize(("k", "size"), [(2, 0.85250), (4, 0.34174), (6, 0.21979), (10, 0.12953)])
def test_the_planar_function_against_its_fourier_series(k, size):
    angles = torch.arange(6000, dtype=torch.float64) * 2 * math.pi / 6000
    values, j = planar_relu(torch.stack([angles.cos(), angles.sin()], -1), k), k * torch.arange(1, 2000, 2).double()
    series = 4 * k / math.pi * torch.cos(angles[:, None] * j) @ ((-1) ** (j / 2 + 1) / (j**2 - 1))
    torch.testing.assert_close(values, series, atol=1e-3, rtol=0)
    assert math.sqrt(2 * values.square().mean()) == pytest.approx(size, abs=3e-5)  # E r^2 = 2
    harmonics = torch.fft.rfft(values).abs() / len(values)
    assert harmonics[:k].max() < 1e-12 and harmonics[k] > 0.05  # So no polynomial of degree below k sees it.


def test_odd_k_is_refused():
    for key in ("k", "control_k", "fresh_k"):
        with pytest.raises(SettingsError, match=f"{key} = 5: choose an even k"):
            parse_study({"kind": "hardness", key: 5})
    with pytest.raises(ValueError, match="even k"):
        planar_relu(torch.ones(2), 3)


def fresh_runs(**settings):
    return parse_study({"kind": "hardness", "experiments": "fresh_cnn", "fresh_cnn_n": 8, "seeds": 1} | settings).runs()


def test_the_cnn_learns_a_low_order_and_not_a_high_one():
    easy, hard = (recompute(run)["test_mse"][-1] for run in fresh_runs(fresh_k=[2, 10], fresh_steps=1000))
    assert easy < 0.3 and hard > 0.9


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_training_resumes_bit_for_bit(optimiser):
    def run(steps):
        (run,) = fresh_runs(fresh_k=2, fresh_steps=steps)
        return Run.from_json(run.to_json() | {"settings": run.settings | {"optimiser": optimiser}})

    resumed = start(run(200), [], recompute(run(100)))
    resumed.advance()
    unbroken = recompute(run(200))
    for name, (_, values) in resumed.arrays().items():
        np.testing.assert_array_equal(values, unbroken[name], err_msg=name)
