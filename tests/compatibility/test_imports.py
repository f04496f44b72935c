import subprocess
import sys


def test_the_layers_load_nothing_of_the_pipeline():
    program = "import sys, symlab.nn.weight_space.magep, symlab.nn.students; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "torch" in loaded and not loaded & {"pydantic", "xarray", "symlab.store", "symlab.kinds", "symlab.pipeline"}
