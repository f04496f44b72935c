"""The time of a formula over that of the built-in part that it spells. The target is 1.5. Run with `make bench`."""

import time
from functools import partial

import numpy as np
from engines import train

from symlab.engines.catalogue import engine_for
from symlab.kinds import parse_study
from symlab.terminal import print_table

ROUNDS = 9
SHARED = {"d": 4096, "r": 1, "step_size": 1e-5, "recovery": "never", "max_samples": 1e9, "seeds": 1}
COMMITTEE = {"orbits": 4, "width": 16, "weights": "free", "loss": "squared"}
H4 = {"link": "h4"}, {"link": "(z^4 - 6*z^2 + 3)/sqrt(24)"}
ERF = {"link": "erf"}, {"link": "erf(z/sqrt(2))"}
RELU = {"link": "relu"}, {"link": "max(z, 0) - 1/sqrt(2*pi)"}
SQUARED = {"link": "tanh", "loss": "squared"}, {"link": "tanh", "loss": "(y - f)^2/2"}
LOGISTIC = {"link": "tanh", "loss": "logistic"}, {"link": "tanh", "loss": "log(1 + exp(-y*f))"}
CASES = {
    "erf, one weight": ({"weights": "free"}, *ERF),
    "erf, 16 weights": (COMMITTEE, *ERF),
    "ReLU, 16 weights": (COMMITTEE, *RELU),
    "ReLU, tied, r = 16": ({"r": 16, "procedure": "tied"}, *RELU),
    "h_4, tied, p4m, r = 128": ({"r": 128, "group": "p4m", "procedure": "tied"}, *H4),
    "h_4, the paper's model, tied": ({"r": 16, "procedure": "tied"}, *H4),
    "h_4, the paper's model, untied": ({"r": 16, "procedure": "untied"}, *H4),
    "squared loss, one weight": ({}, *SQUARED),
    "squared loss, augmented, r = 16": ({"r": 16, "procedure": "augmented", "width": 4}, *SQUARED),
    "logistic loss, one weight": ({}, *LOGISTIC),
}


def _seconds(work: partial) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def formulas() -> None:
    """Whole runs take turns, so that a slow spell of the machine hits both."""
    rows = []
    for name, (shared, *parts) in CASES.items():
        runs = [parse_study(SHARED | shared | part).combinations[0].settings for part in parts]
        samples = round(0.1 / engine_for(runs[0]).seconds_per_sample(runs[0]))
        rounds = np.array([[_seconds(partial(train, run, samples)) for run in runs] for _ in range(ROUNDS + 1)])[1:]
        times = [*rounds.min(0) / samples, engine_for(runs[1]).seconds_per_sample(runs[1])]
        rows.append([name, *(f"{1e9 * each:,.0f}" for each in times), f"{np.median(rounds[:, 1] / rounds[:, 0]):.2f}"])
    print_table("ns a sample, d = 4096, one core", ["", "built in", "formula", "forecast", "ratio"], rows)


if __name__ == "__main__":
    formulas()
