"""symlab leaves its caller's process as it found it, and its results do not depend on that process."""

import os
import shutil
import subprocess
import sys

import pytest
from lab import CHECKOUT, TINY, assert_same_numbers

import symlab
from symlab import machine
from symlab.errors import SymlabError
from symlab.store import provenance
from symlab.store.results import Results

CALLER = f"""
import os, sys
sys.path.insert(0, "elsewhere")
import matplotlib, threadpoolctl, numpy
matplotlib.rcParams["lines.linewidth"] = 9

def state():
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if "numpy" in pool["filepath"]]
    return dict(os.environ), os.getcwd(), pools, repr(matplotlib.rcParams), numpy.geterr()

before, os.chdir = state(), None
import symlab
assert symlab.__file__.startswith(os.path.abspath("elsewhere")), symlab.__file__
symlab.sweep(name="tiny", **{TINY})
symlab.open_study("tiny", group="fit")
assert state() == before

for path in __import__("pathlib").Path("elsewhere").rglob("*.py"):
    if "in median samples" in path.read_text():
        path.write_text(path.read_text().replace("in median samples", "after the edit"))
assert "after the edit" in str(symlab.sweep(name="tiny", **{TINY}).tables)
"""


@pytest.mark.slow
def test_a_sweep_disturbs_nothing_and_runs_the_code_that_its_caller_would(lab, finished):
    """The caller has its own copy of symlab, which it edits after importing it."""
    shutil.copytree(CHECKOUT / "src/symlab", lab.folder / "elsewhere/symlab")
    lab.environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "MPLBACKEND": "pdf"}
    lab.shell("-c", CALLER, command=[sys.executable])
    assert_same_numbers(lab.cube(), finished.cube())
    figure = "figures/tiny/scaling.png"
    assert (lab.results / figure).read_bytes() == (finished.results / figure).read_bytes()


def test_a_platform_names_the_compilers_target_and_not_the_host(monkeypatch):
    def name():
        for cached in (machine.compiler_target, provenance.platform_name):
            cached.cache_clear()
        return provenance.platform_name()

    usual = name()
    monkeypatch.setattr("platform.node", lambda: "another")
    assert name() == usual
    with monkeypatch.context() as patch:
        patch.setenv("NUMBA_CPU_NAME", "generic")
        assert name() != usual
    assert name() == usual


def test_without_a_compiler_simulate_says_so():
    script = "import symlab\ntry: symlab.simulate(d=8, r=2, p=3)\nexcept symlab.SymlabError as error: print(error)"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert "NUMBA_DISABLE_JIT" in subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


@pytest.mark.slow
def test_other_settings_of_the_compiler_give_the_same_run(tmp_path):
    """The three share a process, since each would compile the kernels anew."""
    script = "import symlab\nprint(symlab.simulate(d=16, r=4, p=3).recovery_samples.item())"
    settings = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CPU_NAME": "generic"}
    environment = os.environ | settings | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert float(printed) == symlab.simulate(d=16, r=4, p=3).recovery_samples


@pytest.mark.parametrize("number", [37, 38, 95], ids=["ENOLCK", "ENOSYS", "EOPNOTSUPP"])
def test_a_file_system_without_flock_still_admits_one_driver(lab, monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)
    with Results(lab.results).lock(), pytest.raises(SymlabError, match="Another symlab"):
        Results(lab.results).lock()
    Results(lab.results).lock().close()
