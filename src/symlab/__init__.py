"""What does symmetry buy a learner?"""

import importlib
from typing import TYPE_CHECKING, Any

from . import loaded  # noqa: F401 (first, so that it sees every file as it was before any is imported)
from .errors import SettingsError, SymlabError

if TYPE_CHECKING:
    from .bundle import SNAKEFILE
    from .engines.measures import measure
    from .engines.settings import Settings
    from .engines.state import State
    from .experiments.decorator import experiment
    from .laws import fit_law
    from .queries import open_runs, open_study
    from .simulation import simulate
    from .sweeping import sweep
    from .trained import load_model

__all__ = [
    "SNAKEFILE",
    "Settings",
    "SettingsError",
    "State",
    "SymlabError",
    "experiment",
    "fit_law",
    "load_model",
    "measure",
    "open_runs",
    "open_study",
    "simulate",
    "sweep",
]

# Imported on first use: each job of a sweep imports this package, and most need neither xarray nor torch.
_HOMES = {
    "SNAKEFILE": ".bundle",
    "Settings": ".engines.settings",
    "State": ".engines.state",
    "experiment": ".experiments.decorator",
    "fit_law": ".laws",
    "load_model": ".trained",
    "measure": ".engines.measures",
    "open_runs": ".queries",
    "open_study": ".queries",
    "simulate": ".simulation",
    "sweep": ".sweeping",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'symlab' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
