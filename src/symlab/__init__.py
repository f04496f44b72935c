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
    from .estimates.analysis import Answer, Finding, analysis
    from .estimates.estimate import Estimate, Interval
    from .estimates.labels import named
    from .estimates.plots import Plot
    from .estimates.runs import Runs
    from .estimates.tables import Number, Table
    from .estimates.verdicts import Claim
    from .experiments.decorator import experiment
    from .laws import fit_law
    from .pictures import open_figures
    from .queries import open_runs, open_study
    from .simulation import simulate
    from .sweeping import sweep
    from .trained import load_model

__all__ = [
    "SNAKEFILE",
    "Answer",
    "Claim",
    "Estimate",
    "Finding",
    "Interval",
    "Number",
    "Plot",
    "Runs",
    "Settings",
    "SettingsError",
    "State",
    "SymlabError",
    "Table",
    "analysis",
    "experiment",
    "fit_law",
    "load_model",
    "measure",
    "named",
    "open_figures",
    "open_runs",
    "open_study",
    "simulate",
    "sweep",
]

# Imported on first use: each job of a sweep imports this package, and most need neither xarray nor torch.
_HOMES = {
    "Answer": ".estimates.analysis",
    "Finding": ".estimates.analysis",
    "analysis": ".estimates.analysis",
    "Estimate": ".estimates.estimate",
    "Interval": ".estimates.estimate",
    "named": ".estimates.labels",
    "Plot": ".estimates.plots",
    "Runs": ".estimates.runs",
    "Number": ".estimates.tables",
    "Table": ".estimates.tables",
    "Claim": ".estimates.verdicts",
    "open_figures": ".pictures",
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
