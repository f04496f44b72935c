"""Groups, their blocks, and the named links."""

import numpy as np
import pytest
from general import GROUPS, Q8, matrices, resolved
from scipy import integrate, stats

from symlab.errors import SettingsError
from symlab.model.activations import NAMES, correlation, named_link
from symlab.model.blocks import blocks_of
from symlab.model.links import Link


@pytest.mark.parametrize(
    ("name", "sites", "commutes", "involutions", "sizes"),
    [
        ("cyclic", 6, True, 1, [1, 1, 2, 2]),
        ("torus", 9, True, 0, [1, 2, 2, 2, 2]),
        ("dihedral", 5, False, 5, [1, 2, 2]),
        ("p4", 9, False, 9, [1, 4, 4]),
        ("p4m", 9, False, 21, [1, 4, 4]),
        ("flips", 3, True, 7, [1, 1, 1]),
        ("symmetric", 4, False, 9, [1, 3]),
        ("Q8", 8, False, 1, [1, 1, 1, 1, 4]),
    ],
)
def test_each_family_is_the_group_of_the_textbooks(name, sites, commutes, involutions, sizes):
    group = resolved(GROUPS[name]).teacher.group
    elements = matrices(group).numpy()
    products = elements[:, None] @ elements
    assert len(np.unique(products.reshape(-1, sites**2) + 0, axis=0)) == len(elements) == (GROUPS[name]["r"] or 8)
    np.testing.assert_array_equal(elements[0], np.eye(sites))
    assert np.array_equal(products, products.swapaxes(0, 1)) == commutes
    assert (elements @ elements == np.eye(sites)).all((1, 2)).sum() == 1 + involutions
    blocks = blocks_of(group, sites)
    assert sorted(rows.stop - rows.start for rows in blocks.rows) == sizes
    turned = blocks.frame.T @ elements @ blocks.frame
    for rows in blocks.rows:
        turned[:, rows, rows] = 0
    assert np.abs(turned).max() < 1e-12


def test_a_run_depends_on_the_group_and_not_on_its_name_or_generators():
    first, second = Q8["generators"]
    assert resolved(group={"name": "other", "generators": [second, first, second]}, r=8) == resolved(GROUPS["Q8"])
    cyclic, dihedral = (resolved(group=name).problem().teacher for name in ("cyclic", "dihedral"))
    assert abs(cyclic @ dihedral) < 0.3


def test_generators_past_the_limit_are_refused_without_listing_the_group():
    huge = {"name": "S1000", "generators": [[*range(1, 1000), 0], [1, 0, *range(2, 1000)]]}
    with pytest.raises(SettingsError, match="more than 1024 elements"):
        resolved(group=huge, r=None, d=1000)


def test_a_localised_feature_lies_on_a_square():
    feature = resolved(group="torus", r=9, support=2).problem().teacher.reshape(3, 3, -1)
    assert feature.any(-1).tolist() == [[True, True, False], [True, True, False], [False] * 3]


def mean(function):
    return sum(integrate.quad(lambda u: function(u) * stats.norm.pdf(u), *ends)[0] for ends in ((-9, 0), (0, 9)))


@pytest.mark.parametrize("name", NAMES)
def test_hermite_terms_of_named_links_are_their_integrals(name):
    link = named_link(name)
    integrals = [mean(lambda u, j=j: link(u) * Link.of(j)(u)) for j in range(7)]
    np.testing.assert_allclose([dict(link.terms).get(j, 0) for j in range(7)], integrals, atol=1e-7)


@pytest.mark.parametrize("first", NAMES)
def test_correlations_are_double_integrals(first):
    # In polar coordinates, each kink is a ray.
    (radii, by_radius), (nodes, by_node), angle = *(np.polynomial.legendre.leggauss(80),) * 2, 0.6
    radii, edges = 5 * (radii[:, None] + 1), np.pi / 2 + np.array([0, angle, np.pi, np.pi + angle, 2 * np.pi])
    angles = (edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2).ravel()
    weights = 5 * by_radius[:, None] * radii * np.exp(-(radii**2) / 2) * np.outer(np.diff(edges), by_node).ravel()
    left = named_link(first)
    for right in (*map(named_link, NAMES), Link.of({1: 1, 3: 0.5, 4: -1})):
        values = left(1.7 * radii * np.cos(angles)) * right(0.8 * radii * np.cos(angles - angle))
        expected = (weights * values).sum() / (4 * np.pi)
        assert correlation(left, 1.7, right, 0.8, np.cos(angle)) == pytest.approx(expected, abs=1e-7)
