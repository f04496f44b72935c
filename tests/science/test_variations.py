"""Partial augmentation, the squared loss, label noise and batches: against autograd, and in every engine."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
import torch
from by_hand import ByHand
from scipy import stats
from test_exactness import moments_agree, project

import symlab
from symlab.engines.reduced import empty_draws
from symlab.engines.reduced_general import GeneralChain
from symlab.engines.settings import RunSettings
from symlab.engines.training import dynamics_for
from symlab.kernels import general
from symlab.kernels.layout import Fence
from symlab.model.links import Link
from symlab.model.problem import Problem
from symlab.nn.students import Teacher, TiedStudent

LINK = Link.of({2: 0.5, 3: 1})
VARIATIONS = [
    {"procedure": procedure, **change}
    for procedure in ("tied", "augmented", "untied")
    for change in ({"loss": "squared"}, {"noise": 0.7}, {"batch": 3}, {"loss": "squared", "noise": 0.3, "batch": 5})
] + [{"procedure": "augmented", "shifts": 2}, {"procedure": "augmented", "shifts": 3, "loss": "squared", "batch": 2}]


def no_fence(settings):
    wide = np.full((settings.width, settings.directions), np.inf)
    return Fence(-wide, wide, np.inf)


def literal_loss(settings, weights, x, y, shifts):
    r, s, shift = settings.r, settings.width, settings.d // settings.r

    def loss(output):
        return (y - output) ** 2 / 2 if settings.loss == "squared" else -y * output

    if settings.procedure == "tied":
        return loss(sum(LINK(w.roll(k * shift) @ x) for w in weights for k in range(r)) / math.sqrt(r * s))
    used = [0] if settings.procedure == "untied" else range(r) if shifts is None else shifts.tolist()
    return sum(loss(sum(LINK(w @ x.roll(k * shift)) for w in weights) / math.sqrt(s)) for k in used) / len(used)


@pytest.mark.parametrize("variation", VARIATIONS, ids=str)
@pytest.mark.parametrize("compiled", [False, True])
def test_ambient_engines_against_autograd_on_the_definition(variation, compiled):
    settings = RunSettings(15, 5, LINK, engine="ambient", width=3, compiled=compiled, **variation)
    problem, steps = Problem.draw(15, 5, 0, 3), 25
    stream, weights = ByHand(settings, problem).samples, torch.tensor(problem.starts)
    factor = math.sqrt(3) if settings.procedure == "tied" else settings.shifts_used * math.sqrt(3 / 5)
    for _ in range(steps):
        weights.requires_grad_()
        loss = sum(literal_loss(settings, weights, *sample) for sample in itertools.islice(stream, settings.batch))
        (gradient,) = torch.autograd.grad(loss / settings.batch, weights)
        weights = weights.detach()
        weights = weights - factor * settings.eta * (gradient - (gradient * weights).sum(1, keepdim=True) * weights)
        weights /= weights.norm(dim=1, keepdim=True)
    engine = dynamics_for(settings, problem)
    assert engine.advance(0, steps * settings.batch, no_fence(settings)) == steps * settings.batch
    np.testing.assert_allclose(engine.save(), weights, atol=1e-11)


def test_noise_is_normal_and_subsets_are_uniform():
    settings = RunSettings(8, 4, LINK, "augmented", engine="ambient", shifts=2, noise=0.5)
    engine = ByHand(settings, Problem.draw(8, 4, 0))
    inputs, labels, shifts = map(torch.stack, zip(*itertools.islice(engine.samples, 6000), strict=True))
    assert stats.kstest(labels - engine.teacher(inputs), stats.norm(scale=0.5).cdf).pvalue > 1e-3
    counts = Counter(frozenset(pair) for pair in shifts.tolist())
    assert sorted(map(len, counts)) == [2] * 6 and stats.chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize("variation", [variation for variation in VARIATIONS if "batch" not in variation], ids=str)
@pytest.mark.parametrize(("d", "r"), [(20, 5), (12, 6), (4, 4), (771, 257), (600, 300)])
def test_chain_follows_sgd_on_coupled_samples(variation, d, r):
    settings, problem = RunSettings(d, r, LINK, rate=0.02, **variation), Problem.draw(d, r, 0)
    ambient, chain = ByHand(settings, problem), GeneralChain(settings, problem.geometry())
    draws, student = empty_draws(settings, chain.chain, np.float64), ambient.student
    assert bool(chain.plan.size) == (r > 256)
    for sample, (x, y, shifts) in zip(range(30), ambient.samples, strict=False):
        normals, rests = project(settings, problem.teacher, ambient.weights[0], x.numpy())
        draws.normals[: len(normals)], draws.rests[: len(rests)] = normals, np.maximum(rests, 0)
        chain.variation.errors[0] = ambient.variation.errors[sample]
        chain.variation.picks[:8] = ambient.variation.picks[sample * settings.shifts :][:8]
        radial = general.gather(
            chain.chain, chain.plan, chain.variation, chain.state, draws, chain.work, 0, chain.chain.step
        )
        general.move(chain.chain, chain.state, draws, chain.work, 0, radial)
        student.descend(student.gradient(x, y, shifts), student.step_size(settings.eta, settings.shifts))
        for ours, theirs in zip(chain.observe(), ambient.observe(), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-10, rtol=0)


def one_step(settings, problem, count):
    engine, outcomes = dynamics_for(settings, problem, kernel=""), []
    start, fence = engine.save(), no_fence(settings)
    for position in range(0, count * settings.batch, settings.batch):
        engine.restore(np.append(start[:-1], position) if settings.engine == "reduced" else start)
        engine.advance(position, position + 1, fence)
        outcomes.append(np.append(*engine.observe()))
    return np.array(outcomes)


@pytest.mark.parametrize("procedure", ["tied", "untied"])
def test_a_batch_has_the_same_one_step_law_in_the_chain(procedure):
    problem, shared = Problem.draw(16, 4, 0), {"d": 16, "r": 4, "link": LINK, "procedure": procedure, "rate": 3}
    truth = one_step(RunSettings(**shared, batch=4, engine="ambient", compiled=True), problem, 10_000)
    assert moments_agree(one_step(RunSettings(**shared, batch=4), problem, 10_000), truth)
    assert not moments_agree(one_step(RunSettings(**shared, batch=1), problem, 10_000), truth)


def test_prediction_error_against_monte_carlo():
    problem = Problem.draw(12, 4, 0)
    chain = GeneralChain(RunSettings(12, 4, LINK, "tied"), problem.geometry())
    x = torch.tensor(np.random.default_rng(0).normal(size=(400_000, 12)))
    teacher, student = (
        Teacher(torch.tensor(problem.teacher), 4, LINK),
        TiedStudent(torch.tensor(problem.starts), 4, LINK),
    )
    errors = (teacher(x) - student(x)).detach().numpy() ** 2
    assert chain.prediction_error() == pytest.approx(errors.mean(), abs=4 * stats.sem(errors))
    run = symlab.simulate(d=36, r=3, p=3, rho=[0.5, 0.9, 0.99], rate=0.01, prediction_error=True)
    assert (run.error_at_recovery.diff("rho") < 0).all() and run.error_at_recovery[-1] < 0.1


def test_both_notions_come_from_one_run():
    shared = {"d": 100, "r": 10, "link": "h2+h4", "rate": 0.02}
    both = symlab.simulate(**shared, recovery="both")
    alone = [symlab.simulate(**shared, recovery=notion).recovery_samples for notion in ("directional", "subspace")]
    assert [both.directional_samples, both.subspace_samples] == alone and both.recovery_samples == max(alone) < np.inf


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"leaps": 100, "loss": "squared"}, "engine: reduced with leaps: 0"),
        ({"engine": "flow", "loss": "squared"}, "engine: reduced"),
        ({"leaps": 100, "batch": 2}, "leaps: 0"),
        ({"leaps": 100, "engine": "ambient"}, "engine: reduced"),
        ({"leaps": 100, "repeats": 2}, "leaps: 0"),
        ({"shifts": 5, "procedure": "augmented"}, "from 1 to r"),
    ],
)
def test_what_an_engine_cannot_do_is_refused(change, remedy):
    with pytest.raises(symlab.SettingsError, match=remedy):
        symlab.simulate(d=16, r=4, p=4, **change)
