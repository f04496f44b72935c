"""Every engine of the general model against its literal definition."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from by_hand import ByHand, samples_of
from general import CASES, EVERYTHING, GROUPS, Literal, acting, resolved
from hypothesis import given, settings
from hypothesis import strategies as st
from test_training import finished, training
from test_variations import no_fence

import symlab
from symlab.engines.catalogue import BLOCKS, TIME_LANES, engine_for
from symlab.engines.compiled import CompiledSGD
from symlab.engines.keys import PROCEDURES
from symlab.engines.settings import RunSettings
from symlab.engines.training import dynamics_for
from symlab.kernels.network.layout import GROWTH
from symlab.model.blocks import blocks_of
from symlab.model.measures import Measures


def sized(run, step=0.02):
    """With steps that are large enough to tell."""
    return replace(run, rate=run.rate * step / run.eta / (run.d * run.shifts_used) ** 0.5)


@pytest.mark.parametrize("procedure", PROCEDURES)
@pytest.mark.parametrize("case", CASES)
def test_both_ambient_engines_take_autograds_steps(case, procedure):
    run = sized(resolved(CASES[case], procedure=procedure, engine="ambient"))
    problem, end = run.problem(), 6 * run.batch
    literal, engines = Literal(run, problem), [dynamics_for(replace(run, compiled=c), problem) for c in (False, True)]
    stream = samples_of(engines[0])
    for _ in range(6):
        batch = list(islice(stream, run.batch))
        assert run.noise or all(abs(y - literal.y(x)) < 1e-12 for x, y, _ in batch)
        literal.learn([(x, y, slice(None) if shifts is None else shifts) for x, y, shifts in batch])
    assert np.abs(literal.w.detach().numpy() - problem.starts).max() > 1e-5
    for engine in engines:
        assert engine.advance(0, end, no_fence(run)) == end
        network = engine.network()
        np.testing.assert_allclose(network.weights, literal.w.detach(), atol=1e-12, rtol=0)
        np.testing.assert_allclose(network.readout, literal.a.detach(), atol=1e-12, rtol=0)
        np.testing.assert_allclose(engine.observe()[0], literal.overlaps(), atol=1e-12, rtol=0)


def polar(matrix):
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def lifting(engine, literal):
    """Takes the engine's inputs to R^d, by a rotation of each block that takes its vectors to the literal ones."""
    setting, columns = engine.setting, engine.state.weights.shape[2]
    directions = np.pad(setting.directions, [(0, 0), (0, 0), (0, columns - setting.directions.shape[2])])
    moving = [engine._vectors(first) for first in range(0, 8 * len(engine.state.weights), len(engine.work.sums[0]))]
    small = np.concatenate([directions, *moving])
    velocities = literal.v * -literal.step / engine.model[2].step
    large = setting.by_block(torch.cat([literal.directions, literal.w.detach(), velocities])[: len(small)].numpy())
    turns, columns = [], min(columns, large.shape[2])
    for rows in blocks_of(*engine.settings.frame).rows:
        ours, theirs = np.concatenate(small[:, rows, :columns]), np.concatenate(large[:, rows])
        # Nearly dependent vectors would lose twice the digits in ours.T @ theirs.
        turns += [polar(polar(ours).T @ theirs)] * (rows.stop - rows.start)
    return lambda x: torch.tensor(
        setting.by_site(np.array([[row[:columns] @ turn for row, turn in zip(x, turns, strict=True)]]))[0]
    )


def coupled_gap(run):
    """The largest gap in overlaps and readouts over three blocks of samples."""
    problem, gaps = run.problem(), []
    engine, literal = CompiledSGD(run, problem), Literal(run, problem)
    (space, *_, variation, _), batch, start = engine.model, engine.batch, literal.overlaps()
    for samples in range(0, 3 * space.block, run.batch):
        if (within := samples % space.block) == 0:
            lift = lifting(engine, literal)
        batch.inputs[:] = 0  # The kernel leaves columns that it does not read as they were.
        engine.advance(samples, samples + run.batch, no_fence(run))
        noises, inputs = run.noise * variation.errors[within:].astype(float), map(lift, batch.inputs)
        shifts = (np.flatnonzero(used) for used in batch.used)
        literal.learn([(x, literal.y(x) + e, used) for x, e, used in zip(inputs, noises, shifts, strict=False)])
        gaps += [engine.observe()[0] - literal.overlaps(), engine.network().readout - literal.a.detach().numpy()]
    assert np.abs(literal.overlaps() - start).max() > 1e-5
    return max(np.abs(gap).max() for gap in gaps), space.rows[:, GROWTH].any()


@pytest.mark.parametrize("procedure", PROCEDURES)
@pytest.mark.parametrize("case", CASES)
def test_the_reduced_engine_follows_literal_sgd_on_coupled_samples(case, procedure):
    run = resolved(CASES[case], procedure=procedure, d=720, asymmetry=procedure == "augmented")
    gap, compressed = coupled_gap(sized(run))
    assert gap < 1e-10 and compressed


@pytest.mark.parametrize("d", [6, 12, 60])
@pytest.mark.parametrize("procedure", PROCEDURES)
def test_with_few_channels_it_runs_uncompressed(d, procedure):
    gap, compressed = coupled_gap(sized(resolved(EVERYTHING, procedure=procedure, d=d, asymmetry=True)))
    assert gap < 1e-10 and not compressed


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    st.integers(2, 5).flatmap(lambda sites: st.lists(st.permutations(range(sites)), min_size=1, max_size=2)),
    st.sampled_from(PROCEDURES),
    st.integers(0, 2),
)
def test_any_generators_reduce_exactly(generators, procedure, support):
    group, d = {"name": "any", "generators": generators}, 70 * len(generators[0])
    run = resolved(group=group, r=None, d=d, procedure=procedure, support=support, asymmetry=True, loss="squared")
    assert coupled_gap(sized(run))[0] < 1e-10


@pytest.mark.parametrize(("procedure", "d", "rate"), [("tied", 36, 6), ("untied", 12, 12)])
def test_it_has_the_law_of_sgd_and_one_more_degree_of_freedom_has_not(procedure, d, rate, monkeypatch):
    monkeypatch.setattr(RunSettings, "block_samples", 2)
    run = resolved(group="dihedral", d=d, link="abs", procedure=procedure, rate=rate)
    problem, fence = run.problem(), no_fence(run)

    def moments(engine):
        """Runs from one start, each on the next four samples of the stream."""
        start, ends = engine.save(), []
        for first in range(0, 80_000, 4):
            engine.restore(start)
            engine.advance(first, first + 4, fence)
            ends.append(engine.observe()[0].ravel())
        values = np.hstack([ends, np.square(ends), np.square(ends).sum(1, keepdims=True)])
        return values.mean(0), values.var(0) / len(values)

    right, wrong = CompiledSGD(run, problem), CompiledSGD(run, problem)
    assert right.model[0].rows[:, GROWTH].all()
    wrong.model = wrong.model[0]._replace(channels=wrong.model[0].channels + 1), *wrong.model[1:]
    mean, variance = moments(CompiledSGD(replace(run, engine="ambient"), problem))
    scores = [np.abs((own - mean) / np.sqrt(spread + variance)).max() for own, spread in map(moments, (right, wrong))]
    assert scores[0] < 3.9 < scores[1]  # 25 comparisons, at a level of 0.003 in all


@pytest.mark.parametrize(
    "changes",
    [
        EVERYTHING | GROUPS["dihedral"] | {"error_curve": True, "asymmetry": True, "keep_overlaps": True},
        EVERYTHING | {"procedure": "untied", "weights": "free", "batch": 3, "noise": 1, "target_error": 1e-9},
        EVERYTHING | {"procedure": "augmented", "shifts": 2, "engine": "ambient", "compiled": True},
        EVERYTHING | {"procedure": "tied", "engine": "ambient", "d": 12},
        {"activation": "relu", "leaps": 1000, "readout_rate": 1, "error_curve": True},
        {"activation": "relu", "engine": "flow", "readout_rate": 1, "error_curve": True},
    ],
)
def test_resuming_is_bit_for_bit(changes):
    run, saved = resolved({"procedure": "tied", "recovery": "auto", "rho": 0.99, "rate": 0.01}, changes), None
    unbroken = finished(training(run, 300))
    for budget in (1, 12, 13, 64, 191, 300):
        saved = finished(training(run, budget, saved))
    assert unbroken["samples_used"][1] == 300
    for name, (_, values) in unbroken.items():
        np.testing.assert_array_equal(saved[name][1], values, err_msg=name)


@pytest.mark.parametrize("recovery", ["every_weight", "coverage", "every_orbit"])
def test_hits_are_those_of_a_look_at_every_sample(recovery):
    run = resolved(d=24, r=2, orbits=2, link="h3", width=17, rate=0.6, procedure="untied", recovery=recovery, rho=0.6)
    recorded, engine = finished(training(run, 20_000)), training(run).dynamics
    path = [engine.observe()[0]]
    for samples in range(int(recorded["samples_used"][1])):
        engine.advance(samples, samples + 1, no_fence(run))
        path.append(engine.observe()[0])
    passed = np.array(path) >= 0.6
    hits = np.where(passed.any(0), passed.argmax(0), np.inf)
    np.testing.assert_array_equal(recorded["hit_samples"][1][0], hits)
    ends = {"every_weight": hits.min(1), "coverage": hits.min(0), "every_orbit": hits.min(0).reshape(2, 2).min(1)}
    assert recorded["recovery_samples"][1] == ends[recovery].max() < np.inf


@pytest.mark.parametrize("procedure", PROCEDURES)
@pytest.mark.parametrize("case", ["dihedral", "flips", "erf", "imperfection", "smaller group", "larger group", "free"])
def test_error_and_asymmetry_are_averages_over_inputs(case, procedure):
    d = 15 if case == "dihedral" else 12
    run = resolved(CASES[case], procedure=procedure, d=d, asymmetry=True, link="erf" if case == "erf" else "relu")
    problem = run.problem()
    problem = replace(problem, starts=problem.starts + 0.8 * np.atleast_2d(problem.teacher)[0])
    literal, network = Literal(run, problem), CompiledSGD(run, problem).network()
    literal.a = torch.linspace(-0.5, 1.5, run.width, dtype=torch.float64)
    network = network._replace(readout=literal.a.numpy())
    measures = Measures(run.teacher, run.student, network.directions)
    x = torch.tensor(np.random.default_rng(0).standard_normal((30_000, d)))
    with torch.no_grad():
        f, averaged = literal.f(x), sum(literal.f(acting(g[None], x)[0]) for g in literal.own) / run.r
    for deviations in (
        (literal.y(x) - f) ** 2 - measures.error(network),
        (f - averaged) ** 2 - measures.asymmetry(network) * f**2,
    ):
        assert abs(deviations.mean()) < 4 * deviations.std() / len(x) ** 0.5 + 1e-12


def test_the_papers_chain_gives_the_same_error_both_ways():
    run = symlab.simulate(d=60, r=6, p=3, prediction_error=True, error_curve=True)
    assert run.final_error == pytest.approx(run.error_at_recovery.item(), rel=1e-5)
    assert run.recovery_samples == symlab.simulate(d=60, r=6, p=3).recovery_samples


@pytest.mark.parametrize("width", [1, 2])
def test_erf_units_settle_at_the_soft_committee_machines_error(width):
    """t noise^2 E|grad f|^2 / 2, where E erf'(u / sqrt 2)^2 / 2 = 2 / (pi sqrt 3), and t = sqrt(s) eta."""
    d, rate, noise = 500, 0.05, 0.1
    teacher = np.eye(width, d)
    shared = {"d": d, "r": 1, "link": "erf", "loss": "squared", "weights": "free", "rate": rate, "noise": noise}
    shared |= {"teacher": teacher, "start": teacher, "error_curve": True, "recovery": "never", "max_samples": 2e6}
    run = symlab.simulate(**shared)
    expected = width**0.5 * rate / d * noise**2 * d / (np.pi * 3**0.5)
    assert run.curve_error[-8:].mean() == pytest.approx(expected, rel=0.1)


def test_the_reduced_engine_picks_its_kernel():
    paper = {"link": "h4", "width": 1, "procedure": "untied", "recovery": "auto"}
    same = {"activation": "h4", "student_r": 3, "support": 6, "rate_power": 2, "group": "cyclic"}
    assert resolved(paper, same) == resolved(paper) == resolved(paper, procedure="tied", student_r=1)
    assert engine_for(resolved(paper, error_curve=True)) is TIME_LANES
    assert engine_for(resolved(paper, width=5)) is BLOCKS
    assert resolved(paper, procedure="augmented").procedure == "tied"
    assert resolved(paper, procedure="augmented", error_curve=True).procedure == "augmented"


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_a_modules_loss_on_a_batch_is_that_of_each_sample(procedure):
    student = ByHand(run := resolved(procedure=procedure, engine="ambient"), run.problem()).student
    x, y = (torch.tensor(np.random.default_rng(0).normal(size=shape)) for shape in ((run.r, run.d), run.r))
    torch.testing.assert_close(student.loss(x, y), torch.stack(list(map(student.loss, x, y))))
