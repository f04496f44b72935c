"""The teacher and the three students in PyTorch, written as the paper defines them.

Each student has its loss on one sample, for autograd, and the same loss's gradient in closed form, for speed.
"""

import math

import torch
from torch import Tensor, nn

from .links import Link


class CyclicGroup(nn.Module):
    """The r powers of S, which shifts a vector of R^d by d/r places.

    >>> CyclicGroup(4, 2).orbit(torch.arange(4)).tolist()
    [[0, 1, 2, 3], [2, 3, 0, 1]]
    """

    forwards: Tensor
    backwards: Tensor

    def __init__(self, d: int, r: int) -> None:
        super().__init__()
        self.r = r
        offsets = d // r * torch.arange(r)[:, None]
        self.register_buffer("forwards", (torch.arange(d) - offsets) % d, persistent=False)
        self.register_buffer("backwards", (torch.arange(d) + offsets) % d, persistent=False)

    def orbit(self, v: Tensor) -> Tensor:
        """S^k v for each k: (..., d) -> (..., r, d)."""
        return v[..., self.forwards]

    def inverse_orbit(self, v: Tensor) -> Tensor:
        """S^(-k) v for each k."""
        return v[..., self.backwards]


class Teacher(nn.Module):
    """y = r^(-1/2) sum_k sigma(<S^k w*, x>), for inputs of shape (..., d)."""

    orbit: Tensor

    def __init__(self, feature: Tensor, r: int, link: Link) -> None:
        super().__init__()
        self.link = link
        self.register_buffer("orbit", CyclicGroup(len(feature), r).orbit(feature))

    def forward(self, x: Tensor) -> Tensor:
        return self.link(x @ self.orbit.T).sum(-1) / math.sqrt(len(self.orbit))


class Student(nn.Module):
    """A network with s unit weights, the rows of `weights`, trained by spherical SGD on the correlation loss."""

    def __init__(self, weights: Tensor, r: int, link: Link) -> None:
        super().__init__()
        self.s, self.r, self.link = len(weights), r, link
        self.group = CyclicGroup(weights.shape[1], r)
        self.weights = nn.Parameter(weights.clone())

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        return -y * self(x)

    def gradient(self, x: Tensor, y: Tensor) -> Tensor:
        """The gradient of `loss` in the weights, for one sample."""
        raise NotImplementedError

    def step_size(self, eta: float) -> float:
        raise NotImplementedError

    @torch.no_grad()
    def step(self, x: Tensor, y: Tensor, eta: float) -> None:
        """Move each weight against its tangent gradient, and scale it back to unit length."""
        w, gradient = self.weights, self.gradient(x, y)
        w.sub_(gradient - (gradient * w).sum(-1, keepdim=True) * w, alpha=self.step_size(eta))
        w.div_(torch.linalg.vector_norm(w, dim=-1, keepdim=True))


class TiedStudent(Student):
    """f(x) = (r s)^(-1/2) sum_j sum_k sigma(<S^k w_j, x>). The paper's has one filter, s = 1."""

    def forward(self, x: Tensor) -> Tensor:
        filters = self.group.orbit(self.weights).flatten(0, 1)
        return self.link(x @ filters.T).sum(-1) / math.sqrt(self.r * self.s)

    def gradient(self, x: Tensor, y: Tensor) -> Tensor:
        slopes = self.link.slope(self.group.orbit(self.weights) @ x)
        return slopes * (-y / math.sqrt(self.r * self.s)) @ self.group.inverse_orbit(x)

    def step_size(self, eta: float) -> float:
        return math.sqrt(self.s) * eta


class UntiedStudent(Student):
    """f(x) = s^(-1/2) sum_j sigma(<w_j, x>)."""

    def forward(self, x: Tensor) -> Tensor:
        return self.link(x @ self.weights.T).sum(-1) / math.sqrt(self.s)

    def gradient(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.outer(self.link.slope(self.weights @ x) * (-y / math.sqrt(self.s)), x)

    def step_size(self, eta: float) -> float:
        return math.sqrt(self.s / self.r) * eta


class AugmentedStudent(UntiedStudent):
    """The untied network, with its loss averaged over the r shifted copies of each input."""

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        return (-y * self(self.group.orbit(x))).mean(-1)

    def gradient(self, x: Tensor, y: Tensor) -> Tensor:
        copies = self.group.orbit(x)
        return self.link.slope(self.weights @ copies.T) * (-y / (math.sqrt(self.s) * self.r)) @ copies

    def step_size(self, eta: float) -> float:
        return math.sqrt(self.r * self.s) * eta


STUDENTS: dict[str, type[Student]] = {"tied": TiedStudent, "augmented": AugmentedStudent, "untied": UntiedStudent}
