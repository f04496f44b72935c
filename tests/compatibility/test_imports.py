import subprocess
import sys


def test_the_layers_load_nothing_of_the_pipeline():
    program = "import sys, symlab.nn.weight_space.magep, symlab.nn.students; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "torch" in loaded and not loaded & {"pydantic", "xarray", "symlab.store", "symlab.kinds", "symlab.pipeline"}


def test_planning_loads_neither_numba_nor_torch():
    study = {"d": 96, "r": 8, "group": "dihedral", "p": 3, "rate": "best"}
    program = f"import sys, symlab.cli; symlab.kinds.parse_study({study}).runs(); print(*sys.modules)"
    assert not {"numba", "torch"} & set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
