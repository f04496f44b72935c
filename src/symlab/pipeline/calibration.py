"""Scales forecasts by what stored runs took on this machine. It is only for showing: no job and no limit may use it.

The scale rests on up to 200 runs of the same kind in the results folder, which this platform and device computed. A run
that is forecast to take under 0.02 s is neither counted nor scaled. A recovery run counts only if today's symlab
forecasts it as it was stored.

A recovery run is scaled by the runs of its kernel if there are five, else by those of its engine, else by all. A
companion's run is scaled by those of its experiment, else by all. A user's experiment is scaled only by its own runs
with the same `seconds`. The time at worst is scaled up, but never down. The progress bar starts from the calibrated
time, and follows the sweep's own pace more and more.
"""

import os
import random
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..freezing import never_running_code
from ..kinds import kind_named
from ..store.provenance import platform_name
from ..store.results import SHARD_NAME, Results
from ..store.runs import Run
from ..store.shards import peek_attributes
from ..terminal import counted

MIN_RUNS = 5
MIN_SECONDS = 0.02
"""A run that is forecast to take less is mostly overhead, and says nothing about longer ones."""
_MAX_FOLDERS, _MAX_SHARDS = 32, 200
_OUTLIER = 3

Group = tuple[str, str, str]  # a kind, a device, and one of the names that `Kind.timed_with` gives


def _listed(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))  # noqa: PTH208 (a folder can hold too many shards to make a Path of each)
    return []


def _sample(results: Results, runs: list[Run]) -> Iterator[Path]:
    """Some shards of these runs' kinds, from their own folders first."""
    own = {results.root / folder for folder in {run.label.rpartition("/")[0] for run in runs}}
    beside = {parent / name for parent in {folder.parent for folder in own} for name in _listed(parent)}
    chance = random.Random(0)
    folders = sorted(chance.sample(sorted(beside), len(beside)), key=lambda folder: folder not in own)[:_MAX_FOLDERS]
    for folder in folders:
        names = _listed(folder)
        chosen = chance.sample(names, min(len(names), _MAX_SHARDS // len(folders)))
        yield from (folder / name for name in chosen if SHARD_NAME.fullmatch(name))


def _factor(timings: list[tuple[float, float]]) -> float:
    """The time taken over the time forecast. An outlier is cut down, since its run may have compiled the kernels."""
    most = _OUTLIER * statistics.median(took / forecast for took, forecast in timings)
    return sum(min(took, most * forecast) for took, forecast in timings) / sum(forecast for _, forecast in timings)


class Calibration:
    """Of the forecasts for some runs."""

    def __init__(self, results: Results, runs: list[Run]) -> None:
        self._runs = [run for run in runs if run.cost.seconds >= MIN_SECONDS]
        self._known_groups: dict[tuple, list[Group]] = {}
        self._timings: dict[Group, dict[Path, tuple[float, float]]] = defaultdict(dict)
        for path in _sample(results, self._runs):
            with suppress(Exception), never_running_code():  # The shard is unchecked, and may be anyone's.
                self._take(path)
        enough = {group: list(own.values()) for group, own in self._timings.items() if len(own) >= MIN_RUNS}
        self._factors = {group: _factor(timings) for group, timings in enough.items()}

    def _take(self, path: Path) -> None:
        attrs = peek_attributes(path) or {}
        run, took, platform = Run.from_json(attrs["run"]), float(attrs["cpu_seconds"]), str(attrs["platform"])
        if run.cost.seconds >= MIN_SECONDS and took > 0 and platform.startswith(platform_name()):
            for group in self._groups(run) if " + " not in platform else ():
                self._timings[group][path] = took, run.cost.seconds

    def _groups(self, run: Run) -> list[Group]:
        # Runs in one folder with one forecast differ in their seeds, and asking about each would take long.
        if (key := (run.label.rpartition("/")[0], run.device, run.cost)) not in self._known_groups:
            self._known_groups[key] = [(run.kind, run.device, name) for name in kind_named(run.kind).timed_with(run)]
        return self._known_groups[key]

    def _group(self, run: Run) -> Group | None:
        """The narrowest one with enough stored runs."""
        if not self._factors or run.cost.seconds < MIN_SECONDS:
            return None
        return next((group for group in self._groups(run) if group in self._factors), None)

    def factor(self, run: Run) -> float:
        return self._factors[group] if (group := self._group(run)) else 1.0

    def seconds(self, runs: Iterable[Run]) -> float:
        return sum(self.factor(run) * run.cost.seconds for run in runs)

    def worst_seconds(self, runs: Iterable[Run]) -> float:
        """If every run spends its budget. It is never scaled down, since stored runs may just have ended early."""
        return sum(max(self.factor(run), 1) * max(run.cost.seconds, run.worst_seconds) for run in runs)

    @property
    def basis(self) -> str:
        """A few words on what the times rest on."""
        groups = set(map(self._group, self._runs))
        if not (shards := {path for group in groups if group for path in self._timings[group]}):
            return "not calibrated to this machine"
        return f"{'partly ' if None in groups else ''}calibrated by {counted(len(shards), 'run')} on this machine"
