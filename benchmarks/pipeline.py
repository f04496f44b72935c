"""What the pipeline itself costs, on runs of one sample each. Run with `make bench-pipeline`.

To compare with other checkouts of symlab in the same run, name their folders as arguments.
"""

import argparse
import ctypes
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from symlab.launch import job_environment
from symlab.machine import available_cores
from symlab.terminal import print_table

_TINY = "{p: 4, d: %s, r: 4, procedure: [tied, untied], seeds: 2"
_MANY = "{p: 4, d: [36, 64, 100, 144], delta: 0.5, procedure: [tied, untied], seeds: %d"
_RUN = ("-m", "symlab", "run")
_PR_SET_CHILD_SUBREAPER = 36

_OPEN = """
import time, symlab, xarray
open_study = symlab.open_study
for opener in (lambda: xarray.open_zarr("results/trivial.zarr"), lambda: open_study("trivial")):
    began = time.process_time()
    opener().recovery_samples.sel(d=64, procedure="tied").median("seed").item()
    print(time.process_time() - began)
"""

Rows = Iterator[tuple[str, str]]


class Usage(NamedTuple):
    cpu: float  # seconds, of a process and all its descendants
    wall: float
    megabytes: float  # of the largest of them


@dataclass(frozen=True)
class Checkout:
    root: Path
    scratch: Path

    @property
    def environment(self) -> dict[str, str]:
        own = {"PYTHONPATH": str(self.root / "src"), "NUMBA_CACHE_DIR": str(self.scratch / "kernels")}
        return job_environment(os.environ | own)

    def project(self, name: str, study: str) -> Path:
        (folder := self.scratch / name).mkdir()
        (folder / "config.yaml").write_text(f"studies:\n  trivial: {study}, max_samples: 1}}\n")
        return folder

    def python(self, folder: Path, *arguments: str) -> Usage:
        began, usages = time.perf_counter(), list[resource.struct_rusage]()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=self.environment, **quiet)
        with suppress(ChildProcessError):
            while True:
                pid, status, usage = os.wait3(0)
                usages.append(usage)
                if pid == process.pid and status:
                    raise SystemExit(f"`python {' '.join(arguments)}` failed with {self.root}.")
        cpu, largest = sum(each.ru_utime + each.ru_stime for each in usages), max(each.ru_maxrss for each in usages)
        return Usage(cpu, time.perf_counter() - began, largest * 1024 / 1e6)

    def typical(self, folder: Path, *arguments: str) -> Usage:
        return Usage(*map(statistics.median, zip(*(self.python(folder, *arguments) for _ in range(3)), strict=True)))


def quick(checkout: Checkout) -> Rows:
    """What `make` runs. It comes first, while nothing is compiled."""
    (folder := checkout.scratch / "quick").mkdir()
    shutil.copy(checkout.root / "config.yaml", folder)
    usage = checkout.python(folder, *_RUN)
    yield "`quick` with nothing compiled, CPU s", f"{usage.cpu:.1f}"
    yield "  wall clock, s", f"{usage.wall:.1f}"
    yield "  no-op rerun, CPU s", f"{checkout.typical(folder, *_RUN).cpu:.2f}"


def tiny(checkout: Checkout) -> Rows:
    checkout.python(checkout.project("compiling", _TINY % [16, 104]), *_RUN)
    folder = checkout.project("tiny", _TINY % list(range(16, 112, 8)))  # Each size and procedure has a job.
    imports = checkout.typical(folder, "-c", "import xarray, seaborn, numba").cpu
    usage = checkout.python(folder, *_RUN)
    yield "importing xarray, seaborn and numba, CPU s", f"{imports:.2f}"
    yield "24 tiny jobs, CPU s", f"{usage.cpu:.1f}"
    yield "  in such imports", f"{usage.cpu / imports:.1f}"
    yield "  no-op rerun, CPU s", f"{checkout.typical(folder, *_RUN).cpu:.2f}"


def many(checkout: Checkout, runs: int) -> Rows:
    folder = checkout.project(f"many{runs}", _MANY % (runs // 8))
    first, idle = checkout.python(folder, *_RUN), checkout.typical(folder, *_RUN)
    opened = subprocess.check_output([sys.executable, "-c", _OPEN], cwd=folder, env=checkout.environment)
    plain, checked = map(float, opened.split())
    yield f"{runs:,} runs, CPU s", f"{first.cpu:.1f}"
    yield "  wall clock, s", f"{first.wall:.1f}"
    yield "  largest process, MB", f"{first.megabytes:.0f}"
    yield "  no-op rerun, CPU s", f"{idle.cpu:.2f}"
    yield "  its memory, MB", f"{idle.megabytes:.0f}"
    yield "  open and slice with xarray, CPU s", f"{plain:.2f}"
    yield "  the same with open_study, CPU s", f"{checked:.2f}"
    yield "  inodes a run", f"{sum(1 for _ in (folder / 'results').rglob('*')) / runs:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=Path, metavar="CHECKOUT")
    parser.add_argument("--runs", nargs="*", type=int, default=[2_000, 20_000], help="the sizes of the large studies")
    options = parser.parse_args()
    if sys.platform == "linux":  # A process that outlives its parent then becomes this one's child, and is counted.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    roots, rows = [Path(__file__).parents[1], *options.others], []
    with tempfile.TemporaryDirectory() as scratch:
        checkouts = [Checkout(root.resolve(), Path(tempfile.mkdtemp(dir=scratch))) for root in roots]
        # The checkouts take turns, so that a change in the machine's load falls on them all.
        for part, *arguments in [(quick,), (tiny,), *((many, runs) for runs in options.runs)]:
            columns = [list(part(checkout, *arguments)) for checkout in checkouts]
            rows += [[cells[0][0], *(value for _, value in cells)] for cells in zip(*columns, strict=True)]
    print_table(f"On {available_cores()} cores", ["", *(str(checkout.root) for checkout in checkouts)], rows)


if __name__ == "__main__":
    main()
