"""The CPU time of whole studies, as their cubes record it. Run with `make bench`.

To compare with other checkouts of symlab in the same run, name their folders as arguments.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import xarray as xr
from checkouts import HERE, RUN, Checkout

from symlab.kernels.tracing.machine_code import vector_bytes
from symlab.terminal import print_table

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+sse4.2"}
TUNED = {"d": 2304, "r": 16, "p": 4, "rate": 0.001, "procedure": "tied", "seeds": 16, "max_samples": 10**6}
TUNED |= {"recovery": "never", "curves": False}
FIGURE_1 = {"d": 576, "r": 24, "rate": 0.1, "seeds": 4, "max_samples": 10**7}
SHORTER = {"max_samples": 300_000}
STUDIES: dict[str, dict[str, Any]] = {
    "the tuned study": {},
    "group: torus": {"group": "torus"},
    "group: dihedral": {"group": "dihedral"},
    "activation: relu": {"activation": "relu"},
    "momentum: 0.5": {"momentum": 0.5},
    "weights: free": {"weights": "free"} | SHORTER,
    "batch: 8": {"batch": 8} | SHORTER,
    "S_4, d = 960": {"group": "symmetric", "r": 24, "d": 960} | SHORTER,
    "S_5, d = 960": {"group": "symmetric", "r": 120, "d": 960} | SHORTER,
    "rate: 16, d = 192, r = 4": {"rate": 16, "d": 192, "r": 4},
    "Figure 1 at d = 576, tied": FIGURE_1,
    "Figure 1 at d = 576, untied": FIGURE_1 | {"procedure": "untied"},
}


def nanoseconds(checkout: Checkout, place: int, changes: dict[str, Any]) -> float:
    """A short study comes first, so that nothing is left to compile."""
    for name, sizes in (("warming", {"seeds": 1, "max_samples": 70_000}), ("timed", {})):
        folder = checkout.project(f"{name}{place}", study=TUNED | changes | sizes)
        checkout.python(folder, *RUN, "--cores", "1")
    cube = xr.open_zarr(folder / "results/study.zarr", chunks=None)
    return 1e9 * float(cube.cpu_seconds.sum() / cube.samples_used.sum())


def main() -> None:
    targets = {"AVX-512": {}, "AVX2": AVX2} if vector_bytes() == 64 else {"AVX2": {}}
    with tempfile.TemporaryDirectory() as scratch:
        checkouts = {
            f"{root.name}, {target}": Checkout(root, Path(tempfile.mkdtemp(dir=scratch)), variables)
            for root in (HERE, *(Path(name).resolve() for name in sys.argv[1:]))
            for target, variables in targets.items()
        }
        # The checkouts take turns, so that a change in the machine's load falls on them all.
        times = [[nanoseconds(each, *study) for each in checkouts.values()] for study in enumerate(STUDIES.values())]
    rows = [
        [name, *(f"{time:,.0f} ({time / tuned:.1f})" for time, tuned in zip(row, times[0], strict=True))]
        for name, row in zip(STUDIES, times, strict=True)
    ]
    print_table("ns a sample, and that over the tuned study's", ["study", *checkouts], rows)


if __name__ == "__main__":
    main()
