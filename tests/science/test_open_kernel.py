"""The compiled kernel on the open model, against autograd and PyTorch's optimisers on the literal definition."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from general import acting, function, matrices
from test_general_engines import polar
from test_training import finished, training
from test_variations import no_fence

from symlab.engines import feeds
from symlab.engines.catalogue import engine_for
from symlab.engines.compiled import CompiledSGD
from symlab.engines.keys import PROCEDURES
from symlab.engines.programs import program_of
from symlab.engines.settings import RunSettings
from symlab.engines.shells import shells_of
from symlab.engines.spellings import in_papers_terms
from symlab.formulas import FUNCTIONS, Formula
from symlab.kernels.network.layout import GROWTH
from symlab.kernels.network.programs import evaluate
from symlab.kernels.variations import choose_shifts
from symlab.kinds import parse_study
from symlab.model.blocks import blocks_of
from symlab.model.streams import normals

SHARED = {"d": 480, "r": 6, "link": "z^2 + sin(z)", "width": 2, "step_size": 0.002, "loss": "squared", "seeds": 1}
SHARED |= {"recovery": "never", "max_samples": 400, "procedure": "tied"}
FREE = {"weights": "free", "readout_rate": 0.7, "bias": True}
SHELLS = {"covariance": "1/j if j < 4 else 2 if j < 80 else 0.25", "d": 960}
REDUCIBLE = {
    "staircase": {"link": "z1 + z1*z2 + log(z3^2)", "activation": "u*sigmoid(u)", "loss": "logistic", "noise": 0.3},
    "lengths": FREE | {"activation": "(u^2 - n^2)/sqrt(2) + u/n", "start_scale": "j/2", "group": "dihedral"},
    "wide": FREE | {"activation": "gelu(u)/n", "width": 9, "loss": "abs(y - f)^1.5", "batch": 2, "momentum": 0.5},
    "decay": FREE | {"weight_decay": 2, "schedule": "cosine", "repeats": 2, "max_samples": 40, "output_scale": 0.1},
    "decay on the sphere": {"weight_decay": 2, "readout_rate": 1, "momentum": 0.6, "readout_start": "normal"},
    "teacher": {"orbits": 3, "strengths": "2 - i", "teacher_scale": -0.7, "features": "cos(i*j)/10", "link": "relu"},
    "warm": {"orbits": 2, "features": "orthonormal", "start_overlap": 0.4, "shifts": 2, "loss": "(y - f)^4/20"},
    "tiny": {"weights": "free", "start_scale": 1e-14, "activation": "u^2", "loss": "correlation"},
    "shells": FREE | SHELLS | {"group": "dihedral", "momentum": 0.5, "link": "z1*z2", "activation": "tanh"},
    "flawed shells": SHELLS | {"imperfection": 0.3, "r": 2, "width": 5},
    "shells without a group": SHELLS | {"r": 3, "features": "sin(j^2)/20"},
}
IN_FULL = {
    "adam": FREE | {"optimiser": {"name": "adam", "betas": [0.8, 0.9], "eps": 1e-3}, "weight_decay": 1, "repeats": 2},
    "adam on the sphere": {"optimiser": "adam", "batch": 3, "width": 9, "schedule": "1/(1 + t)"},
    "sign": FREE | {"optimiser": "sign", "covariance": "j^-1.5", "weight_decay": 1},
    "local": {"student_support": 2, "width": 7, "momentum": 0.5, "support": 2},
    "local and free": FREE | {"student_support": 3, "weight_decay": 1},
    "data": {"data": 5, "batch": 2, "noise": 0.5, "shifts": 2, "covariance": "1/j"},
}


def resolved(*parts, **changes):
    settings = SHARED.copy()
    for part in (*parts, changes):
        settings |= part
    # A study would train the tied student in the augmented one's place, wherever their paths are the same.
    return replace(parse_study(settings).combinations[0].settings, procedure=settings["procedure"])


def in_turn(cases):
    """Every case with every procedure. The default tier gives each case one of them, in turn."""
    for place, case in enumerate(cases):
        for procedure in PROCEDURES:
            yield pytest.param(case, procedure, marks=() if procedure == PROCEDURES[place % 3] else pytest.mark.long)


class Sign(torch.optim.SGD):
    def step(self):
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.data -= group["lr"] * (parameter.grad + group["weight_decay"] * parameter.data).sign()


class Literal:
    """The open model as docs/model.md defines it."""

    def __init__(self, run, problem):
        self.run, self.steps, self.assumed = run, 0, matrices(run.student.group)
        self.directions = torch.tensor(problem.directions())
        self.masks = 1 if problem.masks is None else torch.tensor(problem.masks)
        starts = problem.starts, problem.readout, problem.biases
        self.w, self.a, self.b = (torch.tensor(start, requires_grad=True) for start in starts)
        self.rates = [1, run.readout_rate, run.bias]
        groups = [{"params": [parameter]} for parameter in (self.w, self.a, self.b)]
        if run.optimiser.name == "adam":
            self.optimiser = torch.optim.AdamW(groups, weight_decay=run.weight_decay, **run.optimiser.options)
        else:
            kind = Sign if run.optimiser.name == "sign" else torch.optim.SGD
            self.optimiser = kind(groups, momentum=run.momentum, weight_decay=run.weight_decay)

    def y(self, x):
        run, z = self.run, (self.directions @ x).reshape(self.run.orbits, -1)
        if run.joint_link:
            return run.teacher_factor * run.link.in_torch()(**{f"z{i + 1}": row for i, row in enumerate(z)}).sum()
        terms = run.link.in_torch()(z=z) if isinstance(run.link, Formula) else function(run.link)(z)
        return run.teacher_factor * terms.sum(1) @ torch.tensor(run.feature_strengths)

    def loss(self, x, y, shifts):
        run, activation = self.run, self.run.student.activation
        x = acting(self.assumed[shifts], x[None])[:, 0] if run.procedure == "augmented" else x[None]
        u = x @ (acting(self.assumed, self.w) if run.procedure == "tied" else self.w[None]).mT + self.b
        if isinstance(activation, Formula):
            units = activation.in_torch()(u=u, n=self.w.norm(dim=1))
        else:
            units = function(activation)(u)
        return run.loss_formula.in_torch()(f=run.output_factor * (units @ self.a).sum(0), y=y).mean()

    def learn(self, batch):
        run, w = self.run, self.w
        for _ in range(run.repeats):
            self.optimiser.zero_grad()
            (sum(self.loss(*sample) for sample in batch) / len(batch)).backward()
            for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
                group["lr"] = rate * run.actual_step_size * float(run.schedule_at(self.steps))
            w.grad *= self.masks
            if run.weights == "sphere":
                w.grad -= (w.grad * w.data).sum(1, keepdim=True) * w.data
            self.optimiser.step()
            if run.weights == "sphere":
                w.data /= w.data.norm(dim=1, keepdim=True)
            self.steps += 1

    def gap(self, engine):
        """The largest difference in cosines, lengths, readout and biases."""
        network, w, directions = engine.network(), self.w.detach().numpy(), self.directions.numpy()
        lengths = np.linalg.norm(w, axis=1)
        cosines = w @ directions.T / np.outer(lengths, np.linalg.norm(directions, axis=1))
        gaps = [engine.observe()[0] - cosines, np.linalg.norm(network.weights, axis=1) / lengths - 1]
        gaps += [network.readout - self.a.detach().numpy(), engine.state.biases[0, : len(w)] - self.b.detach().numpy()]
        return np.abs(np.concatenate(gaps, None)).max()


def lifting(engine, literal):
    """Takes the engine's inputs to R^d, by a rotation of each block of each shell. Other channels stay as they are."""
    run, setting, blocks = engine.settings, engine.setting, blocks_of(*engine.settings.frame)
    sites, by_channel = run.frame[1], np.arange(run.d).reshape(run.teacher.group.sites, -1)
    shells, rest = shells_of(run) if run.covariance else ([slice(None)], [])
    small = [np.pad(setting.directions, [(0, 0), (0, 0), (0, setting.columns - setting.directions.shape[2])])]
    small, large = [*small, engine._vectors(0)], [literal.directions, literal.w.detach()]
    if run.momentum and literal.steps:
        small.append(engine._vectors(len(engine.model[2].real)) * engine.model[2].step)
        large.append(-run.actual_step_size * literal.optimiser.state[literal.w]["momentum_buffer"])
    small, large, turns = np.concatenate(small), torch.cat(large).numpy(), []
    small, large = (each / np.linalg.norm(large, axis=1).reshape(-1, *[1] * (each.ndim - 1)) for each in (small, large))
    places = [by_channel[:, channels].reshape(sites, -1) for channels in (*shells, rest)]
    for piece, place in enumerate(places[:-1]):
        own, theirs = small[:, piece * sites :, : place.shape[1]], blocks.frame.T @ large[:, place]
        for rows in blocks.rows:
            turn = polar(polar(np.concatenate(own[:, rows])).T @ np.concatenate(theirs[:, rows]))
            turns += [turn] * (rows.stop - rows.start)
    turns += [np.eye(places[-1].shape[1])] * sites

    def lift(rows):
        x, turned = np.zeros(run.d), [row[: len(turn)] @ turn for row, turn in zip(rows, turns, strict=False)]
        for first, place in zip(range(0, len(turned), sites), places, strict=False):
            x[place] = blocks.frame @ np.array(turned[first : first + sites])
        return torch.tensor(x)

    return lift


def reduced_gap(run, literal_run=None):
    """Over two blocks of samples and one more step, which the engine draws and the literal model is given."""
    engine, literal = CompiledSGD(run, run.problem()), Literal(literal_run or run, run.problem())
    (space, *_, variation, _), batch = engine.model, engine.batch
    assert space.rows[:, GROWTH].any()
    for samples in range(0, 2 * space.block + 1, run.batch):
        if (within := samples % space.block) == 0:
            lift = lifting(engine, literal)
        batch.inputs[:] = 0  # The kernel leaves columns that it does not read as they were.
        engine.advance(samples, samples + run.batch, no_fence(run))
        drawn = map(lift, batch.inputs), run.noise * variation.errors[within:].astype(float), batch.used
        literal.learn([(x, literal.y(x) + e, np.flatnonzero(used)) for x, e, used in zip(*drawn, strict=False)])
    return literal.gap(engine)


def full_gap(run, literal_run=None):
    """Over some steps in R^d, on inputs that are drawn here."""
    problem = run.problem()
    engine, literal = CompiledSGD(run, problem), Literal(literal_run or run, problem)
    if run.data:
        rows = np.concatenate([problem.data.order(epoch) for epoch in range(9)])
        inputs, labels = torch.tensor(problem.data.inputs[rows]), torch.tensor(problem.data.labels[rows])
    else:
        inputs = torch.tensor(normals(engine.model[0].key, 0, 64 * run.d).reshape(64, -1) * run.deviations)
        labels = list(map(literal.y, inputs[: 7 * run.batch]))
    variation = engine.model[3]
    for first in range(0, 7 * run.batch, run.batch):
        engine.advance(first, first + run.batch, no_fence(run))
        batch = []
        for sample in range(first, first + run.batch):
            choose_shifts(variation, sample)
            batch.append((inputs[sample], labels[sample], variation.chosen[: run.shifts_used].copy()))
        literal.learn(batch)
    return literal.gap(engine)


@pytest.mark.parametrize(("case", "procedure"), list(in_turn(REDUCIBLE)))
def test_the_reduction_takes_autograds_steps_on_lifted_samples(case, procedure):
    run = resolved(REDUCIBLE[case], procedure=procedure)
    assert engine_for(run, kernel="").module == "compiled"
    assert reduced_gap(run) < 1e-9


@pytest.mark.parametrize(("case", "procedure"), list(in_turn(IN_FULL)))
def test_in_full_it_takes_pytorchs_steps(case, procedure, monkeypatch):
    monkeypatch.setattr(feeds, "WINDOW", 4)
    run = resolved(IN_FULL[case], procedure=procedure, d=60)
    assert engine_for(run).module == engine_for(replace(run, engine="ambient", compiled=True)).module == "compiled"
    assert full_gap(run) < 1e-10


@pytest.mark.parametrize(
    ("gap", "case", "wrong"),
    [
        (reduced_gap, REDUCIBLE["decay"], {"weight_decay": 2.01}),
        (reduced_gap, REDUCIBLE["decay"], {"max_samples": 41}),
        (reduced_gap, REDUCIBLE["lengths"], {"activation": "(u^2 - n^2)/sqrt(2) + u/n + n/100"}),
        (reduced_gap, REDUCIBLE["shells"], {"link": "z1*z2 + z1/100"}),
        (full_gap, IN_FULL["adam"], {"optimiser": {"name": "adam", "betas": [0.8, 0.91], "eps": 1e-3}}),
        (full_gap, IN_FULL["sign"], {"bias": False}),
    ],
)
def test_a_slightly_different_model_is_told_apart(gap, case, wrong):
    assert gap(resolved(case), resolved(case, wrong)) > 1e-7


def test_shells_have_the_law_of_sgd_and_one_more_degree_of_freedom_has_not(monkeypatch):
    monkeypatch.setattr(RunSettings, "block_samples", 2)
    covariance = "3 if j == 1 else 2 if j < 10 else 0.5"
    run = resolved(d=34, r=2, link="abs", covariance=covariance, step_size=0.3, loss="correlation", procedure="tied")
    problem, fence = run.problem(), no_fence(run)

    def moments(engine):
        """Runs from one start, each on the next four samples of the stream."""
        start, ends = engine.state.weights.copy(), []
        for first in range(0, 32_000, 4):
            engine.state.weights[:] = start
            engine.advance(first, first + 4, fence)
            ends.append(engine.observe()[0].ravel())
        values = np.hstack([ends, np.square(ends), np.square(ends).sum(1, keepdims=True)])
        return values.mean(0), values.var(0) / len(values)

    right, wrong = CompiledSGD(run, problem), CompiledSGD(run, problem)
    assert right.model[0].rows[:, GROWTH].tolist() == [1, 1, 1, 1, 0, 0]
    wrong.model[0].channels[:4] += 1
    mean, variance = moments(CompiledSGD(replace(run, engine="ambient"), problem))
    scores = [np.abs((own - mean) / np.sqrt(spread + variance)).max() for own, spread in map(moments, (right, wrong))]
    assert scores[0] < 3.6 < scores[1]  # 9 comparisons, at a level of 0.003 in all


def test_the_networks_deviations_give_the_inner_products_under_the_covariance():
    run = resolved(REDUCIBLE["shells"], procedure="tied")
    problem, group = run.problem(), run.student.group
    network = CompiledSGD(run, problem).network()
    ours = np.vstack([network.directions, *group.orbit(network.weights)]) * network.deviations
    theirs = np.vstack([problem.directions(), *group.orbit(problem.starts)]) * run.deviations
    assert ours.shape[1] < run.d
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-12)


@pytest.mark.parametrize(
    ("built_in", "spelt", "wrong"),
    [
        ({"link": "h4"}, {"link": "(z^4 - 6*z^2 + 3)/sqrt(24)"}, {"link": "(z^4 - 6*z^2)/sqrt(24)"}),
        ({"link": "erf"}, {"link": "erf(z/sqrt(2))"}, {"link": "erf(z)"}),
        ({"link": "relu"}, {"link": "max(z, 0) - 1/sqrt(2*pi)"}, {"link": "max(z, 0)"}),
        ({"loss": "squared"}, {"loss": "(y - f)^2/2"}, {"loss": "(y - f)^2"}),
        ({"loss": "correlation"}, {"loss": "-y*f"}, {"loss": "y*f"}),
        ({"loss": "logistic"}, {"loss": "-log(1/(1 + e^(-y*f)))"}, {"loss": "log2(1 + e^(-y*f))"}),
    ],
)
def test_a_formula_follows_the_built_in_part_that_it_spells(built_in, spelt, wrong):
    def end(part):
        run = resolved(part, procedure="augmented")
        engine = CompiledSGD(run, run.problem())
        engine.advance(0, 100, no_fence(run))
        return engine.observe()[0]

    assert np.abs(end(spelt) - end(built_in)).max() < 1e-11 < 1e-5 < np.abs(end(wrong) - end(built_in)).max()


def staircase(z):
    return z[..., 0] + z[..., 0] * z[..., 1]


@pytest.mark.parametrize("case", [{"batch": 3, "noise": 0.3}, SHELLS | {"group": "dihedral"}, {"optimiser": "sign"}])
def test_a_link_in_python_follows_the_formula_that_it_spells(case, monkeypatch):
    monkeypatch.setattr(feeds, "WINDOW", 20)

    def end(link):
        run = resolved(case, link=link, orbits=2, activation="tanh", teacher_scale=0.4)
        assert engine_for(run).module == "compiled"
        engine = CompiledSGD(run, run.problem())
        engine.advance(0, 90, no_fence(run))
        return engine.observe()[0]

    assert (
        np.abs(end(staircase) - end("z1 + z1*z2")).max()
        < 1e-11
        < 1e-5
        < np.abs(end(staircase) - end("z2 + z1*z2")).max()
    )
    assert engine_for(resolved(case, link=torch_square)).module != "compiled"


def torch_square(z):
    return z**2


@pytest.mark.parametrize(
    ("spelt", "tuned"),
    [
        ({"link": "(z^4 - 6*z^2 + 3)/sqrt(24)", "loss": "-f*y"}, True),
        ({"link": "z*(z^2 - 3)/2 + h4(-z)/4", "loss": "0.5*(f - y)^2", "noise": 0.5}, True),
        ({"link": "h3", "activation": "he3(u)/sqrt(6)", "batch": 2}, True),
        ({"link": "z^4 - 6*z^2"}, False),
        ({"link": "h3(z)", "activation": "h3(u)*n^2"}, False),
        ({"link": "h3(z)", "activation": "2*h3(u)"}, False),
        ({"link": "h3(z)", "loss": "(y - f)^2"}, False),
        ({"link": "h3(z) + sin(z)"}, False),
        ({"link": "h3(z)", "bias": True}, False),
    ],
)
def test_the_papers_model_keeps_its_tuned_kernels_however_it_is_spelt(spelt, tuned):
    run, z = resolved(spelt, width=1), np.linspace(-3, 3, 9)
    assert (engine_for(run, kernel="").module != "compiled") == tuned
    if tuned:
        twin, expected = in_papers_terms(run), run.student.activation(u=z)
        np.testing.assert_allclose(twin.link(z), expected, atol=1e-10)
        np.testing.assert_allclose(twin.loss_formula(y=1, f=z), run.loss_formula(y=1, f=z))
        assert twin.actual_step_size == pytest.approx(run.step_size, rel=1e-14)
        ends = [finished(training(each, 50))["state"][1] for each in (run, twin)]
        np.testing.assert_array_equal(*ends)


@pytest.mark.parametrize("changes", [{"weight_decay": 20}, {"optimiser": "sign"}])
def test_a_passage_is_that_of_a_look_at_every_sample(changes):
    run = resolved(
        {
            "d": 12,
            "link": "z",
            "r": 1,
            "procedure": "untied",
            "recovery": "directional",
            "rho": 0.8,
            "width": 1,
            "step_size": 0.01,
        },
        changes,
    )
    engine, samples = CompiledSGD(run, run.problem()), 0
    while engine.observe()[0].max() < 0.8 and samples < 3000:
        samples = engine.advance(samples, samples + 1, no_fence(run))
    assert finished(training(run, 2999))["recovery_samples"][1] == samples > 0


def _calls():
    for name, operation in FUNCTIONS.items():
        argument = "u^2 + n" if name.startswith(("log", "sqrt")) else "0.7*u - n"
        yield f"{name}({argument}, u*n)" if len(operation.slopes) == 2 else f"{name}({argument})"


COMPARISONS = [f"u*(floor(u) {symbol} floor(n))" for symbol in ("<", "<=", ">", ">=", "==", "!=")]
POWERS = ["n^u", "2^u", "u^-3", "u^40", "u^0", "n^0.5", "abs(u)^1.5", "(u - 3)^9*(u + 1)", "(2*u)^2*u^3 - u/4"]
EXTREMES = [
    "exp(200*u)",
    "sigmoid(900*u)",
    "softplus(100*u)",
    "log(exp(90*u))",
    "3",
    "n",
    "gelu(" * 25 + "u" + ")" * 25,
]


@pytest.mark.parametrize("text", [*_calls(), *COMPARISONS, *POWERS, *EXTREMES, "log(n) if u > 0 else u/n"])
def test_a_program_has_the_values_and_slopes_of_autograd(text):
    formula, points = Formula.read(text).given(), np.array([np.linspace(-3, 3, 64), np.linspace(2.5, 0.1, 64)])
    given = torch.tensor(points, requires_grad=True)
    expected = formula.in_torch()(u=given[0], n=given[1])
    (gradient,) = torch.autograd.grad(expected.sum() + 0 * given.sum(), given)
    for varied in (0, 1):
        values, slopes = run_program(formula, points, varied)
        np.testing.assert_allclose(values, expected.detach(), rtol=1e-11, atol=1e-14)
        np.testing.assert_allclose(slopes, gradient[varied], rtol=1e-10, atol=1e-14)


def run_program(formula, points, varied=0):
    program, (values, slopes) = program_of(formula, "u", "n"), np.zeros((2, points.shape[1]))
    results = np.zeros(16 * (len(program) + 1))
    evaluate(program, points.ravel(), len(values), varied, np.ones(len(values)), values, slopes, results)
    return values, slopes


@pytest.mark.parametrize(
    ("text", "values", "slopes"),
    [
        ("relu(u)", [0, 0, 1], [0, 0, 1]),
        ("sqrt(relu(u))", [0, 0, 1], [0, 0, 0.5]),
        ("relu(u)^1.5", [0, 0, 1], [0, 0, 1.5]),
        ("log(u) if u > 0 else 0", [0, 0, 0], [0, 0, 1]),
        ("tanh(log(u))", [math.nan, -1, 0], [math.nan, math.nan, 1]),
    ],
)
def test_kinks_and_gaps_in_a_domain(text, values, slopes):
    found = run_program(Formula.read(text), np.tile([-1.0, 0, 1, 1], (2, 2)))
    np.testing.assert_allclose(np.array(found)[:, :3], [values, slopes], atol=1e-15)


@pytest.mark.parametrize("case", ["wide", "decay", "shells", "adam", "sign", "local", "local and free", "data"])
def test_resuming_is_bit_for_bit(case, monkeypatch):
    run, saved = resolved((REDUCIBLE | IN_FULL)[case], procedure="augmented", max_samples=60), None
    unbroken = finished(training(run, 60))
    monkeypatch.setattr(feeds, "WINDOW", 8)
    for budget in (1, 13, 24, 60):
        saved = finished(training(run, budget, saved))
    assert unbroken["samples_used"][1] == 60
    np.testing.assert_array_equal(saved["state"][1], unbroken["state"][1])


def test_a_weight_can_start_at_zero_and_decay_to_it():
    run = resolved(weights="free", start_scale="j - 1", activation="u^2", weight_decay=250, procedure="untied")
    assert not finished(training(run, 400))["diverged"][1]
