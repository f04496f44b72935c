"""The engines in torch on a device that is not the CPU."""

import math

import numpy as np
import pytest
import torch
from elsewhere import at_work, stand_in_and_gpu

from symlab.engines.in_torch import engine
from symlab.kernels.layout import Fence
from symlab.kinds import parse_study


class Head(torch.nn.Linear):
    def __init__(self, width):
        super().__init__(width, 1)

    def forward(self, u, lengths):
        return super().forward(u.tanh().mean(1) * lengths)


SHARED = {"d": 240, "r": 4, "link": "tanh(z)", "width": 2, "batch": 4, "noise": 0.1, "step_size": 0.1, "bias": True}
SHARED |= {"readout_rate": 1, "covariance": "1 + (j > 2)", "max_samples": 16, "seeds": 1}


@pytest.mark.filterwarnings("ignore:.*to a meta parameter")  # These hold numbers.
@stand_in_and_gpu()
@pytest.mark.parametrize("build", [engine.literal, engine.without_inputs])
@pytest.mark.parametrize(
    "case",
    [
        {"procedure": "augmented", "shifts": 2, "activation": "relu", "student_support": 2, "optimiser": "muon"},
        {"procedure": "tied", "head": Head, "optimiser": "torch.optim:RMSprop", "loss": "logistic"},
    ],
)
def test_a_run_leaves_nothing_on_the_cpu_and_its_state_moves_both_ways(case, build, device):
    run, far = parse_study(SHARED | case).combinations[0].settings, np.full((2, 4), math.inf)
    at_home, fence = build(run, run.problem()), Fence(-far, far, math.inf)
    at_home.advance(0, 8, fence)
    with at_work(device, 100):
        away = build(run, run.problem(), device)
        away.restore(at_home.save())
        away.advance(8, 16, fence)
        state, weights = away.save(), away.network().weights
    at_home.advance(8, 16, fence)
    np.testing.assert_allclose(state, at_home.save(), atol=1e-10)
    np.testing.assert_allclose(weights, at_home.network().weights, atol=1e-10)
