"""At each write, rename, link and unlink of a command in turn: die there, or find the disk full from there on."""

import errno
import os
import random
import shutil
import sys
import traceback
from collections import Counter
from contextlib import suppress
from unittest import mock

import pytest
import xarray as xr
from lab import TINY, Lab
from matplotlib.figure import Figure

import symlab

STUDY = TINY | {"d": 16, "procedure": "tied", "seeds": 1, "max_samples": 3, "fit": {"resamples": 100}}
OPERATIONS = {
    "open": "write",
    "os.truncate": "write",
    "os.rename": "rename",
    "os.symlink": "link",
    "os.remove": "unlink",
}
COMMANDS = {
    "first run": ["run", "tiny"],
    "run": ["run", "tiny"],
    "merge": ["merge", "elsewhere"],
    "gc": ["gc", "--forget", "other", "--delete"],
    "publish": ["publish", "tiny"],
    "refit": ["publish", "--refit"],
    "export": ["export", "tiny", "out.csv", "--overwrite"],
}
DIED = 77


def configure(lab, **changes):
    lab.write(studies={"tiny": STUDY | changes}, jobs={"checkpoint_seconds": 0})


def prepare(lab, name):
    """Wherever it can, the command has something older to replace."""
    configure(lab)
    if name == "first run":
        return
    lab.symlab("run")
    if name in ("publish", "refit", "export"):
        lab.symlab(*COMMANDS["export" if name == "export" else "publish"])
    if name in ("merge", "gc"):
        lab.write(studies={"other": STUDY | {"seeds": 2}})
        lab.symlab("run", *(["--results", "elsewhere"] if name == "merge" else []))
        return configure(lab)
    configure(lab, seeds=2, fit={"resamples": 200})
    lab.symlab("run")
    if name in ("run", "refit"):
        configure(lab, seeds=3 if name == "run" else 1, plot=STUDY["plot"] | {"dpi": 40})


def in_a_child(lab, command, point=None, fault=None):
    """Return the exit status, and the operations up to the fault."""
    listing, busy, count = lab.folder.with_suffix(".operations"), [], 0
    log = os.open(listing, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)

    def hook(event, arguments):
        nonlocal count
        if busy or event not in OPERATIONS or (event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            return
        path = arguments[event in ("os.rename", "os.symlink")]
        if event != "os.truncate" and not (lab.folder / os.fspath(path)).is_relative_to(lab.folder):
            return
        count += 1
        if point is None or count <= point:
            os.write(log, f"{OPERATIONS[event]} {path}\n".encode())
        if count == point and event == "open":
            busy.append(True)
            os.write(os.open(path, arguments[2], 0o644), b"torn")
            busy.clear()
        if count == point and fault == "die":
            os._exit(DIED)
        if count == point or (point and count > point and event in ("open", "os.symlink")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), os.fspath(path) if event == "open" else None)

    if not (child := os.fork()):
        try:
            sys.addaudithook(hook)
            done = lab.symlab(*command, status=mock.ANY)
            assert not done.returncode or "No space left on device" in done.stderr, done.stderr
            os._exit(done.returncode)
        except BaseException:
            traceback.print_exc()
        os._exit(99)
    os.close(log)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), listing.read_text().splitlines()


def bits(lab):
    """All that a user is given. Cube versions have random names, and what an interruption leaves is gc's to remove."""
    folders = ("runs", "inputs", "figures", "published", "tiny.zarr", "other.zarr")
    patterns = ["results/report.html", "results/cubes/*/study.json", "out*"]
    patterns += [f"results/{folder}/**/[!.]*" for folder in folders]
    paths = (path for pattern in patterns for path in lab.folder.glob(pattern) if path.is_file())
    return {path.relative_to(lab.folder).as_posix(): path.read_bytes() for path in paths}


def cube_of(lab):
    with suppress(symlab.SymlabError):
        return symlab.open_study("tiny", lab.results).drop_attrs()


def under(files, prefix):
    return {name: content for name, content in files.items() if name.startswith(prefix)}


class Scenario:
    def __init__(self, folder, name):
        self.command, self.start = COMMANDS[name], Lab(folder / "start")
        prepare(self.start, name)
        end = self.start.copy(folder / "end")
        status, self.operations = in_a_child(end, self.command)
        assert status == 0
        (self.old, self.old_cube), (self.new, self.new_cube) = ((bits(x), cube_of(x)) for x in (self.start, end))
        assert self.old != self.new

    def check(self, point, fault):
        lab = self.start.copy(self.start.folder.with_name("trial"))
        status, reached = in_a_child(lab, self.command, point, fault)
        try:
            assert len(reached) == point and status in ([DIED] if fault == "die" else [0, 1])
            between, shards = bits(lab), lab.shards()
            kept = under(self.old, "results/runs").items() & self.new.items()
            assert kept <= between.items(), "a finished run was lost"
            assert all(content in (self.old.get(n), self.new.get(n)) for n, content in between.items()), "half a file"
            cubes = [under(files, "results/tiny.zarr") for files in (between, self.old, self.new)]
            assert cubes[0] in cubes[1:], "half a cube"
            if (seen := cube_of(lab)) is None or self.old_cube is None or not seen.equals(self.old_cube):
                self.check_is_new(seen)
            if status or between != self.new:
                assert status, "it failed, and said nothing"
                done = lab.symlab(*self.command, status=mock.ANY)
                assert not done.returncode or (between == self.new and "no study 'other'" in done.stderr), done.stderr
            assert bits(lab) == self.new
            assert {shard for shard in shards.items() if shard[0].exists()} <= lab.shards().items(), "computed twice"
            lab.symlab("verify", "--sample", 0)
        except Exception as error:
            error.add_note(f"{fault} at point {point}: {reached[-1]}")
            raise
        finally:
            shutil.rmtree(lab.folder)

    def check_is_new(self, seen):
        """While runs are missing, `open_study` gives the new cube with those marked as pending."""
        if seen is None:
            assert self.old_cube is None
        elif (pending := seen.status == "pending").any():
            xr.testing.assert_equal(seen.recovery_samples, self.new_cube.recovery_samples.where(~pending))
        else:
            xr.testing.assert_equal(seen, self.new_cube)


@pytest.fixture(autouse=True)
def _quick_and_repeatable(monkeypatch):
    def draw(study, cube):
        (figure := Figure(figsize=(1, 1))).set_facecolor(str(1 / cube[""].sizes["seed"]))
        yield "quick", figure, "It takes no time to draw, and differs between the cubes."

    monkeypatch.setattr("symlab.pipeline.plot.drawings", draw)
    monkeypatch.setattr("time.process_time", lambda: 0.0)
    monkeypatch.setattr("symlab.pipeline.worker.BEAT_SECONDS", 1e9)
    monkeypatch.setattr("symlab.store.lock.RENEWAL_SECONDS", 1e6)


@pytest.mark.parametrize("name", ["run", "merge", "gc", "publish", "export"])
def test_a_sample_of_crash_points(tmp_path, name):
    scenario = Scenario(tmp_path, name)
    points = random.Random(0).sample(range(1, len(scenario.operations) + 1), 2)
    for point, fault in zip(points, ("die", "full"), strict=True):
        scenario.check(point, fault)


def test_a_write_in_place_is_caught(tmp_path, monkeypatch):
    def in_place(files, **_):
        for path, content in files.items():
            path.write_bytes(content)

    monkeypatch.setattr("symlab.cli.export.write_all", in_place)
    scenario = Scenario(tmp_path, "export")
    with pytest.raises(AssertionError, match="half a file"):
        scenario.check(len(scenario.operations), "die")


@pytest.mark.long
@pytest.mark.parametrize("fault", ["die", "full"])
@pytest.mark.parametrize("name", COMMANDS)
def test_every_crash_point(tmp_path, name, fault):
    scenario = Scenario(tmp_path, name)
    # The files inside a new cube are covered by "run".
    points = [(n, text) for n, text in enumerate(scenario.operations, 1) if name != "first run" or ".zarr/" not in text]
    for point, _ in points:
        scenario.check(point, fault)
    kinds = Counter(text.split()[0] for _, text in points)
    print(f"{name}, {fault}: survived all {kinds.total()} crash points: {dict(kinds)}")
