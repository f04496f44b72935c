"""Runs beside the cluster. One long run is preempted, cancelled and timed out, and its config is edited meanwhile."""

import subprocess
import sys
from pathlib import Path

from lab import wait_for

from symlab.pipeline.sweep import Sweep
from symlab.store.results import Results
from symlab.store.shards import read_shard

RUN = [sys.executable, "-m", "symlab", "run", "--profile", "slurm"]
FAST = ["--", "--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]


def slurm(*command):
    return subprocess.check_output(command, text=True)


def main():
    for partition in ("absent", "short"):
        config = Path("config.yaml").read_text().replace("max_minutes: 1", "max_minutes: 5")
        Path("too long.yaml").write_text(config)
        options = ["--config", "too long.yaml", "--results", partition, "--partition", partition]
        subprocess.run([*RUN, *options, *FAST], stderr=subprocess.STDOUT, timeout=90)
        print("left in the queue:", len(slurm("squeue", "--noheader").splitlines()))

    driver = subprocess.Popen([*RUN, "--partition", "short", "--account", "project", *FAST])
    seen, sweep = set(), Sweep(Results(Path("results")))

    def jobs():
        seen.update(slurm("squeue", "--noheader", "--states=all", "--format=job: %T %P %l").splitlines())
        return "\n".join(sorted(seen))

    def saved():
        return max((read_shard(path).attrs["progress"] for path in Path().glob("results/checkpoints/*.zip")), default=0)

    def long_run_alone():
        assert driver.poll() is None, "the sweep ended too early"
        at_work = any(beat.at_work and beat.progress > 1e7 for beat in sweep.heartbeats())
        return at_work and len(slurm("squeue", "--noheader").splitlines()) == 1

    interruptions = {
        "preemption": ["sbatch", "--partition=urgent", "--ntasks=2", "--wrap=true"],
        "cancel": ["scancel", "--partition=short"],
    }
    for name, command in interruptions.items():
        wait_for(long_run_alone)
        Path("config.yaml").write_text("edited while jobs are queued")
        before = saved()
        slurm(*command)
        wait_for(lambda before=before: saved() > before, 30)  # No checkpoint is due for an hour.
        print("checkpoint on", name)
        wait_for(lambda: not any(beat.at_work for beat in sweep.heartbeats()))
    wait_for(lambda: "TIMEOUT" in jobs(), 300)
    Path("slow").unlink()
    status = driver.wait()
    print(jobs())
    return status


if __name__ == "__main__":
    sys.exit(main())
