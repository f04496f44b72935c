"""Checks stored results: every checksum, and a sample of runs computed again."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import MissingDataError
from ..kinds import load, parse_study
from ..store.files import DamagedFileError
from ..store.provenance import platform_name
from ..store.results import Results
from ..store.runs import Run, RunStore
from ..store.shards import Record, read_shard
from ..store.stamps import Stamp
from .keys import STUDY_STAGES, changed_versions

if TYPE_CHECKING:
    from ..store.cubes import Cube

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


def recompute(run: Run, inputs: list[Record] | None = None) -> Record:
    """From scratch and in memory. Its inputs are made again too, unless they are given."""
    computation = load(run.kind, "compute").start(run, inputs or [recompute(need) for need in run.needs], None)
    while not computation.done:
        computation.advance()
    state = {"progress": computation.progress, "finished": computation.finished}
    return RunStore.record(run, computation.arrays(), cpu_seconds=0, **state)


def difference_from_cube(cube: "Cube", run_hash: str) -> str | None:
    """Compute one of a cube's runs again. Return the name of a variable in which the two differ."""
    study, same_platform = parse_study(cube[""].attrs["settings"]), cube[""].attrs["platforms"] == [platform_name()]
    records = {run.budget: recompute(run) for run in study.runs() if run.hash == run_hash}
    again = load(study.kind, "cube").assemble(
        study, lambda run: records[run.budget] if run.hash == run_hash else "pending"
    )
    for group, fresh in again.items():
        if "run_hash" not in fresh or not (cells := (fresh.run_hash == run_hash).values).any():
            continue
        # Curves are padded to the longest in their cube.
        stored = cube[group].isel({axis: slice(size) for axis, size in fresh.sizes.items()})
        for name in sorted(set(fresh) - {"cpu_seconds"}):
            if not agree(fresh[name].values[cells], stored[name].values[cells], same_platform=same_platform):
                return str(name)
    return None


class Audit:
    def __init__(self, results: Results, sample: int, max_seconds: float, seed: int | None) -> None:
        self.results, self.sample, self.max_seconds = results, sample, max_seconds
        self.random = random.Random(seed)
        self.problems: list[str] = []

    def _choose(self, candidates: list) -> list:
        return self.random.sample(candidates, min(self.sample, len(candidates)))

    def _affordable(self, run: Run, cpu_seconds: float) -> bool:
        """Its inputs are made again too, and a zoo can cost more than what trains on it."""
        return cpu_seconds + sum(need.cost.seconds for need in run.needs) <= self.max_seconds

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
                affordable += [path] * self._affordable(run, record.attrs["cpu_seconds"])
        yield f"Checked the checksums of {len(paths)} shards."
        for path in self._choose(affordable):
            stored = read_shard(path)
            run = Run.from_json(stored.attrs["run"] | {"budget": max(stored.attrs["progress"], 1)})
            try:
                name = difference(stored, recompute(run))
            except MissingDataError as error:
                yield f"Not computed again: {run.label}. {error}"
                continue
            if name:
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

    def _published(self) -> Iterator[str]:
        from ..store.cubes import open_cube
        from . import publication

        cubes, affordable = {}, []
        for name in publication.manifest(self.results):
            if altered := publication.altered_files(self.results, name):
                self.problems += [f"{path} is missing or altered." for path in altered]
                continue
            cube = cubes[name] = open_cube(publication.cube_path(self.results, name))
            if changed := changed_versions(cube[""].attrs):
                yield f"Published {name} is not computed again: {', '.join(changed)} has another version now."
                continue
            runs = {run.hash: run for run in parse_study(cube[""].attrs["settings"]).runs()}
            cheap = [
                run_hash
                for group in cube.values()
                if "run_hash" in group
                for run_hash, seconds in zip(group.run_hash.values.flat, group.cpu_seconds.values.flat, strict=True)
                if run_hash in runs and self._affordable(runs[run_hash], seconds)
            ]
            # One candidate from each study, so that the largest study does not fill the sample.
            affordable += [(name, self.random.choice(cheap))] if cheap else []
        if cubes:
            yield f"Checked the checksums of {len(cubes)} published studies."
        for name, run_hash in self._choose(affordable):
            try:
                variable = difference_from_cube(cubes[name], run_hash)
            except MissingDataError as error:
                yield f"Published {name} is not computed again. {error}"
                continue
            if variable:
                self.problems.append(f"Published {name} differs in `{variable}` from run {run_hash} computed again.")
            else:
                yield f"Computed again, and agrees: run {run_hash} of published {name}"

    def run(self) -> Iterator[str]:
        """Say what has been checked, and gather what is wrong in `problems`."""
        yield from self._shards()
        yield from self._derived()
        yield from self._published()
