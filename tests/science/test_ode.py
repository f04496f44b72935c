"""The ODE against quadrature, against Saad and Solla's equations as they are usually written, and against SGD."""

import itertools
import math

import numpy as np
import pytest
from numpy.polynomial import hermite_e
from scipy.integrate import solve_ivp

import symlab
from symlab.engines.ode import averages, gaussian
from symlab.engines.training import Training, dynamics_for
from symlab.kinds import parse_study
from symlab.model.activations import named_link
from symlab.model.links import Link

COMMITTEE = {"link": "erf", "orbits": 2, "width": 3, "loss": "squared", "weights": "free", "procedure": "untied"}
COMMITTEE |= {"recovery": "never", "error_curve": True}
POLYNOMIAL = Link.of({1: 0.5, 2: 1, 3: -0.7})


def settings_of(**settings):
    return parse_study(settings | {"engine": "ode"}).combinations[0].settings


def normal_mean(function, covariance, nodes):
    points, shares = hermite_e.hermegauss(nodes)
    grid = np.array(list(itertools.product(range(nodes), repeat=len(covariance)))).T
    return function(np.linalg.cholesky(covariance) @ points[grid]) @ (shares[grid] / math.sqrt(2 * math.pi)).prod(0)


@pytest.mark.parametrize("second", ["relu", "tanh", "erf", POLYNOMIAL], ids=str)
@pytest.mark.parametrize("first", ["relu", "abs", "erf", POLYNOMIAL], ids=str)
def test_means_of_pairs_match_quadrature(first, second):
    f, g = (named_link(each) if isinstance(each, str) else each for each in (first, second))
    p, q, c = 0.6, 1.7, -0.5
    # In polar coordinates a kink is a line of one angle, which a fine grid in the angle resolves.
    radii, shares = np.polynomial.legendre.leggauss(40)
    radii, angles = 5 * (radii + 1), np.linspace(0, 2 * math.pi, 1000, endpoint=False)[:, None] + 0.001
    x, y = radii * np.cos(angles), radii * np.sin(angles)
    u, v = math.sqrt(p) * x, c / math.sqrt(p) * x + math.sqrt(q - c * c / p) * y
    score = (q * u - c * v) / (p * q - c * c)  # By parts, E f'' g = E f' g score, which allows a kink.
    integrands = f(u) * g(v), f.slope(u) * g.slope(v), f.slope(u) * g(v) * score
    expected = [each.mean(0) @ (5 * shares * radii * np.exp(-(radii**2) / 2)) for each in integrands]
    units = (gaussian.Units(link, np.zeros(1), np.array([variance])) for link, variance in ((f, p), (g, q)))
    assert np.ravel(gaussian.pairs(*units, np.array([[c]]))[:3]) == pytest.approx(expected, abs=3e-3)


def test_means_of_four_polynomials_match_quadrature():
    random = np.random.default_rng(0)
    vectors, residuals, means = random.normal(size=(4, 6)) / 3, random.normal(size=(2, 4)), np.array([0.3, -0.2])
    covariance, link = vectors @ vectors.T, Link.of({2: 1, 4: 0.5})

    def products(both):
        u = both[2:] + means[:, None]
        deltas = residuals @ np.vstack([link(both[:2]), POLYNOMIAL(u)]) * POLYNOMIAL.slope(u)
        return deltas[:, None] * deltas

    teacher = gaussian.Units(link, np.zeros(2), np.diag(covariance)[:2])
    student = gaussian.Units(POLYNOMIAL, means, np.diag(covariance)[2:])
    found = gaussian.polynomial_fours(teacher, student, covariance, residuals)
    assert found == pytest.approx(normal_mean(products, covariance, 7), rel=1e-10)


def saad_and_solla(time, flat, k, eta, noise):
    """The change in the Gram matrix of k teachers and the students, term by term, with time in samples / d."""
    c = flat.reshape(math.isqrt(len(flat)), -1)
    signs, units = [1] * k + [-1] * (len(c) - k), range(len(c))

    def i3(a, b, e):
        lambda3 = (1 + c[a, a]) * (1 + c[e, e]) - c[a, e] ** 2
        return 2 / math.pi * (c[b, e] * (1 + c[a, a]) - c[a, b] * c[a, e]) / (1 + c[a, a]) / math.sqrt(lambda3)

    def i4(a, b, e, f):
        lambda4 = (1 + c[a, a]) * (1 + c[b, b]) - c[a, b] ** 2

        def part(x, y):
            own = c[b, x] * c[b, y] * (1 + c[a, a]) + c[a, x] * c[a, y] * (1 + c[b, b])
            return lambda4 * c[x, y] - own + c[a, b] * (c[a, x] * c[b, y] + c[a, y] * c[b, x])

        sine = part(e, f) / math.sqrt((lambda4 + part(e, e)) * (lambda4 + part(f, f)))
        return 4 / math.pi**2 / math.sqrt(lambda4) * math.asin(sine)

    change = np.zeros_like(c)
    for a, b in itertools.product(units[k:], units):
        change[a, b] = eta * sum(signs[e] * i3(a, b, e) for e in units)
    change += change.T
    for a, b in itertools.product(units[k:], repeat=2):
        j2 = 2 / math.pi / math.sqrt((1 + c[a, a]) * (1 + c[b, b]) - c[a, b] ** 2)
        fours = sum(signs[e] * signs[f] * i4(a, b, e, f) for e in units for f in units)
        change[a, b] += eta**2 * (fours + noise**2 * j2)
    return change.ravel()


@pytest.mark.parametrize(
    ("link", "tolerance"), [("erf", 1e-6), ("erf(z / sqrt(2))", 1e-2)], ids=["closed forms", "the rule"]
)
def test_it_follows_saad_and_solla(link, tolerance):
    scales = {"teacher_scale": 1, "output_scale": 1, "start_scale": 0.5, "start_overlap": 0.3, "link": link}
    run = symlab.simulate(
        **COMMITTEE | scales, d=50, step_size="1 / d", noise=0.3, max_samples=1000, gram=True, engine="ode"
    )
    grams, times = run.curve_gram.values, run.curve_samples.values / 50
    expected = solve_ivp(
        saad_and_solla, (0, 20), grams[0].ravel(), "DOP853", times, args=(2, 1, 0.3), rtol=1e-8, atol=1e-9
    )
    assert not run.exact and np.abs(grams[-1] - grams[0]).max() > 0.4
    assert np.abs(grams.reshape(len(times), -1) - expected.y.T).max() < tolerance


def gap_to_sgd(seeds, **settings):
    """The root mean square over seeds of the largest gap between the last Gram matrices of the ODE and of SGD."""
    gaps = []
    for seed in range(seeds):
        ode, sgd = (symlab.simulate(**settings, seed=seed, gram=True, engine=engine) for engine in ("ode", "reduced"))
        gaps.append(abs(ode.curve_gram[-1] - sgd.curve_gram[-1]).max())
    return math.sqrt(np.mean(np.square(gaps)))


def test_sgd_comes_to_it_as_d_grows_but_not_without_the_second_order(monkeypatch):
    def gap(d):
        return gap_to_sgd(3, **COMMITTEE, d=d, noise=0.5, rate=1, max_samples=3 * d, curve_every=3 * d)

    small, large = gap(200), gap(51_200)
    assert large < 0.012 and 6 < small / large < 40  # Fluctuations fall as d^(-1/2), so by 16.
    monkeypatch.setattr(gaussian, "erf_fours", lambda covariance, residuals: 0)
    assert gap(51_200) > 0.05


WARM = {"start_overlap": 0.4, "loss": "squared", "noise": 0.3}
MIXES = {
    "tied, on the sphere": WARM | {"link": "h1+0.5h2", "r": 6, "group": "dihedral", "width": 2, "readout_rate": 2},
    "augmented": WARM | {"link": "abs", "activation": "relu", "r": 3, "procedure": "augmented", "width": 2, "batch": 2},
    "flips": {
        "link": "h2",
        "r": 4,
        "group": "flips",
        "imperfection": 0.5,
        "start_overlap": 0.3,
        "step_size": "0.2 / d",
    },
    "a smaller group": WARM | {"link": "tanh", "r": 4, "student_r": 2, "orbits": 2, "strengths": "1 / i"},
    "local": {"link": "erf", "r": 4, "support": 2, "student_support": 2, "width": 4, "procedure": "untied"}
    | {"loss": "squared", "weights": "free", "covariance": "1 + (j > 2000)", "step_size": "3 / d"},
    "polynomials with biases": WARM | {"link": "z^2 / 2 + z", "bias": True, "weights": "free", "step_size": "0.1 / d"},
    "formulas": {"link": "tanh(z1 + z1*z2)", "activation": "u*sigmoid(u) - n^2/4", "loss": "logistic", "width": 3}
    | {"bias": True, "weights": "free", "weight_decay": 0.1, "readout_rate": 0.5, "schedule": "cosine", "noise": 0.5},
}


@pytest.mark.long
@pytest.mark.parametrize("mix", MIXES)
def test_sgd_comes_to_it_for_any_parts(mix):
    settings = {"d": 48_000, "step_size": "1 / d", "max_samples": "4 * d", "curve_every": "4 * d", "recovery": "never"}
    settings |= MIXES[mix] | {"gram": True, "error_curve": True}
    ode, sgd = (symlab.simulate(**settings, engine=engine) for engine in ("ode", "reduced"))
    gap, moved = (abs(ode.curve_gram[-1] - other).max().item() for other in (sgd.curve_gram[-1], ode.curve_gram[0]))
    assert gap < 0.03 and moved > 0.15
    assert ode.final_error.item() == pytest.approx(sgd.final_error.item(), rel=0.05, abs=0.003)


@pytest.mark.parametrize("parts", [{"link": "h2+h3", "bias": True}, {"link": "abs", "activation": "tanh"}], ids=str)
def test_the_rule_agrees_with_the_closed_forms(parts):
    run = settings_of(**parts, d=20, r=2, width=2, procedure="augmented", loss="squared", step_size=0.1, max_samples=9)
    random = np.random.default_rng(1)
    vectors, biases = random.normal(size=(6, 8)) / 5, random.normal(size=4) * run.bias / 3
    layer = averages.Layer(vectors @ vectors.T, biases, random.normal(size=4), np.ones(4))
    (closed, _), (rule, _) = averages.averages_for(run).means(layer), averages.Rule(run).means(layer)
    for name in ("slopes", "gains", "biases")[: 2 + run.bias]:
        expected = getattr(closed, name)
        assert 0 < np.abs(getattr(rule, name) - expected).max() < 0.05 * np.abs(expected).max(), name


def test_it_resumes_on_the_same_path():
    run = settings_of(**COMMITTEE, d=40, rate=1, readout_rate=1, max_samples=900)

    def trained(budget, saved=None):
        training = Training(run, dynamics_for(run, run.problem()), budget, saved)
        while not training.done:
            training.advance()
        return training.arrays()

    whole, resumed = trained(900), trained(900, trained(333))
    for name, (_, values) in whole.items():
        np.testing.assert_array_equal(resumed[name][1], values, name)


def test_it_passes_a_threshold_when_the_flow_does_if_steps_are_small():
    ode, flow = (symlab.simulate(d=256, r=4, p=3, rate=1e-5, engine=engine) for engine in ("ode", "flow"))
    assert ode.recovery_samples.item() == pytest.approx(flow.recovery_samples.item(), rel=1e-3)


def test_a_blow_up_is_a_divergence():
    run = symlab.simulate(d=20, p=2, loss="squared", weights="free", step_size=1, max_samples=1000, engine="ode")
    assert run.status == "diverged"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"momentum": 0.5}, "momentum = 0.5: the ODE does not take it. Use engine: reduced"),
        ({"optimiser": "adam"}, "the ODE does not take it"),
        ({"data": 100}, "the ODE does not take it"),
        ({"width": 300}, "256 pre-activations at most"),
        ({"link": "z1*z2*z3", "activation": "relu(u - 1)", "d": 10**5, "step_size": 1e-9}, "too faint"),
    ],
)
def test_it_refuses_what_it_does_not_follow(settings, message):
    with pytest.raises(symlab.SymlabError, match=message):
        symlab.simulate(**{"d": 20, "link": "h2", "step_size": 0.01, "max_samples": 9, "engine": "ode"} | settings)


def test_the_learning_curve_has_the_ode_over_the_runs(lab):
    study = COMMITTEE | {"d": 400, "rate": 1, "max_samples": 800, "seeds": 2, "engine": ["ode", "reduced"]}
    lab.write(studies={"tiny": study | {"curve_every": [200, 400]}})
    lab.symlab("run")
    (plot,) = (plot for plot in lab.cube().attrs["plots"] if plot["name"] == "error")
    series = plot["panels"][0]["series"]
    assert [each["marks"] for each in series] == ["band", "band", "guide", "guide"]
    for runs, limit in zip(series[:2], series[2:], strict=True):
        assert limit["value"] == pytest.approx(runs["value"], rel=0.2) and limit["value"] != runs["value"]
        assert (np.diff(limit["value"]) < 0).all()  # The coarser curve has no stairs.
