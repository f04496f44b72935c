"""What the Snakemake rules ask of the config and the store. Nothing here imports Snakemake."""

import atexit
import itertools
import os
import sys
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import SettingsError, SymlabError
from ..project import Project
from ..store.files import digest, read_json, write_bytes
from ..store.ownership import set_aside_if_edited
from ..store.results import Results
from ..terminal import err
from . import preflight
from .console import print_findings
from .currency import Standing, report_is_current
from .definitions import save_study
from .host import Host
from .jobs import Job, jobs_of
from .plan import make_plan
from .sweep import Sweep, Task

NOW = ".snakemake/symlab/now"
"""An input of every rule, rewritten at each start. It is newer than any output, and `ancient` if that is current."""


@dataclass(frozen=True)
class Setting:
    """What the rules need to know of the Snakemake that runs them. Most of it is settled only after parsing."""

    executor: Callable[[], str | None]  # its name, or None if nothing is to be executed
    is_local: Callable[[], bool]  # whether this machine trains
    placed: Callable[[str], str]  # where a path in a rule really is, since a module can have a prefix


class Rulebook:
    """Studies are looked at only once a target needs them. Nothing is written, or locked, unless it is `executing`."""

    def __init__(self, results: str, load: Callable[[], Project], chosen: list[str], setting: Setting) -> None:
        if set("{}") & set(setting.placed(results)):
            raise SettingsError(f"{results}: Snakemake reads braces as wildcards. Use `symlab run --results`.")
        self.results, self.setting, self._load, self._chosen = (
            Results(Path(setting.placed(results))),
            setting,
            load,
            chosen,
        )
        self.sweep, self.ordered, self._as_named = Sweep(self.results), False, Path(results)
        self.given_up: Collection[str] = ()
        self._decisions: dict[str, dict] = {}
        self._standings: dict[str, Standing] = {}
        self._stages: dict[str, tuple[list[Job], list[Job]]] = {}
        self._jobs: dict[str, Job] = {}
        self._held: ExitStack | None = None

    @property
    def executing(self) -> bool:
        return self.setting.executor() is not None

    def _begin(self) -> None:
        """Take the safeguards of a sweep. It is done here, since a user's Snakefile has its own `onstart`."""
        self._held, queue = ExitStack(), self.sweep.queue
        atexit.register(self.close)
        if not self.ordered:  # Otherwise `symlab run` does all this.
            self._held.enter_context(self.results.lock())
            self.sweep.clear()
            self._held.callback((host := Host()).close)
            os.environ.update(host.variables())
        if self.setting.executor() == "slurm":
            queue.intercept()
            if not self.ordered:
                self._held.callback(queue.close)
                queue.watch(err.print)

    def close(self) -> None:
        if self._held:
            self._held.close()

    def take_orders(self) -> None:
        """Follow `symlab run`, which has checked and frozen the studies, and holds the lock."""
        orders = read_json(self.sweep.folder / "orders.json")
        self._load, self.given_up, self.ordered = lambda: Project.of(orders["project"]), orders["given_up"], True
        self._decisions = orders["decisions"]

    @cached_property
    def project(self) -> Project:
        write_bytes(Path(self.setting.placed(NOW)), str(time.time_ns()).encode(), durable=False)
        return self._load()

    @cached_property
    def chosen(self) -> list[str]:
        return list(self.project.select(self._chosen))

    def standing(self, name: str) -> Standing:
        if name not in self._standings:
            study = self.project.studies[name]
            if not self.ordered:
                preflight.check(self.results, {name: study}, local=self.setting.is_local())
            if self.executing and not self._held:
                self._begin()
            if self.executing and not self.ordered:
                save_study(self.results, name, study)
            self._standings[name] = Standing(self.results, name, study, self.given_up, self._decisions.get(name))
        return self._standings[name]

    def receipt(self, job: str) -> str:
        """A job's receipt, as the rules name it."""
        return str(self._as_named / self.results.receipt(job).relative_to(self.results.root))

    def _receipts(self, jobs: list[Job], always: Collection[str] = ()) -> list[str]:
        """A job whose runs came from elsewhere has no receipt, and is left out rather than run for nothing."""
        names = (j.name for j in jobs if j.tasks or j.name in always or self.results.receipt(j.name).exists())
        return list(map(self.receipt, names))

    def receipts(self, study: str, stage: str) -> list[str]:
        """The receipts of a study's jobs that `generate` or `train`."""
        if study not in self._stages:
            self._stages[study] = generating, training = jobs_of(self.standing(study), self.project.jobs)
            for job in generating + training:
                # Studies can share a job, and each need other inputs of it.
                known = self._jobs.setdefault(job.name, job)
                known.tasks = list({run.hash + str(run.budget): run for run in known.tasks + job.tasks}.values())
                if self.executing:
                    self.sweep.freeze(job.name, self.task(job.name))
        return self._receipts(self._stages[study][stage == "train"])

    def open_round(self, study: str) -> str | None:
        """A name for the round that a study is in, if more may follow. `symlab run` drives rounds itself."""
        standing = self.standing(study)
        return digest([run.hash for run in standing.missing]) if standing.is_provisional and not self.ordered else None

    def close_round(self, study: str) -> None:
        """Look at the store again, now that the jobs of a round have ended."""
        standing = self._standings[study] = Standing(self.results, study, self.project.studies[study], self.given_up)
        for job in itertools.chain(*self._stages.pop(study, ())):
            known = self._jobs[job.name]
            known.tasks = [run for run in known.tasks if standing.store.outcome(run) == "pending"]

    def job(self, name: str) -> Job:
        if name not in self._jobs:  # Its receipt is the target.
            for study in self.chosen:
                self.receipts(study, "train")
        if name not in self._jobs:
            raise SymlabError(f"{name} is no job of {', '.join(self.chosen)}. Name its study with --config study=NAME.")
        return self._jobs[name]

    def inputs_of(self, name: str) -> list[str]:
        # A job makes any input that it lacks, so `symlab run` starts no process for cheap ones.
        before = [job for job in map(self.job, self.job(name).after) if not (job.local and self.ordered)]
        # A local job is always listed, since Snakemake reruns a job whose list of inputs has changed.
        return self._receipts(before, always=[job.name for job in before if job.local])

    def task(self, name: str) -> Task:
        return Task.of(self.job(name).tasks, self.project.jobs)

    def link_is_current(self, study: str) -> bool:
        standing, link = self.standing(study), self.results.cube(study)
        if self.executing and not link.is_symlink():  # Snakemake would delete a real folder.
            set_aside_if_edited(self.results, study)
        return "fit" not in standing.stages and link.resolve() == standing.cube.resolve()

    def report_is_current(self) -> bool:
        return not any(self.standing(name).stages for name in self.chosen) and report_is_current(self.results)

    def figures(self, study: str) -> dict[str, str]:
        """The captions of the figures by their files, which are known only while they are current."""
        standing = self.standing(study)
        plot = standing.stamps["plot"]
        return {} if standing.stages else {str(path): plot.content.captions[path.stem] for path in plot.files}

    def figure_is_current(self, study: str, file: str) -> bool:
        drawn, formats = [Path(path).name for path in self.figures(study)], self.standing(study).study.plot.formats
        if file.rpartition(".")[2] not in ("png", *formats):
            raise SymlabError(f"{study} draws no {file}: its plot.formats are {', '.join(formats)}.")
        if drawn and file not in drawn:
            raise SymlabError(f"{study} draws no {file}. Its figures are {', '.join(drawn)}.")
        return bool(drawn)

    def finish(self) -> None:
        """Print what `symlab run` would, and fail if a run did."""
        if self.ordered:
            return
        self.sweep.clear()
        plan = make_plan(self.results, {name: standing.study for name, standing in self._standings.items()})
        if plan.report_is_current and not print_findings(self.results, plan):
            sys.exit(1)

    def outdate(self, output: str) -> None:
        """An output from a machine whose clock is ahead would pass as newer than NOW."""
        file, now = (Path(self.setting.placed(path)) for path in (output, NOW))
        if self.executing and file.is_file() and file.stat().st_mtime >= now.stat().st_mtime:
            os.utime(file, (1, 1))
