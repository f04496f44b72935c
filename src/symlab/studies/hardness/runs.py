"""The runs of a hardness study: what identifies each, and what it is predicted to cost."""

from typing import Any

from ...experiments.study import simple_run
from ...store.runs import Run

KIND = "hardness"
VERSIONS = {KIND: 1}


def training(settings: dict[str, Any], steps: int, options: dict[str, Any]) -> Run:
    target, n, samples = (settings[key] for key in ("target", "n", "samples"))
    seconds = worst = steps * (4e-4 + 2.5e-7 * n * n if target == "planar" else 7e-4 + 3e-5 * n)
    disk_bytes = 1.2e5
    if target == "polynomial":  # A small training set is soon fitted, and a low degree soon learnt.
        worst, disk_bytes = steps * (4e-4 + 1.5e-8 * settings["batch"] * (n + 64)), 1.2e5 + 1600 * n
        seconds = worst * min(0.05 + samples / 2e4, 0.05 + n ** (settings["degree"] - 1) / 3e4, 1)
    sizes = {"megabytes": 600 + 8e-6 * samples * n, "worst_seconds": worst}
    folder = f"{target}_n{n}"
    return simple_run(KIND, VERSIONS[KIND], folder, settings, seconds, steps, disk_bytes, options=options, **sizes)


def by_queries(settings: dict[str, Any]) -> Run:
    entries = settings["samples"] * settings["n"]
    seconds, folder = 0.02 + 6e-9 * entries * settings["products"] * settings["degree"], f"queries_n{settings['n']}"
    return simple_run(KIND, VERSIONS[KIND], folder, settings, seconds, megabytes=600 + 2e-5 * entries)
