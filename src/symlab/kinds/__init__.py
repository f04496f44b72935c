"""Kinds of study. Each is a subpackage with five modules, which the pipeline imports only in the stage that needs them:

settings   `Study`, a subclass of the one here; `VERSIONS`, one for each way to compute a run; and `is_current(run)`
compute    `start(run, inputs, saved) -> Computation`, for runs and for what the generate stage makes
cube       `assemble(study, outcome_of) -> Cube`, and `describe(record) -> rows` for the table of all runs
analysis   `analyse(study, cube) -> Findings`
figures    `draw(study, cube) -> Iterator[Drawing]`
"""

import importlib
import pkgutil
import tokenize
from pathlib import Path
from typing import Any, Protocol

from ..config.sections import Section, setting
from ..config.values import BadValueError, choice, listed, number, text, whole
from ..errors import SettingsError
from ..store.runs import Run, RunStore
from ..store.shards import Record


class Computation(Protocol):
    """A run in progress. It must end the same wherever it is saved and started again."""

    progress: float
    """How much of its budget is spent."""

    @property
    def finished(self) -> bool:
        """Whether a larger budget would change nothing."""

    @property
    def done(self) -> bool:
        """Whether it has finished or spent its budget."""

    def advance(self) -> None:
        """Work for a fraction of a second."""

    def arrays(self) -> dict:
        """Its results so far and all that it needs to carry on, as {name: (axes, array)}."""


def record_of(run: Run, computation: Computation, **provenance: Any) -> Record:
    """A computation may have a `tolerance`: how far, relatively, another sound way to compute it can differ."""
    state: dict[str, Any] = {"progress": computation.progress, "finished": computation.finished}
    tolerance = getattr(computation, "tolerance", 0)
    return RunStore.record(run, computation.arrays(), tolerance=tolerance, **state, **provenance)


class Finished:
    """A computation so short that it is done in one go, before this is made."""

    progress, finished, done = 0.0, True, True

    def __init__(self, arrays: dict) -> None:
        self._arrays = arrays

    def advance(self) -> None:
        """Nothing is left to do."""

    def arrays(self) -> dict:
        return self._arrays


class FitOptions(Section):
    resamples: int = setting(2000, whole(100, 100_000), "Bootstrap resamples.")
    confidence: float = setting(0.95, number(0, 1, strict=True), "The level of every interval.")


def _scripts(value: Any) -> dict[str, str]:
    """Each script's source by its name. The source is the setting, so an edit redraws, and a job has a frozen copy."""
    if isinstance(value, dict):
        return value
    sources = {}
    for name in listed(text)(value):
        try:
            with tokenize.open(name) as file:
                source = file.read()
            compile(source, name, "exec")
        except (OSError, SyntaxError, ValueError) as error:
            raise BadValueError(name, f"{error}. Name a Python file, relative to the config file.") from None
        if Path(name).stem in sources:
            raise BadValueError(name, "two scripts have this name, and so would their figures. Rename one.")
        sources[Path(name).stem] = source
    return sources


class PlotOptions(Section):
    formats: list[str] = setting(
        ["pdf", "png"], listed(choice("png", "pdf", "svg")), "File formats. PNG is always made."
    )
    dpi: int = setting(200, whole(30, 1200), "The resolution of PNG files.")
    width: float = setting(5.5, number(2, 20), "The width of one panel, in inches.")
    font_scale: float = setting(1.0, number(0.3, 4), "The size of all text, relative to the default.")
    title: str | None = setting(None, text, "A title above each figure.")
    scripts: dict[str, str] = setting({}, _scripts, "Python files that draw [figures of your own](guide.md).")


class Study(Section):
    """What every kind of study has. `fit` and `plot` are read only by the stages of those names."""

    kind: str = setting("recovery", lambda value: choice(*kind_names())(value), "The kind of study.")
    description: str = setting("", lambda value: text(value or ""), "A sentence for the report.")
    fit: FitOptions = setting(FitOptions(), lambda value: value, "Options of the analysis. They never retrain.")
    plot: PlotOptions = setting(PlotOptions(), lambda value: value, "Options of the figures. They only redraw.")

    def runs(self) -> list[Run]:
        """Every run that the study asks for, each once."""
        raise NotImplementedError

    def check_machine(self) -> None:
        """Refuse the study if this machine lacks something that it needs."""

    def check_data(self) -> None:
        """Refuse the study if data that it needs is not installed. Unlike `check_machine`, this holds for a cluster."""

    def warnings(self) -> list[str]:
        """What the user should know before any work starts."""
        return []

    def analysis_megabytes(self) -> float:
        """Roughly, the most memory that collecting, fitting or drawing takes. A figure has up to twelve panels."""
        return 600 + 8e-6 * 6 * (self.plot.width * self.plot.dpi) ** 2

    def definition(self, *without: str) -> dict[str, Any]:
        """The validated settings with their defaults, in a form that `parse_study` reads back."""
        return self.model_dump(mode="json", exclude=set(without), exclude_none=True)


def kind_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]


def module_name(kind: str, part: str) -> str:
    return f"{__name__}.{kind}.{part}"


def load(kind: str, part: str) -> Any:
    return importlib.import_module(module_name(kind, part))


def parse_study(data: Any, where: str = "") -> Study:
    keys = {str(key).lower(): value for key, value in data.items()} if isinstance(data, dict) else {}
    try:
        kind = choice(*kind_names())(keys.get("kind", "recovery"))
    except BadValueError as error:
        raise SettingsError(f"{where}.kind = {error.value}: {error}") from None
    study: Study = load(kind, "settings").Study.parse(data, where)
    return study
