"""What a run records, and that pausing it changes nothing."""

import numpy as np
import pytest
import xarray as xr

import symlab
from symlab.engines.settings import RunSettings
from symlab.engines.training import Training, dynamics_for
from symlab.kernels.layout import Fence
from symlab.model.links import Link
from symlab.model.problem import Problem, unit

ENGINES = ["reduced", "ambient"]


def training(settings, budget=1e6, saved=None):
    return Training(settings, dynamics_for(settings, settings.problem()), budget, saved)


def finished(run):
    while not run.done:
        run.advance()
    return run.arrays()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("procedure", ["tied", "untied"])
@pytest.mark.parametrize("p", [3, 4])
def test_first_passages_are_those_of_a_look_at_every_sample(engine, procedure, p):
    for seed in range(6 if engine == "reduced" else 1):
        settings = RunSettings(24, 3, Link.of(p), procedure, seed, engine=engine, rate=0.8, rho=(0.45, 0.55))
        recorded = finished(training(settings, 3000))
        dynamics, wide = training(settings).dynamics, np.full((1, 3), np.inf)
        path = [dynamics.observe()]
        for sample in range(int(recorded["samples_used"][1])):
            dynamics.advance(sample, sample + 1, Fence(-wide, wide, np.inf))
            path.append(dynamics.observe())
        overlaps, lengths = (np.concatenate(part) for part in zip(*path, strict=True))
        scores = np.abs(overlaps) if p == 4 else overlaps

        def first(passed):
            return passed.argmax() if passed.any() else np.inf

        assert recorded["recovery_samples"][1].tolist() == [first(scores.max(1) >= rho) for rho in settings.rho]
        assert recorded["subspace_samples"][1].tolist() == [first(lengths**2 >= rho) for rho in settings.rho]
        assert recorded["escape_samples"][1] == first(np.abs(overlaps).max(1) >= 2 * np.sqrt(np.log(3) / 24))
        assert recorded["starting_direction"][1] == scores[0].argmax()
        at = recorded["curve_samples"][1].astype(int)
        np.testing.assert_array_equal(recorded["curve_overlap"][1], scores[at].max(1))
        np.testing.assert_array_equal(recorded["curve_competitor"][1], np.sort(scores[at])[:, -2])


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"engine": "flow"},
        {"engine": "ambient"},
        {"engine": "ambient", "compiled": True, "width": 2},
        {"leaps": 300},
        {"lasting": True},
        {"batch": 3, "noise": 0.5},
        {"engine": "ambient", "batch": 3},
    ],
)
@pytest.mark.parametrize("procedure", ["tied", "untied"])
def test_a_resumed_run_ends_bit_for_bit_as_an_unbroken_one(change, procedure):
    settings = RunSettings(30, 5, Link.of(3), procedure, 1, **change)
    unbroken, saved = finished(training(settings, 2000)), None
    assert unbroken["samples_used"][1] > 300
    for budget in (1, 63, 64, 127, 128, 129, 300, 2000):
        resumed = training(settings, budget, saved)
        assert resumed.progress == (saved["samples_used"][1] if saved else 0)  # Starting afresh would end the same.
        saved = finished(resumed)
    for name, (_, values) in unbroken.items():
        np.testing.assert_array_equal(saved[name][1], values, err_msg=name)


def test_rho_does_not_change_the_path():
    shared = {"d": 36, "r": 6, "p": 4, "seed": 2}
    together = symlab.simulate(**shared, rho=[0.5, 0.8]).recovery_samples.values.tolist()
    assert together == [symlab.simulate(**shared, rho=rho).recovery_samples for rho in (0.5, 0.8)]


def test_a_long_run_keeps_a_short_curve():
    run = symlab.simulate(d=576, r=2, p=4, procedure="untied", max_samples=10**7, rate=1e-4)
    assert (run.status, run.recovery_samples, run.samples_used) == ("censored", np.inf, 10**7)
    assert run.sizes["point"] < 100


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("procedure", ["tied", "untied"])
@pytest.mark.parametrize("rate", [1e6, 1e100, 1e200, 1e300])
def test_a_breakdown_is_never_a_recovery(engine, procedure, rate):
    run = symlab.simulate(d=256, r=4, p=4, engine=engine, procedure=procedure, rate=rate, max_samples=300)
    assert run.status == ("diverged" if rate >= 1e200 else "censored")
    assert (run.recovery_samples, run.winning_direction) == (np.inf, -1)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_start_past_rho_recovers_at_once(engine):
    teacher = unit(np.arange(12.0) ** 3)
    run = symlab.simulate(d=12, r=3, p=4, engine=engine, teacher=teacher, start=-np.roll(teacher, 8))
    assert (run.status, run.recovery_samples, run.winning_direction) == ("recovered", 0, 2)


def test_own_inputs_give_the_weights_of_a_numpy_loop():
    generator = np.random.default_rng(0)
    teacher, w = (v / np.linalg.norm(v) for v in generator.normal(size=(2, 10)))
    inputs = generator.normal(size=(100, 10))
    run = symlab.simulate(d=10, r=2, p=2, engine="ambient", teacher=teacher, start=w, inputs=inputs, rho=0.9999)
    for x in inputs:
        y = sum((np.roll(teacher, 5 * k) @ x) ** 2 - 1 for k in (0, 1)) / 2
        g = y * sum((np.roll(w, 5 * k) @ x) * np.roll(x, -5 * k) for k in (0, 1))
        w = w + 0.01 * (g - (g @ w) * w)
        w /= np.linalg.norm(w)
    assert run.samples_used == 100
    np.testing.assert_allclose(run.weights, w, atol=1e-12)


def test_a_free_start_keeps_its_length_and_a_repeated_row_its_label():
    data, start = np.random.default_rng(0).normal(size=(50, 16)), np.full(16, 0.01)
    shared = {"d": 16, "r": 2, "p": 3, "engine": "ambient", "weights": "free", "rate": 1e-7, "recovery": "never"}

    def push_of_noise(epochs):
        noisy, clean = (
            symlab.simulate(**shared, noise=x, start=start, inputs=np.tile(data, (epochs, 1))) for x in (1, 0)
        )
        np.testing.assert_allclose(clean.weights, start, rtol=1e-3)
        return (noisy.weights - clean.weights).values

    np.testing.assert_allclose(push_of_noise(3), 3 * push_of_noise(1), rtol=1e-3)


@pytest.mark.parametrize("recovery", ["directional", "subspace"])
def test_lasting_passages_are_those_of_a_look_at_every_sample(recovery):
    outcomes = set()
    for seed in range(8):
        settings = RunSettings(24, 3, Link.of(3), "tied", seed, rate=3, rho=(0.4, 0.5), recovery=recovery, lasting=True)
        recorded, dynamics = finished(training(settings, 2000)), training(settings).dynamics
        wide, scores = np.full((1, 3), np.inf), []
        for sample in range(2001):
            overlaps, lengths = dynamics.observe()
            scores.append(overlaps.max() if recovery == "directional" else lengths[0] ** 2)
            dynamics.advance(sample, sample + 1, Fence(-wide, wide, np.inf))
        for place, rho in enumerate(settings.rho):
            passage, check = np.inf, 0
            while passage == np.inf and (later := np.flatnonzero(np.array(scores[check:]) >= rho)).size:
                check = int(np.ceil(1.25 * (attempt := check + later[0])))
                passage = attempt if check <= 2000 and scores[check] >= rho else np.inf
            assert recorded["recovery_samples"][1][place] == passage
            outcomes.add(bool(passage == recorded["first_passage_samples"][1][place]))
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"teacher": np.ones(5)}, "length d = 12"),
        ({"start": np.zeros(12)}, "length 0,"),
        ({"start": np.zeros(12), "weights": "free"}, "a vector that is zero"),
        ({"start": np.ones(12)}, "length 3.464102, and the model needs unit"),
        ({"teacher": np.eye(2, 12) * [[1], [3]], "weights": "free"}, "teacher has a vector of length 3,"),
        ({"teacher": np.eye(12)[0], "support": 1}, "Drop `support`"),
        ({"inputs": np.ones((3, 12)), "engine": "ambient", "error_curve": True}, "standard normal inputs"),
        ({"inputs": np.ones((3, 12)), "engine": "ambient", "target_error": 1}, "standard normal inputs"),
        ({"inputs": np.ones((3, 12)), "engine": "ambient", "max_samples": 4}, "only 3 rows"),
        ({"inputs": np.ones((3, 12)), "engine": "ambient", "batch": 2}, "no multiple of batch"),
        ({"batch": 8, "max_samples": 4}, "less than one batch"),
        ({"analyses": "race"}, "symlab.sweep"),
        *(
            ({"p": None, "link": link}, "a sum such as")
            for link in ("h3*h4", "h3h4", "h3 0.5h4", "h1 2", "*h3", "2 3h4")
        ),
        ({"start": np.full(12, np.nan)}, "finite"),
        ({"inputs": np.ones((3, 12))}, "engine='ambient'"),
        ({"start": [[1, 2], [1]], "engine": "ambient"}, "real numbers"),
        ({"teacher": 1j * np.ones(12)}, "real numbers"),
        ({"engine": "flow", "rate": 1e300}, "smaller rate"),
        ({"keep_weights": True}, "engine: ambient"),
        ({"rate": [0.1, 0.2]}, "one run"),
        ({"engine": "ambient", "device": "abacus"}, "device = abacus"),
    ],
)
def test_simulate_refuses_bad_arguments(change, message):
    with pytest.raises(symlab.SettingsError, match=message):
        symlab.simulate(**{"d": 12, "r": 3, "p": 4} | change)


@pytest.mark.parametrize("procedure", ["tied", "augmented", "untied"])
def test_compiled_ambient_sgd_is_the_torch_one(procedure):
    shared = {"d": 18, "r": 3, "p": 4, "rate": 0.5, "width": 4, "recovery": "every_weight", "rho": [0.4, 0.6]}
    in_torch, compiled = (
        symlab.simulate(**shared, engine="ambient", procedure=procedure, compiled=flag, max_samples=5000).drop_vars(
            "compiled"
        )
        for flag in (False, True)
    )
    assert np.isfinite(in_torch.hit_samples).sum() > 4
    xr.testing.assert_allclose(compiled.drop_vars("status"), in_torch.drop_vars("status"), rtol=1e-7, atol=1e-9)


def test_each_weight_of_a_wide_student_recovers_as_it_would_alone():
    shared = {"d": 18, "r": 3, "p": 4, "engine": "ambient", "compiled": True, "procedure": "untied"}
    wide = symlab.simulate(**shared, width=5, recovery="every_weight")
    alone = [symlab.simulate(**shared, start=start) for start in Problem.draw(18, 3, 0, 5).starts]
    assert wide.hit_samples.min("direction").values.tolist() == [run.recovery_samples for run in alone]
    assert wide.hit_samples.argmin("direction").values.tolist() == [run.winning_direction for run in alone]
    assert wide.recovery_samples == max(run.recovery_samples for run in alone)
