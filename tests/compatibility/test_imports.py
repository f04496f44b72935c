import importlib
import subprocess
import sys

import pytest

from symlab import _moved
from symlab.kinds import parse_study
from symlab.kinds.recovery.runs import settings_of
from symlab.store.runs import RunStore


@pytest.mark.parametrize(("old", "new"), _moved.MODULES.items())
def test_an_old_path_gives_the_same_module(old, new):
    assert importlib.import_module(f"symlab.{old}") is importlib.import_module(f"symlab.{new}")


def test_old_names_are_found_and_others_are_not():
    for module, names in _moved.NAMES.items():
        home = importlib.import_module(f"symlab.{module}")
        assert all(getattr(home, name) for name in names) and not hasattr(home, "no_such_name")


def test_old_attributes_agree_with_what_replaced_them(tmp_path):
    (run,) = parse_study({"p": 3, "d": 16, "r": 4, "procedure": "tied", "seeds": 1}).runs()
    settings, store = settings_of(run.settings), RunStore(tmp_path)
    assert (settings.predicted_seconds(run.budget), settings.predicted_megabytes) == run.cost[:2]
    assert settings.seconds_per_sample > 0 and store.checkpoint_path(run) in store.paths(run)


def test_the_layers_load_nothing_of_the_pipeline():
    program = "import sys, symlab.nn.weight_space.magep, symlab.nn.cyclic; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "torch" in loaded and not loaded & {"pydantic", "xarray", "symlab.store", "symlab.kinds", "symlab.pipeline"}
