"""The engines in torch against the open model's definition: path by path, and in law."""

import copy
import math
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import open_parts
import pytest
import torch
from general import acting, function, matrices
from lab import blocks
from scipy import stats

import symlab
from symlab.engines import catalogue
from symlab.engines.in_torch import engine as in_torch
from symlab.engines.in_torch import shells
from symlab.engines.in_torch.without_inputs import WithoutInputs
from symlab.formulas import Formula
from symlab.freezing import Frozen
from symlab.kernels.layout import Fence
from symlab.kinds import parse_study
from symlab.model.links import Link
from symlab.project import Project
from symlab.upkeep.verification import difference, recompute

SHARED = {"d": 240, "link": "tanh(z) + z^2/4", "activation": "u*sigmoid(u)", "loss": "squared", "orbits": 2}
SHARED |= {"width": 2, "batch": 5, "step_size": 0.1, "max_samples": 40, "seeds": 1, "procedure": "untied"}
TIED = {"r": 6, "group": "dihedral", "procedure": "tied"}
SHELLS = "1/(1 + (j > 2) + 3*(j > 41))"


def own(name):
    return f"{Path(open_parts.__file__)}:{name}"


CASES = {
    "tied, three shells": TIED | {"covariance": SHELLS, "momentum": 0.5, "weight_decay": 0.1, "noise": 0.3},
    "augmented": TIED
    | {
        "procedure": "augmented",
        "shifts": 2,
        "activation": "erf",
        "bias": True,
        "readout_rate": 2,
        "schedule": "linear",
    },
    "augmented by all": TIED | {"procedure": "augmented"},
    "untied under a group": {"r": 4, "strengths": "1/i", "teacher_scale": 2, "output_scale": 0.3, "loss": "logistic"},
    "imperfect, larger group": {"r": 2, "student_r": 4, "procedure": "tied", "imperfection": 0.3, "link": "h2+h3"},
    "smaller group": {"r": 4, "student_r": 2, "procedure": "tied", "activation": "relu", "loss": "correlation"},
    "flips, adam": {"r": 4, "group": "flips", "procedure": "tied", "optimiser": "adam", "weight_decay": 0.1},
    "lengths": {"activation": "u^2 - n^2", "weights": "free", "start_scale": "j/3", "link": "z1 + z1*z2"},
    "on the teacher and at zero": {"weights": "free", "start_overlap": 1, "start_scale": "j < 3", "width": 3},
    "local, muon": {"r": 3, "student_support": 2, "optimiser": "muon", "width": 3, "readout_rate": 1, "bias": True},
    "local filter, sign": {"r": 4, "procedure": "tied", "student_support": 2, "optimiser": "sign", "momentum": 0.5},
    "all in Python": {"link": own("staircase"), "activation": own("shrunk"), "loss": own("logistic")}
    | {"optimiser": own("rmsprop"), "weights": "free", "schedule": "cosine", "step_size": 0.003, "bias": True},
    "head": TIED | {"head": own("Deep"), "activation": None, "readout_rate": 0.5, "optimiser": own("Normalised")},
    "one sample, few channels": {"r": 4, "procedure": "tied", "d": 8, "batch": 1},
}
UNCOMPRESSED = {"flips, adam", "local filter, sign", "all in Python", "one sample, few channels"}


def study_of(*parts, **changes):
    settings = SHARED.copy()
    for part in (*parts, changes):
        settings |= part
    return parse_study(settings)


def resolved(*parts, **changes):
    return study_of(*parts, **changes).combinations[0].settings


def train(engine, first, last):
    far = np.full((engine.run.width, engine.run.directions), math.inf)
    samples = engine.advance(first * engine.run.batch, last * engine.run.batch, Fence(-far, far, math.inf))
    assert samples == last * engine.run.batch
    return engine


class Sign(torch.optim.SGD):
    def step(self):
        for p in self.param_groups[0]["params"]:
            before = p.clone()
            super().step()
            p.copy_(before + self.param_groups[0]["lr"] * (p - before).sign())


class Muon(torch.optim.SGD):
    """By its action on singular values, in float64."""

    def step(self):
        for p in self.param_groups[0]["params"]:
            mean = self.state[p]["mean"] = 0.95 * self.state[p].get("mean", 0) + 0.05 * p.grad
            left, x, right = torch.linalg.svd(torch.atleast_2d(0.05 * p.grad + 0.95 * mean), full_matrices=False)
            x = x / x.norm()
            for _ in range(5):
                x = 3.4445 * x - 4.775 * x**3 + 2.0315 * x**5
            p.sub_(self.param_groups[0]["lr"] * (left * x @ right).view_as(p))


def applied(part, **values):
    if isinstance(part, Formula):
        return part.in_torch()(**values)
    if isinstance(part, Frozen):
        return getattr(open_parts, part.name)(*values.values())
    return function(part)(next(iter(values.values())))


class Definition:
    """The model in R^d as the docs define it, with matrices, autograd and torch's optimisers."""

    def __init__(self, run, problem, head):
        self.run, self.problem, self.head, self.t = run, problem, head and copy.deepcopy(head.module), 0
        self.directions, self.group = torch.tensor(problem.directions()), matrices(run.student.group)
        self.w, self.a, self.b = (
            torch.tensor(each, requires_grad=True) for each in (problem.starts, problem.readout, problem.biases)
        )
        outer = list(self.head.parameters()) if head else [self.a]
        self.kinds = [([self.w], 1), (outer, run.readout_rate), ([self.b], run.bias)]
        self.optimisers = [self.optimiser(parameters) for parameters, _ in self.kinds]

    def optimiser(self, parameters):
        run = self.run
        if isinstance(run.optimiser, Frozen):
            return getattr(open_parts, run.optimiser.name)(parameters, 1)
        if run.optimiser.name == "adam":
            return torch.optim.AdamW(parameters, weight_decay=run.weight_decay)
        kind = {"sgd": torch.optim.SGD, "sign": Sign, "muon": Muon}[run.optimiser.name]
        return kind(parameters, momentum=run.momentum, weight_decay=run.weight_decay)

    def y(self, x):
        run, total = self.run, 0
        for g in range(run.r):
            z = x @ self.directions[g :: run.r].T
            terms = applied(run.link, z1=z[:, 0], z2=z[:, 1]) if run.joint_link else applied(run.link, z=z)
            total += terms @ torch.tensor(run.feature_strengths) if terms.ndim == 2 else terms
        return total * (run.teacher_scale or (run.r * terms.shape[1:].numel()) ** -0.5)

    def f(self, x):
        filters = acting(self.group, self.w) if self.run.procedure == "tied" else self.w[None]
        u, n = (x @ filters.mT).swapaxes(0, 1) + self.b, self.w.norm(dim=1)
        if self.head:
            return self.head(u, n)[:, 0]
        return self.run.output_factor * (applied(self.run.student.activation, u=u, n=n) @ self.a).sum(1)

    def learn(self, x, y, elements):
        """`elements` (batch, q, sites, sites) act on each input, for an augmented student."""
        run = self.run
        if run.procedure == "augmented":
            elements = self.group[None] if elements is None else elements
            x = (elements @ x.view(len(x), 1, elements.shape[-1], -1)).flatten(2).flatten(0, 1)
            y = y.repeat_interleave(elements.shape[1])
        for _ in range(run.repeats):
            f = self.f(x)
            words = {"squared": (y - f) ** 2 / 2, "correlation": -y * f, "logistic": (1 + (-y * f).exp()).log()}
            (words[run.loss] if run.loss in words else applied(run.loss, y=y, f=f)).mean().backward()
            mask = 1 if self.problem.masks is None else torch.tensor(self.problem.masks)
            with torch.no_grad():
                self.w.grad *= mask
                if run.weights == "sphere":
                    self.w.grad -= (self.w.grad * self.w).sum(1, keepdim=True) * self.w
                for optimiser, (_, rate) in zip(self.optimisers, self.kinds, strict=True):
                    optimiser.param_groups[0]["lr"] = rate * run.actual_step_size * float(run.schedule_at(self.t))
                    optimiser.step()
                    optimiser.zero_grad()
                self.w *= mask / (self.w * mask).norm(dim=1, keepdim=True) if run.weights == "sphere" else mask
            self.t += 1

    def gap(self, engine):
        """The largest difference in the parameters, and in the inner products under both metrics."""
        network, group = engine.network(), matrices(self.run.frame[0])
        pairs = [(network.readout, self.a), (0 if network.biases is None else network.biases, self.b)]
        if self.head:
            pairs += zip((p.detach() for p in engine.parts.outer), self.head.parameters(), strict=True)
        ours, theirs = torch.tensor(np.vstack(network[:2])), torch.cat([self.directions, self.w])
        if ours.shape == theirs.shape:
            pairs.append((ours, theirs))
        for scales in ((1, 1), (engine.source.deviations, self.run.deviations)):
            both = (vectors * torch.as_tensor(scale) for vectors, scale in zip((ours, theirs), scales, strict=True))
            pairs.append([acting(group, vectors) @ vectors.T for vectors in both])
        return max(float((torch.as_tensor(ours) - theirs.detach()).abs().max()) for ours, theirs in pairs)


@pytest.mark.parametrize(
    "case",
    [*CASES.values(), {"data": 7, "repeats": 2, "noise": 1, "covariance": "1/j", "schedule": "linear"}],
    ids=[*CASES, "data"],
)
def test_the_literal_engine_takes_autograds_steps(case):
    run = resolved(case, engine="ambient")
    engine = in_torch.literal(run, problem := run.problem())
    definition = Definition(run, problem, engine.parts.head)
    for step in range(4):
        x, y, shifts = engine.source.samples(step * run.batch, run.batch)
        definition.learn(x, y, shifts if shifts is None else definition.group[shifts])
        assert run.noise or (y - definition.y(x)).abs().max() < 1e-12
        assert definition.gap(engine) > 1e-4
        assert definition.gap(train(engine, step, step + 1)) < 1e-10


class Lifted(WithoutInputs):
    """It also forms the inputs that its draws stand for: X = (Z Q^T + P E (I - Q Q^T)) S, where Delta = P C."""

    def gradient(self, pull):
        run, self.inputs, whole = self.run, 0, pull
        if self.shifts is not None:
            whole = torch.nn.functional.one_hot(self.shifts[..., 0], run.r).double().mT @ pull
        for place, (stack, (q, z)) in enumerate(zip(self.stacks, self.drawn, strict=True)):
            delta = torch.einsum("tgv,bacg->btavc", whole, stack.student).reshape(*z.shape[:2], -1)
            p, c = torch.linalg.qr(delta)
            p = p * torch.where(c.diagonal(0, 1, 2) < 0, -1, 1)[:, None]
            e = self.shells.noise(self.keys["gradients"], self.step * len(self.stacks) + place, *c.shape[:2])
            self.inputs += stack.vectors_of((z @ q.mT + p @ (e - e @ q @ q.mT)) * self.scales)
        return super().gradient(pull)


def to_space(source, small, large, deviations):
    """A rotation of each shell of each block that takes some compressed vectors to those in R^d."""
    columns, channels = source.shells.deviations, deviations[: len(deviations) // source.stacks[0].frame.shape[2]]
    turns = []
    for stack in source.stacks:
        ours, theirs = stack.rows_of(small), stack.rows_of(large)
        turns.append(torch.zeros(len(ours), len(columns), len(channels), dtype=torch.float64))
        for level in np.unique(channels):
            here, there = np.flatnonzero(columns == level), np.flatnonzero(channels == level)
            left, _, right = torch.linalg.svd(ours[..., here].mT @ theirs[..., there], full_matrices=False)
            turns[-1][:, here[:, None], there] = left @ right
    return lambda x: sum(s.vectors_of(s.rows_of(x) @ turn) for s, turn in zip(source.stacks, turns, strict=True))


def lifted_gap(run, monkeypatch):
    monkeypatch.setattr(in_torch, "WithoutInputs", Lifted)
    engine = in_torch.without_inputs(run, problem := run.problem())
    definition, source, gaps = Definition(run, problem, engine.parts.head), engine.source, []
    for step in range(4):
        lift = lambda x: x  # noqa: E731
        if source.shells.members:
            memory = list(definition.optimisers[0].state[definition.w].values()) if step and engine.room else []
            small = [source.directions, engine.weights, *(engine.own or engine.named)[0].memory[: len(memory)]]
            large = [definition.directions, definition.w, *memory]
            lift = to_space(source, torch.cat(small).detach(), torch.cat(large).detach(), run.deviations)
        train(engine, step, step + 1)
        x = lift(source.inputs)
        # The augmented student's <h w, x> is <w, h^(-1) x>.
        elements = None if source.shifts is None else definition.group[source.shifts[..., 0]].mT
        definition.learn(x, definition.y(x) + run.noise * source._normals("label noise", step, run.batch), elements)
        gaps.append(definition.gap(engine))
    assert np.abs(definition.w.detach().numpy() - problem.starts).max() > 1e-4
    return max(gaps), bool(source.shells.members)


@pytest.mark.parametrize("case", CASES)
def test_the_step_without_inputs_is_autograds_on_the_inputs_that_it_stands_for(case, monkeypatch):
    gap, compressed = lifted_gap(resolved(CASES[case]), monkeypatch)
    assert gap < 1e-8 and compressed == (case not in UNCOMPRESSED)


def test_the_lift_notices_the_compression_of_an_optimiser_that_does_not_commute(monkeypatch):
    monkeypatch.setattr(in_torch, "commutes_with_rotations", lambda _: True)
    assert lifted_gap(resolved(optimiser="sign"), monkeypatch)[0] > 1e-3


def outcomes(engine, count, steps=2):
    """Inner products after some steps from one start, each time on other samples."""
    start, group, rows = engine.save(), matrices(engine.run.frame[0]), []
    for first in range(0, count * steps, steps):
        engine.restore(start)
        network = train(engine, first, first + steps).network()
        vectors = torch.tensor(np.vstack([network.directions[:: engine.run.r], network.weights]))
        scaled = (vectors, vectors * torch.tensor(engine.source.deviations))
        rows.append(np.concatenate([acting(group, each[-engine.run.width :]) @ each.T for each in scaled], None))
    return np.round(rows, 10)


def agree_in_law(run, count, **steps):
    problem = run.problem()
    first, second = (
        outcomes(build(run, problem), count, **steps) for build in (in_torch.literal, in_torch.without_inputs)
    )
    centre, varying = np.median(first, 0), first.std(0) > 1e-8
    samples = (np.hstack([each[:, varying], abs(each - centre)[:, varying]]) for each in (first, second))
    chances = stats.mannwhitneyu(*samples).pvalue
    return chances.min() * len(chances) > 1e-3


def mixed(seed):
    choose = random.Random(seed).choice
    parts = [
        [{}, TIED, {"r": 4, "procedure": "augmented", "shifts": 2}, {"r": 3, "student_support": 2}],
        [{"link": "z1 + z1*z2"}, {"link": "relu", "strengths": "i"}, {"link": own("staircase"), "noise": 0.5}],
        [{"activation": "erf", "bias": True}, {"activation": own("shrunk")}, {"activation": None, "head": own("Deep")}],
        [{}, {"loss": "logistic"}, {"loss": "abs(y - f)"}],
        [{"momentum": 0.5}, *({"optimiser": each} for each in ("adam", "muon", "sign", own("Normalised")))],
        [{}, {"covariance": SHELLS}, {"covariance": "1/j"}],
        [{}, {"weights": "free", "readout_rate": 1}],
        [{"batch": 2}, {"batch": 12}],
    ]
    return resolved(*map(choose, parts), step_size=0.3)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 9))])
def test_the_two_engines_agree_in_law_on_a_random_mix_of_parts(seed):
    assert agree_in_law(mixed(seed), 300 if seed else 100)


@pytest.mark.long
def test_the_law_notices_a_degree_of_freedom_too_many(monkeypatch):
    run = resolved(d=4, orbits=1, width=1, batch=32, noise=100, weights="free", activation="u", start_scale=0.01)
    assert agree_in_law(run, 400, steps=1)
    right = shells.fill_chi_squares
    monkeypatch.setattr(shells, "fill_chi_squares", lambda *given: right(*given[:3], given[3] + 1, *given[4:]))
    assert not agree_in_law(run, 400, steps=1)


def test_compressed_noise_has_the_inner_products_of_whole_rows():
    """A Wishart matrix with n degrees of freedom has the mean n I, and the variance n (1 + I)."""
    space = shells.Shells(np.repeat([1.0, 2.0, 3.0], [2, 7, 12]), taught=1, moving=2, spare=3)
    noise = space.noise(0, 0, 20_000, 3).numpy()
    for level, size in ((1, 2), (2, 7), (3, 12)):
        gram = (rows := noise[..., space.deviations == level]) @ rows.mT
        np.testing.assert_allclose(gram.mean(0), size * np.eye(3), atol=0.15)
        np.testing.assert_allclose(gram.var(0), size * (1 + np.eye(3)), rtol=0.07)


def final_weights(*parts, build=in_torch.literal, **changes):
    run = resolved(*parts, **changes)
    return train(build(run, run.problem()), 0, 5).network().weights


@pytest.mark.parametrize("build", [in_torch.literal, in_torch.without_inputs])
@pytest.mark.parametrize(
    ("key", "spellings", "other"),
    [
        ("link", ["h3", "(z^3 - 3*z)/sqrt(6)"], "z^3/sqrt(6)"),
        ("link", ["z1 + z1*z2", own("staircase")], "z2 + z1*z2"),
        ("activation", ["relu", "relu(u) - 1/sqrt(2*pi)"], "relu(u)"),
        ("activation", ["u*sigmoid(u)", own("swish"), "torch.nn:SiLU"], "u*tanh(u)"),
        ("activation", ["tanh(u)/(1 + n)", own("shrunk")], "tanh(u)/2"),
        ("loss", ["logistic", "log(1 + exp(-y*f))", own("logistic")], "log(1 + exp(y*f))"),
    ],
)
def test_all_spellings_of_a_part_take_one_path(key, spellings, other, build):
    fixed = {"weights": "free", "readout_start": 1}
    first, *same, different = (final_weights(fixed, {key: each}, build=build) for each in (*spellings, other))
    assert all(np.abs(each - first).max() < 1e-10 for each in same) and np.abs(different - first).max() > 1e-4


@pytest.mark.parametrize("shape", [(3, 8), (8, 3)])
@pytest.mark.parametrize(
    ("ours", "kind", "options"),
    [
        ({"momentum": 0.7}, "SGD", {"momentum": 0.7}),
        ({"optimiser": {"name": "adam", "betas": [0.5, 0.8], "eps": 0.1}}, "AdamW", {"betas": (0.5, 0.8), "eps": 0.1}),
        ({"optimiser": "muon"}, "Muon", {}),
        ({"optimiser": {"name": "muon", "nesterov": False, "ns_steps": 2}}, "Muon", {"nesterov": False, "ns_steps": 2}),
    ],
)
def test_each_optimiser_is_torchs(ours, kind, options, shape, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "bfloat16", lambda x: x.clone())  # Torch's Muon would round to three digits.
    start, *gradients = torch.tensor(np.random.default_rng(0).normal(size=(6, *shape)))
    run, mine, theirs, undecayed = resolved(ours, weight_decay=0.2), start.clone(), start.clone(), start.clone()
    optimiser = in_torch.NAMED[run.optimiser.name](run, mine, 0.1)
    torchs = [
        getattr(torch.optim, kind)([p], 0.1, weight_decay=w, **options) for p, w in ((theirs, 0.2), (undecayed, 0))
    ]
    for t, gradient in enumerate(gradients):
        mine.grad, theirs.grad, undecayed.grad = gradient.clone(), gradient.clone(), gradient.clone()
        optimiser.step(t, 1), torchs[0].step(), torchs[1].step()
    assert (mine - theirs).abs().max() < 1e-12 and (mine - undecayed).abs().max() > 1e-2


@pytest.mark.parametrize("build", [in_torch.literal, in_torch.without_inputs])
@pytest.mark.parametrize(
    "case",
    [
        *(CASES[name] for name in ("tied, three shells", "local, muon", "all in Python", "head")),
        {"head": own("Noisy"), "activation": None, "readout_rate": 1, "optimiser": "adam", "bias": True},
    ],
)
def test_a_resumed_run_ends_bit_for_bit_the_same(case, build):
    run, callers = resolved(case), torch.get_rng_state()
    whole, paused, resumed = (build(run, run.problem()) for _ in range(3))
    if head := train(paused, 0, 3).network().head:
        head(np.ones((3, run.shifts_used, run.width)), np.ones(run.width))
    resumed.restore(paused.save())
    assert np.array_equal(train(resumed, 3, 6).save(), train(whole, 0, 6).save())
    assert torch.equal(callers, torch.get_rng_state()) and torch.get_default_dtype() == torch.float32


@pytest.mark.parametrize("activation", ["tanh", "tanh(u)"])
def test_single_precision_only_rounds_the_ambient_engines_path(activation):
    wide = {"d": 32, "width": 64, "batch": 64, "max_samples": 640, "activation": activation, "readout_rate": 1}
    assert 0 < np.abs(final_weights(wide) - final_weights(wide, engine="ambient")).max() < 1e-6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"activation": own("summed")}, r"activation = summed: it returned the shape \(\) for \(5, 1, 2\)"),
        ({"activation": own("detached")}, "activation = detached: autograd cannot follow it"),
        ({"activation": own("misspelt")}, r"activation = misspelt: .*open_parts.py, line \d+, in `return torch.rellu"),
        ({"link": own("in_numpy")}, "link = in_numpy: it returned a ndarray. Return a real tensor"),
        ({"link": own("rooted")}, "link = rooted: it gives NaN"),
        ({"link": own("staircase"), "activation": None}, "link = staircase: .* give `activation`"),
        ({"link": own("staircase"), "strengths": "i"}, "link = staircase: .* `strengths`"),
        ({"loss": own("mean_loss")}, "loss = mean_loss: .* without a sum or a mean"),
        ({"head": own("swish"), "activation": None}, r"head = swish: it returned the shape \(7, 1, 2\).* one predict"),
        ({"head": own("Unsized"), "activation": None}, "head = Unsized: .* `hidden`. Give it a default"),
        ({"optimiser": own("without_step_size")}, r"optimiser = without_step_size: .* \(parameters, lr\)"),
        ({"optimiser": own("Pretender")}, "optimiser = Pretender: .* Drop `commutes_with_rotations`"),
        ({"optimiser": own("Forgetful")}, "optimiser = Forgetful: .* saved and restored"),
        ({"optimiser": own("rmsprop"), "weight_decay": 0.1}, "weight_decay = 0.1: "),
    ],
)
def test_a_faulty_part_is_refused_before_any_work(settings, message):
    with pytest.raises(symlab.SettingsError, match=message):
        study_of(settings).check_data()


def test_an_exception_in_a_run_shows_the_users_line():
    settings = SHARED | {"activation": own("fails_late"), "weights": "free", "step_size": 50}
    with pytest.raises(symlab.SymlabError, match=r"open_parts.py, line \d+, in `assert u.abs.*too large") as caught:
        symlab.simulate(**{key: value for key, value in settings.items() if key != "seeds"})
    assert not isinstance(caught.value, symlab.SettingsError)


BUILT_IN = symlab.Settings(4096, 1, Link.of(2), "untied", orbits=4, width=16, batch=4096)


@pytest.mark.parametrize(
    ("changes", "engine"),
    [
        ({}, "WITHOUT_INPUTS"),
        ({"d": 2**20}, "WITHOUT_INPUTS"),
        ({"batch": 32}, "BLOCKS"),
        ({"batch": 1, "width": 512}, "BLOCKS"),
        ({"orbits": 1, "width": 1}, "GENERAL_CHAIN"),
        ({"d": 1024, "width": 512, "batch": 1024}, "LITERAL_STEPS"),
        ({"repeats": 2}, "LITERAL_STEPS"),
    ],
)
def test_the_settings_choose_the_engine(changes, engine):
    assert catalogue.engine_for(replace(BUILT_IN, **changes)) is getattr(catalogue, engine)


def test_a_stored_run_is_computed_again_and_carried_on_by_its_own_kernel(monkeypatch):
    settings = {"d": 4096, "r": 1, "p": 2, "procedure": "untied", "width": 2, "batch": 1024, "seeds": 1}
    short, long = (parse_study(settings | {"max_samples": budget}).runs()[0] for budget in (1024, 2048))
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "ENGINES", (catalogue.BLOCKS,))
        paused, stored = recompute(short), recompute(long)
    fresh, again = recompute(long), recompute(long, kernel=stored.attrs["kernel"])
    assert (fresh.attrs["kernel"], again.attrs["kernel"]) == ("steps without inputs", "")
    assert not np.array_equal(fresh["curve_overlap"], stored["curve_overlap"]) and difference(stored, fresh) is None
    resumed = symlab.kinds.kind_named("recovery").compute.start(long, [], paused)
    while not resumed.done:
        resumed.advance()
    assert np.array_equal(resumed.arrays()["state"][1], stored["state"])
    assert np.array_equal(again["state"], stored["state"])


@pytest.mark.parametrize("d", [24, 24_000])
def test_a_run_that_breaks_down_has_diverged(d):
    settings = {"link": "h3", "activation": own("swish"), "loss": "squared", "weights": "free", "step_size": 1e9}
    assert symlab.simulate(**settings, d=d, width=2, batch=64, max_samples=6400).status == "diverged"


def test_the_example_of_the_docs_learns(tmp_path):
    (code,), (config,) = (blocks("code.md", language, "Parts") for language in ("python", "yaml"))
    (tmp_path / "mine.py").write_text(code)
    (tmp_path / "config.yaml").write_text(config)
    study = Project.load(tmp_path / "config.yaml").studies["deep"]
    study.check_data()
    record = recompute(study.runs()[0])
    assert record["curve_error"][0] > 1.7 and record["final_error"] < 0.3
    assert record.attrs["kernel"] == "steps without inputs" and len(record["state"]) < 8 * 1000
