import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import eval_hermitenorm

from symlab.engines.parsers import parse_link
from symlab.model.links import Link
from symlab.model.problem import Problem
from symlab.nn.students import STUDENTS, Teacher

LINKS = st.dictionaries(st.integers(1, 7), st.floats(0.1, 2) | st.floats(-2, -0.1), min_size=1, max_size=3)
seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)


@seeded
@given(LINKS)
def test_links_against_scipy_and_quadrature(terms):
    link, x = Link.of(terms), np.linspace(-4, 4, 17)
    expected = sum(a * eval_hermitenorm(j, x) / math.sqrt(math.factorial(j)) for j, a in terms.items())
    np.testing.assert_allclose(link(x), expected, atol=1e-10)
    nodes, weights = hermegauss(12)
    correlated = 0.6 * nodes[:, None] + 0.8 * nodes
    assert weights @ (link(nodes)[:, None] * link(correlated)) @ weights / (2 * np.pi) == pytest.approx(link.phi(0.6))
    assert parse_link(link.label) == link


def literal_loss(procedure, link, r, weights, x, y):
    """The table of docs/model.md, with loops."""
    s, shift = len(weights), len(x) // r

    def untied(x):
        return sum(link(w @ x) for w in weights) / math.sqrt(s)

    if procedure == "tied":
        return -y * sum(link(w.roll(k * shift) @ x) for w in weights for k in range(r)) / math.sqrt(r * s)
    if procedure == "untied":
        return -y * untied(x)
    return sum(-y * untied(x.roll(k * shift)) for k in range(r)) / r


@pytest.mark.parametrize("procedure", STUDENTS)
@seeded
@given(terms=LINKS, r=st.integers(1, 5), blocks=st.integers(2, 4), width=st.integers(1, 3))
def test_closed_form_gradients_and_steps_against_autograd(procedure, terms, r, blocks, width):
    link, problem = Link.of(terms), Problem.draw(r * blocks, r, 0, width)
    x, feature = torch.tensor(np.random.default_rng(r).normal(size=r * blocks)), torch.tensor(problem.teacher)
    y = Teacher(feature, r, link)(x)
    torch.testing.assert_close(y, sum(link(feature.roll(k * blocks) @ x) for k in range(r)) / math.sqrt(r))

    weights = torch.tensor(problem.starts, requires_grad=True)
    student = STUDENTS[procedure](weights.detach(), r, link)
    loss = literal_loss(procedure, link, r, weights, x, y)
    (gradient,) = torch.autograd.grad(loss, weights)
    torch.testing.assert_close(student.loss(x, y), loss)
    torch.testing.assert_close(student.gradient(x, y), gradient, rtol=1e-10, atol=1e-12)

    size = 0.01 * {"tied": width, "untied": width / r, "augmented": r * width}[procedure] ** 0.5
    moved = torch.stack([w - size * (g - (g @ w) * w) for w, g in zip(weights, gradient, strict=True)])
    student.step(x, y, 0.01)
    torch.testing.assert_close(student.weights, moved / moved.norm(dim=1, keepdim=True), rtol=1e-10, atol=1e-12)


def test_a_wide_student_starts_with_a_narrow_one_s_weights():
    narrow, wide = Problem.draw(12, 3, 5, 2), Problem.draw(12, 3, 5, 7)
    np.testing.assert_array_equal(wide.starts[:2], narrow.starts)
    assert not np.allclose(wide.starts[0], wide.teacher)


@pytest.mark.parametrize(("d", "r"), [(12, 1), (12, 3), (12, 4), (12, 12)])
def test_geometry_gives_the_overlaps(d, r):
    problem = Problem.draw(d, r, 0, 2)
    orbit = np.array([np.roll(problem.teacher, k * d // r) for k in range(r)])
    np.testing.assert_allclose(problem.geometry().overlaps(), problem.starts @ orbit.T, atol=1e-14)
