import os
import subprocess
import sys

import pytest
from lab import CHECKOUT


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_symlab_runs_outside_the_checkout(lab, tmp_path, source):
    def pip(*arguments):
        subprocess.run([sys.executable, "-m", "pip", *arguments, "-q", "--no-deps", "--no-build-isolation"], check=True)

    if source == "wheel":
        pip("wheel", "--wheel-dir", tmp_path, CHECKOUT)
    elif not (CHECKOUT / ".git").exists():
        pytest.skip("not a git checkout")
    site = tmp_path / "site"
    pip("install", "--target", site, next(tmp_path.glob("*.whl"), f"git+{CHECKOUT.as_uri()}"))

    lab.command, lab.environment = [site / "bin/symlab"], os.environ | {"PYTHONPATH": str(site)}
    where = [sys.executable, "-c", "from symlab.pipeline.bundle import SNAKEFILE; print(SNAKEFILE)"]
    assert subprocess.check_output(where, env=lab.environment, text=True).startswith(str(site))
    lab.symlab("init")
    assert "quick" in lab.symlab("run", "--dry-run").stdout
    lab.symlab("unpack", "figure1")
    assert "untied" in lab.symlab("query", "figure1", "d=576").stdout
    lab.configure(d=16, seeds=1)
    lab.symlab("run")
    assert lab.cube().status.size == 3
