"""Checks stored results: every checksum, and a sample of runs computed again."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..kinds import load
from ..store.files import DamagedFileError
from ..store.results import Results
from ..store.runs import Run, RunStore
from ..store.shards import Record, read_shard
from ..store.stamps import Stamp
from .keys import STUDY_STAGES

TOLERANCE = 1e-3
"""Relative, between platforms. On one platform, numbers must be equal."""


def agree(first: np.ndarray, second: np.ndarray, *, same_platform: bool) -> bool:
    if first.shape != second.shape or first.dtype.kind != "f":
        return np.array_equal(first, second)
    tolerance = 0 if same_platform else TOLERANCE
    return bool(np.allclose(first, second, rtol=tolerance, atol=tolerance / 10, equal_nan=True))


def difference(first: Record, second: Record) -> str | None:
    """The name of an array in which two records of one run differ."""
    same_platform = first.attrs["platform"] == second.attrs["platform"]
    for name in first.arrays:
        if name not in second.arrays or not agree(first[name], second[name], same_platform=same_platform):
            return name
    return None


def recompute(run: Run) -> Record:
    """From scratch, inputs included, and in memory."""
    computation = load(run.kind, "compute").start(run, [recompute(need) for need in run.needs], None)
    while not computation.done:
        computation.advance()
    state = {"progress": computation.progress, "finished": computation.finished}
    return RunStore.record(run, computation.arrays(), cpu_seconds=0, **state)


class Audit:
    def __init__(self, results: Results, sample: int, max_seconds: float, seed: int | None) -> None:
        self.results, self.sample, self.max_seconds = results, sample, max_seconds
        self.random = random.Random(seed)
        self.problems: list[str] = []

    def _choose(self, candidates: list) -> list:
        return self.random.sample(candidates, min(self.sample, len(candidates)))

    def _shards(self) -> Iterator[str]:
        affordable: list[Path] = []
        paths = self.results.shards("inputs", "runs", "checkpoints")
        for path in paths:
            try:
                record = read_shard(path)
            except DamagedFileError as error:
                self.problems.append(f"{error} `symlab run` computes it again if a study needs it.")
                continue
            run = Run.from_json(record.attrs["run"])
            if run.hash not in path.name:
                self.problems.append(f"{path} holds another run, {run.hash}. Delete it.")
            elif path.is_relative_to(self.results.root / "runs") and load(run.kind, "settings").is_current(run):
                affordable += [path] * (record.attrs["cpu_seconds"] <= self.max_seconds)
        yield f"Checked the checksums of {len(paths)} shards."
        for path in self._choose(affordable):
            stored = read_shard(path)
            run = Run.from_json(stored.attrs["run"] | {"budget": max(stored.attrs["progress"], 1)})
            if name := difference(stored, recompute(run)):
                self.problems.append(f"{path} differs in `{name}` from the same run computed again.")
            else:
                yield f"Computed again, and agrees: {run.label}"

    def _derived(self) -> Iterator[str]:
        studies = self.results.studies()
        for stamp in (Stamp(self.results, name, stage) for name in studies for stage in STUDY_STAGES):
            self.problems += [
                f"{path} is missing or altered. `symlab run` rebuilds it." for path in stamp.altered_files()
            ]
        yield f"Checked the cubes and figures of {len(studies)} studies."

    def run(self) -> Iterator[str]:
        """Say what has been checked, and gather what is wrong in `problems`."""
        yield from self._shards()
        yield from self._derived()
