import os
import subprocess
import sys

import pytest
from lab import CHECKOUT

pytestmark = pytest.mark.xdist_group("packaging")


def install(source, site):
    flags = ["--quiet", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([sys.executable, "-m", "pip", "install", "--target", site, source, *flags], check=True)
    return site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """pip builds the wheel, and installs that."""
    return install(CHECKOUT, tmp_path_factory.mktemp("site"))


def test_an_installed_symlab_runs_outside_the_checkout(lab, site):
    lab.command, lab.environment = [site / "bin/symlab"], os.environ | {"PYTHONPATH": str(site)}
    where = [sys.executable, "-c", "import symlab; print(symlab.SNAKEFILE)"]
    assert subprocess.check_output(where, env=lab.environment, text=True).startswith(str(site))
    assert os.access(site / "symlab/cluster/bin/sbatch", os.X_OK)
    lab.shell("init")
    assert "quick" in lab.shell("run", "--dry-run").stdout
    lab.shell("unpack", "figure1")
    assert "untied" in lab.shell("query", "figure1", "d=576").stdout
    lab.configure(d=16, seeds=1, engine="flow")  # It has the least to compile.
    lab.shell("run")
    assert lab.cube().status.size == 3


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="not a git checkout")
def test_an_install_from_git_has_the_same_files(site, tmp_path):
    def files(folder):
        return {path.relative_to(folder) for path in folder.glob("symlab/**/*") if "__pycache__" not in path.parts}

    assert files(install(f"git+{CHECKOUT.as_uri()}", tmp_path)) == files(site), "commit new files first"
