import numpy as np
import pytest
import torch
from scipy.special import eval_legendre

from symlab import SettingsError
from symlab.kinds import kind_named, parse_study
from symlab.nn.invariant_polynomials import SignInvariantMLP, SparsePolynomial, even_legendre, learn_polynomial
from symlab.pipeline.fit import analysed
from symlab.upkeep.verification import recompute

TERMS = {((0, 2),): 0.7, ((1, 1), (4, 1), (5, 1)): -1.0, ((1, 1), (3, 1)): 0.5, (): 0.3}


def samples(count):
    """Labelled by SciPy's polynomials."""
    x = np.random.default_rng(0).uniform(-1, 1, (count, 6))
    y = sum(
        c * np.prod([np.sqrt(4 * t + 1) * eval_legendre(2 * t, x[:, i]) for i, t in product], axis=0)
        for product, c in TERMS.items()
    )
    return torch.tensor(x), torch.tensor(y)


def test_the_basis_is_orthonormal():
    nodes, weights = map(torch.tensor, np.polynomial.legendre.leggauss(30))
    basis = torch.stack([even_legendre(t, nodes) for t in range(13)])
    torch.testing.assert_close(basis * weights / 2 @ basis.T, torch.eye(13).double(), atol=1e-6, rtol=0)


def test_the_learner_recovers_a_known_target_exactly():
    assert learn_polynomial(*samples(200_000), degree=3, most_products=8).terms == pytest.approx(TERMS, abs=1e-10)


def test_it_fails_with_too_few_samples():
    x, y = samples(200)
    found = learn_polynomial(x, y, degree=3, most_products=8)
    assert found.terms.keys() != TERMS.keys() and (found(x) - y).square().mean() > 0.1


def test_target_and_network_ignore_signs_but_not_swaps():
    (x, y), target = samples(50), SparsePolynomial(6, TERMS)
    torch.testing.assert_close(target(x), y)
    for function in (target, SignInvariantMLP(6).double()):
        assert torch.equal(function(x * torch.tensor([1, -1, -1, 1, -1, 1])), function(x))
        assert not torch.allclose(function(x.flip(-1)), function(x))


def test_a_seed_needs_the_fewest_samples_with_which_it_succeeds():
    own = {"n": 8, "degrees": [1, 4], "samples": [100, 3000], "steps": 200}
    study = parse_study({"kind": "hardness", "experiments": "polynomials", "seeds": 1, "polynomials": own})
    fit = analysed(study, kind_named("hardness").cube.assemble(study, recompute))["polynomials_fit"].isel(n=0)
    assert fit.needed.sel(learner="queries").values.tolist() == [3000, np.inf]
    assert fit.needed.sel(learner="network", degree=1) == 100


def test_a_failure_after_a_success_is_counted():
    own = {"n": 8, "degrees": 1, "samples": [100, 200, 400], "steps": 200}
    study = parse_study({"kind": "hardness", "experiments": "polynomials", "seeds": 1, "polynomials": own})
    cube = kind_named("hardness").cube.assemble(study, recompute)
    assert not analysed(study, dict(cube))["polynomials_fit"].relapses.sel(learner="network").any()
    cube["polynomials"].status.loc[{"learner": "network", "samples": 400}] = "censored"
    fit = analysed(study, cube)["polynomials_fit"].sel(learner="network")
    assert (fit.needed.item(), fit.relapses.item()) == (100, 1)


@pytest.mark.parametrize(("own", "message"), [({"n": 4}, "too few inputs"), ({"n": 1000}, "past the limit")])
def test_refusals(own, message):
    with pytest.raises(SettingsError, match=message):
        parse_study({"kind": "hardness", "polynomials": own})
