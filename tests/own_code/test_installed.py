"""A user's code under a symlab that was installed from its wheel, with real processes."""

import os
import sys

import numpy as np
import pytest
from lab import CHECKOUT
from slurm.test_slurm import beside_a_cluster
from workflow.test_packaging import install

MINE = """\
from matplotlib.figure import Figure
import symlab
from tools import maths


@symlab.experiment(seconds=0.1)
def inverse(x: int, *, seed: int):
    return {"y": maths.inverse(x) + seed}


@symlab.measure
def leading(state):
    return maths.inverse(1) * abs(state.overlaps).max()


def sketch(runs):
    return Figure(figsize=(maths.inverse(4), 2))


@symlab.analysis(figures=[sketch])
def counted(runs):
    yield {"dozens": maths.inverse(1) * runs.cube.sizes["seed"]}
"""
MATHS = "def inverse(x):\n    return 12 / x\n"
PLOT = {"formats": "png", "dpi": 40}
STUDIES = {
    "sums": {"experiment": "mine.py:inverse", "x": [0, 3, 4], "seeds": 2, "plot": PLOT},
    "tiny": {"p": 3, "d": 16, "r": 2, "seeds": 2, "engine": "flow", "plot": PLOT},
}
STUDIES["tiny"] |= {"measures": "mine.py:leading", "analyses": "mine.py:counted"}

# Another job holds the node until the sweep's jobs are queued, and the user's files are gone.
QUEUED = """
blocker=$(sbatch --parsable --ntasks=2 --output=/dev/null --wrap 'sleep 600')
"$@" run --profile slurm -- --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2 &
while (( $(squeue --noheader | wc -l) < 2 )); do kill -0 $! || exit 9; sleep 0.2; done
rm -r tools && echo 'an edit' > mine.py
scancel "$blocker"
wait $!
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(CHECKOUT, tmp_path_factory.mktemp("site"))


def locally(lab, site):
    return lab.shell("run", status=1)


def under_snakemake(lab, site):
    command = [sys.executable, "-m", "snakemake", "--snakefile", site / "symlab/bundled/Snakefile"]
    return lab.shell("--cores", 2, command=command, status=1)


def on_slurm(lab, site):
    return lab.shell(*lab.command, command=[*beside_a_cluster(), "bash", "-c", QUEUED, "queued"], status=1)


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(locally, marks=pytest.mark.long),
        pytest.param(under_snakemake, marks=pytest.mark.long),
        pytest.param(on_slurm, marks=pytest.mark.slurm),
    ],
)
def test_own_code_runs_and_an_exception_fails_only_its_runs(lab, site, run):
    lab.command, lab.environment = [str(site / "bin/symlab")], os.environ | {"PYTHONPATH": str(site)}
    lab.write(studies=STUDIES)
    (lab.folder / "mine.py").write_text(MINE)
    (lab.folder / "tools").mkdir()
    (lab.folder / "tools/maths.py").write_text(MATHS)

    said = " ".join(run(lab, site).stderr.split())
    assert "sums: 2 of 6 runs failed" in said and "maths.py, line 2, in `return 12 / x`: ZeroDivisionError" in said
    np.testing.assert_equal(lab.cube("sums").y.values, [[np.nan, np.nan], [4, 5], [3, 4]])
    assert (lab.cube().curve_leading.max("point") > 6).all()
    assert lab.cube(group="counted").dozens == 24 and lab.files("figures/tiny/sketch.png")
    assert (lab.results / "report.html").exists()

    (lab.folder / "mine.py").write_text(MINE)
    (lab.folder / "tools").mkdir(exist_ok=True)
    (lab.folder / "tools/maths.py").write_text(MATHS)
    lab.write(studies=STUDIES | {"sums": STUDIES["sums"] | {"x": [3, 4]}})
    assert "\n0 new runs" in lab.shell("run", "--dry-run").stdout
