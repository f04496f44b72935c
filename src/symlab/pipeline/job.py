"""What every rule runs: `python -m symlab.pipeline.job SWEEP JOB`."""

import importlib
import os
import sys
from pathlib import Path

from .. import threads  # noqa: F401
from ..errors import SymlabError
from ..kinds import parse_study
from .sweep import Sweep
from .worker import StoppedError, Worker


def run_job(sweep: Sweep, job: int) -> None:
    stage = sweep.jobs[job].stage
    if stage in ("generate", "train"):
        Worker(sweep, job).work()
    elif stage == "report":
        importlib.import_module("symlab.pipeline.report").run(sweep.results)
    else:
        task = sweep.task(job)
        importlib.import_module(f"symlab.pipeline.{stage}").run(sweep.results, task["name"], parse_study(task["study"]))


if __name__ == "__main__":
    try:
        run_job(Sweep(Path(sys.argv[1])), int(sys.argv[2]))
    except StoppedError:
        sys.exit(os.EX_TEMPFAIL)
    except SymlabError as error:
        sys.exit(str(error))
