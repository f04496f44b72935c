"""A project folder, driven through the command line."""

import contextlib
import io
import logging
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import xarray as xr
import yaml
from PIL import Image

from symlab import cli
from symlab.pipeline.executors import Directly
from symlab.pipeline.job import run_stage
from symlab.pipeline.worker import Worker

CHECKOUT = Path(__file__).parents[1]
TINY = {"p": 3, "d": [16, 36, 64], "delta": 0.5, "seeds": 3, "plot": {"formats": "png", "dpi": 50}}


class InProcess(Directly):
    """Takes Snakemake's place where that is not the subject: most of a tiny sweep's time goes to starting processes."""

    def run_all(self, sweep, stage, names, tick):
        for name in names:
            if stage == "train":
                Worker(sweep, name).work()
            else:
                run_stage(sweep.results, stage, name)
        return True


def blank_figure(study, cube):
    """Takes the place of a study's figures where they are not the subject."""
    Image.new("RGB", (8, 8)).save(image := io.BytesIO(), "png")
    yield "blank", "", dict.fromkeys({"png", *study.plot.formats}, image.getvalue())


class Lab:
    def __init__(self, folder, *, draws=False):
        """Unless it `draws`, the commands that it runs in this process give each study one blank figure."""
        self.folder, self.results, self.printed, self.draws = folder, folder / "results", "", draws
        self.command, self.environment = [sys.executable, "-m", "symlab"], None
        folder.mkdir(exist_ok=True)

    def copy(self, folder, *, symlinks=True):
        shutil.copytree(self.folder, folder, symlinks=symlinks, copy_function=shutil.copy)
        copy = Lab(folder, draws=self.draws)
        copy.printed = self.printed
        return copy

    def write(self, **config):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))

    def configure(self, jobs=None, **changes):
        self.write(studies={"tiny": TINY | changes}, jobs=jobs or {})

    def start(self, *arguments, command=None, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [*(command or self.command), *map(str, arguments)]
        # As in a user's shell, which does not limit threads as the tests' own process does.
        environment = {
            key: value for key, value in (self.environment or os.environ).items() if "_NUM_THREADS" not in key
        }
        return subprocess.Popen(command, cwd=self.folder, env=environment, start_new_session=True, **streams, **options)

    def shell(self, *arguments, status=0, seconds=600, **options):
        """The command in a process of its own, and so `run` through the real Snakemake."""
        process = self.start(*arguments, **options)
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        assert process.returncode == status, stdout + stderr
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def snakemake(self, *arguments, status=0):
        """With the folder's own Snakefile, or else symlab's."""
        snakefile = [] if (self.folder / "Snakefile").exists() else ["--snakefile", CHECKOUT / "Snakefile"]
        return self.shell(*arguments, command=[sys.executable, "-m", "snakemake", *snakefile], status=status)

    def symlab(self, *arguments, status=0):
        """The command in this process."""
        stdout, stderr, code = io.StringIO(), io.StringIO(), None
        with (
            contextlib.chdir(self.folder),
            contextlib.redirect_stdout(stdout),
            contextlib.redirect_stderr(stderr),
            mock.patch("sys.argv", ["symlab", *map(str, arguments)]),
            mock.patch.object(logging.root, "handlers", []),
            mock.patch("symlab.cli.run.ThroughSnakemake", lambda jobs, cores, *_: InProcess(jobs, cores)),
            contextlib.nullcontext() if self.draws else mock.patch("symlab.pipeline.plot._pictures", blank_figure),
        ):
            try:
                cli.main()
            except SystemExit as stop:
                code = stop.code
        assert code == status, stdout.getvalue() + stderr.getvalue()
        return subprocess.CompletedProcess(arguments, code, stdout.getvalue(), stderr.getvalue())

    def cube(self, study="tiny", group=None):
        return xr.open_zarr(self.results / f"{study}.zarr", group=group).load()

    def files(self, pattern):
        """Each file with a token that changes when it is written again."""
        paths = (path for path in self.results.glob(pattern) if path.is_file())
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}

    def shards(self):
        return self.files("runs/**/*.zarr.zip")


def assert_same_numbers(first, second):
    xr.testing.assert_equal(first.drop_vars("cpu_seconds"), second.drop_vars("cpu_seconds"))


def blocks(page, language, section=None):
    """The examples on a page of the docs, or under one of its `##` headings."""
    text = (CHECKOUT / "docs" / page).read_text(encoding="utf-8")
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def write_mnist(folder, count):
    """Random images in MNIST's format. Returns them, and their labels."""
    generator = np.random.default_rng(0)
    images, labels = (
        generator.integers(256, size=(count, 28, 28), dtype=np.uint8),
        np.arange(count, dtype=np.uint8) % 10,
    )
    folder.mkdir()
    (folder / "train-images-idx3-ubyte").write_bytes(struct.pack(">4I", 2051, count, 28, 28) + images.tobytes())
    (folder / "train-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, count) + labels.tobytes())
    return images, labels
