"""The teacher and the three students in PyTorch, written as the paper defines them.

Each student has its loss on one sample, for autograd, and the same loss's gradient in closed form, for speed.
"""

import math

import torch
from torch import Tensor, nn

from ..model.links import Link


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
    """A network with s unit weights, the rows of `weights`, trained by spherical SGD.

    Its loss is -y f(x), or with `squared`, (y - f(x))^2 / 2. Only the augmented student looks at `shifts`.
    """

    def __init__(self, weights: Tensor, r: int, link: Link, *, squared: bool = False) -> None:
        super().__init__()
        self.s, self.r, self.link, self.squared = len(weights), r, link, squared
        self.group = CyclicGroup(weights.shape[1], r)
        self.weights = nn.Parameter(weights.clone())

    def loss(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        return (y - self(x)) ** 2 / 2 if self.squared else -y * self(x)

    def _residual(self, x: Tensor, y: Tensor) -> Tensor:
        """Minus the loss's derivative in f."""
        return y - self(x) if self.squared else y

    def gradient(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        """The gradient of `loss` in the weights, for one sample."""
        raise NotImplementedError

    def step_size(self, eta: float, shifts: int | None = None) -> float:
        raise NotImplementedError

    @torch.no_grad()
    def descend(self, gradient: Tensor, step_size: float) -> None:
        """Move each weight against its tangent gradient, and scale it back to unit length."""
        w = self.weights
        w.sub_(gradient - (gradient * w).sum(-1, keepdim=True) * w, alpha=step_size)
        w.div_(torch.linalg.vector_norm(w, dim=-1, keepdim=True))

    def step(self, x: Tensor, y: Tensor, eta: float) -> None:
        """Train on one sample."""
        self.descend(self.gradient(x, y), self.step_size(eta))


class TiedStudent(Student):
    """f(x) = (r s)^(-1/2) sum_j sum_k sigma(<S^k w_j, x>). The paper's has one filter, s = 1."""

    def forward(self, x: Tensor) -> Tensor:
        filters = self.group.orbit(self.weights).flatten(0, 1)
        return self.link(x @ filters.T).sum(-1) / math.sqrt(self.r * self.s)

    def gradient(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        slopes = self.link.slope(self.group.orbit(self.weights) @ x)
        return slopes * (-self._residual(x, y) / math.sqrt(self.r * self.s)) @ self.group.inverse_orbit(x)

    def step_size(self, eta: float, shifts: int | None = None) -> float:
        return math.sqrt(self.s) * eta


class UntiedStudent(Student):
    """f(x) = s^(-1/2) sum_j sigma(<w_j, x>)."""

    def forward(self, x: Tensor) -> Tensor:
        return self.link(x @ self.weights.T).sum(-1) / math.sqrt(self.s)

    def gradient(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        return torch.outer(self.link.slope(self.weights @ x) * (-self._residual(x, y) / math.sqrt(self.s)), x)

    def step_size(self, eta: float, shifts: int | None = None) -> float:
        return math.sqrt(self.s / self.r) * eta


class AugmentedStudent(UntiedStudent):
    """The untied network, with its loss averaged over the copies S^k x: all r of them, or those with k in `shifts`."""

    def _copies(self, x: Tensor, shifts: Tensor | None) -> Tensor:
        return self.group.orbit(x) if shifts is None else x[self.group.forwards[shifts]]

    def loss(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        return super().loss(self._copies(x, shifts), y).mean(-1)

    def gradient(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        copies = self._copies(x, shifts)
        gains = -self._residual(copies, y) / (math.sqrt(self.s) * len(copies))
        return self.link.slope(self.weights @ copies.T) * gains @ copies

    def step_size(self, eta: float, shifts: int | None = None) -> float:
        """sqrt(r s) eta, or with q of the shifts, q sqrt(s/r) eta."""
        return math.sqrt(self.r * self.s) * eta * ((shifts or self.r) / self.r)


STUDENTS: dict[str, type[Student]] = {"tied": TiedStudent, "augmented": AugmentedStudent, "untied": UntiedStudent}
