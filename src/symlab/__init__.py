"""What does symmetry buy a learner?"""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import SettingsError, SymlabError

if TYPE_CHECKING:
    from .queries import open_runs, open_study
    from .simulation import simulate

__all__ = ["SettingsError", "SymlabError", "open_runs", "open_study", "simulate"]

# Imported on first use: each job of a sweep imports this package, and most need neither xarray nor torch.
_HOMES = {"simulate": ".simulation", "open_study": ".queries", "open_runs": ".queries"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'symlab' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
