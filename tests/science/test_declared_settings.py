"""An engine gets only the settings that it declares, and does with each what it declares."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from heads import Head

import symlab
from symlab.config.values import flag
from symlab.engines import catalogue
from symlab.engines.catalogue import ENGINES, engine_for
from symlab.engines.declarations import declare
from symlab.engines.engine import Placement
from symlab.engines.measures import OwnMeasure
from symlab.engines.optimisers import NamedOptimiser
from symlab.engines.settings import DEFAULTS, RunSettings
from symlab.formulas import Formula
from symlab.freezing import Frozen, freeze
from symlab.kernels.layout import Fence
from symlab.kinds import parse_study
from symlab.model.links import Link

BASE = RunSettings(48, 6, Link.of({2: 1, 3: 1}), "tied", rate=0.002)
VARIED = [
    *[("d", 60), ("r", 4), ("link", Link.of(3)), ("seed", 1), ("rate", 0.003), ("damping", 1), ("rate_power", 1.2)],
    *[("procedure", "tied"), ("procedure", "augmented"), ("procedure", "untied"), ("compiled", True), ("leaps", 200)],
    *[("shifts", 2), ("loss", "squared"), ("noise", 1), ("batch", 2), ("width", 2), ("group", "dihedral")],
    *[("activation", Link.of(3)), ("orbits", 2), ("support", 2), ("imperfection", 0.3), ("student_r", 3)],
    *[("student_group", "dihedral"), ("weights", "free"), ("readout_rate", 5), ("momentum", 0.5), ("repeats", 2)],
    *[("rho", (0.3,)), ("recovery", "never"), ("target_error", 0.1), ("lasting", True), ("prediction_error", True)],
    *[("error_curve", True), ("asymmetry", True), ("keep_overlaps", True)],
    *[
        ("train_error", True),
        ("gram", True),
        ("self_overlap", True),
        ("asymmetric_share", True),
        ("ridge", 0.1),
        ("curve_every", 3),
    ],
    *[("step_size", 1e-4), ("schedule", Formula.read("1/(t + 1)")), ("weight_decay", 0.5), ("bias", True)],
    *[("strengths", Formula(2.0)), ("teacher_scale", 2.0), ("output_scale", 2.0), ("covariance", Formula.read("1/j"))],
    *[("features", Formula.read("1/j")), ("start_scale", Formula(2.0)), ("start_overlap", Formula(0.3))],
    *[("readout_start", Formula(2.0)), ("data", 5), ("student_support", 2), ("optimiser", NamedOptimiser("adam"))],
    *[("link", Formula.read("z^2")), ("activation", Formula.read("u^2")), ("loss", "logistic")],
    ("head", freeze(Head)),
    ("measures", (OwnMeasure(Frozen("spread", "0" * 16)),)),
]
BESIDE = {
    ("weight_decay", 0.5): {"weights": "free"},
    ("start_scale", Formula(2.0)): {"weights": "free"},
    ("procedure", "tied"): {"procedure": "untied"},
    ("procedure", "augmented"): {"procedure": "untied"},
    ("shifts", 2): {"procedure": "augmented"},
    ("prediction_error", True): {"noise": 1},  # Without a variation, it would bring in a chain that draws differently.
    ("student_group", "dihedral"): {"student_r": 12},
}
"""What the run must be like before the change, for that to mean something."""


def overlaps_after_training(engine, run):
    dynamics = engine.build(run, run.problem(), Placement("cpu", None))
    far = np.full((run.width, run.directions), math.inf)
    samples = run.stepwise_samples + 4096 if engine is catalogue.TIME_LANES else 5000 if run.leaps else 8
    dynamics.advance(0, samples, Fence(-far, far, math.inf))
    return dynamics.observe()[0]


def test_every_setting_is_varied():
    assert {key for key, _ in VARIED} == set(DEFAULTS) - {"engine"}


@pytest.mark.parametrize("engine", ENGINES, ids=lambda engine: f"{engine.called}, {engine.module}")
def test_a_setting_changes_the_path_or_is_said_not_to_or_rules_the_engine_out(engine):
    base = replace(BASE, engine=engine.name, leaps=100 if "leaps" in engine.follows else 0)
    paths = {}
    for key, value in VARIED:
        before = replace(base, **BESIDE.get((key, value), {}))
        after = replace(before, **{key: value})
        if engine.lacks(after):
            try:
                assert engine_for(after) is not engine, key
            except symlab.SettingsError as refusal:
                assert "Use engine: " in str(refusal) or all(other.lacks(after) for other in ENGINES), key
            continue
        if before not in paths:
            paths[before] = overlaps_after_training(engine, before)
        path = overlaps_after_training(engine, after)
        assert np.isfinite(path).all(), key
        assert np.array_equal(paths[before], path) == (key in engine.unaffected_by), key


@dataclass(frozen=True)
class WithDropout(RunSettings):
    dropout: bool = declare(False, flag, "A setting that no engine has heard of.")


def test_a_new_setting_is_refused_until_an_engine_takes_it(monkeypatch):
    plain = WithDropout(48, 6, Link.of(3), "tied")
    assert plain.papers_model and engine_for(plain) is catalogue.TUNED_CHAIN
    dropping = replace(plain, dropout=True)
    assert not dropping.papers_model
    for name in catalogue.ENGINE_VERSIONS:
        with pytest.raises(symlab.SettingsError, match=r"dropout = true: .* No engine does"):
            engine_for(replace(dropping, engine=name))

    taker = replace(catalogue.AMBIENT, follows=catalogue.AMBIENT.follows | {"dropout"})
    monkeypatch.setattr(catalogue, "ENGINES", [taker if each is catalogue.AMBIENT else each for each in ENGINES])
    assert engine_for(replace(dropping, engine="ambient")) is taker
    for changes, remedy in (
        ({}, "Use engine: ambient."),
        ({"engine": "ambient", "compiled": True}, "Use engine: ambient with compiled: false."),
        ({"prediction_error": True}, "Use engine: ambient, and leave out `prediction_error`."),
    ):
        with pytest.raises(symlab.SettingsError) as refusal:
            engine_for(replace(dropping, **changes))
        assert str(refusal.value).startswith("dropout = true") and str(refusal.value).endswith(remedy)


@pytest.mark.parametrize("change", [{"loss": "hinge"}, {"procedure": "canonical"}, {"weights": "clipped"}])
def test_a_new_value_of_an_old_setting_is_refused_too(change):
    assert not replace(BASE, **change).papers_model
    with pytest.raises(symlab.SettingsError, match="No engine does"):
        engine_for(replace(BASE, engine="ambient", **change))


STUDY = {"d": 64, "r": 4, "procedure": "tied"}


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"link": ["h3", "h4+0.3h5"]}, "Runs at link = h4+0.3h5 may never recover: p is even"),
        ({"link": "0.5h1+0.3h2"}, "Runs may never recover: a linear term"),
        ({"p": 3, "student_r": 8}, "Runs may never recover: the student assumes a larger group"),
        ({"p": 3, "rate": 3, "d": 6400, "max_samples": 10}, "Runs may never recover: the rate is so large"),
    ],
)
def test_a_run_that_may_never_recover_is_named(settings, warning):
    assert parse_study(STUDY | settings).warnings()[0].startswith(warning)
    assert not parse_study(STUDY | settings | {"recovery": "never"}).warnings()


def test_leaving_the_theory_is_no_cause_for_a_warning():
    assert not parse_study(STUDY | {"p": 3, "r": 16, "loss": "squared", "momentum": 0.1, "rate": 0.01}).warnings()


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"label_smoothing": 2}, "Choose from: "),
        ({"readout_norm": 2}, "Choose from: "),
        ({"batch_size": 2}, "Did you mean 'batch'"),
        ({"momentun": 2}, "Did you mean 'momentum'"),
        ({"sine_epochs": 2, "seeds": 2}, "Add `kind: weight_space`"),
        ({"sine_epochs": 2, "kind": "recovery"}, "unknown key 'sine_epochs'"),
    ],
)
def test_a_hint_is_given_only_where_it_is_likely_to_be_right(settings, hint):
    with pytest.raises(symlab.SettingsError, match=hint):
        parse_study(settings)


def test_dir_shows_the_public_names_before_they_are_imported():
    assert {"sweep", "simulate", "measure", "Settings", "State"} <= set(dir(symlab)) and "importlib" not in dir(symlab)
    assert all(getattr(symlab, name) for name in dir(symlab))
