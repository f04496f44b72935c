"""The reduced chain against literal SGD in R^d: step by step on coupled samples, and in law."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from by_hand import ByHand
from scipy import stats

import symlab
from symlab.engines.reduced import ReducedChain, empty_draws
from symlab.engines.settings import RunSettings
from symlab.kernels.chain import take_steps
from symlab.kernels.layout import Fence
from symlab.kernels.samples import label_block
from symlab.model.links import Link
from symlab.model.problem import Problem, unit

SHAPES = [(36, 6), (35, 5), (35, 7), (12, 1), (12, 2), (12, 6), (12, 12), (9, 9), (2, 1), (54, 18), (105, 35)]


def spectrum(v, r):
    rows = np.fft.fft(v.reshape(r, -1), axis=0)[: r // 2 + 1] / np.sqrt(r)
    return rows * np.sqrt([[1 if 2 * j % r == 0 else 2] for j in range(len(rows))])


def packed(values, r):
    return np.concatenate([values.real, values.imag[1 : r - len(values) + 1]])


def project(settings, teacher, w, x):
    """One sample in R^d as the chain sees it: a row of normals, and the squared lengths left over."""
    r = settings.r
    e, w, x = spectrum(teacher, r), spectrum(w, r), spectrum(x, r)
    e[np.linalg.norm(e, axis=1) < 1e-12] = np.eye(1, e.shape[1])
    e = unit(e)
    alpha = (e.conj() * x).sum(1)
    x, v = x - alpha[:, None] * e, w - (e.conj() * w).sum(1)[:, None] * e
    if settings.procedure == "untied":
        beta = (v.conj() * x).sum().real / np.linalg.norm(v) if settings.d > r else 0
        return np.append(packed(alpha, r), beta), [np.linalg.norm(x) ** 2 - beta**2]
    beta = (unit(v).conj() * x).sum(1) if settings.d > r else 0 * alpha
    return np.append(packed(alpha, r), packed(beta, r)), np.linalg.norm(x, axis=1) ** 2 - np.abs(beta) ** 2


def coupled_error(settings, problem, steps=300, spoil=1.0):
    ambient, chain = ByHand(settings, problem), ReducedChain(settings, problem.geometry())
    draws, worst = empty_draws(settings, chain.chain, np.float64), 0
    for x in np.random.default_rng(0).normal(size=(steps, settings.d)):
        normals, rests = project(settings, problem.teacher, ambient.weights[0], x)
        draws.normals[: len(normals)], draws.rests[: len(rests)] = normals, spoil * np.maximum(rests, 0)
        label_block(chain.chain, draws)
        take_steps(chain.chain, chain.state, draws, chain.work, 0, 1, 1.0)
        ambient.student.step(torch.tensor(x), ambient.teacher(torch.tensor(x)), settings.eta)
        for ours, theirs in zip(chain.observe(), ambient.observe(), strict=True):
            worst = np.maximum(worst, np.abs(ours - theirs).max())
    assert np.abs(ambient.weights - problem.starts).max() > 1e-6
    return worst


@pytest.mark.parametrize("procedure", ["tied", "augmented", "untied"])
@pytest.mark.parametrize(("d", "r"), SHAPES)
@pytest.mark.parametrize("link", [4, {1: 0.3, 2: -1, 3: 0.5}])
def test_chain_follows_sgd_on_coupled_samples(procedure, d, r, link):
    link = Link.of(link)
    settings = RunSettings(d, r, link, procedure, rate=5e-4 * d ** (link.p / 2))
    assert coupled_error(settings, Problem.draw(d, r, 0)) < 1e-10


@pytest.mark.parametrize("procedure", ["tied", "untied"])
def test_coupling_holds_for_a_teacher_with_a_short_orbit(procedure):
    problem = Problem.draw(24, 4, 0)
    problem = replace(problem, teacher=unit(np.tile(problem.teacher[:12], 2)))
    assert coupled_error(RunSettings(24, 4, Link.of(3), procedure), problem) < 1e-10


@pytest.mark.parametrize("procedure", ["tied", "untied"])
def test_coupling_notices_a_wrong_leftover_length(procedure):
    assert coupled_error(RunSettings(36, 6, Link.of(4), procedure, rate=1), Problem.draw(36, 6, 0), spoil=1.01) > 1e-8


def one_step_in_the_chain(settings, problem, count, extra_dimensions=0):
    chain = ReducedChain(settings, problem.geometry())
    chain.chain = chain.chain._replace(d=settings.d + extra_dimensions)
    start, open_field = chain.save(), np.full((1, settings.r), np.inf)
    outcomes = []
    for sample in range(count):
        chain.restore(start)
        chain.advance(sample, sample + 1, Fence(-open_field, open_field, np.inf))
        outcomes.append(np.append(*chain.observe()))
    return np.array(outcomes)


def one_step_in_space(settings, problem, count):
    ambient = ByHand(settings, problem)
    x = torch.tensor(np.random.default_rng(1).normal(size=(count, settings.d)))
    w = ambient.student.weights
    gradients = torch.vmap(ambient.student.gradient)(x, ambient.teacher(x))[:, 0]
    moved = w - ambient.student.step_size(settings.eta) * (gradients - (gradients @ w.T) * w)
    overlaps, lengths = ambient.observe((moved / moved.norm(dim=1, keepdim=True)).numpy())
    return np.column_stack([overlaps, lengths])


def moments_agree(first, second):
    return stats.ttest_ind(np.hstack([first, first**2]), np.hstack([second, second**2])).pvalue.min() > 1e-5


@pytest.mark.parametrize("procedure", ["tied", "untied"])
@pytest.mark.parametrize(("d", "r"), [(12, 4), (12, 3), (8, 4), (4, 1)])
def test_one_large_step_has_the_same_moments(procedure, d, r):
    settings, problem = RunSettings(d, r, Link.of({2: 1, 3: 0.5}), procedure, rate=d / 2), Problem.draw(d, r, 0)
    truth = one_step_in_space(settings, problem, 100_000)
    assert moments_agree(one_step_in_the_chain(settings, problem, 30_000), truth)
    # One degree of freedom too many, at each frequency or in all.
    assert not moments_agree(one_step_in_the_chain(settings, problem, 30_000, r if procedure == "tied" else 1), truth)


@pytest.mark.parametrize("procedure", ["tied", "untied"])
def test_recovery_times_have_the_same_law(procedure):
    problem = Problem.draw(24, 3, 0)
    shared = {"d": 24, "r": 3, "p": 2, "procedure": procedure, "teacher": problem.teacher, "start": problem.starts[0]}

    def times(seeds, rate=0.15, **engine):
        return [symlab.simulate(**shared, **engine, seed=seed, rate=rate).recovery_samples for seed in range(seeds)]

    truth = times(150, engine="ambient", compiled=True)  # test_training.py holds that to the torch engine's path.
    assert stats.ks_2samp(times(400), truth).pvalue > 1e-3
    assert stats.ks_2samp(times(150, rate=0.075), truth).pvalue < 1e-3


@pytest.mark.parametrize("width", [1, 3])
def test_each_augmented_weight_follows_the_tied_path(width):
    starts = Problem.draw(20, 4, 0, width).starts
    for steps in (1, 40, 400):
        shared = {"d": 20, "r": 4, "p": 3, "engine": "ambient", "max_samples": steps, "rho": 0.999}
        tied = np.array([symlab.simulate(**shared, procedure="tied", start=start).weights for start in starts])
        augmented, untied = (
            symlab.simulate(**shared, procedure=name, start=starts) for name in ("augmented", "untied")
        )
        np.testing.assert_allclose(augmented.weights, tied, atol=1e-12)
        assert np.abs(untied.weights - tied).max() > 1e-6
