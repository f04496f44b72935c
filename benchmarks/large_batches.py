"""The engines in torch against the loops that a user would write, on one core. It takes about a minute."""

import os

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

import math
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from symlab.engines.catalogue import engine_for
from symlab.engines.training import Training, dynamics_for
from symlab.kinds import parse_study
from symlab.store.provenance import platform_name
from symlab.terminal import out, print_table

ROUNDS, SECONDS = 5, 0.4
COMMITTEE = {"r": 1, "link": "relu", "orbits": 4, "procedure": "untied", "loss": "squared", "weights": "free"}
COMMITTEE |= {"recovery": "never", "max_samples": 10**12, "seeds": 1}

Work = Callable[[], float]
"""It trains for a moment, and returns the number of samples that it used."""


def numpy_steps(d: int, batch: int, width: int) -> Work:
    random = np.random.default_rng(0)
    teacher, weights = (random.standard_normal((count, d), np.float32) / math.sqrt(d) for count in (4, width))

    def step() -> float:
        x = random.standard_normal((batch, d), np.float32)
        u = x @ weights.T
        residual = np.maximum(u, 0).sum(1) / math.sqrt(width) - np.maximum(x @ teacher.T, 0).sum(1) / 2
        weights[:] -= 0.1 / batch / math.sqrt(width) * (residual[:, None] * (u > 0)).T @ x
        return batch

    return step


def torch_steps(d: int, batch: int, width: int, device: str = "cpu") -> Work:
    teacher, weights = (torch.randn(count, d, device=device) / math.sqrt(d) for count in (4, width))
    optimiser = torch.optim.Adam([weights.requires_grad_()], 1e-3)

    def step() -> float:
        x = torch.randn(batch, d, device=device)
        residual = (x @ weights.T).relu().sum(1) / math.sqrt(width) - (x @ teacher.T).relu().sum(1) / 2
        optimiser.zero_grad()
        (residual.square().mean() / 2).backward()
        optimiser.step()
        return batch

    return step


class Ours:
    """A whole run, with all that it records. Setting it up takes time in proportion to d, once, so is timed apart."""

    def __init__(self, device: str = "cpu", **settings: Any) -> None:
        run = parse_study(COMMITTEE | settings).combinations[0].settings  # type: ignore[attr-defined]
        began, engine = time.process_time(), engine_for(run)
        self.training = Training(run, dynamics_for(run, run.problem(), device=device), math.inf)
        self.set_up, self.kernel, self.forecast = (
            time.process_time() - began,
            engine.kernel,
            engine.seconds_per_sample(run),
        )

    def __call__(self) -> float:
        before = self.training.progress
        self.training.advance()
        if self.training.done:
            raise RuntimeError("The run ended before the benchmark did.")
        return self.training.progress - before


def microseconds(methods: dict[str, Work], clock: Callable[[], float] = time.process_time) -> dict[str, float]:
    """The best of several rounds, interleaved so that a slow spell of the machine hits every method."""
    best = dict.fromkeys(methods, math.inf)
    for _ in range(ROUNDS):
        for name, work in methods.items():
            began, samples = clock(), 0.0
            while clock() - began < SECONDS:
                samples += work()
            best[name] = min(best[name], (clock() - began) / samples * 1e6)
    return best


def main() -> None:
    narrow, wide = {"batch": 4096, "width": 16}, {"d": 1024, "batch": 1024, "width": 512}
    adam = {"optimiser": "adam", "step_size": 1e-3}
    shells = {"covariance": "2^(-ceil(log(j)/log(2)))", "step_size": 0.1}
    ours = {
        "d = 4096": Ours(d=4096, **narrow),
        "d = 4096, Adam": Ours(d=4096, **narrow, **adam),
        "d = 2^20": Ours(d=2**20, **narrow),
        "d = 2^20, 21 shells": Ours(d=2**20, **narrow, **shells),
        "width 512, Adam": Ours(**wide, **adam),
    }
    best = microseconds({"NumPy loop": numpy_steps(4096, **narrow), "torch loop": torch_steps(**wide), **ours})
    rows = [[name, "", f"{best[name]:.2f}", "", ""] for name in ("NumPy loop", "torch loop")]
    for name, run in ours.items():
        rows.append([name, run.kernel, f"{best[name]:.2f}", f"{1e6 * run.forecast:.2f}", f"{run.set_up:.1f}"])
    print_table("µs a sample, 4 teachers, one core", ["", "kernel", "measured", "forecast", "set-up (s)"], rows)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    rows = [
        ["NumPy loop ÷ d = 4096", f"{best['NumPy loop'] / best['d = 4096']:.0f}", "40 or more"],
        ["d = 2^20 ÷ d = 4096", f"{best['d = 2^20'] / best['d = 4096']:.2f}", "under 2"],
        ["peak memory, with all of these runs at once (GB)", f"{gigabytes:.2f}", "under 2"],
        ["torch loop ÷ width 512, Adam", f"{best['torch loop'] / best['width 512, Adam']:.2f}", "1 or more"],
    ]
    print_table("targets", ["", "measured", "target"], rows)


if __name__ == "__main__":
    out.print(platform_name())
    main()
