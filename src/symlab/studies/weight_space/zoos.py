"""Trains the input networks, a part of a zoo at a time, side by side in float32."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from symlab.experiments import Record
from symlab.experiments.digits import Digits, shrunk
from symlab.experiments.training import stream
from symlab.nn.weight_space.space import Layout, Weights, evaluate

from .settings import HELD_OUT

COMPONENTS, BATCH, MOST_STEPS = 16, 32, 300
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"relu": torch.relu, "tanh": torch.tanh}
SINE_WIDTHS = (2, 32, 32, 1)


def sine(x: Tensor) -> Tensor:
    return torch.sin(30 * x)


def classifier_layout(architecture: str, width: int) -> Layout:
    if architecture == "dense":
        return Layout.uniform((COMPONENTS, width, width, 10))
    return Layout((1, width, width, width, 10), (9, 9, 9, 1), (1, 1, 1, 1))


def as_arrays(networks: Weights) -> dict:
    arrays: dict = {}
    for i, (weight, bias) in enumerate(zip(networks.weights, networks.biases, strict=True), 1):
        arrays[f"weight{i}"] = ("network", f"position{i}", f"layer{i}", f"layer{i - 1}"), weight.numpy(force=True)
        arrays[f"bias{i}"] = ("network", f"layer{i}"), bias[:, 0].numpy(force=True)
    return arrays


def from_records(parts: Sequence[Record]) -> Weights:
    def joined(name: str) -> Tensor:
        return torch.tensor(np.concatenate([part[name] for part in parts]))

    layers = range(1, 1 + sum(name.startswith("bias") for name in parts[0].arrays))
    return Weights([joined(f"weight{i}") for i in layers], [joined(f"bias{i}")[:, None] for i in layers])


def _column(values: np.ndarray | Tensor, block: Tensor) -> Tensor:
    """One number for each network, shaped to multiply a block."""
    return torch.as_tensor(values).to(block).view(-1, *[1] * (block.dim() - 1))


def _inputs(digits: Digits, architecture: str) -> tuple[Tensor, Tensor]:
    """Shuffled, with the held-out digits first. Nothing is estimated from those."""
    order = stream("held out").permutation(len(digits.labels))[:5000]
    images = digits.images[order] / 255
    if architecture == "dense":
        centred = (images - images[HELD_OUT:].mean(0)).reshape(len(images), -1)
        axes = np.linalg.eigh(centred[HELD_OUT:].T @ centred[HELD_OUT:]).eigenvectors[:, ::-1][:, :COMPONENTS]
        # An eigenvector's sign is the library's choice, and must not change the zoo.
        inputs = centred @ (axes * np.sign(axes[np.abs(axes).argmax(0), range(COMPONENTS)]))
    else:
        inputs = (shrunk(images, 7) if images.shape[-1] > 8 else images)[:, None]
        inputs = inputs - inputs[HELD_OUT:].mean()
    return torch.tensor(inputs / inputs[HELD_OUT:].std(), dtype=torch.float32), torch.tensor(
        digits.labels[order]
    ).long()


def _hyperparameters(count: int, generator: Generator) -> dict[str, np.ndarray]:
    """Each is log-uniform, over a range wide enough for accuracies from chance to nearly 1."""
    ranges = {
        "rate": (5e-4, 5e-2),
        "initial_scale": (0.3, 3),
        "weight_decay": (1e-5, 1e-2),
        "data_fraction": (0.05, 1),
        "steps": (20, MOST_STEPS),
    }
    drawn = {name: np.exp(generator.uniform(math.log(a), math.log(b), count)) for name, (a, b) in ranges.items()}
    return drawn | {"steps": drawn["steps"].round()}


class SeparateAdam:
    """Adam with a step size and a weight decay for each network. torch.optim has one of each for a whole tensor."""

    def __init__(self, networks: Weights, rates: np.ndarray, decays: np.ndarray) -> None:
        self.rates, self.decays = (torch.tensor(values).to(networks.weights[0]) for values in (rates, decays))
        self.parts = [(block, torch.zeros_like(block), torch.zeros_like(block)) for block in networks.blocks]

    def step(self, number: int, rows: Tensor, gradients: Sequence[Tensor]) -> None:
        """Step `number`, counted from 1, of the networks in `rows`."""
        for (block, mean, square), gradient in zip(self.parts, gradients, strict=True):
            gradient = gradient + _column(self.decays[rows], block) * block[rows]
            mean[rows], square[rows] = mean[rows].lerp(gradient, 0.1), square[rows].lerp(gradient**2, 0.001)
            direction = mean[rows] / (1 - 0.9**number) / ((square[rows] / (1 - 0.999**number)).sqrt() + 1e-8)
            block[rows] -= _column(self.rates[rows], block) * direction


def classifiers(
    digits: Digits,
    architecture: str,
    activation: str,
    width: int,
    count: int,
    generator: Generator,
    device: str = "cpu",
) -> dict:
    """Each network trains by Adam with its own hyperparameters, and is scored on held-out digits."""
    (inputs, labels), function = (part.to(device) for part in _inputs(digits, architecture)), ACTIVATIONS[activation]
    chosen = _hyperparameters(count, generator)
    start = Weights.random(classifier_layout(architecture, width), count, generator).map(Tensor.float)
    weights = [w * _column(chosen["initial_scale"], w) / math.sqrt(w.shape[1] * w.shape[3]) for w in start.weights]
    networks = Weights(weights, [torch.zeros_like(bias) for bias in start.biases]).to(device)
    adam = SeparateAdam(networks, chosen["rate"], chosen["weight_decay"])
    pool = len(labels) - HELD_OUT
    firsts, sizes = generator.integers(pool, size=(count, 1)), np.ceil(pool * chosen["data_fraction"])[:, None]

    for step in range(1, MOST_STEPS + 1):
        picks = torch.tensor(HELD_OUT + (firsts + generator.integers(sizes, size=(count, BATCH))) % pool).to(device)
        if not (active := np.flatnonzero(step <= chosen["steps"])).size:
            break
        rows = torch.tensor(active).to(device)
        training = networks[rows].map(Tensor.requires_grad_)
        logits = evaluate(training, inputs[picks[rows]], function)
        # CUDA's own sum of these losses is not deterministic.
        loss = torch.nn.functional.cross_entropy(logits.mT, labels[picks[rows]], reduction="none").sum() / BATCH
        adam.step(step, rows, torch.autograd.grad(loss, training.blocks))

    answers = [
        evaluate(networks, part.expand(count, *part.shape), function).argmax(-1)
        for part in inputs[:HELD_OUT].split(100)
    ]
    accuracy = (torch.cat(answers, dim=1) == labels[:HELD_OUT]).cpu().double().mean(1).numpy()
    return as_arrays(networks) | {
        name: (("network",), values) for name, values in (chosen | {"accuracy": accuracy}).items()
    }


def coordinates(side: int) -> Tensor:
    line = torch.linspace(-1, 1, side)
    return torch.cartesian_prod(line, line)


def _sine_start(count: int, generator: Generator) -> Weights:
    weights, biases = [], []
    for i, (inputs, outputs) in enumerate(pairwise(SINE_WIDTHS)):
        bound = math.sqrt(6 / inputs) / 30 if i else 1 / inputs
        weights.append(generator.uniform(-bound, bound, (count, 1, outputs, inputs)))
        biases.append(generator.uniform(-bound, bound, (count, 1, outputs)))
    return Weights.of_blocks([torch.tensor(block, dtype=torch.float32) for block in weights + biases])


def pixels(images: np.ndarray, side: int) -> Tensor:
    """(image, point, 1), in [-1, 1]."""
    return torch.tensor(shrunk(images, side).reshape(len(images), -1, 1) / 127.5 - 1, dtype=torch.float32)


def render(networks: Weights, points: Tensor) -> Tensor:
    return evaluate(networks, points.expand(len(networks), -1, -1), sine)


def sine_networks(
    digits: Digits, side: int, steps: int, generator: Generator, *, shared_start: bool, device: str = "cpu"
) -> dict:
    """One network for each digit, fitted to its pixels in [-1, 1] by full-batch Adam."""
    count, points = len(digits.labels), coordinates(side).to(device)
    targets = pixels(digits.images, side).to(device)
    start = _sine_start(1 if shared_start else count, generator).map(
        lambda block: block.to(device).expand(count, *block.shape[1:])
    )
    fitted, errors = [], []
    for rows in torch.arange(count).to(device).split(16 if device == "cpu" else count):  # Few enough for a CPU's cache.
        networks = start[rows].map(Tensor.requires_grad_)
        optimiser = torch.optim.Adam(networks.blocks, lr=1e-3, fused=True)
        for step in range(steps + 1):
            error = (render(networks, points) - targets[rows]).square().mean((1, 2))
            if step < steps:
                optimiser.zero_grad()
                error.sum().backward()
                optimiser.step()
        fitted.append(networks)
        errors.append(error.detach())
    scores = {"label": digits.labels.astype(np.int64), "psnr": 10 * np.log10(4 / torch.cat(errors).numpy(force=True))}
    return as_arrays(Weights.joined(fitted)) | {name: (("network",), values) for name, values in scores.items()}
