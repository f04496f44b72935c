"""The settings that every kind of study has."""

import tokenize
from pathlib import Path
from typing import Any, Self

from ..config.sections import Section, setting
from ..config.values import BadValueError, choice, listed, number, text, whole
from ..freezing import Frozen, code_in
from ..paths import located
from ..store.runs import Run, RunStore
from .shipped import KINDS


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
            with tokenize.open(located(name)) as file:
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

    def code(self) -> list[Frozen]:
        """The user's code that its settings hold, at any depth. A sweep stores it before it starts a job."""
        return sorted(code_in(self.definition()))

    @property
    def goes_in_rounds(self) -> bool:
        """Whether its later runs depend on the results of earlier ones."""
        return False

    def settled(self, store: RunStore, stored_cube: dict[str, Any]) -> Self:
        """The study whose `runs` are those of its rounds so far, up to the first that the store lacks.

        `stored_cube` has the attributes of the last cube that was made under the study's name, if there is one.
        """
        return self

    def as_collected(self, attrs: dict[str, Any]) -> Self:
        """The study whose `runs` are those that a cube with these attributes holds."""
        return self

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
    return sorted(KINDS)
