import numpy as np
import pytest
import torch
from by_hand import ByHand
from test_exactness import project

import symlab
from symlab.engines.reduced import empty_draws
from symlab.engines.reduced_general import GeneralChain
from symlab.engines.settings import RunSettings
from symlab.engines.training import Training
from symlab.kernels import general
from symlab.model.links import Link
from symlab.model.problem import Problem

PROCEDURES = [{"procedure": "tied"}, {"procedure": "untied"}, {"procedure": "augmented", "shifts": 2}]


@pytest.mark.parametrize("procedure", ["tied", "untied"])
@pytest.mark.parametrize(("d", "r", "p"), [(36, 6, 4), (35, 5, 3), (3000, 300, 2)])
def test_leaps_of_one_sample_are_the_exact_engine(procedure, d, r, p):
    shared = {"d": d, "r": r, "p": p, "procedure": procedure, "max_samples": 2e4 if r > 100 else 1e6}
    exact, leaping = symlab.simulate(**shared), symlab.simulate(**shared, leaps=10**12)
    assert exact.exact and not leaping.exact
    assert leaping.samples_used == exact.samples_used
    # The tuned kernels make their labels in float32.
    np.testing.assert_allclose(leaping.curve_overlap, exact.curve_overlap, atol=1e-5)


@pytest.mark.parametrize("procedure", PROCEDURES, ids=str)
@pytest.mark.parametrize(("d", "r"), [(20, 5), (24, 4), (774, 258)])
def test_one_leap_against_autograd_on_its_definition(procedure, d, r):
    length, settings = 49, RunSettings(d, r, Link.of({3: 1, 4: 0.5}), leaps=100, **procedure)
    problem = Problem.draw(d, r, 0)
    ambient, chain = ByHand(settings, problem), GeneralChain(settings, problem.geometry())
    (x, y, shifts), student = next(ambient.samples), ambient.student.requires_grad_()

    draws = empty_draws(settings, chain.chain, np.float64)
    normals, rests = project(settings, problem.teacher, problem.starts[0], x.numpy())
    draws.normals[: len(normals)], draws.rests[: len(rests)] = normals, rests
    chain.variation.picks[:8] = ambient.variation.picks[:8]
    chain.observe()
    fixed = chain.chain, chain.plan
    radial = general.gather(*fixed, chain.variation, chain.state, draws, chain.work, 0, 7 * chain.chain.step)
    radial += general.gather_drift(*fixed, chain.pace, chain.work, (length - 7) / settings.samples_per_time)
    general.move(chain.chain, chain.state, draws, chain.work, 0, radial)

    mean_loss = -settings.link.phi(ambient.teacher.orbit @ student.weights[0]).sum()
    mean_loss = mean_loss if settings.procedure == "tied" else mean_loss / r**0.5
    (gradient,) = torch.autograd.grad(7 * student.loss(x, y, shifts) + (length - 7) * mean_loss, student.weights)
    student.descend(gradient, student.step_size(settings.eta, settings.shifts))
    student.requires_grad_(False)
    for ours, theirs in zip(chain.observe(), ambient.observe(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12, rtol=0)


@pytest.mark.parametrize("procedure", PROCEDURES, ids=str)
@pytest.mark.parametrize("p", [2, 6])
def test_leaps_take_about_n_steps_and_follow_the_flow_where_noise_is_small(procedure, p):
    notion = "subspace" if p == 2 else "directional"
    settings = RunSettings(10_000, 100, Link.of(p), rate=1e-5, leaps=4000, recovery=notion, **procedure)
    training = Training(settings, GeneralChain(settings, Problem.draw(10_000, 100, 0).geometry()), 1e99)
    while not training.done:
        training.advance()
    flow = symlab.simulate(d=10_000, r=100, p=p, rate=1e-5, engine="flow", **procedure)
    assert 2000 < training.dynamics.state[-1] < 12_000
    assert training.progress / flow.recovery_samples == pytest.approx(1, abs=0.02)
