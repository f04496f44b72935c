"""Settings that between them use every part of the general model, and its definitions written out for autograd."""

import math

import numpy as np
import torch

from symlab.kinds import parse_study

Q8 = {"name": "Q8", "generators": [[2, 3, 1, 0, 6, 7, 5, 4], [4, 5, 7, 6, 1, 0, 2, 3]]}
GROUPS = {
    "cyclic": {"r": 6},
    "torus": {"group": "torus", "r": 9},
    "dihedral": {"group": "dihedral", "r": 10},
    "p4": {"group": "p4", "r": 36},
    "p4m": {"group": "p4m", "r": 72},
    "flips": {"group": "flips", "r": 8},
    "symmetric": {"group": "symmetric", "r": 24},
    "Q8": {"group": Q8, "r": None},
}
EVERYTHING = {"orbits": 2, "width": 3, "activation": "relu", "loss": "squared", "readout_rate": 0.7, "momentum": 0.5}
EVERYTHING |= {"repeats": 2}
PARTS = {
    "relu": {"link": "relu"},
    "abs under tanh": {"link": "abs", "activation": "tanh", "repeats": 2, "rate_power": 1},
    "erf": {"link": "erf", "activation": "tanh", "loss": "squared"},
    "negative readout": {"link": "h4", "activation": "relu"},
    "orbits": {"orbits": 3},
    "support": {"support": 2, "group": "torus", "r": 9},
    "imperfection": {"imperfection": 0.3, "loss": "squared"},
    "smaller group": {"student_r": 3, "loss": "squared"},
    "larger group": {"student_r": 12, "loss": "squared"},
    "no group": {"student_r": 1},
    "subfamily": {"group": "p4", "r": 36, "student_group": "torus"},
    "superfamily": {"student_group": "dihedral", "imperfection": 0.1},
    "free": {"weights": "free", "loss": "squared", "width": 9},
    "readout": {"readout_rate": 2, "loss": "squared"},
    "momentum": {"momentum": 0.8},
    "free momentum": {"momentum": 0.8, "weights": "free", "readout_rate": 1},
    "wide": {"width": 5, "group": "dihedral", "batch": 2, "shifts": 2, "loss": "squared", "readout_rate": 1},
    "repeats": {"repeats": 3, "batch": 2, "noise": 0.5, "shifts": 2, "loss": "squared"},
}
CASES = {name: group | EVERYTHING for name, group in GROUPS.items()} | PARTS
SHARED = {"d": 360, "r": 6, "link": "0.5h2+h3+0.3h4", "width": 2, "recovery": "never", "seeds": 1}


def resolved(*parts, **changes):
    settings = SHARED.copy()
    for part in (*parts, changes):
        settings |= part
    return parse_study(settings).combinations[0].settings


def matrices(group):
    """Each element as a matrix on the sites."""
    elements = np.zeros((group.order, group.sites, group.sites))
    for matrix, code in zip(elements, group.codes, strict=True):
        matrix[code // 2, np.arange(group.sites)] = np.where(code % 2, -1, 1)
    return torch.tensor(elements)


def acting(elements, vectors):
    """(n, d) -> (elements, n, d)."""
    return (elements[:, None] @ vectors.reshape(len(vectors), elements.shape[1], -1)).flatten(2)


def function(link):
    named = {
        "relu": lambda u: torch.relu(u) - 1 / math.sqrt(2 * math.pi),
        "abs": lambda u: u.abs() - math.sqrt(2 / math.pi),
        "tanh": torch.tanh,
        "erf": lambda u: torch.erf(u / math.sqrt(2)),
    }
    return named.get(link.label, link)


class Literal:
    """The teacher, the student and the optimiser of docs/model.md, with matrices and autograd."""

    def __init__(self, settings, problem):
        self.run, d = settings, settings.d
        self.own, self.assumed = matrices(settings.teacher.group), matrices(settings.student.group)
        copies = acting(self.own, torch.tensor(problem.teacher).reshape(-1, d)).swapaxes(0, 1).reshape(-1, d)
        copies = copies + (0 if problem.flaws is None else torch.tensor(problem.flaws))
        self.directions = copies / copies.norm(dim=1, keepdim=True)
        self.w = torch.tensor(problem.starts, requires_grad=True)
        self.a = torch.full([settings.width], settings.signal.sign, dtype=torch.float64, requires_grad=True)
        self.v, self.u = torch.zeros_like(self.w), torch.zeros_like(self.a)
        count = len(self.assumed)
        factor = {"tied": math.sqrt(count), "untied": 1, "augmented": settings.shifts or count}[settings.procedure]
        self.step = factor * math.sqrt(settings.width / settings.r) * settings.eta

    def y(self, x):
        return function(self.run.link)(x @ self.directions.T).sum(-1) / math.sqrt(len(self.directions))

    def f(self, x):
        filters = acting(self.assumed, self.w) if self.run.procedure == "tied" else self.w[None]
        units = function(self.run.student.activation)(x @ filters.mT)
        return (units @ self.a).sum(0) / math.sqrt(len(filters) * self.run.width)

    def loss(self, x, y, shifts):
        f = self.f(acting(self.assumed[shifts], x[None])[:, 0] if self.run.procedure == "augmented" else x[None])
        return ((y - f) ** 2 / 2 if self.run.loss == "squared" else -y * f).mean()

    def learn(self, batch):
        run, step = self.run, self.step
        for _ in range(run.repeats):
            g, h = torch.autograd.grad(sum(self.loss(*sample) for sample in batch) / len(batch), [self.w, self.a])
            with torch.no_grad():
                if run.weights == "sphere":
                    g -= (g * self.w).sum(1, keepdim=True) * self.w
                self.v, self.u = run.momentum * self.v + g, run.momentum * self.u + h
                self.w -= step * self.v
                self.a -= run.readout_rate * step * self.u
                if run.weights == "sphere":
                    self.w /= self.w.norm(dim=1, keepdim=True)

    def overlaps(self):
        return (self.w @ self.directions.T / self.w.norm(dim=1, keepdim=True)).detach().numpy()
