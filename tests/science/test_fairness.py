"""What makes a comparison fair: equal neurons, the best rates, traps that are named, and rules that come first."""

import numpy as np
import pytest
import torch
from general import Literal, acting, matrices, resolved
from test_claims import cube_of

import symlab
from symlab.engines.training import Training, dynamics_for
from symlab.kinds import parse_study
from symlab.model.groups import Generated, Group
from symlab.model.links import Link
from symlab.model.traps import orbit_mean
from symlab.pipeline.analyses import analyse, check
from symlab.report.tallies import tallies
from symlab.studies.beyond.errors import _floor

QUATERNIONS = Generated("Q8", [[2, 3, 1, 0, 6, 7, 5, 4], [4, 5, 7, 6, 1, 0, 2, 3]])
TWO_TRIANGLES = Generated("apart", [[1, 2, 0, 4, 5, 3], [1, 0, 2, 3, 4, 5], [0, 1, 2, 4, 3, 5]])
GROUPS = [("cyclic", 4), ("dihedral", 8), ("dihedral", 10), ("symmetric", 24), ("symmetric", 120), ("p4", 36)]


@pytest.mark.parametrize("group", [*GROUPS, (QUATERNIONS, None), (TWO_TRIANGLES, None)], ids=str)
@pytest.mark.parametrize("p", [3, 4])
def test_the_criterion_for_a_trap_is_the_hessians(group, p):
    """With orthonormal rows at its sites, a feature is a random one in the limit of many channels."""
    elements = matrices(group := Group.of(*group))
    directions = acting(elements, torch.eye(group.sites).double().reshape(1, -1) / group.sites**0.5)[:, 0]
    mean = directions.mean(0) / directions.mean(0).norm()
    hessian = torch.autograd.functional.hessian(lambda w: ((directions @ w / w.norm()) ** p).mean(), mean)
    across = torch.linalg.eigvalsh(hessian - torch.outer(mean, mean))[-1] / (p * (directions[0] @ mean) ** p)
    assert orbit_mean(group).overlap == pytest.approx((directions[0] @ mean).item())
    assert orbit_mean(group).instability(Link.of(p)) - 1 == pytest.approx(across.item(), abs=1e-8)


def test_a_flow_at_the_mean_is_marked_as_trapped_and_its_study_says_so_beforehand():
    settings = {"group": "symmetric", "r": 120, "d": 360, "p": 3, "procedure": "tied", "engine": "flow", "rho": 0.9}
    runs = [symlab.simulate(**settings, seed=seed, keep_overlaps=True, budget_factor=1000) for seed in range(4)]
    at_the_mean = [bool(np.ptp(run.final_overlaps.values) < 0.1 < run.final_overlaps.min()) for run in runs]
    assert [run.censoring.item() == "trapped" for run in runs] == at_the_mean and any(at_the_mean)
    early = symlab.simulate(**settings, max_samples=100)
    assert early.censoring.item() == "rising"

    def warns(**changes):
        return "is a trap, at the overlap 0.45" in str(parse_study(settings | changes).warnings())

    assert warns() and warns(engine="reduced", rate="best") and not warns(rho=0.3) and not warns(p=6)


def test_neurons_set_each_students_width():
    study = {"d": 48, "r": 4, "p": 3, "neurons": 8, "step_size": "0.1 / width"}
    runs = {each.point["procedure"]: each.settings for each in parse_study(study | {"error_curve": True}).combinations}
    assert {name: (run.width, run.neurons, run.step_size) for name, run in runs.items()} == {
        "tied": (2, 8, 0.05),
        "augmented": (8, 8, 0.0125),
        "untied": (8, 8, 0.0125),
    }
    for changes, remedy in (({"neurons": 6}, "a multiple of 4"), ({"width": 2}, "Keep one")):
        with pytest.raises(symlab.SettingsError, match=remedy):
            parse_study(study | changes)


def test_a_comparison_takes_the_best_rates_unless_one_is_given():
    study = {"d": 48, "r": 4, "p": 3, "Analyses": [" Factor"]}
    assert parse_study(study).searches and not parse_study(study | {"Analyses": "scaling"}).searches
    assert not any(parse_study(study | own).searches for own in ({"rate": 1}, {"grids": [{"step_size": 0.1}]}))


def test_seeds_may_be_a_range():
    assert parse_study({"d": 8, "p": 3, "seeds": " 100 TO 102"}).seeds == [100, 101, 102]
    with pytest.raises(symlab.SettingsError, match="the first seed and then the last"):
        parse_study({"d": 8, "p": 3, "seeds": "5 to 4"})


def test_the_floor_the_asymmetric_share_and_the_self_overlap_against_their_definitions():
    shared = {"link": "abs", "d": 24, "r": 2, "activation": "relu", "asymmetry": True}
    run, x = resolved(shared, procedure="augmented"), torch.tensor(np.random.default_rng(0).normal(size=(200_000, 24)))
    literal, state = Literal(run, run.problem()), Training(run, dynamics_for(run, run.problem()), 1)._state()
    f, copies = literal.f(x).detach(), acting(literal.own, x)
    error, averaged = ((literal.y(x) - f) ** 2).mean(), torch.stack(list(map(literal.f, copies))).mean(0).detach()
    assert state.asymmetric_share() == pytest.approx(float(((f - averaged) ** 2).mean() / error), rel=0.02)
    np.testing.assert_allclose(state.self_overlaps, (acting(literal.own, literal.w) * literal.w).sum(-1).T.detach())

    larger = resolved(shared, procedure="tied", student_r=6, d=600)
    assert _floor(larger) == pytest.approx((1 - 2 / np.pi) * (1 - 2 / 6), rel=0.02)
    assert _floor(resolved(shared, procedure="tied")) == 0


def predicted(*predictions):
    settings = {"d": [64, 256, 1024], "r": 4, "procedure": ["tied", "untied"], "seeds": 30, "analyses": "scaling"}
    study, cube = cube_of(lambda cube: 1.0 * cube.d**2, 0.1, **settings, predictions=list(predictions))
    check("mine", study)
    return analyse(study, {"": cube}).claims


def test_predictions_are_judged_by_their_own_rules_and_counted_apart():
    power = {"estimate": "fit.exponent", "at": {"procedure": " Tied"}}
    bands = {"at_least": 1.9, "at_most": 2.1}, {"at_most": 1.9}, {"at_least": 2}
    rows = predicted(*(power | band for band in bands), {"estimate": "fit.ratio", "at": {"d": "2.56e2"}, "at_most": 9})
    assert [row.verdict for row in rows] == ["consistent", "inconsistent", "inconclusive", "consistent"]
    assert [row.prediction for row in rows[:2]] == ["1.9 to 2.1", "at most 1.9"]
    counted = tallies([*map(vars, rows), {"verdict": "consistent"}])
    assert list(map(str, counted)) == [
        "Verdicts: 1 consistent",
        "Predictions in the config: 2 consistent, 1 inconclusive, 1 inconsistent",
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimate": "fits.exponent"}, "no analysis `fits`. Did you mean 'fit'"),
        ({"estimate": "fit.exponents"}, "no estimate `exponents`. Did you mean 'exponent'"),
        ({"estimate": "exponent"}, "as in fit.exponent"),
        ({"at": {"procedure": "augmented"}}, "has no label augmented"),
        ({"at": {"rate": 1}}, "no dimension `rate`"),
        ({"at_least": None}, "needs an `estimate`, and"),
        ({"at_most": 0}, "not below"),
    ],
)
def test_a_prediction_that_cannot_be_judged_is_refused(changes, message):
    with pytest.raises(symlab.SettingsError, match=message):
        predicted({"estimate": "fit.exponent", "at_least": 1} | changes)
