"""Finding critical points, and describing them."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from symlab.nn.equivariant_relu import GaussianLoss, Sharing


def minimise(loss: GaussianLoss, sharing: Sharing, start: Tensor, *, on_wall: bool = False, steps: int = 0) -> Tensor:
    """Coordinates of a local minimum in E, or in its wall: by BFGS to convergence, or by some steps of L-BFGS."""
    normal = sharing.wall_normal() * on_wall

    def allowed(vector: Tensor) -> Tensor:
        return vector - (vector @ normal) * normal

    def objective(coordinates: np.ndarray) -> tuple[float, np.ndarray]:
        weights = sharing(allowed(torch.tensor(coordinates)))
        return float(loss(weights)), allowed(sharing.pull_back(loss.gradient(weights))).numpy()

    method, options = ("L-BFGS-B", {"maxiter": steps, "ftol": 0, "gtol": 1e-9}) if steps else ("BFGS", {"gtol": 1e-9})
    return allowed(
        torch.tensor(optimize.minimize(objective, start.numpy(), jac=True, method=method, options=options).x)
    )


def mirrored(sharing: Sharing, coordinates: Tensor) -> Tensor:
    """The reflection in the wall."""
    normal = sharing.wall_normal()
    return coordinates - 2 * (coordinates @ normal) * normal


def descent(
    loss: GaussianLoss, sharing: Sharing | None, start: Tensor, optimiser: str, rate: float
) -> Iterator[Tensor]:
    """The start, then each step's result: in the coordinates of E, or without `sharing` in all the weights."""
    point = start.clone()
    stepper = (torch.optim.Adam if optimiser == "adam" else torch.optim.SGD)([point], lr=rate)
    while True:
        yield point.clone()
        point.grad = sharing.pull_back(loss.gradient(sharing(point))) if sharing else loss.gradient(point)
        stepper.step()


def spectra(loss: GaussianLoss, sharing: Sharing, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The Hessian's eigenvalues within E, and over all the weights."""
    hessian, basis = loss.hessian(weights), sharing.patterns.flatten(1)
    return torch.linalg.eigvalsh(basis @ hessian @ basis.T), torch.linalg.eigvalsh(hessian)


def match_neurons(weights: Tensor, teacher: Tensor) -> tuple[np.ndarray, float]:
    """The teacher's row nearest to each row, one to one, and the distance that is left after that reordering."""
    _, order = optimize.linear_sum_assignment(torch.cdist(weights, teacher).square().numpy())
    return order, float((weights - teacher[order]).norm())
