"""A sweep: a plan frozen as a folder of jobs. Jobs read nothing else, so editing the config cannot change them."""

import math
import uuid
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..store.files import read_json, write_json
from ..store.results import Results
from ..store.runs import Run

if TYPE_CHECKING:
    from ..config.project import Jobs
    from .plan import Plan

STAGES = ("generate", "train", "collect", "fit", "plot", "report")
MAX_RUNS_A_JOB = 1000


class Job(NamedTuple):
    stage: str
    after: list[int]
    minutes: int = 0
    megabytes: int = 0


@cache
def _jobs(folder: Path) -> list[Job]:
    return [Job(*job) for job in read_json(folder / "jobs.json")]


@dataclass(frozen=True)
class Sweep:
    folder: Path

    @property
    def results(self) -> Results:
        # Not the folder's grandparent: .work may be a link to scratch space.
        return Results(Path(read_json(self.folder / "results.json")))

    @property
    def jobs(self) -> list[Job]:
        return _jobs(self.folder)

    @property
    def stop_request(self) -> Path:
        """While this file exists, jobs save their state and end."""
        return self.folder / "stop"

    def task(self, job: int) -> Any:
        return read_json(self.folder / "tasks" / f"{job}.json")

    def receipt(self, job: int) -> str:
        return f"{self.folder}/{self.jobs[job].stage}/{job}.done"

    def log(self, job: int) -> Path:
        return self.folder / "logs" / f"{self.jobs[job].stage}-{job}.log"

    def receipts_up_to(self, stage: str) -> list[str]:
        stages = STAGES[: STAGES.index(stage) + 1]
        return [self.receipt(place) for place, job in enumerate(self.jobs) if job.stage in stages]


def batches(runs: list[Run], seconds: float, cores: int) -> list[list[Run]]:
    """Longest first. Starting a process costs a second or two, so short runs share one."""
    share = sum(run.cost.seconds for run in runs) / (3 * cores)
    target = min(seconds, max(share, 3))
    packed: list[list[Run]] = []
    filled = math.inf
    for run in sorted(runs, key=lambda run: -run.cost.seconds):
        if filled + run.cost.seconds > target or len(packed[-1]) == MAX_RUNS_A_JOB:
            packed.append([])
            filled = 0
        packed[-1].append(run)
        filled += run.cost.seconds
    return packed


def freeze(results: Results, plan: "Plan", options: "Jobs", cores: int) -> Sweep:
    folder = results.work / f"sweep-{uuid.uuid4().hex[:10]}"
    jobs: list[Job] = []
    job_of: dict[str, int] = {}

    def add(job: Job, task: dict[str, Any]) -> int:
        write_json(folder / "tasks" / f"{len(jobs)}.json", task, durable=False)
        jobs.append(job)
        return len(jobs) - 1

    def jobs_of(runs: list[Run]) -> list[int]:
        return sorted({job_of[run.hash] for run in runs if run.hash in job_of})

    for stage, runs in (("generate", plan.inputs), ("train", plan.runs)):
        for batch in batches(runs, options.batch_seconds, cores):
            seconds = sum(run.cost.seconds for run in batch)
            # Recovery times scatter, and machines differ. A job that is cut off carries on in the next.
            minutes = math.ceil(min(5 + 4 * seconds / 60, options.max_minutes))
            megabytes = math.ceil(500 + 1.5 * max(run.cost.megabytes for run in batch))
            job = Job(stage, jobs_of([need for run in batch for need in run.needs]), minutes, megabytes)
            task = {"runs": [run.to_json() for run in batch], "checkpoint_seconds": options.checkpoint_seconds}
            job_of.update(dict.fromkeys((run.hash for run in batch), add(job, task)))
    for name, part in plan.studies.items():
        after = jobs_of(part.missing)
        for stage in part.stages:
            after = [add(Job(stage, after), {"name": name, "study": part.study.definition()})]
    if not plan.empty:
        add(Job("report", [place for place, job in enumerate(jobs) if job.stage == "plot"]), {})
    write_json(folder / "results.json", str(results.root.absolute()))
    write_json(folder / "jobs.json", jobs)
    return Sweep(folder)
