"""Parts in Python for the tests of the engines in torch."""

import torch
from torch import nn


def staircase(z):
    return z[..., 0] + z[..., 0] * z[..., 1]


def swish(u):
    return u * torch.sigmoid(u)


def shrunk(u, n):
    return torch.tanh(u) / (1 + n)


def logistic(y, f):
    return nn.functional.softplus(-y * f)


class Deep(nn.Module):
    """It tells a filter's copies apart, so their order matters."""

    def __init__(self, copies, width):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(copies * width, 3), nn.Tanh(), nn.Linear(3, 1))

    def forward(self, u, lengths):
        return self.layers((u / (1 + lengths)).flatten(1))


class Noisy(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layers = nn.Sequential(nn.BatchNorm1d(width), nn.ReLU(inplace=True), nn.Dropout(0.3), nn.LazyLinear(1))

    def forward(self, u):
        return self.layers(u.mean(1))


class Normalised(torch.optim.Optimizer):
    """It keeps a count outside torch's own state."""

    commutes_with_rotations = True

    def __init__(self, parameters, lr):
        super().__init__(parameters, {"lr": lr})
        self.count = 0

    def step(self):
        self.count += 1
        for group in self.param_groups:
            for p in group["params"]:
                mean = self.state[p]["mean"] = 0.6 * self.state[p].get("mean", 0) + p.grad
                p.data = p.data - group["lr"] * mean / (1 + mean.norm()) / self.count**0.5


def rmsprop(parameters, lr):
    return torch.optim.RMSprop(parameters, lr, momentum=0.5)


class Pretender(torch.optim.RMSprop):
    commutes_with_rotations = True


class Forgetful(torch.optim.SGD):
    def step(self):
        self.history = [*getattr(self, "history", []), 1]
        for p in self.param_groups[0]["params"]:
            p.data -= p.grad / len(self.history)


def summed(u):
    return u.sum()


def detached(u):
    return u.detach()


def in_numpy(z):
    return z.numpy()


def mean_loss(y, f):
    return ((y - f) ** 2).mean()


def misspelt(u):
    return torch.rellu(u)


def fails_late(u):
    assert u.abs().max() < 20, "too large"
    return u


def rooted(z):
    return z.sqrt()


class Unsized(nn.Module):
    def __init__(self, hidden):
        super().__init__()


def without_step_size(parameters):
    return torch.optim.SGD(parameters, 0.1)
