"""Seeds in the vector lanes, against literal SGD in R^d and against the same runs alone."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from general import GROUPS, Literal, acting, matrices, resolved
from scipy.stats import ks_2samp
from test_general_engines import sized
from test_training import finished, training
from test_variations import no_fence

import symlab
from symlab.engines import seed_lanes
from symlab.engines.catalogue import BLOCKS, SEED_LANES, TIME_LANES, TUNED_CHAIN, engine_for
from symlab.engines.compiled import CompiledSGD
from symlab.engines.programs import program_of
from symlab.engines.seed_lanes import SeedLane
from symlab.formulas import Formula
from symlab.kernels.seeds.layout import ROW
from symlab.kernels.tracing import linear
from symlab.kernels.tracing.programs import value_and_slope
from symlab.model import compact
from symlab.model.blocks import blocks_of
from symlab.model.groups import Group

CASES = {name: group | {"width": 1} for name, group in GROUPS.items()} | {
    "momentum": {"momentum": 0.8, "group": "dihedral", "activation": "relu"},
    "repeats": {"link": "abs", "activation": "tanh", "repeats": 2, "rate_power": 1, "width": 1, "momentum": 0.5},
    "untied": {"procedure": "untied", "group": "symmetric", "r": 24, "loss": "squared", "momentum": 0.3, "orbits": 2},
    "augmented": {"procedure": "augmented", "link": "erf", "loss": "squared", "noise": 0.5, "orbits": 2},
    "asymmetry": {"procedure": "untied", "asymmetry": True, "link": "h4", "activation": "relu"},
    "support": {"support": 1, "group": "p4", "r": 36, "width": 1, "loss": "squared"},
    "imperfection": {"imperfection": 0.3, "r": 3, "loss": "squared"},
    "free": {"weights": "free", "loss": "squared", "readout_rate": 2, "activation": "relu", "group": "dihedral"},
    "readout": {"readout_rate": 2, "loss": "squared", "momentum": 0.5, "repeats": 2, "width": 1},
    "smaller group": {"student_r": 3},
    "superfamily": {"student_group": "dihedral", "width": 1},
}


def narrow(*parts, **changes):
    run = sized(resolved({"procedure": "tied", "d": 720}, *parts, **changes))
    assert engine_for(run) is SEED_LANES
    return run


def frame_of(rows, count, generator):
    """Gram-Schmidt. A row that depends on those before it gives any new direction, and so do `count` further ones."""
    basis = np.zeros((0, rows.shape[1]), rows.dtype)
    for row in [*rows, *np.zeros((count, rows.shape[1]))]:
        while np.linalg.norm(row := row - (row @ basis.conj().T) @ basis) < 1e-11:
            row = generator.normal(size=len(row))
        row = row - (row @ basis.conj().T) @ basis
        basis = np.vstack([basis, row / np.linalg.norm(row)])
    return basis


def lifted_input(lane, literal, sample, generator):
    """The input in R^d that a lane's draws stand for, given the literal vectors."""
    draws = np.append(lane._bench.lanes.draws[0, sample::ROW].astype(float), 0)
    moving = torch.cat([literal.w.detach(), -literal.v])[: lane.design.vectors]
    vectors, parts = lane.reduction.by_block(torch.cat([literal.directions, moving]).numpy()), []
    places = map(np.hstack, zip(lane.places.inputs, lane.places.triangles, strict=True))
    for rows, block, own in zip(lane.reduction.blocks.rows, lane.design.blocks, places, strict=True):
        stack = vectors[:, rows][:, :1] + 1j * vectors[:, rows][:, 1:] if block.is_complex else vectors[:, rows]
        teachers, basis = np.vstack(stack[: len(literal.directions)]), np.zeros((0, stack.shape[2]))
        for row in teachers:
            if np.linalg.norm(row - (row @ basis.conj().T) @ basis) > 1e-9:
                basis = frame_of(np.vstack([basis, row]), 0, generator)
        assert len(basis) == block.taught
        basis = frame_of(np.vstack([basis, *stack[len(literal.directions) :]]), block.rows, generator)
        parts.append(((draws[own] @ [1, 1j] if block.is_complex else draws[own[..., 0]]) @ basis)[None])
    x = lane.reduction.by_site(compact.real_rows(parts, vectors.shape[2]))[0]
    return torch.tensor(x), draws[lane.places.label], draws[lane.places.normals - 1]


def coupled_gap(run):
    """The largest gap over eight steps, in the overlaps and in the weights' products with their own copies."""
    problem, generator, gaps = run.problem(), np.random.default_rng(0), []
    lane, literal, elements = SeedLane(run, problem), Literal(run, problem), matrices(run.frame[0])
    start = literal.overlaps()
    for sample in range(8):
        assert lane.advance(sample, sample + 1, no_fence(run)) == sample + 1
        x, label, error = lifted_input(lane, literal, sample, generator)
        assert label == pytest.approx(literal.y(x).item() + run.noise * error, abs=2e-5)  # It is in float32.
        literal.learn([(x, label, slice(None))])
        ours, theirs = torch.tensor(lane.network().weights), literal.w.detach()
        gaps += [lane.observe()[0] - literal.overlaps(), lane.network().readout - literal.a.detach().numpy()]
        gaps += [(acting(elements, ours) @ ours.T - acting(elements, theirs) @ theirs.T).numpy()]
    assert np.abs(literal.overlaps() - start).max() > 1e-5
    return max(np.abs(gap).max() for gap in gaps)


@pytest.mark.parametrize("case", CASES)
def test_it_follows_literal_sgd_on_coupled_samples(case):
    run = narrow(CASES[case], rate=1)
    # After one step, several velocities depend on each other. A Gram matrix fixes their frame to half its digits.
    assert coupled_gap(run) < (1e-5 if run.momentum and run.width > 1 else 1e-9)


def test_with_the_blocks_entries_mixed_up_it_does_not(monkeypatch):
    rotating, table = seed_lanes._group_tables(
        *(run := narrow(activation="relu", student_r=3)).frame, run.student.group
    )
    rolled = np.roll(table, 1, axis=1)
    monkeypatch.setattr(seed_lanes, "_group_tables", lambda *_: (rotating, rolled))
    assert coupled_gap(run) > 1e-4


IN_LAW = {
    "complex": {"r": 3, "d": 24, "width": 1, "momentum": 0.5, "rate": 3},
    "real": {"group": "dihedral", "d": 24, "width": 1, "rate": 6},
    "batch": {"r": 4, "d": 40, "batch": 3, "rate": 12, "noise": 1},
    "free batch": {"r": 2, "d": 12, "batch": 2, "rate": 6, "weights": "free", "loss": "squared", "readout_rate": 1},
    "untied batch": {"r": 2, "d": 8, "batch": 2, "rate": 6, "procedure": "untied", "loss": "squared"},
}


@pytest.mark.parametrize("case", IN_LAW)
def test_it_has_the_law_of_sgd_and_more_degrees_of_freedom_have_not(case):
    run = resolved({"procedure": "tied", "link": "abs"}, IN_LAW[case])
    assert engine_for(run) is SEED_LANES
    problem, fence, steps = run.problem(), no_fence(run), 2 * run.batch

    def ends(engine):
        """Runs from one start, each on the next samples of the stream."""
        start, found = engine.save().copy(), []
        for first in range(0, 6000 * steps, steps):
            engine.restore(start)
            engine.advance(first, first + steps, fence)
            found.append(np.append(*engine.observe()))
        return np.array(found).T

    def least_p(first, second):
        return min(ks_2samp(a, b, method="asymp").pvalue for a, b in zip(first, second, strict=True)) * len(first)

    literal, wrong = ends(CompiledSGD(replace(run, engine="ambient", compiled=True), problem)), SeedLane(run, problem)
    wrong.freedoms = [freedom + 1 + run.d // 8 for freedom in wrong.freedoms]
    assert least_p(ends(SeedLane(run, problem)), literal) > 1e-3 > least_p(ends(wrong), literal)


@pytest.mark.parametrize("changes", [{"activation": "relu", "momentum": 0.5}, {"batch": 3, "lasting": True}], ids=str)
@pytest.mark.parametrize("lanes", [4, 8])
def test_a_run_is_the_same_alone_beside_others_and_after_a_pause(changes, lanes, monkeypatch):
    shared = {"link": "h3+h4", "width": 1, "recovery": "directional", "rho": 0.5, "procedure": "tied", "r": 4} | changes
    runs = [replace(resolved(shared, d=d, rate=rate), seed=d) for d, rate in [(32, 1), (40, 2), (48, 1e200), (64, 0.2)]]
    alone = [finished(training(run, 1501, finished(training(run, 333)) if run.d != 48 else None)) for run in runs]
    assert [bool(each["diverged"][1]) for each in alone] == [False, False, True, False]
    monkeypatch.setattr(seed_lanes, "vector_bytes", lambda: 8 * lanes)
    together = [training(run, 1501) for run in runs]
    assert {each.company.lanes for each in together} == {lanes} and len({each.company for each in together}) == 1
    while going := [each for each in together if not each.done]:
        for each, paused in zip(going, going[0].advance_beside(going[1:]), strict=True):
            if paused:
                each.take_note()
    for expected, each in zip(alone, together, strict=True):
        for name, (_, values) in each.arrays().items():
            np.testing.assert_array_equal(values, expected[name][1], err_msg=name)


@pytest.mark.parametrize(("seed", "weights"), [(0, "sphere"), (1, "sphere"), (2, "free")])
def test_first_passages_are_those_of_a_look_at_every_sample(seed, weights):
    shared = {"group": "dihedral", "d": 36, "link": "h3", "rate": 0.3, "procedure": "tied", "weights": weights}
    shared |= {"loss": "squared"}
    run = replace(resolved(shared, recovery="every_weight", rho=[0.45, 0.55]), seed=seed)
    recorded, lane, path = finished(training(run, 3000)), SeedLane(run, run.problem()), []
    for sample in range(int(recorded["samples_used"][1]) + 1):
        path.append(lane.observe()[0])
        lane.advance(sample, sample + 1, no_fence(run))
    passed = np.array(path)[:, None] >= np.array(run.rho)[:, None, None]
    assert passed[1:].any()
    at_points = np.array(path)[recorded["curve_samples"][1].astype(int)]
    np.testing.assert_array_equal(recorded["curve_overlap"][1], at_points.max((1, 2)))
    np.testing.assert_array_equal(recorded["hit_samples"][1], np.where(passed.any(0), passed.argmax(0), np.inf))


@pytest.mark.parametrize(
    "text", ["softplus(u) * erf(u)", "log(1 + u^2) / sqrt(2 + exp(u))", "u if u > 1 else sigmoid(u)"]
)
def test_a_formula_gives_the_step_that_finite_differences_do(text):
    run = narrow(activation=text, width=1, step_size=0.01, loss="logistic", max_samples=10)
    lane, formula = SeedLane(run, run.problem()), Formula.read(text)
    for u in (-1.5, 0.3, 2.0):
        slope = (formula(u=u + 1e-6) - formula(u=u - 1e-6)) / 2e-6
        assert value_and_slope(program_of(formula, "u"), [u]) == pytest.approx((float(formula(u=u)), slope), rel=1e-7)
    literal = Literal(replace(run, activation=None), run.problem())
    lane.advance(0, 1, no_fence(run))
    x, label, _ = lifted_input(lane, literal, 0, np.random.default_rng(0))
    copies, w = acting(literal.own, x[None])[:, 0].numpy(), literal.w.detach().numpy()[0]

    def loss(weight):
        return np.logaddexp(0, -label * formula(u=copies @ weight).sum() / np.sqrt(run.r))

    basis = np.linalg.svd(copies, full_matrices=False)[2]
    gradient = np.array([loss(w + 1e-5 * each) - loss(w - 1e-5 * each) for each in basis]) / 2e-5 @ basis
    w = w - 0.01 * (gradient - (gradient @ w) * w)
    np.testing.assert_allclose(lane.observe()[0][0], literal.directions.numpy() @ w / np.linalg.norm(w), atol=1e-9)


@pytest.mark.parametrize(("family", "order"), [("cyclic", 24), ("cyclic", 15), ("torus", 16), ("symmetric", 24)])
def test_a_groups_table_is_applied_with_butterflies(family, order):
    blocks = blocks_of(group := Group.of(family, order), group.sites)
    table = compact.table_of(blocks, group, compact.rotating_blocks(blocks, group))
    transform, x, y = (
        linear.LinearMap(table),
        *(np.random.default_rng(0).normal(size=size) for size in table.shape[::-1]),
    )
    np.testing.assert_allclose(transform.times(x), table @ x, atol=1e-12)
    np.testing.assert_allclose(transform.transposed_times(y), y @ table, atol=1e-12)
    assert transform.parts or family == "symmetric"


def test_which_runs_it_takes():
    def engine(**changes):
        return engine_for(resolved({"link": "h4", "width": 1, "procedure": "tied", "r": 6}, changes))

    assert engine() is TIME_LANES and engine(d=36) in (TIME_LANES, TUNED_CHAIN)
    assert engine(rate=30) is engine(batch=2) is engine(momentum=0.5) is SEED_LANES
    for changes in ({"width": 5}, {"d": 12, "group": "dihedral"}, {"activation": "sin(u)", "step_size": 0.1}):
        assert engine(**{"max_samples": 10} | changes) is BLOCKS


def test_a_measure_reads_the_network():
    settings = {"d": 60, "r": 6, "link": "h2+h3", "procedure": "tied", "loss": "squared", "recovery": "never"}
    settings |= {"momentum": 0.5, "error_curve": True, "max_samples": 1, "width": 2}
    reduced, ambient = (symlab.simulate(**settings, engine=name).curve_error[0] for name in ("reduced", "ambient"))
    assert reduced.item() == pytest.approx(ambient.item(), rel=1e-12)


@pytest.mark.parametrize("length", [0, 1e-15, 1e6])
def test_a_free_start_keeps_its_length_and_its_overlaps(length):
    run = narrow(weights="free", loss="squared", width=1, activation="tanh")
    problem = replace(run.problem(), starts=length * run.problem().starts)
    lane = SeedLane(run, problem)
    assert np.linalg.norm(lane.network().weights) == pytest.approx(length, rel=1e-12, abs=0)
    np.testing.assert_allclose(lane.observe()[0], bool(length) * run.problem().starts @ problem.directions().T)
    assert lane.advance(0, 5, no_fence(run)) == 5 and 0 < lane.observe()[1] < 1


def _short_run(**changes):
    settings = {"d": 48, "r": 2, "link": "h2", "width": 2, "loss": "squared", "step_size": 0.01, "max_samples": 200}
    return symlab.simulate(**settings | {"keep_overlaps": True} | changes)


@pytest.mark.parametrize("changes", [{"activation": "sign(u)"}, {"loss": "y * sign(f)"}])
def test_a_batch_with_no_slope_leaves_the_weights_where_they_are(changes):
    run = _short_run(batch=4, **changes)
    assert run.status.item() == "done"
    np.testing.assert_allclose(run.curve_overlap, run.initial_overlap.item(), rtol=1e-6)


@pytest.mark.parametrize(
    "term", ["sqrt(a*abs(u))", "(1/(a*u) if a*u > 1 else 0)", "(log(a*u) + sqrt(a*u - 1) if a*u > 1 else 0)"]
)
def test_a_term_that_a_factor_of_zero_switches_off_changes_nothing(term):
    with_term, without = _short_run(activation=f"u + {term}", let={"a": 0}), _short_run(activation="u")
    np.testing.assert_allclose(with_term.final_overlaps, without.final_overlaps, atol=1e-12)


@pytest.mark.parametrize("batch", [1, 4])
def test_a_readout_that_overflows_ends_the_run_though_the_activation_has_no_slope(batch):
    run = _short_run(activation="sign(u)", step_size=1, readout_rate=1e3, batch=batch, max_samples=3000)
    assert run.status.item() == "diverged"


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_run_that_diverges_does_so_without_a_warning_from_numpy():
    run = _short_run(link="h2+0.5h3", activation="tanh(u) + 0.3*u^2", weights="free", step_size=10)
    assert run.status.item() == "diverged"
