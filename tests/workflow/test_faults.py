"""Kills, damage and failures: none may lose finished work or give a wrong number."""

import os
import random
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
import xarray as xr
from lab import assert_same_numbers, wait_for

import symlab
from symlab.launch import LAUNCHER
from symlab.pipeline.sweep import Sweep
from symlab.store.cubes import open_cube, write_linked
from symlab.store.results import Results
from symlab.store.shards import read_shard

# One run of a second or more, so that a signal finds it at work.
LONG = {"p": 4, "d": 256, "procedure": "untied", "seeds": 1, "rate": 0.01, "max_samples": 3e7}


def assert_matches_simulate(cube, settings):
    unbroken = symlab.simulate(delta=0.5, **{key: value for key, value in settings.items() if key != "seeds"})
    for name in unbroken.data_vars:
        assert cube[name].squeeze().variable.equals(unbroken[name].variable), name


def at_work(lab):
    return any(beat.at_work and beat.progress for beat in Sweep(Results(lab.results)).heartbeats())


BEFORE_TRAINING = ("no job", "generate", "start of training")


def stage_of(process, lab):
    """What a sweep is doing: the stage of one of its jobs, with "train" only once a run has taken steps."""
    if at_work(lab):
        return "train"
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            words = path.read_text().split("\0")
            if LAUNCHER[-1] in words and os.getpgid(int(path.parent.name)) == process.pid:
                stage = words[words.index(LAUNCHER[-1]) + 2]
                return "start of training" if stage == "train" else stage
    return "no job"


def kill_at_random(lab, kills_in_training, settings, longest_wait):
    """Every other kill waits for training to begin. The rest land anywhere."""
    reference = lab.copy(lab.folder.with_name("unbroken"))
    for each in (reference, lab):
        each.configure(**settings, jobs={"checkpoint_seconds": 0.1})
    reference.symlab("run")
    generator, done, landed, aimed = random.Random(0), {}, Counter(), False
    while landed["train"] < kills_in_training:
        process, aimed = lab.start("run"), not aimed
        while aimed and process.poll() is None and stage_of(process, lab) in BEFORE_TRAINING:
            time.sleep(0.05)
        try:
            process.communicate(timeout=generator.uniform(0, 0.3 if aimed else longest_wait))
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGSTOP)
            landed[stage_of(process, lab)] += 1
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
        assert lab.shards().items() >= done.items()
        done = lab.shards()
        if process.returncode != -signal.SIGKILL:
            # It got to the end between kills: check it, and start again from nothing.
            assert process.returncode == 0
            assert_same_numbers(lab.cube(), reference.cube())
            lab.results.rename(lab.folder / f"finished {time.monotonic()}")
            done = {}
    lab.symlab("run")
    assert_same_numbers(lab.cube(), reference.cube())
    xr.testing.assert_equal(lab.cube(group="fit"), reference.cube(group="fit"))
    lab.symlab("verify", "--sample", 1)
    print(f"{landed.total()} random kills changed nothing: {dict(landed)}")


@pytest.mark.slow
def test_a_few_kills_change_nothing(lab):
    kill_at_random(lab, 2, {"p": 4, "d": [64, 100, 144], "procedure": "untied", "seeds": 2}, 5)


@pytest.mark.long
def test_fifty_kills_in_training_change_nothing(lab):
    kill_at_random(lab, 50, {"p": 4, "d": [144, 196, 256], "seeds": 4}, 10)


@pytest.mark.long
def test_kills_after_training_change_nothing(finished):
    expected, shards, generator = finished.cube(), finished.shards(), random.Random(0)
    shutil.rmtree(finished.results / "cubes")
    for stage in ("collect", "fit", "plot", "report"):
        process = finished.start("run")
        wait_for(lambda process=process, stage=stage: stage_of(process, finished) == stage)
        time.sleep(generator.uniform(0, 0.3))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    finished.shell("run")
    assert_same_numbers(finished.cube(), expected)
    assert finished.shards() == shards and "agrees" in finished.symlab("verify").stdout


@pytest.mark.slow
def test_signals_checkpoint_and_a_second_driver_is_refused(lab):
    lab.configure(**LONG | {"max_samples": 1e11})
    progress = 0
    for send, number in ((os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)):
        process = lab.start("run")
        wait_for(lambda: at_work(lab))
        if number == signal.SIGINT:
            assert f"Another symlab (process {process.pid}" in lab.symlab("run", status=1).stderr
            assert lab.symlab("status").stdout.split()[-6:] == ["1", "0", "1", "0", "0", "none"]
        before = lab.files("checkpoints/*.zip")
        send(process.pid, number)
        _, stderr = process.communicate()
        assert number == signal.SIGKILL or (process.returncode == 130 and "all work saved" in stderr)
        # A job whose driver was killed notices, and saves its state too.
        (checkpoint,) = wait_for(lambda before=before: dict(lab.files("checkpoints/*.zip").items() - before.items()))
        assert read_shard(checkpoint).attrs["progress"] > progress
        progress = read_shard(checkpoint).attrs["progress"]
        if number == signal.SIGINT:
            first_checkpoint, first_progress = checkpoint.read_bytes(), progress

    checkpoint.write_bytes(first_checkpoint)
    settings = LONG | {"max_samples": first_progress + 1e6}
    lab.configure(**settings)
    lab.symlab("run")
    assert_matches_simulate(lab.cube(), settings)
    assert not checkpoint.exists()


def test_two_processes_on_one_run_and_a_damaged_checkpoint(lab):
    lab.configure(**LONG, jobs={"checkpoint_seconds": 0})
    driver = lab.start("run")
    checkpoint = next(iter(wait_for(lambda: lab.files("checkpoints/*.zip"))))
    os.killpg(driver.pid, signal.SIGKILL)
    driver.communicate()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])

    (name,) = (beat.job for beat in Sweep(Results(lab.results)).heartbeats() if beat.current)
    job = ["-m", "symlab.pipeline.job", lab.results, "train", name]
    twins = [lab.start(*job, command=lab.command[:1]) for _ in range(2)]
    assert f"{checkpoint} is damaged" in "".join(twin.communicate()[1] for twin in twins)
    assert [twin.returncode for twin in twins] == [0, 0]
    assert_matches_simulate(symlab.open_study("tiny", lab.results), LONG)


def test_damage_is_named_and_repaired(finished):
    expected, (cut, flipped, lost, *_) = finished.cube(), sorted(finished.shards())
    cut.write_bytes(cut.read_bytes()[:999])
    for path in (flipped, *finished.results.glob("inputs/*/d16_r4/*seed0*")):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    lost.unlink()
    chunk = next(iter(finished.files("tiny.zarr/recovery_samples/c.*")))
    chunk.unlink()

    complaints = finished.symlab("verify", "--sample", 0, status=1).stderr
    assert all(str(path.relative_to(finished.results)) in complaints for path in (cut, flipped, chunk))
    partial = symlab.open_study("tiny", finished.results)
    assert (partial.status.sel(procedure=["tied", "untied"]) == "pending").sum() == 3
    assert partial.recovery_samples.fillna(expected.recovery_samples).equals(expected.recovery_samples)

    assert f"{flipped} is damaged" in finished.symlab("run").stderr
    assert_same_numbers(finished.cube(), expected)
    assert finished.symlab("verify").stdout.count("agrees") == 5


SABOTAGE = """
import os, sys
if "symlab.pipeline.job" in sys.orig_argv:
    from symlab.engines.training import Training
    advance = Training.advance
    def sabotaged(self):
        settings = self.recorder.settings
        if (settings.d, settings.procedure) == (36, "untied") and settings.seed < 2:
            os.kill(os.getpid(), 9) if settings.seed else 1 / 0
        advance(self)
    Training.advance = sabotaged
"""


def test_a_failing_run_and_a_crashing_run_stop_no_other(lab, finished):
    (lab.folder / "sitecustomize.py").write_text(SABOTAGE)
    lab.configure(grids=[{"d": [16, 64]}, {"d": 36, "procedure": "tied"}])
    lab.symlab("run")
    lab.configure(analyses=[])
    lab.environment = os.environ | {"PYTHONPATH": str(lab.folder)}
    complaints = lab.shell("run", status=1).stderr
    assert all(part in complaints for part in ("2 of 18 runs failed", "ZeroDivisionError", "was killed"))
    assert lab.cube().status.sel(d=36, procedure="untied").values.tolist() == ["failed", "failed", "recovered"]
    assert "pending or failed" in lab.cube(group="fit").note.sel(procedure="untied").item()
    assert lab.symlab("status").stdout.split()[-6:-1] == ["18", "16", "0", "2", "0"]
    lab.symlab("run")
    assert_same_numbers(lab.cube(), finished.cube())


@pytest.mark.slow
def test_a_full_disk_and_a_read_only_folder(lab, finished):
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    try:
        subprocess.run([*isolated, "mount -t tmpfs none /mnt"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs the right to mount a small file system in a private namespace")
    lab.configure(d=64, procedure="untied")
    run = f"{shlex.join(lab.command)} run --results small"
    script = f"""
        mkdir small; mount -t tmpfs -o size=60k none small; {run} 2> full.txt && exit 1
        mount -o remount,size=50m,ro small; {run} 2> read-only.txt && exit 1
        cp -a small results
    """
    subprocess.run([*isolated, script], cwd=lab.folder, check=True, capture_output=True)
    for name, cause in (("full", "No space left on device"), ("read-only", "Read-only file system")):
        message = (lab.folder / f"{name}.txt").read_text()
        assert f"Cannot write {lab.folder}/small/" in message and cause in message and "Traceback" not in message
    lab.configure()
    lab.symlab("run")
    assert_same_numbers(lab.cube(), finished.cube())


def test_a_reader_never_sees_half_a_cube(tmp_path):
    def version(number):
        group = xr.Dataset({name: ("x", [number] * (1 + number)) for name in "abcdef"}, attrs={"format_version": 1})
        return {"": group, "fit": group}

    def write(*numbers):
        for number in numbers:
            write_linked(results, "study", version(number))

    results, seen = Results(tmp_path), set()
    write(0)
    # In bursts, since on a busy machine a single read can outlast all the writes.
    for first in range(1, 12, 3):
        (writer := threading.Thread(target=write, args=range(first, first + 3))).start()
        writing = True
        while writing:
            cube = open_cube(results.cube("study"))
            seen.add(number := cube[""].sizes["x"] - 1)
            assert all(cube[name].equals(group) for name, group in version(number).items())
            writing = writer.is_alive()
    assert len(seen) > 1
