"""Runs a checkout of symlab, this one or another, with a cache of its own, and measures all its processes."""

import ctypes
import os
import resource
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from symlab.launch import job_environment

HERE = Path(__file__).parents[1]
RUN = ("-m", "symlab", "run")
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """A process that outlives its parent then becomes this one's child, and is counted."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class Usage(NamedTuple):
    cpu: float  # seconds, of a process and all its descendants
    wall: float
    megabytes: float  # of the largest of them


@dataclass(frozen=True)
class Checkout:
    root: Path
    scratch: Path
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def environment(self) -> dict[str, str]:
        own = {"PYTHONPATH": str(self.root / "src"), "NUMBA_CACHE_DIR": str(self.scratch / "kernels")}
        return job_environment(os.environ | own | self.variables)

    def project(self, name: str, **studies: dict[str, Any]) -> Path:
        (folder := self.scratch / name).mkdir()
        (folder / "config.yaml").write_text(yaml.safe_dump({"studies": studies}))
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
