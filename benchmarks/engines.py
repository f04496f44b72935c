"""Nanoseconds a sample for each way to train, on one core, and what a second core adds. Run with `make bench`."""

import os

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

import math
import multiprocessing
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from peers import autograd_loop, numba_loop, numpy_loop, numpy_network

import symlab
from symlab.engines.catalogue import GENERAL_CHAIN, TUNED_CHAIN, Engine, Placement, engine_for
from symlab.engines.settings import RunSettings
from symlab.engines.time_lanes import TimeLanes
from symlab.engines.training import Training, dynamics_for
from symlab.kernels.jit import kernel
from symlab.kernels.lanes.layout import LANES, WINDOW, Model, Samples
from symlab.kernels.lanes.samples import Spare, draw_window
from symlab.model.activations import named_link
from symlab.model.links import Link
from symlab.model.problem import Problem
from symlab.store.provenance import platform_name
from symlab.terminal import out, print_table

ROUNDS = 3


def train(settings: RunSettings, samples: int, engine: Engine | None = None) -> None:
    """Whole runs, with all that they record, until they add up to this many samples."""
    problem, build = settings.problem(), (engine or engine_for(settings)).build
    while samples > 0:
        training = Training(settings, build(settings, problem, Placement("cpu", None)), samples)
        while not training.done:
            training.advance()
        samples -= int(training.progress)


@kernel
def _windows(model: Model, samples: Samples, spare: Spare, count: int) -> None:
    for window in range(count):
        draw_window(model, samples, spare, window * LANES)


def draws_alone(settings: RunSettings, samples: int) -> None:
    lanes = TimeLanes(settings, Problem.draw(settings.d, settings.r, 0).geometry())
    _windows(*lanes.window[:3], samples // WINDOW)


def nanoseconds(settings: RunSettings, methods: dict[str, tuple[Callable[..., None], int]]) -> dict[str, float]:
    """The best of several rounds, interleaved so that a slow spell of the machine hits every method."""
    best = dict.fromkeys(methods, math.inf)
    for _ in range(ROUNDS + 1):  # The first also compiles.
        for name, (method, samples) in methods.items():
            began = time.process_time()
            method(settings, samples)
            best[name] = min(best[name], (time.process_time() - began) / samples * 1e9)
    return best


def figure_1(r: int, procedure: str, engine: str = "reduced") -> RunSettings:
    return RunSettings(r * r, r, Link.of(4), procedure, engine=engine, rate=0.1 if r == 24 else 1e-4)


def against_peers() -> None:
    methods = {
        "NumPy loop": (numpy_loop, 2_000),
        "Numba loop": (numba_loop, 10_000),
        "autograd": (autograd_loop, 200),
        "ambient": (lambda settings, samples: train(replace(settings, engine="ambient"), samples), 500),
        "stepwise": (partial(train, engine=TUNED_CHAIN), 1024 * WINDOW),
        "reduced": (train, 2048 * WINDOW),
        "draws": (draws_alone, 256 * WINDOW),
    }
    peers, rows = ("NumPy loop", "Numba loop", "stepwise"), []
    for procedure in ("untied", "tied"):
        for r in (6, 12, 24):
            best = nanoseconds(figure_1(r, procedure), methods)
            ratios = [f"{best[name] / best['reduced']:,.{2 if name == 'stepwise' else 0}f}x" for name in peers]
            rows.append([procedure, str(r * r), str(r), *(f"{value:,.0f}" for value in best.values()), *ratios])
    print_table("ns a sample, h_4, one core", ["procedure", "d", "r", *methods, *(f"÷ {name}" for name in peers)], rows)


def against_steps() -> None:
    """Settings of the shipped studies, at their own rates."""
    cases = [(343, 7, 4, {}), (512, 8, 3, {}), (64, 8, 4, {"rate": 0.008}), (256, 8, 3, {"rate": 1.0})]
    runs = [RunSettings(d, r, Link.of(p), name, **rest) for name in ("untied", "tied") for d, r, p, rest in cases]
    runs += [RunSettings(100, 10, Link.of(4), name, noise=1.0) for name in ("untied", "tied")]
    runs += [RunSettings(256, 16, Link.of(3), "augmented", shifts=4)]
    runs += [
        *(RunSettings(256, 16, Link.of(4), name, loss="squared") for name in ("untied", "tied")),
        RunSettings(256, 16, Link.of(3), "tied", batch=2),
    ]
    rows, plain = [], RunSettings(1, 1, Link.of(1), "")
    for run in runs:
        stepwise, chosen = TUNED_CHAIN if run.plain else GENERAL_CHAIN, engine_for(run)
        samples = 2 * round(0.2 / stepwise.seconds_per_sample(run))
        best = nanoseconds(run, {"stepwise": (partial(train, engine=stepwise), samples), "reduced": (train, samples)})
        length = min(run.typical_samples, samples)
        names = ("rate", "noise", "shifts", "loss", "batch")
        changes = ", ".join(
            f"{name} {getattr(run, name)}" for name in names if getattr(run, name) != getattr(plain, name)
        )
        rows.append(
            [
                *map(str, (run.procedure, run.link.p, run.d, run.r, changes, chosen.kernel or "stepwise")),
                *(f"{value:,.0f}" for value in (*best.values(), 1e9 * chosen.worst_seconds(run, length) / length)),
                f"{best['stepwise'] / best['reduced']:.2f}x",
            ]
        )
    columns = ["procedure", "p", "d", "r", "", "kernel", "stepwise", "reduced", "forecast", "gain"]
    print_table("ns a sample, whole runs, one core", columns, rows)


RELU = named_link("relu")
NETWORKS = {
    "4 teachers, 16 ReLU weights": RunSettings(
        4096, 1, RELU, "untied", orbits=4, width=16, loss="squared", weights="free"
    ),
    "tied, dihedral, r = 16": RunSettings(4096, 16, Link.of(4), "tied", group="dihedral"),
    "tied, p4m, r = 128": RunSettings(4096, 128, Link.of(4), "tied", group="p4m"),
    "untied, r = 16, 90 weights": RunSettings(4096, 16, Link.of(3), "untied", width=90),
}


def networks() -> None:
    rows = []
    for name, run in NETWORKS.items():
        run = replace(run, recovery="never")
        forecast = engine_for(run).seconds_per_sample(run)
        methods = {
            "NumPy loop": (numpy_network, 500),
            "compiled": (lambda own, samples: train(replace(own, engine="ambient", compiled=True), samples), 1000),
            "reduced": (train, round(0.7 / forecast)),
        }
        best = nanoseconds(run, methods)
        times = (f"{value:,.0f}" for value in (*best.values(), 1e9 * forecast))
        rows.append([name, *times, f"{best['NumPy loop'] / best['reduced']:,.0f}x"])
    print_table("ns a sample, d = 4096, one core", ["", *methods, "forecast", "gain"], rows)


def _across_sizes(name: str) -> str:
    """Setting up takes time in proportion to d, once, so it is timed apart."""
    run, runs, setups = replace(NETWORKS[name], recovery="never"), {}, {}
    train(run, 10)  # compiles
    for d in (10**4, 10**6):
        began, sized = time.process_time(), replace(run, d=d)
        runs[d], setups[d] = (
            Training(sized, dynamics_for(sized, sized.problem()), math.inf),
            time.process_time() - began,
        )

    def carry_on(d: int, _: RunSettings, samples: int) -> None:
        runs[d].budget = runs[d].progress + samples
        while not runs[d].done:
            runs[d].advance()

    small, large = nanoseconds(run, {str(d): (partial(carry_on, d), 500_000) for d in runs}).values()
    speeds = f"{small:.0f} ns a sample at d = 1e4, and {large:.0f} at d = 1e6 ({large / small - 1:+.0%})"
    return f"{name}: {speeds}, after {setups[10**6]:.1f} s to set up, in {_peak_megabytes():.0f} MB."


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

    rounds = [[processes(count, "reduced", 30_000_000) for count in (1, 2)] for _ in range(ROUNDS + 1)]
    (alone, peak), (together, _) = map(min, zip(*rounds, strict=True))
    out.print(f"\nTwo processes train {2 * alone / together:.2f} times as many samples a second as one.")
    out.print(f"Peak memory of a process: {peak:.0f} MB reduced, {processes(1, 'ambient', 5000)[1]:.0f} MB ambient.")


if __name__ == "__main__":
    out.print(platform_name())
    against_peers()
    against_steps()
    networks()
    several_cores()
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        out.print("\n".join(pool.map(_across_sizes, list(NETWORKS)[:2], 1)))
        out.print("\n".join(pool.map(_one_million, (10_000, 100_000))))
