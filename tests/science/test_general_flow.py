"""The flow and leaps of the general model, against SGD itself."""

import numpy as np
import pytest
from general import GROUPS, SHARED, resolved

import symlab
from symlab.model.problem import unit

CASES = {
    **{name: GROUPS[name] | {"procedure": "tied"} for name in ("dihedral", "flips", "Q8")},
    "untied": {"procedure": "untied", "orbits": 2, "r": 2},
    "smaller group": {"procedure": "tied", "student_r": 2},
    "larger group": {"procedure": "tied", "student_r": 12},
    "imperfect": {"procedure": "augmented", "imperfection": 0.5, "shifts": 3},
    "readout": {"procedure": "tied", "readout_rate": 1},
    "negative readout": {"procedure": "tied", "link": "-h2+h4"},
}
SMALL_STEPS = {key: value for key, value in SHARED.items() if key != "seeds"}
SMALL_STEPS |= {"d": 120, "activation": "relu", "rate": 2e-4, "keep_overlaps": True, "error_curve": True}


@pytest.mark.parametrize("case", CASES)
def test_sgd_with_small_steps_and_leaps_both_follow_the_flow(case):
    problem = resolved(SMALL_STEPS, CASES[case]).problem()
    shared = SMALL_STEPS | CASES[case] | {"max_samples": 500_000}
    shared["start"] = unit(problem.starts + problem.directions()[:2])
    flow, *others = (symlab.simulate(**shared | way) for way in ({"engine": "flow"}, {}, {"leaps": 50_000}))
    start = symlab.simulate(**shared | {"max_samples": 1})
    movement = np.linalg.norm(flow.final_overlaps - start.final_overlaps)
    for other in others:
        assert np.linalg.norm(other.final_overlaps - flow.final_overlaps) < 0.1 * movement
        assert other.final_error == pytest.approx(flow.final_error.item(), rel=0.02)
    assert [run.exact for run in (flow, *others)] == [False, True, False]


def test_a_wide_flow_begins_with_the_papers_own():
    narrow, wide = (symlab.simulate(d=60, r=6, p=4, engine="flow", width=s, recovery="every_weight") for s in (1, 3))
    assert wide.hit_samples[0].min() == pytest.approx(narrow.recovery_samples.item(), rel=1e-5)


def test_a_readout_grows_on_once_its_weight_is_at_rest(monkeypatch):
    settings = {"p": 3, "d": 64, "r": 4, "engine": "flow", "readout_rate": 1, "recovery": "never", "error_curve": True}
    assert symlab.simulate(**settings, max_samples=1e30).status == "done"
    resting = symlab.simulate(**settings, max_samples=3e5)
    monkeypatch.setattr("symlab.engines.flow.REST_STEPS", 10**9)
    assert symlab.simulate(**settings, max_samples=3e5).final_error == pytest.approx(
        resting.final_error.item(), rel=1e-5
    )


def test_leaps_reach_a_million_dimensions():
    shared = {"d": 10**6, "r": 8, "group": "dihedral", "p": 4, "activation": "relu", "width": 2}
    flow, leaps = symlab.simulate(**shared, engine="flow"), symlab.simulate(**shared, leaps=10_000)
    assert 1e17 < flow.recovery_samples == pytest.approx(leaps.recovery_samples.item(), rel=0.2)
