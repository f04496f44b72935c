"""One function for each landscape experiment. Each run takes a few seconds at most."""

from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from symlab.experiments import Computation, Finished, Record, Run
from symlab.experiments.training import stream
from symlab.nn.devices import make_repeatable
from symlab.nn.equivariant_relu import GaussianLoss, Sharing, equivariance_error, reference_teacher

from .optimise import descent, match_neurons, minimise, mirrored, spectra
from .settings import RECORD_EVERY, plane

_AXES = dict.fromkeys(("weights", "start_weights", "teacher"), ("row", "col")) | {
    "spectrum": ("space", "index"),
    "order": ("row",),
}
_ORTHONORMAL, _LOSS = Sharing(), GaussianLoss(reference_teacher())
_TEACHER = _ORTHONORMAL.coordinates(_LOSS.teacher)


def _normals(purpose: str, seed: int, *shape: int) -> Tensor:
    return torch.tensor(stream(purpose, seed).standard_normal(shape))


def _describe_point(loss: GaussianLoss, sharing: Sharing, coordinates: Tensor) -> dict[str, Any]:
    weights = sharing(coordinates)
    inside, everywhere = spectra(loss, sharing, weights)
    return {
        "loss": loss(weights),
        "a": weights[0, 0],
        "b": weights[0, 1],
        "gradient_norm": loss.gradient(weights).norm(),
        "lowest_inside": inside[0],
        "lowest_outside": everywhere[0],
        "negatives_outside": (everywhere < -1e-6).sum(),
        "flattest_inside": inside.abs().min(),
        "shortest_row": weights.norm(dim=1).min(),
    }


@cache
def _critical_point(point: str) -> Tensor:
    if point == "teacher":  # Started off it, so that finding it says something.
        return minimise(_LOSS, _ORTHONORMAL, _TEACHER + 0.5 * _ORTHONORMAL.wall_normal())
    return minimise(_LOSS, _ORTHONORMAL, mirrored(_ORTHONORMAL, _TEACHER), on_wall=point == "wall")


def critical_points(point: str) -> dict[str, Any]:
    coordinates = _critical_point(point)
    inside, everywhere = spectra(_LOSS, _ORTHONORMAL, _ORTHONORMAL(coordinates))
    spectrum = torch.stack(
        [torch.nn.functional.pad(inside, (0, len(everywhere) - len(inside)), value=np.nan), everywhere]
    )
    return _describe_point(_LOSS, _ORTHONORMAL, coordinates) | {
        "weights": _ORTHONORMAL(coordinates),
        "spectrum": spectrum,
    }


def hypotheses(probes: int) -> dict[str, Any]:
    """What the paper's theorem assumes of the loss, measured at random points of E."""
    points, normal = _normals("probes", 0, probes, len(_TEACHER)), _ORTHONORMAL.wall_normal()
    on_wall, directions = points - (points @ normal)[:, None] * normal, points / points.norm(dim=1, keepdim=True)

    def slopes(coordinates: Tensor) -> Tensor:
        return _ORTHONORMAL.pull_back(_LOSS.gradient(_ORTHONORMAL(coordinates)))

    # The gradient on either side of a point where the last neuron's weights vanish.
    last = torch.arange(len(_TEACHER)) >= len(_TEACHER) - 3
    jump = slopes(torch.where(last, 1e-9 * points, points)) - slopes(torch.where(last, -1e-9 * points, points))
    radial = {
        f"radial_slope_at_{radius}": (slopes(radius * directions) * directions).sum(1).min() for radius in (1, 10, 100)
    }
    return {
        "wall_gradient": (slopes(on_wall) @ normal).abs().max(),
        "gradient_jump": jump.norm(dim=1).median(),
    } | radial


def _line_of_starts(theta1: float, size: int) -> Tensor:
    starts = _TEACHER.repeat(size, 1)
    starts[:, 0], starts[:, 1] = theta1, torch.tensor(plane(size)[1])
    return starts


def basins(
    optimiser: str, basis: str, theta1: float, size: int, steps: int, rate: float, device: str = "cpu"
) -> dict[str, Any]:
    """Trains all 13 values from each start on one line of the plane."""
    starts, loss = _ORTHONORMAL(_line_of_starts(theta1, size)).to(device), GaussianLoss(_LOSS.teacher).to(device)
    sharing = Sharing(orthonormal=basis == "orthonormal").to(device)
    side, normal = starts[:, 0, 0] > starts[:, 0, 1], sharing.wall_normal()
    ever, end = torch.zeros_like(side), sharing.coordinates(starts)
    for point in islice(descent(loss, sharing, end, optimiser, rate), steps + 1):
        ever, end = ever | ((point @ normal > 0) != side), point
    results = {"start_loss": loss(starts), "final_loss": loss(sharing(end)), "teachers_side": side}
    return results | {"crossed": (end @ normal > 0) != side, "ever_crossed": ever}


def relaxation(nudge: str, steps: int, rate: float, seed: int = 0, device: str = "cpu") -> dict[str, Any]:
    """Frees all the weights at the spurious minimum."""
    start = _ORTHONORMAL(_critical_point("spurious"))
    if nudge == "unstable":
        direction = torch.linalg.eigh(_LOSS.hessian(start)).eigenvectors[:, 0].reshape(start.shape)
        start = start + 0.02 * direction * direction[0, 2].sign()
    elif nudge == "noise":
        start = start + 0.01 * _normals("nudge", seed, *start.shape)
    points = descent(GaussianLoss(_LOSS.teacher).to(device), None, start.to(device), "descent", rate)
    path = torch.stack(list(islice(points, 0, steps + 1, RECORD_EVERY))).cpu()
    order, distance = match_neurons(path[-1], _LOSS.teacher)
    return {
        "loss": _LOSS(path),
        "eq_err": equivariance_error(path),
        "min_eig": torch.cat([torch.linalg.eigvalsh(_LOSS.hessian(part))[:, 0] for part in path.split(100)]),
        "start_weights": start,
        "teacher": _LOSS.teacher,
        "weights": path[-1],
        "order": order,
        "distance_to_teacher": distance,
        "distance_to_constraint": (path[-1] - _ORTHONORMAL(_ORTHONORMAL.coordinates(path[-1]))).norm(),
    }


def random_teachers(seed: int) -> dict[str, Any]:
    teacher = _normals("teacher", seed, len(_TEACHER))
    loss = GaussianLoss(_ORTHONORMAL(teacher))
    return _describe_point(loss, _ORTHONORMAL, minimise(loss, _ORTHONORMAL, mirrored(_ORTHONORMAL, teacher)))


def symmetric_groups(n: int) -> dict[str, Any]:
    sharing, identity = Sharing(n, fixed_inputs=0, fixed_neurons=0), torch.eye(n, dtype=torch.float64)
    loss = GaussianLoss(identity)
    return _describe_point(loss, sharing, minimise(loss, sharing, sharing.coordinates(2 / n - identity)))


def width(blocks: int, seed: int) -> dict[str, Any]:
    sharing = Sharing(blocks=blocks)
    end = minimise(_LOSS, sharing, _normals("start", seed, len(sharing.patterns)), steps=300)
    return {"loss": _LOSS(sharing(end))}


_EXPERIMENTS: dict[str, Any] = {
    function.__name__: function
    for function in (critical_points, hypotheses, basins, relaxation, random_teachers, symmetric_groups, width)
}


def start(run: Run, _inputs: list[Record], _saved: Record | None) -> Computation:
    make_repeatable(run.device)
    settings = run.settings | run.options
    name = settings.pop("experiment")
    line = ("theta2",) if name == "basins" else ("step",)
    results = {
        key: torch.as_tensor(value, dtype=torch.float64).numpy(force=True)
        for key, value in _EXPERIMENTS[name](**settings).items()
    }
    return Finished({key: (_AXES.get(key, line[: value.ndim]), value) for key, value in results.items()})
