"""What every rule runs, by way of `launch`: `python -m symlab.pipeline.job RESULTS STAGE [JOB or STUDY]`."""

import importlib
import os
import signal
import socket
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from ..errors import SymlabError
from ..freezing import blamed_on_user, run_stored_code
from ..kinds import kind_named
from ..launch import PARENT_VARIABLE, STOPPING_SIGNALS, collect_garbage_rarely
from ..store.ownership import cube_attributes, restore_link
from ..store.results import Results
from ..store.runs import Run
from ..terminal import counted
from .definitions import stored_study
from .host import serve
from .keys import STUDY_STAGES
from .sweep import Sweep
from .worker import StoppedError, Worker

TRAINING_STAGES = ("generate", "train")


def end_with_parent(number: signal.Signals) -> None:
    """Send this process a signal once its parent is gone, so that nothing works on in the results without the lock."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os.kill(os.getpid(), number)

    # The parent names itself, since it may be gone before this process has started up.
    threading.Thread(target=watch, args=[int(os.environ.pop(PARENT_VARIABLE, os.getppid()))], daemon=True).start()


def _module_of(stage: str) -> Any:
    return importlib.import_module(f"symlab.pipeline.{stage}")


def run_stage(results: Results, stage: str, name: str = "") -> None:
    """Run any stage after training."""
    if stage == "report":
        _module_of(stage).run(results)
    elif stage == "link":
        restore_link(results, name)
        if failed := cube_attributes(results.cube(name))["runs"]["failed"]:
            print(f"warning: {counted(failed, 'run')} of {name} failed. `symlab status` says why.")
    else:
        with blamed_on_user():
            _module_of(stage).run(results, name, stored_study(results, name))


def prepare(root: str, stage: str, name: str = "") -> None:
    """Import what a job needs, so that the host does it once for all such jobs."""
    results = Results(Path(root))
    if stage in TRAINING_STAGES and (task := Sweep(results).task(name)):
        for run in map(Run.from_json, task.runs[:1]):
            kind_named(run.kind).prepare(run)
    elif stage in STUDY_STAGES:
        _module_of(stage)
        _ = kind_named(results.definition(name)["kind"]).cube.assemble


def run_job(root: str, stage: str, name: str = "") -> int:
    """Run a job, and return its exit status."""
    status = 1
    try:
        results = Results(Path(root).resolve())
        run_stored_code(results.code, Sweep(results).folder / "scratch")
        if stage in TRAINING_STAGES:
            worker = Worker(Sweep(results), name)
            for number in STOPPING_SIGNALS:
                signal.signal(number, worker.on_signal)
            worker.work()
        else:
            run_stage(results, stage, name)
        status = 0
    except StoppedError:
        status = os.EX_TEMPFAIL
    except Exception as error:
        if not isinstance(error, SymlabError):
            traceback.print_exc()
        print(f"error: {error if isinstance(error, SymlabError) else repr(error)}", file=sys.stderr)
    sys.stdout.flush()
    return status


if __name__ == "__main__":
    collect_garbage_rarely()
    if sys.argv[1] == "host":
        os.environ.pop(PARENT_VARIABLE, None)
        serve(socket.socket(fileno=int(sys.argv[2])), sys.argv[3:], prepare, run_job)
        os._exit(0)
    end_with_parent(signal.SIGTERM)
    os._exit(run_job(*sys.argv[1:]))  # Unloading the libraries would add a quarter to a short job.
