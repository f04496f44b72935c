"""What the pipeline itself costs, on runs of one sample each. Run with `make bench`.

To compare with other checkouts of symlab in the same run, name their folders as arguments.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from checkouts import HERE, RUN, Checkout, adopt_orphans

from symlab.machine import available_cores
from symlab.terminal import print_table

_TRIVIAL = {"p": 4, "procedure": ["tied", "untied"], "max_samples": 1}

_OPEN = """
import time, symlab, xarray
open_study = symlab.open_study
for opener in (lambda: xarray.open_zarr("results/trivial.zarr"), lambda: open_study("trivial")):
    began = time.process_time()
    opener().recovery_samples.sel(d=64, procedure="tied").median("seed").item()
    print(time.process_time() - began)
"""

Rows = Iterator[tuple[str, str]]


def quick(checkout: Checkout) -> Rows:
    """What `make` runs. It comes first, while nothing is compiled."""
    (folder := checkout.scratch / "quick").mkdir()
    shutil.copy(checkout.root / "config.yaml", folder)
    usage = checkout.python(folder, *RUN)
    yield "`quick` with nothing compiled, CPU s", f"{usage.cpu:.1f}"
    yield "  wall clock, s", f"{usage.wall:.1f}"
    yield "  no-op rerun, CPU s", f"{checkout.typical(folder, *RUN).cpu:.2f}"


def tiny(checkout: Checkout) -> Rows:
    checkout.python(checkout.project("compiling", trivial=_TRIVIAL | {"d": [16, 104], "r": 4, "seeds": 2}), *RUN)
    sizes = list(range(16, 112, 8))  # Each size and procedure has a job.
    folder = checkout.project("tiny", trivial=_TRIVIAL | {"d": sizes, "r": 4, "seeds": 2})
    imports = checkout.typical(folder, "-c", "import xarray, seaborn, numba").cpu
    usage = checkout.python(folder, *RUN)
    yield "importing xarray, seaborn and numba, CPU s", f"{imports:.2f}"
    yield "24 tiny jobs, CPU s", f"{usage.cpu:.1f}"
    yield "  in such imports", f"{usage.cpu / imports:.1f}"
    yield "  no-op rerun, CPU s", f"{checkout.typical(folder, *RUN).cpu:.2f}"


def many(checkout: Checkout, runs: int) -> Rows:
    folder = checkout.project(
        f"many{runs}", trivial=_TRIVIAL | {"d": [36, 64, 100, 144], "delta": 0.5, "seeds": runs // 8}
    )
    first, idle = checkout.python(folder, *RUN), checkout.typical(folder, *RUN)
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
    adopt_orphans()
    roots, rows = [HERE, *options.others], []
    with tempfile.TemporaryDirectory() as scratch:
        checkouts = [Checkout(root.resolve(), Path(tempfile.mkdtemp(dir=scratch))) for root in roots]
        # The checkouts take turns, so that a change in the machine's load falls on them all.
        for part, *arguments in [(quick,), (tiny,), *((many, runs) for runs in options.runs)]:
            columns = [list(part(checkout, *arguments)) for checkout in checkouts]
            rows += [[cells[0][0], *(value for _, value in cells)] for cells in zip(*columns, strict=True)]
    print_table(f"On {available_cores()} cores", ["", *(str(checkout.root) for checkout in checkouts)], rows)


if __name__ == "__main__":
    main()
