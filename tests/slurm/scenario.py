"""Runs beside the cluster: starts a sweep, edits its config, and cancels a job midway."""

import subprocess
import sys
import time
from pathlib import Path

from symlab.pipeline.sweep import Sweep
from symlab.store.results import Results


def slurm(*command):
    return subprocess.check_output(command, text=True)


def main():
    command = [sys.executable, "-m", "symlab", "run", "--profile", "slurm", "--partition", "short"]
    options = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
    driver = subprocess.Popen([*command, "--", *options])

    def training():
        beats = Sweep(Results(Path("results"))).heartbeats()
        return any(beat.current and beat.progress > 1e7 for beat in beats)

    while not training():
        assert driver.poll() is None, "the sweep ended before a job could be cancelled"
        time.sleep(0.2)
    Path("config.yaml").write_text("edited while jobs are queued")
    slurm("scancel", *slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i").split())
    while not list(Path().glob("results/checkpoints/*.zip")) and driver.poll() is None:
        time.sleep(0.05)
    print("checkpoint on cancel:", driver.poll() is None)
    status = driver.wait()
    print(slurm("squeue", "--noheader", "--states=all", "--format=job: %T %P %l %m"))
    return status


if __name__ == "__main__":
    sys.exit(main())
