"""A one-layer ReLU network that is equivariant under S_n, and its exact loss on Gaussian inputs.

Weights have shape (..., neurons, inputs), in float64. Leading axes are a batch of networks.

>>> sharing, loss = Sharing(n=3), GaussianLoss(reference_teacher())
>>> network = EquivariantNetwork(sharing, torch.ones(13, dtype=torch.float64))
>>> loss.gradient(sharing(network.coordinates.detach())).shape
torch.Size([6, 5])
"""

import itertools
import math

import torch
from torch import Tensor, nn


class Sharing(nn.Module):
    """The subspace E of weights that commute with S_n, as a map from its coordinates.

    S_n permutes the first n inputs, and the neurons within each of `blocks` blocks of n. The shared values are, in
    order: for each block its diagonal a, its off-diagonal b and a weight for each fixed input; then for each fixed
    neuron one weight for the permuted inputs and one for each fixed input. An orthonormal coordinate is a shared value
    times the square root of how often it appears.

    >>> Sharing(2, fixed_inputs=0, fixed_neurons=0, orthonormal=False)(torch.tensor([1.0, 2.0]).double()).tolist()
    [[1.0, 2.0], [2.0, 1.0]]
    """

    patterns: Tensor

    def __init__(
        self, n: int = 3, *, blocks: int = 1, fixed_inputs: int = 2, fixed_neurons: int = 3, orthonormal: bool = True
    ) -> None:
        super().__init__()
        self.n = n
        block = torch.cat([1 - torch.eye(n), 2 + torch.arange(fixed_inputs).expand(n, -1)], dim=1)
        neuron = torch.cat([torch.zeros(n), 1 + torch.arange(fixed_inputs)])[None]
        rows, count = [], 0
        for part in [block] * blocks + [neuron] * fixed_neurons:
            rows.append(part + count)
            count += int(part.max()) + 1
        patterns = (torch.cat(rows) == torch.arange(count)[:, None, None]).double()
        scales = patterns.sum((1, 2), keepdim=True).sqrt() if orthonormal else 1
        self.register_buffer("patterns", patterns / scales)

    def forward(self, coordinates: Tensor) -> Tensor:
        return (coordinates @ self.patterns.flatten(1)).unflatten(-1, self.patterns.shape[1:])

    def pull_back(self, gradient: Tensor) -> Tensor:
        """A gradient in the weights as one in the coordinates."""
        return gradient.flatten(-2) @ self.patterns.flatten(1).T

    def coordinates(self, weights: Tensor) -> Tensor:
        """The coordinates of the nearest point of E."""
        return self.pull_back(weights) / self.patterns.square().sum((1, 2))

    def wall_normal(self) -> Tensor:
        """The unit normal, in these coordinates, of the wall a = b, where the first block's neurons coincide."""
        normal = self.patterns[:, 0, 0] - self.patterns[:, 0, 1]
        return normal / normal.norm()


class EquivariantNetwork(nn.Module):
    """f(x) = sum_i relu(w_i . x), with weights held in E. It is invariant under permutations of the first n inputs."""

    def __init__(self, sharing: Sharing, coordinates: Tensor) -> None:
        super().__init__()
        self.sharing, self.coordinates = sharing, nn.Parameter(coordinates.clone())

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x @ self.sharing(self.coordinates).mT).sum(-1)


def reference_teacher() -> Tensor:
    """Read from the colours of the paper's Figure 4, and scaled to its loss plateau."""
    values = [0.61, -0.80, -0.18, -0.08, -0.06, 1.37, -0.34, -1.01, 1.42, -0.98, -0.52, -1.23, 0.87]
    weights: Tensor = Sharing(orthonormal=False)(torch.tensor(values, dtype=torch.float64))
    return weights


def kernel_gradient(first: Tensor, second: Tensor) -> Tensor:
    """The gradient in `first` of K = E f_first(x) f_second(x), from the arc-cosine kernel.

    It is written out because autograd through arccos is singular wherever two rows are parallel. A zero row is a kink
    of the loss, and gets the mean of the slopes around it.
    """
    lengths, other_lengths = (rows.norm(dim=-1, keepdim=True) for rows in (first, second))
    directions, others = first / lengths.clamp(min=1e-150), second / other_lengths.clamp(min=1e-150)
    angles = torch.arccos((directions @ others.mT).clamp(-1, 1))
    return (angles.sin() @ other_lengths * directions + (math.pi - angles) @ second) / (2 * math.pi)


def kernel(first: Tensor, second: Tensor) -> Tensor:
    """K = E f_first(x) f_second(x). It has degree one in each row, so Euler's identity gives it from its gradient."""
    return (first * kernel_gradient(first, second)).sum((-2, -1))


class GaussianLoss(nn.Module):
    """L(W) = E (f_W(x) - f_T(x))^2 / 2 for x ~ N(0, I), in closed form. Differentiate it with `gradient`.

    >>> loss = GaussianLoss(reference_teacher())
    >>> round(float(loss(0 * loss.teacher)), 3), bool(loss(loss.teacher).abs() < 1e-12)
    (11.046, True)
    """

    teacher: Tensor

    def __init__(self, teacher: Tensor) -> None:
        super().__init__()
        self.register_buffer("teacher", teacher)

    def forward(self, weights: Tensor) -> Tensor:
        teacher = self.teacher
        return (kernel(weights, weights) + kernel(teacher, teacher)) / 2 - kernel(weights, teacher)

    def gradient(self, weights: Tensor) -> Tensor:
        return kernel_gradient(weights, weights) - kernel_gradient(weights, self.teacher)

    def hessian(self, weights: Tensor, step: float = 1e-4) -> Tensor:
        """Over all the weights, flattened. Approximate: central differences of the gradient, symmetrised."""
        shape = weights.shape[-2:]
        nudges = step * torch.eye(shape.numel(), dtype=weights.dtype).unflatten(1, shape)
        around = weights[..., None, :, :]
        rows = (self.gradient(around + nudges) - self.gradient(around - nudges)).flatten(-2) / (2 * step)
        return (rows + rows.mT) / 2


def equivariance_error(weights: Tensor, n: int = 3) -> Tensor:
    """The sum, over the permutations g of the first n inputs, of E (f(x) - f(g x))^2 / 2."""
    orders = ([*order, *range(n, weights.shape[-1])] for order in itertools.permutations(range(n)))
    return torch.stack([kernel(weights, weights) - kernel(weights, weights[..., order]) for order in orders]).sum(0)
