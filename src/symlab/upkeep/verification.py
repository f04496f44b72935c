"""Checks stored results: every checksum, and a sample of runs computed again."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import MissingDataError, UserCodeError
from ..freezing import blamed_on_user, code_in, read_archive
from ..kinds import kind_named, record_of
from ..kinds.reuse import ReusingStore
from ..pipeline.currency import Flaw, flaws_of
from ..pipeline.definitions import parse_stored, settled, stored_study
from ..pipeline.keys import STUDY_STAGES
from ..store.files import DamagedFileError, StoreError
from ..store.ownership import cube_attributes
from ..store.provenance import draws_of, kernel_in
from ..store.results import SHARD_FOLDERS, Results
from ..store.runs import Run, RunStore
from ..store.shards import Record, read_shard
from ..store.stamps import Stamp
from ..terminal import counted

if TYPE_CHECKING:
    from ..store.cubes import Cube

TOLERANCE = 1e-3
"""Relative, between platforms or kernels. With one of each, numbers must be equal."""
DECIDED_BY_ROUNDING = {"winning_direction"}
"""Not compared between platforms: once several weights have converged, they tie for the lead."""


def agree(first: np.ndarray, second: np.ndarray, *, same_platform: bool, tolerance: float = 0) -> bool:
    if first.shape != second.shape or first.dtype.kind != "f":
        return np.array_equal(first, second)
    tolerance = tolerance if same_platform else TOLERANCE
    return bool(np.allclose(first, second, rtol=tolerance, atol=tolerance / 10, equal_nan=True))


def _tolerance(records: Iterable[Record]) -> float:
    return float(max(record.attrs["tolerance"] for record in records))


def difference(first: Record, second: Record) -> str | None:
    """The name of an array in which two records of one run differ."""
    if draws_of(first.attrs["kernel"]) != draws_of(second.attrs["kernel"]):
        return None  # They are two samples of one law.
    platform = first.attrs["platform"]
    # Two runs that each moved between the same platforms need not have moved at the same step.
    same_platform = platform == second.attrs["platform"] and " + " not in platform
    # What a kernel needs in order to carry on is laid out in its own way.
    skipped = {"state"} if first.attrs["kernel"] != second.attrs["kernel"] else set()
    skipped |= set() if same_platform else DECIDED_BY_ROUNDING
    for name in (name for name in first.arrays if name not in skipped):
        if name not in second.arrays or not agree(
            first[name], second[name], same_platform=same_platform, tolerance=_tolerance([first, second])
        ):
            return name
    return None


def on_cpu(run: Run) -> Run:
    return replace(run, options={key: value for key, value in run.options.items() if key != "device"})


def recompute(run: Run, inputs: list[Record] | None = None, kernel: str | None = None) -> Record:
    """Compute a run from scratch, in memory and on the CPU. Its inputs are made again too, unless they are given.

    With the `kernel` of a stored record, it draws the random numbers that were drawn for that one.
    """
    run = on_cpu(run)
    chosen = replace(run, options=run.options | {"kernel": kernel}) if run.kind == "recovery" else run
    with blamed_on_user():
        computation = kind_named(run.kind).compute.start(
            chosen, inputs or [recompute(need) for need in run.needs], None
        )
        while not computation.done:
            computation.advance()
        return record_of(run, computation, cpu_seconds=0)


def difference_from_cube(cube: "Cube", run_hash: str) -> str | None:
    """Compute one of a cube's runs again. Return the name of a variable in which the two differ."""
    # A cube does not say which of its kernels computed which run.
    kernels = {kernel_in(each) for platform in cube[""].attrs["platforms"] for each in platform.split(" + ")}
    name = None
    for kernel in sorted({draws_of(kernel) or "" for kernel in kernels} or {""}):
        if (name := _difference_by(kernel, cube, run_hash)) is None:
            break
    return name


def _difference_by(kernel: str, cube: "Cube", run_hash: str) -> str | None:
    settings, platforms = cube[""].attrs["settings"], cube[""].attrs["platforms"]
    study = parse_stored(settings).as_collected(cube[""].attrs)
    records = {run.budget: recompute(run, kernel=kernel) for run in study.runs() if run.hash == run_hash}
    ours = {record.attrs["platform"] for record in records.values()}
    same_platform = (set(platforms), settings.get("device", "cpu")) == (ours, "cpu")
    skipped = {"cpu_seconds"} | (set() if same_platform else DECIDED_BY_ROUNDING)
    again = kind_named(study.kind).cube.assemble(
        study, lambda run: records[run.budget] if run.hash == run_hash else "pending"
    )
    for group, fresh in again.items():
        if "run_hash" not in fresh or not (cells := (fresh.run_hash == run_hash).values).any():
            continue
        # Curves are padded to the longest in their cube.
        stored = cube[group].isel({axis: slice(size) for axis, size in fresh.sizes.items()})
        for name in sorted(set(map(str, fresh)) & set(stored) - skipped):
            values = fresh[name].values[cells], stored[name].values[cells]
            if not agree(*values, same_platform=same_platform, tolerance=_tolerance(records.values())):
                return str(name)
    return None


class Audit:
    def __init__(self, results: Results, sample: int, max_seconds: float, seed: int | None) -> None:
        self.results, self.sample, self.max_seconds = results, sample, max_seconds
        self.random = random.Random(seed)
        self.problems: list[str] = []
        self._left_out: set[str] = set()

    def _choose(self, candidates: list) -> list:
        return self.random.sample(candidates, min(self.sample, len(candidates)))

    def _affordable(self, run: Run, cpu_seconds: float) -> bool:
        """Its inputs are made again too, and a zoo can cost more than what trains on it."""
        return cpu_seconds + sum(need.cost.seconds for need in run.needs) <= self.max_seconds

    def _may_run(self, run: Run) -> bool:
        stored = {f"`{frozen.name}`" for frozen in code_in(run.to_json()) if not frozen.is_trusted}
        self._left_out |= stored
        return not stored

    def _code(self) -> Iterator[str]:
        for path in self.results.stored_code():
            if not read_archive(path, path.stem):
                self.problems.append(f"{path} is altered. `symlab run` writes it again if a study needs it.")
        if self._left_out:
            names = ", ".join(sorted(self._left_out))
            yield f"Not computed again: the runs by stored code that the config does not name as it is ({names})."

    def _shards(self) -> Iterator[str]:
        affordable: list[Path] = []
        store, paths = RunStore(self.results.root), self.results.shards(*SHARD_FOLDERS)
        for path in paths:
            try:
                record = read_shard(path)
            except DamagedFileError as error:
                self.problems.append(f"{error} `symlab run` computes it again if a study needs it.")
                continue
            run = Run.from_json(record.attrs["run"])
            place = store.place_of(record.attrs, checkpoint=path.parent.name == "checkpoints")
            if path.resolve() != place.resolve():
                self.problems.append(f"{path} is in the wrong place. The run in it belongs at {place}.")
                continue
            current = path.is_relative_to(self.results.root / "runs") and kind_named(run.kind).is_current(run)
            if current and self._may_run(run) and self._affordable(run, record.attrs["cpu_seconds"]):
                affordable.append(path)
        yield f"Checked the checksums of {counted(len(paths), 'shard')}."
        for path in self._choose(affordable):
            stored = read_shard(path)
            run = Run.from_json(stored.attrs["run"] | {"budget": max(stored.attrs["progress"], 1)})
            try:
                name = difference(stored, recompute(run, kernel=stored.attrs["kernel"]))
            except MissingDataError as error:
                yield f"Not computed again: {run.label}. {error}"
                continue
            except UserCodeError as error:
                self.problems.append(f"{path} cannot be computed again: {error}")
                continue
            if name:
                self.problems.append(f"{path} differs in `{name}` from the same run computed again.")
            else:
                yield f"Computed again, and agrees: {run.label}"

    def _derived(self) -> Iterator[str]:
        studies = self.results.studies()
        if self.results.marker.exists() and not self.results.is_marked:
            self.problems.append(f"{self.results.marker} is damaged. `symlab run` writes it again.")
        for name in studies:
            try:
                store = ReusingStore(self.results.root)
                runs = settled(self.results, name, stored_study(self.results, name), store).runs()
                lacking = (run for run in runs if not any(path.is_file() for path in store.shard_paths(run)))
                if absent := sum(not store.find(run) for run in lacking):
                    yield f"{name} lacks {absent:,} of its {counted(len(runs), 'run')}. `symlab run` completes it."
            except DamagedFileError as error:
                self.problems.append(str(error))
            for stamp in (Stamp(self.results, name, stage) for stage in STUDY_STAGES):
                altered = [stamp.path] if stamp.damaged else stamp.altered_files()
                self.problems += [f"{path} is missing or altered. `symlab run` rebuilds it." for path in altered]
        for name in sorted({path.stem for path in self.results.root.glob("[!.]*.zarr")} - set(studies)):
            if "format_version" in cube_attributes(self.results.cube(name)):
                from ..store.cubes import is_whole, open_cube

                if not is_whole(self.results.cube(name), open_cube(self.results.cube(name))):
                    self.problems.append(f"{self.results.cube(name)} has lost or gained files. Copy it again.")
        yield f"Checked the cubes and figures of {counted(len(studies), 'study', 'studies')}."

    def _published(self) -> Iterator[str]:
        from ..store.cubes import open_cube
        from . import publication

        cubes, affordable, manifest = {}, [], publication.manifest(self.results)
        for path in sorted(self.results.published.glob("[!.]*.zarr.zip")):
            if path.name.removesuffix(".zarr.zip") not in manifest:
                self.problems.append(f"{path} cannot be checked: the manifest beside it does not list it.")
        for name in manifest:
            if altered := publication.altered_files(self.results, name):
                self.problems += [f"{path} is missing or altered." for path in altered]
                continue
            cube = cubes[name] = open_cube(publication.cube_path(self.results, name))
            if Flaw.OTHER_ENGINE in flaws_of(cube[""].attrs):
                yield f"Published {name} is not computed again: an engine has another version now."
                continue
            study = parse_stored(cube[""].attrs["settings"]).as_collected(cube[""].attrs)
            runs = {run.hash: run for run in study.runs()}
            cheap = [
                run_hash
                for group in cube.values()
                if "run_hash" in group
                for run_hash, seconds in zip(group.run_hash.values.flat, group.cpu_seconds.values.flat, strict=True)
                if run_hash in runs and self._may_run(runs[run_hash]) and self._affordable(runs[run_hash], seconds)
            ]
            # One candidate from each study, so that the largest study does not fill the sample.
            affordable += [(name, self.random.choice(cheap))] if cheap else []
        if cubes:
            yield f"Checked the checksums of {counted(len(cubes), 'published study', 'published studies')}."
        for name, run_hash in self._choose(affordable):
            try:
                variable = difference_from_cube(cubes[name], run_hash)
            except MissingDataError as error:
                yield f"Published {name} is not computed again. {error}"
                continue
            except UserCodeError as error:
                self.problems.append(f"Published {name} cannot be computed again: {error}")
                continue
            if variable:
                self.problems.append(f"Published {name} differs in `{variable}` from run {run_hash} computed again.")
            else:
                yield f"Computed again, and agrees: run {run_hash} of published {name}"

    def run(self) -> Iterator[str]:
        """Say what has been checked, and gather what is wrong in `problems`."""
        for check in (self._shards, self._derived, self._published, self._code):
            try:
                yield from check()
            except StoreError as error:
                self.problems.append(str(error))
