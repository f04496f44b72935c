"""What every rule runs: `python -m symlab.pipeline.job RESULTS STAGE [JOB or STUDY]`."""

import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

from .. import threads  # noqa: F401
from ..errors import SymlabError
from ..lazy import lazily
from ..store.ownership import cube_attributes, restore_link
from ..store.results import Results
from .definitions import stored_study
from .sweep import Sweep
from .worker import StoppedError, Worker

if TYPE_CHECKING:
    from . import collect, fit, plot, report
else:
    collect, fit, plot, report = lazily("symlab.pipeline", "collect", "fit", "plot", "report")

PARENT_VARIABLE = "SYMLAB_PARENT"


def end_with_parent(number: signal.Signals) -> None:
    """Send this process a signal once its parent is gone, so that nothing works on in the results without the lock."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os.kill(os.getpid(), number)

    # The parent names itself, since it may be gone before this process has started up.
    threading.Thread(target=watch, args=[int(os.environ.pop(PARENT_VARIABLE, os.getppid()))], daemon=True).start()


def run_stage(results: Results, stage: str, name: str = "") -> None:
    """Any stage after training."""
    if stage == "report":
        report.run(results)
    elif stage == "link":
        restore_link(results, name)
        if failed := cube_attributes(results.cube(name))["runs"]["failed"]:
            print(f"warning: {failed} runs of {name} failed. `symlab status` says why.")
    else:
        part = collect if stage == "collect" else fit if stage == "fit" else plot
        part.run(results, name, stored_study(results, name))


def main(results: Results, stage: str, name: str = "") -> None:
    end_with_parent(signal.SIGTERM)
    if stage not in ("generate", "train"):
        return run_stage(results, stage, name)
    worker = Worker(Sweep(results), name)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, worker.on_signal)
    worker.work()


if __name__ == "__main__":
    status = 1
    try:
        main(Results(Path(sys.argv[1]).resolve()), *sys.argv[2:])
        status = 0
    except StoppedError:
        status = os.EX_TEMPFAIL
    except Exception as error:
        if not isinstance(error, SymlabError):
            traceback.print_exc()
        print(f"error: {error if isinstance(error, SymlabError) else repr(error)}", file=sys.stderr)
    sys.stdout.flush()
    os._exit(status)  # Unloading the libraries would add a quarter to a short job.
