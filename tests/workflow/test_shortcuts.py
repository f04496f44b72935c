"""What saves the pipeline time changes none of its answers."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from lab import TINY

from symlab.kinds import parse_study
from symlab.recovery.runs import training_run
from symlab.store.runs import RunStore

KERNEL = """
import os, sys, time
from symlab.kernels.jit import entry

@entry
def double(x):
    return 2 * x

open(f"{sys.argv[1]}.ready", "w").close()
while not (os.path.exists("a.ready") and os.path.exists("b.ready")):
    time.sleep(0.001)
double(21)
print(sum(double.stats.cache_hits.values()))
"""


@pytest.mark.parametrize("changes", [{}, {"engine": "ambient", "width": 3}, {"step_size": 0.01, "error_curve": True}])
def test_a_cell_has_the_run_that_its_own_settings_give(changes):
    study = parse_study(TINY | {"seeds": [2, 11]} | changes)
    for each in study.combinations:
        assert [study.cells[*study.position_of(each), place] for place in (0, 1)] == [
            training_run(replace(each.settings, seed=seed), each.budget, "cpu") for seed in (2, 11)
        ]


def test_a_shard_is_checked_whole_whatever_its_time_and_size(tmp_path):
    run, other = parse_study(TINY).runs()[:2]
    for each in (run, other):
        RunStore(tmp_path).save(each, RunStore.record(each, {}, progress=1, finished=True, cpu_seconds=1))
    path, others = (RunStore(tmp_path).find(each).path for each in (run, other))
    good, state = path.read_bytes(), path.stat()
    for content in (good[:-70] + bytes([good[-70] ^ 1]) + good[-69:], others.read_bytes(), b""):
        path.write_bytes(content)
        os.utime(path, ns=(state.st_atime_ns, state.st_mtime_ns))
        assert RunStore(tmp_path).outcome(run) == "pending"


def test_two_processes_compile_a_kernel_once(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, "text": True}
    both = [subprocess.Popen([sys.executable, "kernel.py", name], stdout=subprocess.PIPE, **options) for name in "ab"]
    assert sorted(process.communicate(timeout=120)[0].strip() for process in both) == ["0", "1"]
