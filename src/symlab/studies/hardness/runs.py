"""The runs of a hardness study: what identifies each, what it is predicted to cost, and what it puts in the cube."""

import math
from typing import Any

import numpy as np

from symlab.experiments import Record, Run, new_run

EVALUATE_EVERY = 100
LEARNT = 0.5
"""A test error below this counts as having learnt. Chance is 1."""


def training(settings: dict[str, Any], steps: int, options: dict[str, Any]) -> Run:
    target, n, samples = (settings[key] for key in ("target", "n", "samples"))
    seconds = worst = steps * (4e-4 + 2.5e-7 * n * n if target == "planar" else 7e-4 + 3e-5 * n)
    disk_bytes = 1.2e5
    if target == "polynomial":  # A small training set is soon fitted, and a low degree soon learnt.
        worst, disk_bytes = steps * (4e-4 + 1.5e-8 * settings["batch"] * (n + 64)), 1.2e5 + 1600 * n
        seconds = worst * min(0.05 + samples / 2e4, 0.05 + n ** (settings["degree"] - 1) / 3e4, 1)
    sizes = {"megabytes": 600 + 8e-6 * samples * n, "worst_seconds": worst}
    folder = f"{target}_n{n}"
    return new_run(folder, settings, seconds, steps, disk_bytes, options=options, **sizes)


def by_queries(settings: dict[str, Any]) -> Run:
    entries = settings["samples"] * settings["n"]
    seconds, folder = 0.02 + 6e-9 * entries * settings["products"] * settings["degree"], f"queries_n{settings['n']}"
    return new_run(folder, settings, seconds, megabytes=600 + 2e-5 * entries)


def within_budget(run: Run, record: Record) -> dict:
    """What a run had recorded at its budget, even if its shard went further. One that ended keeps its errors."""
    if "recovered" in record.arrays:
        status = "recovered" if record["recovered"] else "censored"
        return {"final_test_mse": record.arrays["final_test_mse"], "status": ((), status)}
    points = int(run.budget) // EVALUATE_EVERY + 1
    train, test = (np.pad(record[name], (0, points), "edge")[:points] for name in ("train_mse", "test_mse"))
    learnt = test < LEARNT
    results = {name: array for name, array in record.arrays.items() if name != "state"} | {
        "train_mse": (("step",), train),
        "test_mse": (("step",), test),
        "final_test_mse": ((), test[-1]),
        "best_test_mse": ((), test.min()),
        "learnt_step": ((), float(EVALUATE_EVERY * learnt.argmax()) if learnt.any() else math.inf),
        "status": ((), "diverged" if test[-1] == math.inf else "learnt" if learnt.any() else "censored"),
    }
    if run.settings["target"] == "polynomial":  # Its many curves stay in the shards.
        return {name: result for name, result in results.items() if not result[0]}
    return results
