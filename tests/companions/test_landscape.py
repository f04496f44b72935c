import itertools
import math

import numpy as np
import pytest
import torch
from scipy import stats

from symlab.nn.equivariant_relu import EquivariantNetwork, GaussianLoss, Sharing, equivariance_error, reference_teacher
from symlab.studies.landscape import compute

LOSS = GaussianLoss(reference_teacher())


def normals(*shape):
    return torch.tensor(np.random.default_rng(shape).normal(size=shape))


def outputs(weights, x):
    return torch.relu(x @ weights.T).sum(-1)


def test_the_closed_forms_against_monte_carlo():
    x, weights = normals(1_000_000, 5), normals(6, 5).requires_grad_()
    losses = (outputs(weights, x) - outputs(LOSS.teacher, x)) ** 2 / 2
    (gradient,) = torch.autograd.grad(losses.mean(), weights)
    weights, losses = weights.detach(), losses.detach()
    assert LOSS(weights) == pytest.approx(losses.mean(), abs=4 * stats.sem(losses))
    assert LOSS(1.02 * weights) != pytest.approx(losses.mean(), abs=4 * stats.sem(losses))
    torch.testing.assert_close(LOSS.gradient(weights), gradient, atol=0.015, rtol=0)
    orders = ([*order, 3, 4] for order in itertools.permutations(range(3)))
    gaps = sum((outputs(weights, x) - outputs(weights, x[:, order])) ** 2 / 2 for order in orders)
    assert equivariance_error(weights) == pytest.approx(gaps.mean(), abs=4 * stats.sem(gaps))


def test_the_hessian_against_autograd_on_the_arc_cosine_kernel():
    def k(u, v):
        if u is v:
            return u @ u / 2
        angle = torch.arccos(u @ v / (u.norm() * v.norm()))
        return u.norm() * v.norm() * (angle.sin() + (math.pi - angle) * angle.cos()) / (2 * math.pi)

    def loss(weights):
        rows = weights.unbind()
        return sum(k(u, v) for u in rows for v in rows) / 2 - sum(k(u, t) for u in rows for t in LOSS.teacher)

    weights = normals(3, 5)
    torch.testing.assert_close(
        LOSS.hessian(weights), torch.autograd.functional.hessian(loss, weights).reshape(15, 15), atol=1e-6, rtol=0
    )
    assert LOSS.gradient(torch.zeros(6, 5).double()).isfinite().all()


@pytest.mark.parametrize(("n", "blocks"), [(3, 1), (3, 2), (4, 1)])
def test_shared_weights_are_invariant_and_free_ones_are_not(n, blocks):
    sharing, x = Sharing(n, blocks=blocks), normals(50, n + 2)
    basis = sharing.patterns.flatten(1)
    torch.testing.assert_close(basis @ basis.T, torch.eye(4 * blocks + 9).double())
    network, free = EquivariantNetwork(sharing, normals(len(basis))), normals(6, n + 2)
    for order in itertools.permutations(range(n)):
        torch.testing.assert_close(network(x[:, [*order, n, n + 1]]), network(x))
    assert equivariance_error(free, n) > 0.1


def test_the_spurious_minimum_is_a_saddle_outside_the_constraint():
    point = compute.critical_points("spurious")
    assert point["loss"] == pytest.approx(0.039127, abs=1e-6)
    assert point["lowest_inside"] > 0.009 and point["negatives_outside"] == 1
    assert point["lowest_outside"] == pytest.approx(-0.0292, abs=1e-4)


def test_relaxation_reaches_a_reordered_teacher_only_when_nudged():
    nudged, still = (compute.relaxation(nudge, 3000, 0.1) for nudge in ("unstable", "none"))
    assert nudged["distance_to_teacher"] < 0.1 < nudged["distance_to_constraint"]
    assert nudged["order"].tolist() in ([1, 2, 0, 3, 4, 5], [2, 0, 1, 3, 4, 5])
    assert still["loss"][-1] == pytest.approx(0.039127, abs=1e-6)


def test_the_wall_holds_in_the_orthonormal_basis_alone():
    def crossings(basis):
        return sum(compute.basins("descent", basis, theta1, 30, 200, 0.1)["ever_crossed"].sum() for theta1 in (-2, 2))

    assert crossings("orthonormal") == 0 < crossings("raw")
