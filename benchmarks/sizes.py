"""Time and memory as one size grows tenfold, and more. Each run has a process of its own. Run with `make bench`."""

import multiprocessing
import resource
import time
from typing import Any

import symlab
from symlab.launch import become_like_a_job
from symlab.terminal import print_table

COMMITTEE = {"r": 1, "link": "relu", "orbits": 4, "procedure": "untied", "loss": "squared", "weights": "free"}
COMMITTEE |= {"d": 4096, "width": 16, "step_size": 1e-3}
CASES: dict[str, tuple[dict[str, Any], str, list[int]]] = {
    "the paper's model, tied, r = 24": ({"r": 24, "p": 4, "max_samples": 10**7}, "d", [576, 5760, 576_000]),
    "dihedral, tied, r = 16": ({"r": 16, "p": 4, "group": "dihedral", "max_samples": 5 * 10**6}, "d", [2304, 23_040]),
    "4 ReLU teachers": (COMMITTEE | {"max_samples": 200_000}, "width", [16, 160]),
    "the same, 16 weights": (COMMITTEE | {"max_samples": 4_096_000}, "batch", [4096, 40_960]),
}


def _measured(settings: dict[str, Any]) -> tuple[float, float, float]:
    """Samples, CPU seconds, and the peak memory in MB."""
    symlab.simulate(**settings | {"max_samples": 81_920})  # It compiles.
    began = time.process_time()
    samples = symlab.simulate(**settings).samples_used.item()
    return samples, time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main() -> None:
    become_like_a_job()
    rows = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, (settings, key, sizes) in CASES.items():
            for size in sizes:
                samples, seconds, memory = pool.apply(_measured, [settings | {key: size, "recovery": "never"}])
                rows.append([name, f"{key} = {size:,}", f"{1e9 * seconds / samples:,.0f}", f"{memory:.0f}"])
        leaps = {"d": 10**6, "r": 1000, "p": 4, "leaps": 10_000}
        samples, seconds, memory = pool.apply(_measured, [leaps])
    print_table("one run, with its set-up", ["model", "size", "ns a sample", "MB"], rows)
    print(
        f"At d = 1e6, 10,000 leaps stand for {samples:.0e} tied samples, and take {seconds:.1f} s in {memory:.0f} MB."
    )


if __name__ == "__main__":
    main()
