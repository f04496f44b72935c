"""Windows of samples solved at once, against the same samples taken one by one."""

import numpy as np
import pytest
from test_training import finished, training
from test_variations import no_fence

from symlab.engines import time_lanes
from symlab.engines.catalogue import TIME_LANES, engine_for
from symlab.engines.settings import WINDOW_SAMPLES, RunSettings
from symlab.engines.time_lanes import TimeLanes
from symlab.engines.training import Training
from symlab.kernels.lanes.layout import WINDOW
from symlab.kernels.layout import BLOCK, Fence
from symlab.model.links import Link
from symlab.model.problem import Problem

FIRST = 2 * WINDOW
END = FIRST + 3 * WINDOW
VARIED = [
    {"procedure": "untied", "noise": 0.7},
    {"procedure": "untied", "loss": "squared"},
    {"procedure": "tied", "loss": "squared", "noise": 0.3},
    {"procedure": "augmented", "loss": "squared"},
    {"procedure": "augmented", "shifts": 1},
    {"procedure": "augmented", "shifts": 3, "loss": "squared", "noise": 1},
]


@pytest.fixture(autouse=True)
def _early_windows(monkeypatch):
    monkeypatch.setattr(RunSettings, "stepwise_samples", FIRST)


def run_with(step, d, r, link, procedure, **changes):
    """`step` is the length of one sample's step, roughly, whatever the size and the link."""
    link = Link.of(link)
    rate = step * d ** (link.p / 2) / np.sqrt(d * link.terms[-1][0])
    return RunSettings(d, r, link, procedure, rate=rate, **changes)


def both(settings):
    geometry = Problem.draw(settings.d, settings.r, settings.seed).geometry()
    return TimeLanes(settings, geometry), TimeLanes(settings, geometry).stepwise


def error_and_solved(settings):
    """The largest gap between the two after a window, relative to the movement, and how many windows were solved."""
    (lanes, stepwise), fence, solved, gaps = both(settings), no_fence(settings), 0, []
    lanes.advance(0, FIRST, fence), stepwise.advance(0, FIRST, fence)
    start = stepwise.point()
    for samples in range(FIRST, END, WINDOW):
        solved += lanes.solved >= 0
        assert lanes.advance(samples, samples + WINDOW, fence) == stepwise.advance(samples, samples + WINDOW, fence)
        gaps.append(
            np.linalg.norm(lanes.stepwise.point() - stepwise.point()) / np.linalg.norm(stepwise.point() - start)
        )
    return np.max(gaps), solved


@pytest.mark.parametrize("procedure", ["tied", "untied"])
@pytest.mark.parametrize("r", [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 18, 24, 33, 64])
def test_windows_follow_the_steps_at_every_rank(procedure, r):
    for channels, link in ((1 + (r == 1), 3), (2, 2), (3, 4), (20, {1: 0.3, 2: -1, 3: 0.5}), (9, {4: 1, 6: 0.5})):
        error, solved = error_and_solved(run_with(3e-5, channels * r, r, link, procedure))
        assert error < 2e-5 and solved == 3, (channels, link)


@pytest.mark.parametrize("variation", VARIED, ids=str)
@pytest.mark.parametrize(("d", "r"), [(60, 4), (35, 5), (144, 12)])
def test_windows_follow_the_steps_under_each_variation(variation, d, r):
    error, solved = error_and_solved(run_with(3e-4, d, r, {2: 0.5, 3: 1}, **variation))
    assert error < 2e-5 and solved == 3


@pytest.mark.parametrize("procedure", ["tied", "untied"])
@pytest.mark.parametrize("link", [2, 3, 4])
def test_larger_steps_take_more_rounds_and_then_go_one_by_one(procedure, link):
    outcomes = [error_and_solved(run_with(step, 256, 4, link, procedure)) for step in np.geomspace(1e-7, 10, 17)]
    errors, solved = zip(*outcomes, strict=True)
    assert max(errors) < 2e-5 and solved[:9] == (3,) * 9 and solved[-2:] == (0, 0)


@pytest.mark.parametrize("procedure", ["tied", "untied"])
def test_without_a_correcting_round_it_is_not_sgd(procedure, monkeypatch):
    settings = run_with(3e-4, 144, 12, 4, procedure)
    assert error_and_solved(settings)[0] < 2e-5
    monkeypatch.setattr(time_lanes, "TOLERANCE", 2.0)  # The first round passes.
    assert error_and_solved(settings)[0] > 1e-4


@pytest.mark.parametrize("procedure", ["tied", "untied"])
@pytest.mark.parametrize("side", range(3))
def test_a_passage_inside_a_block_is_found_at_its_exact_sample(procedure, side):
    settings = run_with(1e-3, 64, 8, 3, procedure)
    (lanes, _), fence, path = both(settings), no_fence(settings), []
    lanes.advance(0, FIRST, fence)
    saved = lanes.save()
    for samples in range(FIRST, END + 1):
        overlaps, (length,) = lanes.observe()
        path.append([overlaps[0, 5], -overlaps[0, 2], length][side])
        lanes.advance(samples, samples + 1, fence)
    # Each new record is a passage, also those from which the path has turned back by the end of their block.
    path = np.array(path)
    records = np.flatnonzero(path == np.maximum.accumulate(path))[1:]
    assert sum(path[at] > path[at + -at % BLOCK] for at in records) > 5
    for at in records:
        lower, upper = fence.lower.copy(), fence.upper.copy()
        upper[0, 5], lower[0, 2] = path[at] if side == 0 else np.inf, -path[at] if side == 1 else -np.inf
        lanes.restore(saved)
        assert lanes.advance(FIRST, END, Fence(lower, upper, path[at] if side == 2 else np.inf)) == FIRST + at


def long_run(variation, **changes):
    settings = RunSettings(64, 4, Link.of(3), rate=0.003, seed=3, **variation, **changes)
    assert engine_for(settings) is TIME_LANES and WINDOW_SAMPLES == WINDOW
    return settings


@pytest.mark.parametrize("variation", [{"procedure": "tied"}, {"procedure": "untied"}, *VARIED[::2]], ids=str)
def test_a_path_depends_on_neither_rho_the_budget_nor_a_pause(variation):
    settings, saved = long_run(variation, rho=(0.4, 0.6)), None
    unbroken = finished(training(settings, 1e7))
    assert 4 * END < unbroken["recovery_samples"][1][1] < 1e7
    for budget in (FIRST - 1, FIRST, FIRST + 1, FIRST + BLOCK, END - 1, END, END + 77, 2 * END + 300, 1e7):
        saved = finished(training(settings, budget, saved))
    for name, (_, values) in unbroken.items():
        np.testing.assert_array_equal(saved[name][1], values, err_msg=name)
    other = finished(training(long_run(variation, rho=(0.333, 0.447, 0.6)), 1e7))
    np.testing.assert_array_equal(other["state"][1], unbroken["state"][1])


@pytest.mark.parametrize("variation", [{"procedure": "tied"}, {"procedure": "untied"}, *VARIED[::2]], ids=str)
def test_a_checkpoint_of_the_stepwise_kernel_carries_on(variation):
    settings = long_run(variation)
    stepped = finished(Training(settings, both(settings)[1], 1e7))
    resumed = training(settings, 1e7, finished(Training(settings, both(settings)[1], END + 500)))
    assert resumed.progress == END + 500
    assert finished(resumed)["recovery_samples"][1] == pytest.approx(stepped["recovery_samples"][1], rel=1e-3)
    assert resumed.dynamics.solved > 0
