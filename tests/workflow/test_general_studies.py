"""The general model in studies: refusals, cubes and budgets."""

import numpy as np
import pytest
import xarray as xr
from lab import TINY, InProcess, assert_same_numbers, blank_figure

import symlab
from symlab.errors import SettingsError
from symlab.kinds import parse_study
from symlab.pipeline.analyses import check

S3 = {"name": "S3", "generators": [[1, 2, 0], [1, 0, 2]]}
BASE = {"d": 72, "r": 6, "p": 4, "seeds": 2, "plot": TINY["plot"]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"group": "torus"}, "r = 6: no torus group has order 6. Choose 4 or 9"),
        ({"group": "dihedrl"}, "Did you mean 'dihedral'"),
        ({"group": "dihedral", "r": 10}, "5 sites, and d = 72 is no multiple. Choose d = 70"),
        ({"group": "symmetric", "r": 5040}, "limit on the order of this group is 1024"),
        ({"group": S3, "r": 3}, "order 6, not 3"),
        ({"group": S3 | {"generators": [[1, 2, 3]]}}, "the numbers 0 to 2, once each"),
        ({"group": S3 | {"generators": [1, 2, 0]}}, "a list of permutations"),
        ({"group": S3 | {"generators": [[1, 0], [1, 2, 0]]}}, "all of one length"),
        ({"group": S3["generators"]}, "write a group of your own as"),
        ({"keep_overlaps": [True, False]}, "not a list"),
        ({"group": S3 | {"name": "Cyclic"}}, "not after a family"),
        ({"group": [S3, S3 | {"generators": [[1, 2, 0]]}], "r": None}, "two different groups are named S3"),
        ({"student_r": 4}, "are not nested"),
        ({"group": "dihedral", "student_r": 12}, "are not nested"),
        ({"student_group": "torus"}, "no torus group acts on 6 sites"),
        ({"student_group": "symmetric", "r": 8}, "past the limit"),
        ({"student_r": 3, "shifts": 4}, "more than student_r = 3"),
        ({"group": "flips", "r": 8, "p": 3}, "the teacher vanishes"),
        ({"activation": "tanh"}, "cannot see link = h4.*`repeats` above 1 and `rate_power`"),
        ({"activation": "relu", "p": 3, "repeats": 2}, "cannot see link = h3"),
        ({"activation": "gelu"}, "one of relu, abs, tanh, erf"),
        ({"momentum": 1}, "below 1"),
        ({"momentum": 0.5, "engine": "flow"}, "momentum = 0.5: the flow.*engine: reduced"),
        ({"weights": "free", "leaps": 100}, "weights = free: a leap"),
        ({"recovery": "error"}, "needs `target_error`"),
        ({"keep_weights": True}, "only engine: ambient"),
        ({"width": 2, "prediction_error": True}, "Use error_curve: true"),
        ({"width": 100_000, "d": 60_000}, "GB, and the limit is 16"),
        ({"width": 2, "r": 2048, "d": 4096}, "the limit is 1024"),
        ({"activation": "relu", "analyses": "escape"}, "about the paper's model"),
    ],
)
def test_what_makes_no_sense_is_refused_with_a_remedy(changes, message):
    with pytest.raises(SettingsError, match=message):
        check("tiny", parse_study(BASE | changes))


def test_a_study_of_groups_is_labelled_by_name_and_shows_no_theory(lab):
    study = BASE | {"group": ["cyclic", "Dihedral ", S3], "d": [12, 24, 36], "p": 3, "analyses": ["scaling", "powers"]}
    lab.write(studies={"tiny": study})
    lab.symlab("run")
    cube, fit = lab.cube(), lab.cube(group="fit")
    assert cube.group.values.tolist() == ["S3", "cyclic", "dihedral"]
    for name in ("theory_exponent", "corrected_exponent"):
        assert fit[name].drop_sel(group="cyclic").isnull().all()
    alone = symlab.simulate(d=24, p=3, group=S3, seed=1)
    assert cube.recovery_samples.sel(group="S3", d=24, procedure="tied", seed=1) == alone.recovery_samples
    assert len(set(symlab.open_runs(lab.results).group.values)) == 3
    lab.symlab("verify")
    shards = lab.shards()
    lab.write(studies={"tiny": study | {"group": S3 | {"name": "triangle"}}})
    lab.symlab("run")
    assert lab.shards() == shards


LEARNING = BASE | {"width": 3, "activation": "relu", "loss": "squared", "readout_rate": 1, "momentum": 0.5, "batch": 3}
LEARNING |= {"error_curve": True, "asymmetry": True, "keep_overlaps": True, "keep_weights": True, "recovery": "never"}
LEARNING |= {"engine": ["ambient", "reduced"], "compiled": True, "rate": 30}


@pytest.mark.slow
def test_final_values_are_those_at_each_studys_own_budget(lab):
    budgets = {"long": 2000, "short": 500, "middle": 1000}
    for count in (2, 3):
        lab.write(studies={name: LEARNING | {"max_samples": n} for name, n in list(budgets.items())[:count]})
        lab.symlab("run")
    lab.symlab("verify")
    for name, budget in budgets.items():
        cube = lab.cube(name).sel(procedure="untied", engine="ambient", seed=1).squeeze()
        settings = {key: value for key, value in LEARNING.items() if key not in ("seeds", "plot")}
        alone = symlab.simulate(**settings | {"max_samples": budget, "engine": "ambient"}, procedure="untied", seed=1)
        for variable in ("final_error", "final_overlaps", "final_weights", "final_readout"):
            np.testing.assert_array_equal(cube[variable], alone[variable])
        assert cube.status == "done" and (cube.final_readout != -1).all()
    learning = lab.cube("long", "learning").sel(samples=1000, engine="reduced", d=72)
    assert (learning.asymmetry > 0.5).values.tolist() == [False, True, True]
    assert lab.cube("long", "learning").error.dropna("samples").samples[-1] > 1700
    assert "median_final_error" in lab.symlab("query", "long", "--aggregate", "median", "--format", "csv").stdout
    (lab.results / "figures/long/blank.png").unlink()
    lab.draws = True
    lab.symlab("run", "long")
    assert {"error.png", "asymmetry.png"} <= {path.name for path in (lab.results / "figures/long").iterdir()}


@pytest.fixture
def _in_process(monkeypatch):
    monkeypatch.setattr("symlab.sweeping.Directly", InProcess)
    monkeypatch.setattr("symlab.pipeline.plot._pictures", blank_figure)


@pytest.mark.usefixtures("_in_process")
def test_a_run_that_recovered_later_does_not_answer_for_a_smaller_budget(tmp_path):
    shared = BASE | {"p": 3, "procedure": "tied", "error_curve": True, "cores": 1}
    assert (symlab.sweep(results=tmp_path / "both", **shared).recovery_samples > 200).all()
    assert_same_numbers(*(symlab.sweep(results=tmp_path / name, max_samples=200, **shared) for name in ("both", "new")))


@pytest.mark.usefixtures("_in_process")
def test_sweep_takes_a_teachers_group_and_its_cube_joins_the_papers(tmp_path):
    shared = BASE | {"results": tmp_path, "max_samples": 10, "cores": 1}
    with pytest.raises(SettingsError, match="Did you mean 'dihedral'"):
        symlab.sweep(**shared, group="dihedal")
    cubes = [symlab.sweep(**shared), symlab.sweep(**shared, group="dihedral", target_error=0.1)]
    assert xr.concat(cubes, "group", coords="different", compat="equals", join="outer").sizes["group"] == 2


def test_a_target_error_ends_a_run():
    shared = {"d": 60, "r": 3, "link": "abs", "loss": "squared", "rate": 0.3, "error_curve": True}
    run = symlab.simulate(**shared, target_error=0.01)
    earlier = symlab.simulate(**shared, recovery="never", max_samples=round(run.recovery_samples.item() / 1.1))
    assert run.final_error <= 0.01 < earlier.final_error


def test_a_teacher_of_several_features_is_taken_as_given():
    run = symlab.simulate(d=12, r=2, p=3, teacher=np.eye(2, 12), start=np.eye(12)[1], keep_overlaps=True)
    np.testing.assert_allclose(run.final_overlaps, [[0, 0, 1, 0]], atol=1e-12)


def test_one_grid_may_have_a_target_error_and_another_none():
    assert parse_study(BASE | {"grids": [{"target_error": 0.2}, {}]}).axes["target_error"] == [0, 0.2]
