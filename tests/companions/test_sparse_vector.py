import itertools

import numpy as np
import pytest
import torch

from symlab.errors import SettingsError
from symlab.kinds import parse_study
from symlab.nn import sparse_vector as estimators
from symlab.nn.tensors import EquivariantTensorMap, Group
from symlab.studies.sparse_vector import sampling
from symlab.upkeep.verification import recompute

GROUPS = {
    "O(4)": Group.orthogonal(4),
    "O(2, 2)": Group.orthogonal(4, positive=2),
    "Lorentz": Group.lorentz(),
    "Sp(4)": Group.symplectic(4),
}


@pytest.fixture
def generator():
    torch.manual_seed(0)
    return np.random.default_rng(0)


def bases(generator, count=4, n=9, d=3):
    return torch.tensor(sampling.random_bases(generator.standard_normal((count, d, n)), generator))


def relative(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize("name", GROUPS)
@pytest.mark.parametrize(("order", "terms"), [(1, 3), (2, 10), (3, 36), (4, 138)])
def test_tensor_maps_are_equivariant_to_their_own_group_alone(name, order, terms, generator):
    group, x = GROUPS[name], torch.tensor(generator.standard_normal((5, 3, 4)))
    model = EquivariantTensorMap(group, 3, order).double()

    def error(g):
        kronecker = g
        for _ in range(order - 1):
            kronecker = torch.kron(kronecker, g)
        return relative(model(x @ g.T).flatten(1), model(x).flatten(1) @ kronecker.T)

    g = group.random_element(generator).contiguous()
    assert torch.allclose(g.T @ group.form @ g, group.form) and g.det() == pytest.approx(1 if name == "Sp(4)" else -1)
    assert model.terms == terms and error(g) < 1e-10
    assert error(GROUPS["Lorentz" if name == "O(4)" else "O(4)"].random_element(generator).contiguous()) > 0.01


def test_the_second_order_map_is_its_written_sum(generator):
    form, x = torch.diag(torch.tensor([1.0, -1, -1, -1])), torch.randn(3, 4)
    model = EquivariantTensorMap(Group.lorentz(), 3, 2)
    q = model.coefficients(torch.stack([x[i] @ form @ x[j] for i in range(3) for j in range(i, 3)]))
    expected = sum(q[3 * i + j] * torch.outer(x[i], x[j]) for i in range(3) for j in range(3)) + q[9] * form
    assert relative(model(x), expected) < 1e-5


def test_the_hunters_are_their_written_sums(generator):
    (a,), pairs = bases(generator, 1), list(itertools.combinations_with_replacement(range(9), 2))
    full, diagonal = estimators.SparseVectorHunter(9).double(), estimators.DiagonalHunter(9).double()
    *q, q0 = full.coefficients(torch.stack([a[i] @ a[j] for i, j in pairs]))
    terms = (c * (a[i].outer(a[j]) + a[j].outer(a[i])) / 2 for c, (i, j) in zip(q, pairs, strict=True))
    assert relative(full.matrix(a), sum(terms) + q0 * torch.eye(3).double()) < 1e-10
    *q, q0 = diagonal.coefficients(torch.stack([row @ row for row in a]))
    terms = (c * row.outer(row) for c, row in zip(q, a, strict=True))
    assert relative(diagonal.matrix(a), sum(terms) + q0 * torch.eye(3).double()) < 1e-10


@pytest.mark.parametrize("name", ["sos1", "sos2", "svh", "svh_diag", "mlp"])
def test_only_the_mlp_depends_on_the_basis(name, generator):
    model, s, o = estimators.build(name, 9, 3).double(), bases(generator), torch.tensor(sampling.haar(4, 3, generator))
    error = relative(model.matrix(s @ o), o.mT @ model.matrix(s) @ o)
    assert error > 0.01 if name == "mlp" else error < 1e-10
    assert torch.allclose(model.matrix(s), model.matrix(s).mT) and torch.allclose(
        model(s).norm(dim=1).float(), torch.ones(4)
    )


def test_the_two_sums_of_squares_agree_sample_by_sample(generator):
    s = bases(generator, 200, 100, 5)
    first, second = estimators.SumOfSquaresI(), estimators.SumOfSquaresII()
    assert (1 - estimators.overlap(first(s), second(s))).abs().max() < 1e-9
    assert relative(first.matrix(s), second.matrix(s)) > 0.01


@pytest.mark.parametrize(
    ("name", "n", "d", "count"),
    [("mlp", 100, 5, 99_087), ("svh_diag", 100, 5, 58_981), ("svh", 100, 5, 1_331_131), ("mlp", 784, 20, 2_067_282)],
)
def test_parameter_counts_are_the_papers(name, n, d, count):
    assert sum(parameter.numel() for parameter in estimators.build(name, n, d).parameters()) == count


def test_the_top_eigenvectors_derivative_is_torchs_and_survives_equal_lower_eigenvalues(generator):
    def gradient(top, matrix):
        matrix = matrix.clone().requires_grad_()
        return torch.autograd.grad((top(matrix) @ torch.arange(4.0).double()) ** 2, matrix)[0]

    def generic(matrix):
        return torch.linalg.eigh((matrix + matrix.T) / 2).eigenvectors[:, -1]

    matrix, degenerate = torch.randn(4, 4).double(), torch.diag(torch.tensor([1.0, 1, 1, 2])).double()
    assert (
        relative(gradient(estimators.top_eigenvector, matrix + matrix.T), gradient(generic, matrix + matrix.T)) < 1e-10
    )
    assert gradient(estimators.top_eigenvector, degenerate).isfinite().all()
    assert torch.autograd.gradgradcheck(lambda a: estimators.top_eigenvector(a + a.T) ** 2, matrix.requires_grad_())
    assert estimators.top_eigenvector(torch.full((3, 3), torch.nan)).isnan().all()


@pytest.mark.parametrize(("scheme", "fourth_moment"), [("bg", 3 / 0.25), ("cbg", 1 / 0.25)])
def test_gaussian_schemes_have_their_moments(scheme, fourth_moment, generator):
    entries = 10 * sampling.candidates(scheme, 5000, 100, 0.25, generator)
    assert [(entries**2).mean(), (entries**4).mean()] == pytest.approx([1, fourth_moment], rel=0.04)


def test_accept_reject_and_both_rademacher_samplers(generator):
    assert len(sampling.candidates("ar", 20_000, 100, 0.25, generator)) / 20_000 == pytest.approx(0.027, abs=0.004)
    signed, positive = (sampling.candidates(scheme, 2000, 100, 0.25, generator) for scheme in ("br", "br+"))
    shares = [(signed == 1).mean(), (signed == -1).mean(), (positive == 1).mean(), (positive == 0).mean()]
    assert shares == pytest.approx([0.125, 0.125, 0.25, 0.75], abs=0.004)
    assert np.allclose(np.linalg.norm(sampling.planted_vectors("bg", 500, 3, 0.05, generator), axis=1), 1)


def test_noise_has_its_covariance_and_rotations_are_uniform(generator):
    covariance = sampling.noise_covariance("random", 4, generator)
    noise = sampling.with_noise(np.ones((20_000, 4)), 2, covariance, generator)[:, 1]
    assert np.allclose(np.cov(noise.T), covariance, atol=0.05 * covariance.max())
    assert np.abs(sampling.haar(4000, 3, generator).mean(0)).max() < 0.04  # Plain QR gives 0.5.


def test_corruptions_change_as_many_pixels_as_they_should(generator):
    images = np.full((30, 28, 28), 0.5)
    assert set((sampling.corrupted("block", images, 4, generator) != 0.5).sum(-1).flat) == {144}
    assert (sampling.corrupted("bernoulli", images, 4, generator) != 0.5).mean() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(
    ("scheme", "covariance", "sos", "ones"),
    [
        ("ar", "random", 0.613, 0.2),
        ("cbg", "identity", 0.413, 0.2),
        ("br", "identity", 0.529, 0.2),
        ("br+", "identity", 0.531, 0.89),
    ],
)
def test_untrained_scores_agree_with_an_independent_implementation(scheme, covariance, sos, ones):
    settings = {"schemes": scheme, "covariances": covariance, "estimators": ["sos1", "ones"], "test": 2500}
    study = parse_study({"kind": "sparse_vector", "experiments": "synthetic", "untrained_seeds": 1} | settings)
    records = [recompute(run) for run in study.runs()]
    assert [record["score"] for record in records] == pytest.approx([sos, ones], abs=0.03)
    assert records[0]["ceiling"] == pytest.approx(1, abs=1e-5)


def test_the_hunter_learns_a_covariance_that_the_splits_share():
    settings = {"schemes": "ar", "covariances": "random", "estimators": "svh", "n": 20, "d": 3, "sparsity": 0.3}
    (run,) = parse_study(
        {"kind": "sparse_vector", "experiments": "synthetic", "train": 2000, "epochs": 6} | settings
    ).runs()
    assert recompute(run)["gain"] > 0.1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sparsity": 0.5}, "cbg needs a sparsity of at most 1/3"),
        ({"sparsity": 0.05}, "ar keeps fewer than 1 draw in 500"),
        ({"n": 5, "schemes": "bg"}, "must be less than n"),
        ({"train": 10**6}, "past the limit"),
        ({"sides": 7}, "choose from 28, 14"),
        ({"estimators": "svh", "sides": 28, "experiments": "digits"}, "svh_sides"),
        ({"n": [50, 100]}, "not a list"),
    ],
)
def test_impossible_settings_are_refused(settings, cause):
    with pytest.raises(SettingsError, match=cause):
        parse_study({"kind": "sparse_vector"} | settings)
