"""The teacher and the three students in PyTorch, written as docs/model.md defines them.

Each student has its loss on one sample, for autograd, and the same loss's gradient in closed form, for speed. Wherever
one takes `r`, a whole number stands for the cyclic group of that order, and a `Group` for any other.
"""

import math

import torch
from torch import Tensor, nn

from ..model.groups import Group
from ..model.links import Link
from ..model.parts import Optimiser

PLAIN_SGD = Optimiser()


class GroupAction(nn.Module):
    """A group acting on R^d.

    >>> GroupAction(4, 2).orbit(torch.arange(4)).tolist()
    [[0, 1, 2, 3], [2, 3, 0, 1]]
    """

    forwards: Tensor
    backwards: Tensor
    signs: Tensor | None

    def __init__(self, d: int, r: int | Group) -> None:
        super().__init__()
        group = r if isinstance(r, Group) else Group.of("cyclic", r)
        if d % group.sites:
            raise ValueError(f"d = {d} is no multiple of the group's {group.sites} sites.")
        self.r, (sources, signs) = group.order, map(torch.tensor, group.sources(d))
        self.register_buffer("forwards", sources, persistent=False)
        self.register_buffer("backwards", sources.argsort(), persistent=False)
        self.register_buffer("signs", signs if group.negates else None, persistent=False)

    def orbit(self, v: Tensor, elements: Tensor | slice = slice(None)) -> Tensor:
        """g v for each g, or for some: (..., d) -> (..., r, d)."""
        return v[..., self.forwards[elements]] * (1 if self.signs is None else self.signs[elements])

    def inverse_orbit(self, v: Tensor) -> Tensor:
        """g^(-1) v for each g."""
        return v[..., self.backwards] * (1 if self.signs is None else self.signs.gather(1, self.backwards))


class Teacher(nn.Module):
    """y = (k r)^(-1/2) sum_i sum_g link(<g w*_i, x>), for inputs (..., d). `feature` is (d,) or (k, d).

    `flaws` (k r, d) are added to the copies, which are then scaled to unit length.
    """

    orbit: Tensor

    def __init__(self, feature: Tensor, r: int | Group, link: Link, flaws: Tensor | None = None) -> None:
        super().__init__()
        self.link, d = link, feature.shape[-1]
        copies = GroupAction(d, r).orbit(feature).reshape(-1, d)
        self.register_buffer("orbit", copies if flaws is None else nn.functional.normalize(copies + flaws))

    def forward(self, x: Tensor) -> Tensor:
        return self.link(x @ self.orbit.T).sum(-1) / math.sqrt(len(self.orbit))


class Student(nn.Module):
    """A network with s weights, the rows of `weights`, and the activation `link`. Each a_j starts at `readout`.

    Its loss is -y f(x), or with `squared`, (y - f(x))^2 / 2. Only the augmented student looks at `shifts`. Step sizes
    need the order of the teacher's group, `teacher_r`, if that is not the student's own.
    """

    readout: Tensor
    velocity: Tensor
    readout_velocity: Tensor

    def __init__(
        self,
        weights: Tensor,
        r: int | Group,
        link: Link,
        *,
        squared: bool = False,
        readout: float = 1,
        optimiser: Optimiser = PLAIN_SGD,
        teacher_r: int | None = None,
    ) -> None:
        super().__init__()
        self.group = GroupAction(weights.shape[1], r)
        self.s, self.r, self.link, self.squared = len(weights), self.group.r, link, squared
        self.optimiser, self.teacher_r = optimiser, teacher_r or self.r
        self.weights, readouts = nn.Parameter(weights.clone()), weights.new_full([self.s], readout)
        if optimiser.readout_rate:
            self.readout = nn.Parameter(readouts)
        else:
            self.register_buffer("readout", readouts, persistent=False)
        for name, like in (("velocity", weights), ("readout_velocity", readouts)):
            self.register_buffer(name, torch.zeros_like(like), persistent=bool(optimiser.momentum))

    def loss(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        return (y - self(x)) ** 2 / 2 if self.squared else -y * self(x)

    def _residual(self, x: Tensor, y: Tensor) -> Tensor:
        """Minus the loss's derivative in f."""
        return y - self(x) if self.squared else y

    def _terms(self, x: Tensor, y: Tensor, shifts: Tensor | None) -> tuple[Tensor, Tensor]:
        """The vectors z that each weight meets, and the loss's derivative in each a_j activation(<w_j, z>)."""
        raise NotImplementedError

    def gradient(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        """The gradient of `loss` in the weights, for one sample."""
        copies, gains = self._terms(x, y, shifts)
        return self.readout[:, None] * (self.link.slope(self.weights @ copies.T) * gains @ copies)

    def readout_gradient(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        copies, gains = self._terms(x, y, shifts)
        return (self.link(self.weights @ copies.T) * gains).sum(-1)

    def step_size(self, eta: float, shifts: int | None = None) -> float:
        raise NotImplementedError

    @torch.no_grad()
    def descend(self, gradient: Tensor, step_size: float, readout_gradient: Tensor | None = None) -> None:
        """One step of the optimiser. On the sphere, the gradient is made tangent, and the weights of unit length."""
        w, (sphere, readout_rate, momentum, _) = self.weights, self.optimiser
        if sphere:
            gradient = gradient - (gradient * w).sum(-1, keepdim=True) * w
        w.sub_(self.velocity.mul_(momentum).add_(gradient) if momentum else gradient, alpha=step_size)
        if sphere:
            w.div_(torch.linalg.vector_norm(w, dim=-1, keepdim=True))
        if readout_gradient is not None:
            velocity = self.readout_velocity.mul_(momentum).add_(readout_gradient)
            self.readout.sub_(velocity, alpha=readout_rate * step_size)

    @torch.no_grad()
    def learn(self, batch: list[tuple[Tensor, Tensor, Tensor | None]], eta: float) -> None:
        """Train on a batch of (x, y, shifts), as often as the optimiser repeats it."""
        step_size = self.step_size(eta, None if batch[0][2] is None else len(batch[0][2])) / len(batch)
        for _ in range(self.optimiser.repeats):
            gradients = [self.gradient(*sample) for sample in batch]
            readouts = [self.readout_gradient(*sample) for sample in batch if self.optimiser.readout_rate]
            self.descend(
                sum(gradients[1:], gradients[0]), step_size, sum(readouts[1:], readouts[0]) if readouts else None
            )

    def step(self, x: Tensor, y: Tensor, eta: float) -> None:
        """Train on one sample."""
        self.learn([(x, y, None)], eta)


class TiedStudent(Student):
    """f(x) = (r s)^(-1/2) sum_j a_j sum_h activation(<h w_j, x>). The paper's has one filter, s = 1."""

    def forward(self, x: Tensor) -> Tensor:
        filters = self.group.orbit(self.weights).flatten(0, 1)
        return self.link(x @ filters.T) @ self.readout.repeat_interleave(self.r) / math.sqrt(self.r * self.s)

    def _terms(self, x: Tensor, y: Tensor, shifts: Tensor | None) -> tuple[Tensor, Tensor]:
        return self.group.inverse_orbit(x), -self._residual(x, y) / math.sqrt(self.r * self.s)

    def step_size(self, eta: float, shifts: int | None = None) -> float:
        return math.sqrt(self.s * self.r / self.teacher_r) * eta


class UntiedStudent(Student):
    """f(x) = s^(-1/2) sum_j a_j activation(<w_j, x>)."""

    def forward(self, x: Tensor) -> Tensor:
        return self.link(x @ self.weights.T) @ self.readout / math.sqrt(self.s)

    def _terms(self, x: Tensor, y: Tensor, shifts: Tensor | None) -> tuple[Tensor, Tensor]:
        return x[None], -self._residual(x, y) / math.sqrt(self.s)

    def step_size(self, eta: float, shifts: int | None = None) -> float:
        return math.sqrt(self.s / self.teacher_r) * eta


class AugmentedStudent(UntiedStudent):
    """The untied network, with its loss averaged over the copies h x: all of them, or those that `shifts` lists."""

    def _copies(self, x: Tensor, shifts: Tensor | None) -> Tensor:
        return self.group.orbit(x, slice(None) if shifts is None else shifts)

    def loss(self, x: Tensor, y: Tensor, shifts: Tensor | None = None) -> Tensor:
        return super().loss(self._copies(x, shifts), torch.as_tensor(y, dtype=x.dtype)[..., None]).mean(-1)

    def _terms(self, x: Tensor, y: Tensor, shifts: Tensor | None) -> tuple[Tensor, Tensor]:
        copies = self._copies(x, shifts)
        return copies, -self._residual(copies, y) / (math.sqrt(self.s) * len(copies))

    def step_size(self, eta: float, shifts: int | None = None) -> float:
        """The untied student's, times the number of copies in use."""
        return (shifts or self.r) * super().step_size(eta)


STUDENTS: dict[str, type[Student]] = {"tied": TiedStudent, "augmented": AugmentedStudent, "untied": UntiedStudent}
