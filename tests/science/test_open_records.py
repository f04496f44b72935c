"""The problem that the open keys describe, and what is recorded of a network, against literal sums over inputs."""

import numpy as np
import pytest
import torch

import symlab
from symlab import SettingsError
from symlab.engines.arrays import parse_data
from symlab.engines.generalisation import Generalisation
from symlab.engines.settings import RunSettings
from symlab.engines.training import Training, dynamics_for
from symlab.freezing import freeze
from symlab.kinds import parse_study
from symlab.model.reduction import Network

D = 12
STUDY = {"d": D, "link": "z", "step_size": 0.01, "max_samples": 100, "seeds": 1}
ROWS = np.random.default_rng(0).normal(size=(30, D))
MEAN_RELU = (2 * np.pi) ** -0.5


def settings(**keys):
    return RunSettings.read({"d": D, "r": 1, "link": "z", "procedure": "tied"} | keys)


def copies(vectors, r):
    """(r, n, d): each cyclic shift of each vector."""
    return np.array([np.roll(vectors, shift * D // r, axis=1) for shift in range(r)])


def network_of(run):
    rng, directions = np.random.default_rng(1), run.problem().directions()
    weights = rng.normal(size=(run.width, D)) / 4 + directions[0]
    biases = rng.normal(size=run.width) if run.bias else None
    deviations = None if run.covariance is None else run.deviations
    return Network(directions, weights, rng.normal(size=run.width), biases, deviations)


def elementwise(u, n):
    return torch.tanh(u) * n


CASES = {
    "built-in, with covariance and strengths": (
        {"link": "relu", "activation": "abs", "covariance": "3/j", "strengths": "1/i", "orbits": 2, "r": 3},
        lambda z: ((np.maximum(z, 0) - MEAN_RELU) @ [1, 0.5]).sum(1) / 6**0.5,
        lambda u, n: (abs(u) - 2 * MEAN_RELU) / 6**0.5,
    ),
    "polynomials, with biases and lengths": (
        {"link": "h2(z) + z", "activation": "u^2 - n^2", "bias": True, "teacher_scale": 2, "output_scale": 0.3, "r": 2},
        lambda z: 2 * ((z**2 - 1) / 2**0.5 + z).sum((1, 2)),
        lambda u, n: 0.3 * (u**2 - n**2),
    ),
    "a joint link, sampled": (
        {"link": "z1 + z1*z2", "orbits": 2, "activation": "relu(u)", "bias": True, "covariance": "2 - j/4", "r": 2},
        lambda z: (z[..., 0] + z[..., 0] * z[..., 1]).sum(1) / 2**0.5,
        lambda u, n: np.maximum(u, 0) / 2,
    ),
    "code, sampled": (
        {"link": torch.sin, "activation": elementwise, "orbits": 2},
        lambda z: np.sin(z).sum((1, 2)) / 2**0.5,
        lambda u, n: np.tanh(u) * n / 2**0.5,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_test_error_and_its_refit_are_those_of_literal_inputs(case):
    keys, teacher, neuron = CASES[case]
    run = settings(width=2, ridge=0.05, **{key: freeze(x) if callable(x) else x for key, x in keys.items()})
    network, problem = network_of(run), run.problem()
    channels = np.tile(np.arange(1, D // run.r + 1), run.r)
    variances = {"3/j": 3 / channels, "2 - j/4": 2 - channels / 4}.get(keys.get("covariance"), 1)
    x = np.random.default_rng(2).normal(size=(100_000, D)) * np.sqrt(variances)
    y = teacher(np.einsum("bd,gid->bgi", x, copies(np.atleast_2d(problem.teacher), run.r)))
    u = np.einsum("bd,gjd->bgj", x, copies(network.weights, run.r)) + (network.biases if run.bias else 0)
    outputs = neuron(u, np.linalg.norm(network.weights, axis=1)).sum(1)
    refitted = np.linalg.solve(outputs.T @ outputs / len(x) + 0.05 * np.eye(2), y @ outputs / len(x))

    measures = Generalisation(run, network.directions, run.problem)
    for measure, readout in ((measures.error, network.readout), (measures.refitted_error, refitted)):
        squares, (value, standard_error) = (y - outputs @ readout) ** 2, measure(network)
        margin = 4 * np.hypot(standard_error, squares.std() / len(x) ** 0.5)
        assert abs(value - squares.mean()) < margin
        assert standard_error == pytest.approx(squares.std() / 128 if "sampled" in case else 0, rel=0.2)
        assert abs(measure(network._replace(directions=0 * network.directions)).value - squares.mean()) > margin


def test_the_two_closed_forms_agree():
    built_in = settings(link="h2+0.5h3", r=3, width=2, orbits=2, procedure="untied")
    spelt = settings(link="h2(z) + 0.5*h3(z)", r=3, width=2, orbits=2, procedure="untied")
    network = network_of(built_in)
    first, second = (Generalisation(run, network.directions, run.problem) for run in (built_in, spelt))
    assert first.error(network).value == pytest.approx(second.error(network).value, rel=1e-10)
    assert first.asymmetry(network) == pytest.approx(second.asymmetry(network), rel=1e-10)


def test_given_rows_are_trained_on_and_held_out():
    run = settings(data=parse_data({"inputs": ROWS, "labels": ROWS[:, 0] ** 2, "held_out": 10}), ridge=1e-9)
    network = network_of(run)
    measures, f = Generalisation(run, network.directions, run.problem), ROWS @ network.weights[0]
    squares = (ROWS[:, 0] ** 2 - network.readout[0] * f) ** 2
    assert measures.train_error(network) == pytest.approx(squares[:20].mean())
    assert measures.error(network) == pytest.approx((squares[20:].mean(), squares[20:].std(ddof=1) / 10**0.5))
    best = f[:20] @ ROWS[:20, 0] ** 2 / (f[:20] @ f[:20])
    assert measures.refitted_error(network).value == pytest.approx(((ROWS[20:, 0] ** 2 - best * f[20:]) ** 2).mean())


def test_a_drawn_data_set_has_its_law_and_each_epoch_visits_every_row():
    problem = settings(data=4000, covariance="j", noise=0.5, link="z^2").problem()
    data = problem.data
    assert data.inputs.var(0) == pytest.approx(np.arange(1, D + 1), rel=0.1)
    assert (data.labels - (data.inputs @ problem.teacher) ** 2).std() == pytest.approx(0.5, rel=0.05)
    visits = data.rows(0, 12_000).reshape(3, -1)
    assert (np.sort(visits) == np.arange(4000)).all() and (visits[0] != visits[1]).mean() > 0.99
    assert (data.rows(3998, 5) == visits.ravel()[3998:4003]).all()
    fewer = settings(data=7, covariance="j", noise=0.5, link="z^2").problem().data
    assert fewer.labels == pytest.approx(data.labels[:7])


def test_features_and_starts_are_as_asked():
    keys = {"features": "orthonormal", "orbits": 2, "width": 4, "weights": "free", "start_scale": "j - 1"}
    problem = settings(**keys, start_overlap="0.2*j", readout_start="1/j").problem()
    assert problem.teacher @ problem.teacher.T == pytest.approx(np.eye(2))
    assert np.linalg.norm(problem.starts, axis=1) == pytest.approx([0, 1, 2, 3])
    assert (problem.starts @ problem.teacher.T)[[1, 2, 3], [1, 0, 1]] == pytest.approx([0.4, 1.2, 2.4])
    assert problem.readout == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4])
    each = settings(orbits=2, start_overlap="0.3 * (i == 1)").problem()
    assert each.teacher @ each.starts[0] == pytest.approx([0.3, 0]) and each.starts[0] @ each.starts[
        0
    ] == pytest.approx(1)
    assert settings(features="j^-2").problem().teacher == pytest.approx(np.arange(1, D + 1) ** -2.0)
    assert set(settings(width=40, readout_start="signs").problem().readout) == {-1, 1}


@pytest.mark.parametrize(
    ("procedure", "sites"), [("tied", [[0, 1]] * 5), ("untied", [[0, 1], [1, 2], [2, 3], [0, 3], [0, 1]])]
)
def test_a_local_student_starts_on_its_sites(procedure, sites):
    problem = settings(r=4, width=5, student_support=2, procedure=procedure).problem()
    assert [np.flatnonzero(start.reshape(4, -1).any(1)).tolist() for start in problem.starts] == sites
    assert (problem.masks == (problem.starts != 0)).all()


def test_curves_can_be_linear_and_go_on_to_the_budget():
    keys = {"d": 36, "p": 3, "width": 2, "recovery": "never", "gram": True, "curve_every": 100, "keep_overlaps": True}
    run = symlab.simulate(**keys, max_samples=450)
    assert run.curve_samples.values.tolist() == [0, 100, 200, 300, 400, 450]
    assert run.curve_gram.values[-1, 1:, :1] == pytest.approx(run.final_overlaps.values)


def test_a_run_that_carries_on_drops_its_closing_point():
    run = settings(link="h3", width=2, recovery="never", gram=True, ridge=0.1)

    def trained(budget, saved=None):
        training = Training(run, dynamics_for(run, run.problem()), budget, saved)
        while not training.done:
            training.advance()
        return training.arrays()

    straight = trained(90)
    assert trained(50)["curve_samples"][1][-1] == 50 and 50 not in straight["curve_samples"][1]
    for resumed in (trained(90, trained(50)), trained(90, straight)):
        np.testing.assert_equal(resumed, straight)


@pytest.mark.parametrize("procedure", ["tied", "augmented", "untied"])
def test_a_step_size_is_the_rate_that_it_spells(procedure):
    keys = {"d": 36, "r": 4, "p": 3, "procedure": procedure, "max_samples": 300, "recovery": "never"}
    step = 0.5 * 36**-1.5 * {"tied": 1, "augmented": 2, "untied": 1 / 2}[procedure]
    by_rate, by_step = (
        symlab.simulate(**keys, keep_overlaps=True, **one) for one in ({"rate": 0.5}, {"step_size": step})
    )
    assert by_step.final_overlaps.values == pytest.approx(by_rate.final_overlaps.values, abs=1e-6)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"step_size": None}, "theory gives no default with this `link`. Give `step_size`"),
        ({"max_samples": None}, "Give `max_samples`"),
        ({"rate": 1}, "rate = 1: `step_size` is given too"),
        ({"link": "z + alpha"}, "link = z . alpha: at character 5, 'alpha': the name alpha is unknown"),
        ({"link": "z1z2"}, r"z1z2 is unknown. Write a product with \*"),
        ({"step_size": "1/widht"}, "Did you mean 'width'"),
        ({"step_size": "1/p"}, "gives `p` no number"),
        ({"width": "batch", "batch": "width"}, "width needs batch needs width"),
        ({"width": "d/100"}, "width = d/100: it is 0 at d = 12: choose a whole number"),
        ({"noise": "1/(d - 12)"}, "is 1/0, which is not finite"),
        ({"let": {"n": 3}, "activation": "u/n"}, "n is this key's own variable"),
        ({"let": {"noise": 3}}, "a cube already has `noise`"),
        ({"link": "log(z)"}, r"link = log\(z\): it is nan at z = -"),
        ({"activation": "sqrt(u)"}, "it is nan at u = -6"),
        ({"loss": "log(f)"}, "it is nan at f = -"),
        ({"loss": "sqaured"}, "Did you mean 'squared'"),
        ({"link": "z + z1"}, "either in z"),
        ({"link": "z1*z2"}, "Give `activation`"),
        ({"link": "z3", "orbits": 2}, "it names z3"),
        ({"covariance": "5 - j"}, "covariance = 5 - j: it is -1 at j = 6. A variance"),
        ({"strengths": "1/(i - 1)"}, "it is inf at i = 1"),
        ({"schedule": "1/t"}, "schedule = 1/t: it is inf at t = 0"),
        ({"schedule": "1 - 2t/T"}, "at t = 51"),
        ({"start_scale": 2}, "Add weights: free"),
        ({"start_overlap": 1.5}, "An overlap is from -1 to 1"),
        ({"features": "orthonormal", "orbits": 13}, "only 12 can be"),
        ({"features": np.ones((2, 5))}, r"features has shape \(2, 5\)"),
        ({"data": np.where(ROWS > 2, np.nan, ROWS)}, r"holds NaN or infinity, first at \[\d+, \d+\]"),
        ({"data": (ROWS, ROWS[1:, 0])}, "one number for each of the 30 inputs"),
        ({"data": ROWS, "error_curve": True}, "Give `held_out`"),
        ({"train_error": True}, "Give `data`"),
        ({"optimiser": {"name": "adam", "lr": 1}}, "Write `step_size` beside"),
        ({"optimiser": "adam", "momentum": 0.5}, "it is for sgd and sign"),
    ],
)
def test_bad_input_is_refused_with_the_key_and_the_remedy(keys, message):
    with pytest.raises(SettingsError, match=message):
        parse_study(STUDY | keys)


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({}, "in the kernels of the paper's model"),
        ({"link": "tanh(z)"}, "in seed lanes. A step's cost does not grow with d."),
        ({"link": "tanh(z)", "bias": True}, "in the compiled network kernel. A step's cost does not grow with d."),
        ({"d": 4096, "batch": 4096, "width": 8}, "without inputs, in torch. A step's cost does not grow with d."),
        ({"d": 1000, "covariance": "1 + (j > d/2)"}, "does not grow with d."),
        ({"covariance": "1/j"}, "grows with d: `covariance` has 12 different variances"),
        ({"optimiser": ["adam", "sgd"]}, "Runs at optimiser = adam go to"),
        ({"data": 5}, "grows with d: `data`"),
    ],
)
def test_a_dry_run_names_the_engine_and_says_why_d_counts(keys, note):
    assert note in parse_study(STUDY | keys).notes()[0]
