"""Cuts a study's runs into labelled jobs. The jobs depend on the config alone; only their tasks depend on the store."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..kinds import kind_named
from ..project import Jobs
from ..store.files import digest
from ..store.runs import Run
from .currency import Standing

MAX_RUNS_A_JOB = 1000


@dataclass
class Job:
    name: str  # its receipt under results/receipts, without the suffix
    tasks: list[Run]  # those of its runs that are missing
    after: list[str] = field(default_factory=list)  # the jobs that make its inputs
    local: bool = False

    @property
    def priority(self) -> int:
        """Longest run first."""
        return math.ceil(1e6 * max((run.cost.seconds for run in self.tasks), default=0))


def _grouped(runs: Iterable[Run], keys: Iterable[str]) -> dict[str, list[Run]]:
    groups = defaultdict(list)
    for run, key in zip(runs, keys, strict=True):
        groups[key].append(run)
    return groups


def _seed(run: Run) -> int:
    return int(run.settings.get("seed", 0))


def _blocks(runs: list[Run], seconds: float) -> Iterator[list[Run]]:
    """Runs that differ only in seed are cut into equal blocks, which studies then share. Short ones are packed."""
    packed: list[Run] = []
    for seeds in _grouped(runs, (repr([run.settings | {"seed": 0}, run.budget]) for run in runs)).values():
        size = max(seeds[0].cost.abreast, min(int(seconds / seeds[0].cost.seconds), MAX_RUNS_A_JOB))
        if len(seeds) > size:
            yield from (seeds[first : first + size] for first in range(0, len(seeds), size))
            continue
        both = packed + seeds
        if packed and (len(both) > MAX_RUNS_A_JOB or sum(run.cost.seconds for run in both) > seconds):
            yield packed
            both = seeds
        packed = both
    if packed:
        yield packed


def _named(label: str, block: list[Run]) -> str:
    first, last = min(map(_seed, block)), max(map(_seed, block))
    return f"{label}/seeds{first}-{last}.{digest([[run.hash, run.budget] for run in block])[:10]}"


def jobs_of(standing: Standing, options: Jobs) -> tuple[list[Job], list[Job]]:
    """The jobs that generate a study's inputs, and those that train."""
    kind, runs = kind_named(standing.study.kind), standing.runs
    seconds = options.job_seconds(sum(run.cost.seconds for run in runs))
    missing = {(run.hash, run.budget) for run in standing.missing + standing.missing_inputs}
    made_by: dict[str, str] = {}

    def cut(members: list[Run], *, local: bool = False) -> list[Job]:
        jobs = []
        for group in _grouped(members, (f"{kind.job_label(run)} {run.gpus}" for run in members)).values():
            label = kind.job_label(group[0])
            for block in [group] if local else _blocks(group, seconds):
                after = sorted({made_by[need.hash] for run in block for need in run.needs})
                tasks = [run for run in block if (run.hash, run.budget) in missing]
                jobs.append(Job(label if local else _named(label, block), tasks, after, local))
                made_by.update((run.hash, jobs[-1].name) for run in block)
        return jobs

    needs = {need.hash: need for run in runs for need in run.needs}
    return cut(list(needs.values()), local=kind.cheap_inputs), cut(runs)
