import compileall
import gc

import pytest

from symlab.launch import become_like_a_job

become_like_a_job()  # Tests compare runs in this process with those of jobs, bit for bit.

from lab import CHECKOUT, Lab  # noqa: E402

from symlab.machine import available_cores  # noqa: E402

LONGEST_FIRST = ("tests/cluster/", "tests/test_docs.py", "tests/companions/test_workflow.py", "tests/workflow/")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait on Snakemake or on a queue."""
    return available_cores() + 1


def pytest_collection_modifyitems(items):
    """The short tests come last, so that no core is left idle while another ends a long one."""
    items.sort(key=lambda item: [not item.nodeid.startswith(start) for start in LONGEST_FIRST])


def pytest_sessionstart():
    """Where Python is told to write no bytecode, each process that a test starts would compile the package anew."""
    compileall.compile_dir(CHECKOUT / "src", quiet=2)


def pytest_collection_finish():
    """Each full collection of garbage would walk through all of torch and its like."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "mon étude [1]")


@pytest.fixture(scope="session")
def _finished(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("finished") / "mon étude {1}", draws=True)
    lab.configure()
    lab.printed, lab.draws = lab.symlab("run").stdout, False
    return lab


@pytest.fixture
def finished(_finished, tmp_path):
    """A copy of a project in which the study `tiny` has been run."""
    return _finished.copy(tmp_path / "copy of it")
