"""Starts one job: `python -IS launch.py RESULTS STAGE [JOB or STUDY]`.

The sweep's host runs the job if there is one on this machine, and otherwise this process becomes the job. This file
imports only the standard library, so that it starts at once.
"""

import atexit
import gc
import json
import os
import signal
import socket
import sys
from collections.abc import Mapping

HOST_VARIABLE = "SYMLAB_HOST"
"""The socket of the sweep's host."""
PARENT_VARIABLE = "SYMLAB_PARENT"
"""The process that a job must not outlive."""
PATH_VARIABLE = "SYMLAB_PATH"
"""Where the sweep's caller finds its modules."""

JOB = [sys.executable, "-m", "symlab.pipeline.job"]
LAUNCHER = [sys.executable, "-IS", __file__]
STOPPING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

# On one thread, sums are added in one order whatever the core count, so that runs agree bit for bit.
_FIXED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_FIXED |= {"CUBLAS_WORKSPACE_CONFIG": ":4096:8", "NVIDIA_TF32_OVERRIDE": "0"}
_DROPPED = ("NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK", "MPLBACKEND", "PYTHONWARNINGS", "PYTHONOPTIMIZE")


def job_environment(callers: Mapping[str, str]) -> dict[str, str]:
    """The caller's environment, less whatever would change a job's results or stop it."""
    environment = {name: value for name, value in callers.items() if name not in _DROPPED} | _FIXED
    if PATH_VARIABLE in callers:
        environment["PYTHONPATH"] = callers[PATH_VARIABLE]
    return environment


def become_like_a_job() -> None:
    """Give this process a job's environment. Call it before NumPy, Numba or torch is imported."""
    for name in _DROPPED:
        os.environ.pop(name, None)
    os.environ.update(_FIXED)


def collect_garbage_rarely() -> None:
    """Importing the libraries makes many objects and little garbage. Looking for it takes a fifth of that time."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Python would look through them all several times more as it ends.


def module_path() -> str:
    """The value of PATH_VARIABLE with which jobs can import all that this process can."""
    return os.pathsep.join(map(os.path.abspath, sys.path))


def _wait_for_host(host: socket.socket, arguments: list[str]) -> int:
    """The job's exit status. Closing this end of the socket asks the job to save its state and stop."""
    request = {"folder": os.getcwd(), "arguments": arguments}  # noqa: PTH109 (pathlib is slow to import)
    socket.send_fds(host, [json.dumps(request).encode()], [sys.stdout.fileno(), sys.stderr.fileno()])
    for number in STOPPING_SIGNALS:
        signal.signal(number, lambda *_: host.shutdown(socket.SHUT_WR))
    parent = int(os.environ.get(PARENT_VARIABLE, os.getppid()))
    host.settimeout(0.05)
    while os.getppid() == parent:
        try:
            status = host.recv(1)
        except TimeoutError:
            continue
        except ConnectionError:
            break
        return status[0] if status else 1
    return 1


def main(arguments: list[str]) -> int:
    with socket.socket(socket.AF_UNIX) as host:
        if HOST_VARIABLE in os.environ and host.connect_ex(os.environ[HOST_VARIABLE]) == 0:
            return _wait_for_host(host, arguments)
    os.execve(sys.executable, [*JOB, *arguments], job_environment(os.environ))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
