"""What the pipeline itself costs, on runs of one sample each. Run with `make bench-pipeline`.

To compare with other checkouts of symlab in the same run, name their folders as arguments.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from symlab.pipeline.executors import available_cores
from symlab.terminal import print_table

SIZES = (2_000, 20_000)

_OPEN = """
import time, symlab, xarray
open_study = symlab.open_study
for opener in (lambda: xarray.open_zarr("results/trivial.zarr"), lambda: open_study("trivial")):
    began = time.perf_counter()
    opener().recovery_samples.sel(d=64, procedure="tied").median("seed").item()
    print(time.perf_counter() - began)
"""


def timed_run(folder: Path) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of the largest process: the driver, Snakemake or a job."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "symlab", "run"], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The sweep failed.")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def measure(runs: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = f"{{p: 4, d: [36, 64, 100, 144], delta: 0.5, procedure: [tied, untied], seeds: {runs // 8}"
        (folder / "config.yaml").write_text(f"studies:\n  trivial: {study}, max_samples: 1}}\n")
        (seconds, memory), (idle_seconds, idle_memory) = timed_run(folder), timed_run(folder)
        plain, checked = map(float, subprocess.check_output([sys.executable, "-c", _OPEN], cwd=folder).split())
        inodes = sum(1 for _ in (folder / "results").rglob("*"))
    return {
        "first run, s": f"{seconds:.1f}",
        "  a run, ms": f"{1000 * seconds / runs:.1f}",
        "  largest process, MB": f"{memory:.0f}",
        "no-op, s": f"{idle_seconds:.1f}",
        "  driver, MB": f"{idle_memory:.0f}",
        "open and slice with xarray, s": f"{plain:.2f}",
        "open and slice with open_study, s": f"{checked:.2f}",
        "inodes a run": f"{inodes / runs:.2f}",
    }


def quick(checkout: Path) -> float:
    """What `make` runs, with nothing compiled yet."""
    with tempfile.TemporaryDirectory() as name:
        shutil.copy(checkout / "config.yaml", name)
        return timed_run(Path(name))[0]


if __name__ == "__main__":
    for checkout in [Path(__file__).parents[1], *map(Path, sys.argv[1:])]:
        with tempfile.TemporaryDirectory() as cache:
            os.environ.update(PYTHONPATH=str(checkout.absolute() / "src"), NUMBA_CACHE_DIR=cache)
            title = f"{checkout}, on {available_cores()} cores. The study quick takes {quick(checkout):.1f} s."
            columns = [measure(runs) for runs in SIZES]
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        print_table(title, ["", *(f"{runs:,} runs" for runs in SIZES)], rows)
