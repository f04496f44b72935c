"""A user's measure: what it sees, what is recorded of it, and what happens when it is wrong."""

import runpy

import numpy as np
import pytest
import xarray as xr
import yaml
from lab import blocks

import symlab
from symlab.engines.training import Training, dynamics_for
from symlab.freezing.trust import TRUSTED
from symlab.kinds import parse_study

MINE = '''\
import numpy as np

import symlab


@symlab.measure
def best(state):
    """The leading overlap."""
    return state.overlaps.max()


@symlab.measure
def count(state):
    return state.samples


@symlab.measure
def gram(state):
    return state.inner_products.squeeze()


@symlab.measure
def cubic_error(state):
    """With h_3 on both sides, E h(u) h(v) is the cube of the inner product. The teacher's own term is left out."""
    a, (s, r) = state.readout, state.overlaps.shape
    return a @ state.inner_products**3 @ a / s - 2 * a @ (state.overlaps**3).sum(1) / np.sqrt(r * s)


@symlab.measure
def vandal(state):
    for array in (state.overlaps, state.inner_products, state.readout):
        array *= 0
    return 0


@symlab.measure(needs="weights")
def from_weights(state):
    value = (state.weights @ state.directions.T).max()
    state.weights[:] = state.directions[:] = 0
    return value


@symlab.measure
def undeclared(state):
    return state.weights.sum()


@symlab.measure
def fragile(state):
    return 1 / (state.settings.seed - 1)


@symlab.measure
def wordy(state):
    return "high"


@symlab.measure
def growing(state):
    return np.zeros(1 + (state.samples > 0))


@symlab.measure
def huge(state):
    return np.zeros(1000)


@symlab.measure
def overlap(state):
    return 0


@symlab.measure
def rate(state):
    return 0


def unmarked(state):
    return 0
'''
RUN = {"p": 3, "d": 24, "r": 4, "procedure": "untied", "max_samples": 60, "recovery": "never", "rate": 0.5}
ENGINES = [
    {},
    {"noise": 0.1},
    {"leaps": 100},
    {"width": 3, "readout_rate": 1},
    {"width": 3, "leaps": 100},
    {"engine": "flow"},
    {"engine": "flow", "width": 3, "readout_rate": 1},
    {"engine": "ambient", "width": 3, "readout_rate": 1},
    {"engine": "ambient", "width": 3, "readout_rate": 1, "compiled": True},
]


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    """Gives the references to some of the measures above."""
    (path := tmp_path_factory.mktemp("measures") / "mine.py").write_text(MINE)
    return lambda *names: [f"{path}:{name}" for name in names]


@pytest.mark.parametrize("engine", ENGINES, ids=str)
def test_a_measure_sees_the_run_and_cannot_alter_it(mine, engine):
    own = ["best", "count", "cubic_error", "vandal"] + (["from_weights"] if engine.get("engine") == "ambient" else [])
    run = symlab.simulate(**RUN | engine, error_curve=True, measures=mine(*own))
    without = symlab.simulate(**RUN | engine, error_curve=True)
    xr.testing.assert_identical(run.drop_vars(f"curve_{name}" for name in own), without)
    assert (run.curve_count == run.curve_samples).all() and run.sizes["point"] > 5
    np.testing.assert_allclose(run.curve_best, run.curve_overlap, atol=1e-6)
    np.testing.assert_allclose(run.get("curve_from_weights", run.curve_best), run.curve_best, atol=1e-12)
    assert np.ptp(run.curve_error.values) > 1e-4
    assert np.ptp((run.curve_error - run.curve_cubic_error).values) < 1e-6


def test_a_resumed_run_has_the_same_curves(mine):
    study = parse_study(RUN | {"width": 2, "weights": "free", "asymmetry": True, "measures": mine("gram", "best")})
    assert study.measured == ["asymmetry", "best", "gram"]
    settings = study.combinations[0].settings

    def trained(budget, saved=None):
        training = Training(settings, dynamics_for(settings, settings.problem()), budget, saved)
        while not training.done:
            training.advance()
        return training.arrays()

    whole, resumed = trained(60), trained(60, trained(23))
    assert whole["curve_gram"][0] == ("point", "gram_0", "gram_1")
    np.testing.assert_equal(resumed, whole)


def test_the_code_of_a_measure_is_in_the_identity_of_a_run(tmp_path):
    def hash_with(text, *names):
        (tmp_path / "mine.py").write_text(text)
        study = parse_study(RUN | {"seeds": 1, "measures": [f"{tmp_path}/mine.py:{name}" for name in names]})
        assert len(study.code()) == len(names)
        return study.runs()[0].hash

    first = hash_with(MINE, "best", "count")
    assert hash_with(MINE) == parse_study(RUN | {"seeds": 1}).runs()[0].hash != first
    assert hash_with("# A comment.\n" + MINE.replace("leading", "largest"), "count", "best") == first
    assert hash_with(MINE.replace("overlaps.max()", "overlaps.min()"), "best", "count") != first


def test_a_measure_sees_the_procedure_that_was_asked_for(mine):
    study = parse_study(RUN | {"procedure": "augmented", "measures": mine("best")})
    assert study.combinations[0].settings.procedure == "augmented"


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("from_weights", symlab.SettingsError, "`from_weights` needs the weights.* Use engine: ambient"),
        ("overlap", symlab.SettingsError, "already has `curve_overlap`"),
        ("rate", symlab.SettingsError, "already has `rate`"),
        ("unmarked", symlab.SettingsError, "Put @symlab.measure above"),
        ("undeclared", symlab.SymlabError, r'return state.weights.sum\(\).*needs="weights"'),
        ("wordy", symlab.SymlabError, "returned 'high'"),
        ("growing", symlab.SymlabError, "one shape throughout"),
        ("huge", symlab.SymlabError, "1,000 numbers"),
    ],
)
def test_a_faulty_measure_gets_a_remedy(mine, name, error, message):
    with pytest.raises(error, match=message):
        symlab.simulate(**RUN, measures=mine(name))


def test_what_cannot_be_a_measure_is_refused(mine, tmp_path):
    with pytest.raises(symlab.SettingsError, match="one argument"):
        symlab.measure(lambda state, other: 0)
    with pytest.raises(symlab.SettingsError, match='needs="weights"'):
        symlab.measure(needs="inputs")
    (tmp_path / "other.py").write_text(MINE.replace("overlaps.max()", "overlaps.min()"))
    with pytest.raises(symlab.SettingsError, match="two measures have this name"):
        symlab.simulate(**RUN, measures=[*mine("best"), f"{tmp_path}/other.py:best"])


def test_a_failure_costs_one_run_and_the_study_opens_without_the_code(lab, monkeypatch):
    (lab.folder / "mine.py").write_text(MINE)
    measures = ["mine.py:fragile", "mine.py:gram", "mine.py:best"]
    lab.write(studies={"tiny": RUN | {"seeds": 3, "width": [1, 2], "measures": measures}})
    complaints = lab.symlab("run", status=1).stderr
    line = MINE.split("\n").index("    return 1 / (state.settings.seed - 1)") + 1
    assert f"mine.py, line {line}, in `return 1 / (state.settings.seed - 1)`: ZeroDivisionError" in complaints

    (lab.folder / "mine.py").unlink()
    for digest in list(TRUSTED):
        monkeypatch.delitem(TRUSTED, digest)
    cube = symlab.open_study("tiny", lab.results).squeeze()
    assert cube.status.values.tolist() == [["done", "failed", "done"]] * 2
    assert cube.curve_fragile.isel(point=0, width=0).fillna(0).values.tolist() == [-1, 0, 1]
    assert cube.curve_best.description == "The leading overlap."
    first = cube.curve_gram.sel(seed=0).isel(point=0)
    np.testing.assert_allclose(first.sel(width=1), [[1, np.nan], [np.nan, np.nan]])
    np.testing.assert_allclose(np.diag(first.sel(width=2)), 1)
    assert set(symlab.open_runs(lab.results).measures.values) == {"best fragile gram"}


def test_the_example_in_the_docs(lab, capsys):
    (definition, call), (config,) = (blocks("code.md", language, "Measures") for language in ("python", "yaml"))
    (lab.folder / "mine.py").write_text(definition)
    lab.write(**yaml.safe_load(config))
    lab.symlab("run")
    (lab.folder / "script.py").write_text(definition + call)
    run = runpy.run_path(str(lab.folder / "script.py"))["run"]
    stored = lab.cube("wide").curve_spread.sel(seed=0).squeeze().dropna("point")
    np.testing.assert_array_equal(stored, run.curve_spread)
    assert stored[-1] > stored[0]
