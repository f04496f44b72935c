"""A sweep's host: one process that imports the libraries once, and forks a copy of itself for each local job.

Importing takes far longer than a small job. A copy is a process of its own, so a job's crash takes no other with it.

The host has a fixed environment, with one thread, so nothing that the caller has set can reach a result. While no job
waits for it, it imports the libraries of the later stages. Jobs that need a kernel which is not yet compiled take
turns, so only the first compiles it.
"""

import gc
import importlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import chdir, suppress
from pathlib import Path

from .. import loaded
from ..launch import HOST_VARIABLE, JOB, PATH_VARIABLE, job_environment, module_path


class Host:
    """The driver's side. The host starts when its address is first asked for, and ends with the driver."""

    def __init__(self, ahead: Sequence[str] = ()) -> None:
        """While no job waits for it, the host imports the modules `ahead`, one by one."""
        self._ahead = ahead
        self._process: subprocess.Popen | None = None
        self._variables = {PATH_VARIABLE: module_path()}

    def variables(self) -> dict[str, str]:
        """The environment variables that lead a job to this host."""
        if self._process is None:
            with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:  # Without a host, jobs start alone.
                address = str(Path(tempfile.mkdtemp(prefix="symlab-"), "host"))  # Only this user can reach it.
                listener.bind(address)
                listener.listen(socket.SOMAXCONN)
                self._process = subprocess.Popen(
                    [*JOB, "host", str(listener.fileno()), *self._ahead],
                    cwd=Path(address).parent,
                    env=job_environment(os.environ | self._variables),
                    pass_fds=[listener.fileno()],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                self._variables[HOST_VARIABLE] = address
        return self._variables

    def close(self) -> None:
        if self._process:
            self._process.communicate()
        self._process = None


def _run_forked(connection: socket.socket, streams: list[int], request: dict, job: Callable[..., int]) -> int:
    def stop_with_launcher() -> None:
        with suppress(OSError):
            connection.recv(1)
        os.kill(os.getpid(), signal.SIGTERM)

    for number in (signal.SIGINT, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    os.chdir(request["folder"])
    for given, own in zip(streams, (sys.stdout, sys.stderr), strict=True):
        os.dup2(given, own.fileno())
    threading.Thread(target=stop_with_launcher, daemon=True).start()
    if loaded.edited_files():  # What the host has imported is out of date.
        return min(abs(subprocess.call([*JOB, *request["arguments"]])), 255)
    return job(*request["arguments"])


def serve(listener: socket.socket, ahead: list[str], prepare: Callable[..., None], job: Callable[..., int]) -> None:
    """Run each job that a launcher asks for, until the driver closes this process's standard input."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the driver decides.
    signal.signal(signal.SIGCHLD, _reap)
    while sys.stdin not in (ready := select.select([listener, sys.stdin], [], [], 0 if ahead else None)[0]):
        if not ready:
            with suppress(Exception):  # The job that needs it meets the same error.
                importlib.import_module(ahead.pop(0))
            continue
        connection, _ = listener.accept()
        message, streams, *_ = socket.recv_fds(connection, 2**16, 2)
        if message:
            request = json.loads(message)
            with suppress(Exception), chdir(request["folder"]):  # The job meets the same error, and reports it.
                prepare(*request["arguments"])
            gc.freeze()  # Otherwise each copy would walk through the libraries, and so copy their memory.
            if not os.fork():
                try:
                    listener.close()
                    connection.send(bytes([_run_forked(connection, streams, request, job)]))
                finally:
                    os._exit(0)
        for descriptor in (connection.detach(), *streams):
            os.close(descriptor)
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
