"""What a user would write without symlab: SGD in R^d, and a look at the overlaps after each step."""

import math

import numba
import numpy as np

from symlab.engines.settings import RunSettings
from symlab.model.problem import Problem


def numpy_loop(settings: RunSettings, samples: int) -> None:
    """The baseline: inputs and labels a thousand at a time, h_4 written out, and a look at the overlaps each step."""
    d, r = settings.d, settings.r
    generator, problem = np.random.default_rng(0), Problem.draw(d, r, 0)
    indices = (np.arange(d) + np.arange(0, d, d // r)[:, None]) % d
    orbit, w = problem.teacher[indices], problem.starts[0]
    for _ in range(samples // 1000):
        batch = generator.standard_normal((1000, d))
        v2 = np.square(batch @ orbit.T)
        gains = ((v2 - 6) * v2 + 3).sum(axis=1) * (4 * settings.eta / (24 * r))
        for x, gain in zip(batch, gains, strict=True):
            if settings.procedure == "tied":
                copies = x[indices]
                u = copies @ w
                step = (gain * u * (u * u - 3)) @ copies
                w = w + step - (step @ w) * w
            else:
                u = x @ w
                w = w + gain * u * (u * u - 3) * (x - u * w)
            w /= math.sqrt(w @ w)
            if np.abs(orbit @ w).max() >= settings.rho[0]:
                raise RuntimeError("The run recovered before the benchmark ended.")


def numpy_network(settings: RunSettings, samples: int) -> None:
    """The same for any group of permutations, width and activation, with the step of each weight in one product."""
    generator, problem, link = np.random.default_rng(0), settings.problem(), settings.link
    (group, activation, _), directions, w = settings.student, problem.directions(), problem.starts
    indices, step = group.sources(settings.d)[0], settings.eta / math.sqrt(settings.r)
    for _ in range(samples // 100):
        batch = generator.standard_normal((100, settings.d))
        for x, y in zip(batch, link(batch @ directions.T).sum(1) / math.sqrt(len(directions)), strict=True):
            copies = x[indices]
            u = w @ copies.T
            if settings.loss == "squared":
                y -= activation(u).sum() / math.sqrt(u.size)
            gains = step * y * activation.slope(u)
            if settings.weights == "sphere":
                w *= 1 - (gains * u).sum(1, keepdims=True)
            w += np.dot(gains, copies)
            if settings.weights == "sphere":
                w /= np.sqrt(np.einsum("jd,jd->j", w, w))[:, None]
            if (w @ directions.T).max() >= 1:
                raise RuntimeError("The run recovered before the benchmark ended.")


@numba.njit(fastmath=True)
def _compiled(
    generator: np.random.Generator, orbit: np.ndarray, w: np.ndarray, tied: bool, eta: float, samples: int
) -> float:
    (r, d), peak = orbit.shape, 0.0
    twice, step = np.empty(2 * d), np.empty(d)  # Each shift of x is a window of x repeated.
    for _ in range(samples):
        for i in range(d):
            twice[i] = twice[d + i] = generator.standard_normal()
            step[i] = 0
        v2 = np.square(orbit @ twice[:d])
        gain, keep = ((v2 - 6) * v2 + 3).sum() * (4 * eta / (24 * r)), 1.0
        for k in range(r if tied else 1):
            x = twice[k * (d // r) : k * (d // r) + d]
            u = x @ w
            c = gain * u * (u * u - 3)
            keep -= c * u
            for i in range(d):
                step[i] += c * x[i]
        for i in range(d):
            w[i] = keep * w[i] + step[i]
        w *= 1 / math.sqrt(w @ w)
        peak = max(peak, np.abs(orbit @ w).max())
    return peak


def numba_loop(settings: RunSettings, samples: int) -> None:
    d, r, problem = settings.d, settings.r, Problem.draw(settings.d, settings.r, 0)
    orbit = np.stack([np.roll(problem.teacher, k * d // r) for k in range(r)])
    _compiled(np.random.default_rng(0), orbit, problem.starts[0], settings.procedure == "tied", settings.eta, samples)


def autograd_loop(settings: RunSettings, samples: int) -> None:
    import torch

    from symlab.nn.students import STUDENTS, Teacher

    problem = Problem.draw(settings.d, settings.r, 0)
    teacher = Teacher(torch.tensor(problem.teacher), settings.r, settings.link)
    student = STUDENTS[settings.procedure](torch.tensor(problem.starts), settings.r, settings.link)
    inputs, w = torch.randn(samples, settings.d, dtype=torch.float64), student.weights
    for x, y in zip(inputs, teacher(inputs), strict=True):
        (gradient,) = torch.autograd.grad(student.loss(x, y), w)
        with torch.no_grad():
            w -= student.step_size(settings.eta) * (gradient - (gradient * w).sum() * w)
            w /= w.norm()
            if (w @ teacher.orbit.T).abs().max() >= settings.rho[0]:
                raise RuntimeError("The run recovered before the benchmark ended.")
