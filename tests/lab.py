"""A project folder, driven through the real command line."""

import os
import shutil
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import xarray as xr
import yaml

CHECKOUT = Path(__file__).parents[1]
TINY = {"p": 3, "d": [16, 36, 64], "delta": 0.5, "seeds": 3, "plot": {"formats": "png", "dpi": 50}}


class Lab:
    def __init__(self, folder):
        self.folder, self.results, self.printed = folder, folder / "results", ""
        self.command, self.environment = [sys.executable, "-m", "symlab"], None
        folder.mkdir(exist_ok=True)

    def copy(self, folder, *, symlinks=True):
        shutil.copytree(self.folder, folder, symlinks=symlinks, copy_function=shutil.copy)
        copy = Lab(folder)
        copy.printed = self.printed
        return copy

    def write(self, **config):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))

    def configure(self, jobs=None, **changes):
        self.write(studies={"tiny": TINY | changes}, jobs=jobs or {})

    def start(self, *arguments, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [*self.command, *map(str, arguments)]
        # As in a user's shell, which does not limit threads as the tests' own process does.
        environment = {
            key: value for key, value in (self.environment or os.environ).items() if "_NUM_THREADS" not in key
        }
        return subprocess.Popen(command, cwd=self.folder, env=environment, start_new_session=True, **streams, **options)

    def symlab(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=600)
        assert process.returncode == status, stdout + stderr
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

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
