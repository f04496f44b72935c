import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from lab import assert_same_numbers

HERE = Path(__file__).parent
ISOLATED = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]

# Makes the long run outlast the queue's limit of one minute on any machine.
SLOW = """
import os, sys, time
if "symlab.pipeline.job" in sys.orig_argv:
    from symlab.engines.training import Training
    advance, FLAG = Training.advance, os.path.dirname(__file__) + "/slow"
    Training.advance = lambda self: (advance(self), time.sleep(1.5 * (self.progress > 1e7 and os.path.exists(FLAG))))
"""


def beside_a_cluster():
    """The start of a command that runs beside a one-node SLURM. The test is skipped where there can be none."""
    if missing := [
        name for name in ("unshare", "ip", "munged", "slurmctld", "slurmd", "sbatch") if not shutil.which(name)
    ]:
        pytest.skip(f"needs {', '.join(missing)}: apt-get install slurmctld slurmd slurm-client munge iproute2")
    if not find_spec("snakemake_executor_plugin_slurm"):
        pytest.skip("needs the slurm extra: pip install '.[slurm]'")
    if os.geteuid() != 0 or subprocess.run([*ISOLATED, "true"]).returncode != 0:
        pytest.skip("needs root, with the right to create namespaces")
    return [*ISOLATED, "bash", HERE / "cluster.sh"]


@pytest.mark.slurm
def test_a_preempted_cancelled_and_timed_out_run_ends_as_a_local_one(lab):
    grids = [{"d": [16, 36]}, {"d": 256, "procedure": "untied", "seeds": 1, "rate": 0.001, "max_samples": 6e8}]
    lab.configure(p=4, grids=grids, jobs={"max_minutes": 1, "checkpoint_seconds": 3600})
    local = lab.copy(lab.folder.with_name("local"))
    command = [*beside_a_cluster(), sys.executable, HERE / "scenario.py"]
    (lab.folder / "sitecustomize.py").write_text(SLOW)
    (lab.folder / "slow").touch()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(lab.folder), *sys.path])}
    done = subprocess.run(command, cwd=lab.folder, env=environment, capture_output=True, text=True, timeout=900)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert "invalid partition specified: absent" in done.stdout and "can never start" in done.stdout
    assert "Lower jobs.max_minutes" in done.stdout and done.stdout.count("left in the queue: 0") == 2
    assert "checkpoint on preemption" in done.stdout and "checkpoint on cancel" in done.stdout
    for state in ("PREEMPTED", "CANCELLED", "TIMEOUT", "COMPLETED"):
        assert f"job: {state} short 1:00" in done.stdout
    local.symlab("run")
    assert_same_numbers(lab.cube(), local.cube())
