"""Nanoseconds a sample for one run, against the loops that a user would write, on one core. Run with `make bench`."""

import os

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

import math
import time
from collections.abc import Callable
from dataclasses import replace

from peers import autograd_loop, numba_loop, numpy_loop, numpy_network

from symlab.engines.catalogue import engine_for
from symlab.engines.engine import Placement
from symlab.engines.settings import RunSettings
from symlab.engines.time_lanes import TimeLanes
from symlab.engines.training import Training
from symlab.kernels.jit import kernel
from symlab.kernels.lanes.layout import LANES, WINDOW, Model, Samples
from symlab.kernels.lanes.samples import Spare, draw_window
from symlab.model.activations import named_link
from symlab.model.links import Link
from symlab.model.problem import Problem
from symlab.store.provenance import platform_name
from symlab.terminal import out, print_table

ROUNDS = 3


def train(settings: RunSettings, samples: int) -> None:
    """Whole runs, with all that they record, until they add up to this many samples."""
    problem, build = settings.problem(), engine_for(settings).build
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


def figure_1(r: int, procedure: str) -> RunSettings:
    return RunSettings(r * r, r, Link.of(4), procedure, rate=0.1 if r == 24 else 1e-4)


def against_peers() -> None:
    methods = {
        "NumPy loop": (numpy_loop, 2_000),
        "Numba loop": (numba_loop, 10_000),
        "autograd": (autograd_loop, 200),
        "reduced": (train, 2048 * WINDOW),
        "draws": (draws_alone, 256 * WINDOW),
    }
    peers, rows = ("NumPy loop", "Numba loop"), []
    for procedure in ("untied", "tied"):
        for r in (6, 12, 24):
            best = nanoseconds(figure_1(r, procedure), methods)
            ratios = [f"{best[name] / best['reduced']:,.0f}" for name in peers] + [
                f"{best['reduced'] / best['draws']:.2f}"
            ]
            rows.append([procedure, str(r * r), str(r), *(f"{value:,.0f}" for value in best.values()), *ratios])
    columns = ["procedure", "d", "r", *methods, *(f"{name} ÷ reduced" for name in peers), "reduced ÷ draws"]
    print_table("ns a sample, h_4, one core", columns, rows)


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
            "reduced": (train, round(0.3 / forecast)),
        }
        best = nanoseconds(run, methods)
        times = (f"{value:,.0f}" for value in (*best.values(), 1e9 * forecast))
        rows.append([name, *times, f"{best['NumPy loop'] / best['reduced']:,.0f}x"])
    print_table("ns a sample, d = 4096, one core", ["", *methods, "forecast", "gain"], rows)


if __name__ == "__main__":
    out.print(platform_name())
    against_peers()
    networks()
