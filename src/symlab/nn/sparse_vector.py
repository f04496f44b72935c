"""Estimators of a unit vector v from an orthonormal basis S of a subspace that holds it.

Each maps bases (..., n, d) to unit vectors (..., n). The rows of S are a_1 to a_n.

>>> bases = torch.linalg.qr(torch.randn(8, 100, 5)).Q
>>> SparseVectorHunter(n=100)(bases).shape
torch.Size([8, 100])
"""

from typing import Any

import torch
from torch import Tensor, nn

from .layers import mlp

HIDDEN = (128, 128, 128)


class _TopEigenvector(torch.autograd.Function):
    """PyTorch's own derivative divides by every gap between eigenvalues, and is NaN if any two lower ones are equal."""

    @staticmethod
    def forward(context: Any, matrices: Tensor) -> Tensor:
        finite = matrices.isfinite().all(-1).all(-1, keepdim=True)
        values, vectors = torch.linalg.eigh(matrices.where(finite[..., None], 0))  # It would raise on a NaN.
        context.save_for_backward(matrices, values, vectors)
        top: Tensor = vectors[..., -1].where(finite, torch.nan)
        return top

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        matrices, values, vectors = context.saved_tensors
        if torch.is_grad_enabled():  # A second derivative needs the eigenpairs to depend on the matrices.
            values, vectors = torch.linalg.eigh(matrices)
        others, gaps = vectors[..., :-1], (values[..., -1:] - values[..., :-1])[..., None]
        along = torch.where(gaps > 0, others.mT @ gradient[..., None] / gaps, 0)
        return _symmetrised(others @ along @ vectors[..., -1:].mT)


def top_eigenvector(matrices: Tensor) -> Tensor:
    """The unit eigenvector of each symmetric matrix's largest eigenvalue."""
    top: Tensor = _TopEigenvector.apply(matrices)
    return top


def overlap(estimates: Tensor, vectors: Tensor) -> Tensor:
    """<v, v_hat>^2, whose mean is an estimator's score."""
    return (estimates * vectors).sum(-1) ** 2


def _symmetrised(matrices: Tensor) -> Tensor:
    return (matrices + matrices.mT) / 2


def _identity(basis: Tensor) -> Tensor:
    return torch.eye(basis.shape[-1], dtype=basis.dtype, device=basis.device)


def _weighted_rows(basis: Tensor, weights: Tensor) -> Tensor:
    """The sum of weights[i] a_i a_i^T."""
    return basis.mT @ (weights[..., None] * basis)


class UpperTriangle(nn.Module):
    """The entries i <= j of square matrices, row by row."""

    places: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        rows, columns = torch.triu_indices(size, size)
        self.size, self.count = size, len(rows)
        self.register_buffer("places", rows * size + columns, persistent=False)

    def forward(self, matrices: Tensor) -> Tensor:
        return matrices.flatten(-2).gather(-1, self.places.expand(*matrices.shape[:-2], -1))

    def filled(self, entries: Tensor) -> Tensor:
        """Matrices with these entries, and zeros below the diagonal."""
        zeros = entries.new_zeros(*entries.shape[:-1], self.size**2)
        return zeros.scatter_(-1, self.places.expand_as(entries), entries).view(*entries.shape[:-1], self.size, -1)


class SpectralEstimator(nn.Module):
    """Returns S u, where u is the top eigenvector of the symmetric d x d matrix that `matrix` builds."""

    def matrix(self, basis: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, basis: Tensor) -> Tensor:
        return (basis @ top_eigenvector(self.matrix(basis))[..., None])[..., 0]


class SumOfSquaresI(SpectralEstimator):
    """Hopkins, Schramm, Shi and Steurer (arXiv 1512.02337): the sum of (|a_i|^2 - d/n) a_i a_i^T."""

    def matrix(self, basis: Tensor) -> Tensor:
        n, d = basis.shape[-2:]
        return _weighted_rows(basis, basis.square().sum(-1) - d / n)


class SumOfSquaresII(SpectralEstimator):
    """Mao and Wein (arXiv 2105.15081): the sum of (|a_i|^2 - (d - 1)/n) a_i a_i^T, less a multiple of I.

    On an orthonormal basis it differs from the first by a multiple of I, so the two estimates are equal.
    """

    def matrix(self, basis: Tensor) -> Tensor:
        n, d = basis.shape[-2:]
        return _weighted_rows(basis, basis.square().sum(-1) - (d - 1) / n) - 3 / n * _identity(basis)


class SparseVectorHunter(SpectralEstimator):
    """The sum over i <= j of q_ij (a_i a_j^T + a_j a_i^T)/2, plus q_0 I. An MLP gives q from every <a_i, a_j>.

    The estimate does not depend on the choice of basis. It does depend on the order of the rows, which is how it learns
    the covariance of the noise.
    """

    def __init__(self, n: int, widths: tuple[int, ...] = HIDDEN) -> None:
        super().__init__()
        self.upper = UpperTriangle(n)
        self.coefficients = mlp(self.upper.count, *widths, self.upper.count + 1)

    def matrix(self, basis: Tensor) -> Tensor:
        pairs, constant = self.coefficients(self.upper(basis @ basis.mT)).split([self.upper.count, 1], dim=-1)
        return _symmetrised(basis.mT @ self.upper.filled(pairs) @ basis) + constant[..., None] * _identity(basis)


class DiagonalHunter(SpectralEstimator):
    """The sum of q_i a_i a_i^T, plus q_0 I. An MLP gives q from every |a_i|^2."""

    def __init__(self, n: int, widths: tuple[int, ...] = HIDDEN) -> None:
        super().__init__()
        self.coefficients = mlp(n, *widths, n + 1)

    def matrix(self, basis: Tensor) -> Tensor:
        q = self.coefficients(basis.square().sum(-1))
        return _weighted_rows(basis, q[..., :-1]) + q[..., -1:, None] * _identity(basis)


class UnconstrainedMLP(SpectralEstimator):
    """An MLP from all the entries of S to the free entries of the matrix. It is not equivariant."""

    def __init__(self, n: int, d: int, widths: tuple[int, ...] = HIDDEN) -> None:
        super().__init__()
        self.upper = UpperTriangle(d)
        self.entries = mlp(n * d, *widths, self.upper.count)

    def matrix(self, basis: Tensor) -> Tensor:
        upper = self.upper.filled(self.entries(basis.flatten(-2)))
        return upper + upper.triu(1).mT


class Ones(nn.Module):
    """The vector of ones, projected onto the subspace. Untrained, it finds a v whose entries share a sign."""

    def forward(self, basis: Tensor) -> Tensor:
        return nn.functional.normalize((basis @ basis.sum(-2)[..., None])[..., 0], dim=-1)


def build(name: str, n: int, d: int) -> nn.Module:
    """An estimator by its name in a study."""
    if name == "mlp":
        return UnconstrainedMLP(n, d)
    if name in ("svh", "svh_diag"):
        return SparseVectorHunter(n) if name == "svh" else DiagonalHunter(n)
    return {"sos1": SumOfSquaresI, "sos2": SumOfSquaresII, "ones": Ones}[name]()
