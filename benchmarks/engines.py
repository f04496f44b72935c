"""Nanoseconds a sample for each way to train, on one core, and what a second core adds. Run with `make bench`."""

import os

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

import math
import multiprocessing
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import symlab
from symlab.engines.reduced import ReducedChain
from symlab.engines.settings import RunSettings
from symlab.engines.training import Training, dynamics_for
from symlab.kernels.jit import kernel
from symlab.kernels.layout import BLOCK, Chain, Draws
from symlab.kernels.samples import draw_block, label_block
from symlab.model.links import Link
from symlab.model.problem import Problem
from symlab.store.provenance import platform_name
from symlab.terminal import out, print_table

RANKS = (6, 12, 24)
ROUNDS = 3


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


def autograd_loop(settings: RunSettings, samples: int) -> None:
    import torch

    from symlab.nn.cyclic import STUDENTS, Teacher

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


def train(settings: RunSettings, samples: int) -> None:
    """Whole runs, with all that they record, until they add up to this many samples."""
    problem = Problem.draw(settings.d, settings.r, 0)
    while samples > 0:
        training = Training(settings, dynamics_for(settings, problem), samples)
        while not training.done:
            training.advance()
        samples -= int(training.progress)


@kernel
def _blocks(chain: Chain, draws: Draws, count: int, labels: bool) -> None:
    for block in range(count):
        draw_block(chain, draws, block)
        if labels:
            label_block(chain, draws)


def draws_alone(settings: RunSettings, samples: int, labels: bool = False) -> None:
    chain = ReducedChain(settings, Problem.draw(settings.d, settings.r, 0).geometry())
    _blocks(chain.chain, chain.draws, samples // BLOCK, labels)


METHODS: dict[str, tuple[Callable[[RunSettings, int], None], str, int]] = {
    "NumPy loop": (numpy_loop, "ambient", 5_000),
    "autograd": (autograd_loop, "ambient", 1_000),
    "ambient": (train, "ambient", 2_000),
    "reduced": (train, "reduced", 5_120_000),
    "draws + labels": (lambda settings, samples: draws_alone(settings, samples, True), "reduced", 2_560_000),
    "draws": (draws_alone, "reduced", 2_560_000),
}


def figure_1(r: int, procedure: str, engine: str = "reduced") -> RunSettings:
    return RunSettings(r * r, r, Link.of(4), procedure, engine=engine, rate=0.1 if r == 24 else 1e-4)


def one_core() -> None:
    rows = []
    for procedure in ("untied", "tied"):
        for r in RANKS:
            best = dict.fromkeys(METHODS, math.inf)
            # Interleaved, so that a slow spell of the machine hits every method. The first round also compiles.
            for _ in range(ROUNDS + 1):
                for name, (method, engine, samples) in METHODS.items():
                    began = time.process_time()
                    method(figure_1(r, procedure, engine), samples)
                    best[name] = min(best[name], (time.process_time() - began) / samples * 1e9)
            times = [f"{value:,.0f}" for value in best.values()]
            rows.append([procedure, str(r * r), str(r), *times, f"{best['NumPy loop'] / best['reduced']:.0f}x"])
    print_table("ns a sample, h_4, one core", ["procedure", "d", "r", *METHODS, "NumPy / reduced"], rows)


def _timed_process(engine: str, samples: int) -> tuple[float, float]:
    settings = figure_1(24, "untied", engine)
    train(settings, 1000)
    began = time.perf_counter()
    train(settings, samples)
    return time.perf_counter() - began, _peak_megabytes()


def _peak_megabytes() -> float:
    status = Path("/proc/self/status")
    return float(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6 if status.exists() else math.nan


def _one_million(leaps: int) -> str:
    symlab.simulate(d=36, r=6, p=4, leaps=100)  # compiles
    began = time.process_time()
    samples = symlab.simulate(d=10**6, r=1000, p=4, leaps=leaps).recovery_samples.item()
    seconds = time.process_time() - began
    return f"d = 1e6, tied, {leaps:,} leaps: {samples:.1e} samples in {seconds:.1f} s and {_peak_megabytes():.0f} MB."


def several_cores() -> None:
    def processes(count: int, engine: str, samples: int) -> tuple[float, float]:
        with multiprocessing.get_context("spawn").Pool(count) as pool:
            seconds, peaks = zip(*pool.starmap(_timed_process, [(engine, samples)] * count), strict=True)
        return max(seconds), max(peaks)

    rounds = [[processes(count, "reduced", 50_000_000) for count in (1, 2)] for _ in range(ROUNDS + 1)]
    (alone, peak), (together, _) = map(min, zip(*rounds, strict=True))
    out.print(f"\nTwo processes train {2 * alone / together:.2f} times as many samples a second as one.")
    out.print(f"Peak memory of a process: {peak:.0f} MB reduced, {processes(1, 'ambient', 5000)[1]:.0f} MB ambient.")


if __name__ == "__main__":
    out.print(platform_name())
    one_core()
    several_cores()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        out.print("\n".join(pool.map(_one_million, (10_000, 100_000))))
