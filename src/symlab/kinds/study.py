"""The settings that every kind of study has."""

import tokenize
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..config.sections import Section, setting
from ..config.values import BadValueError, Parser, as_list, choice, listed, number, suggestion, text, whole
from ..errors import SettingsError
from ..freezing import Frozen, code_in, freeze
from ..paths import located
from ..store.runs import Run, RunStore
from .predictions import Prediction
from .shipped import KINDS

if TYPE_CHECKING:
    import xarray as xr

MAX_RESAMPLED = 5_000_000
"""Cells times resamples in one piece of a cube that is analysed in pieces."""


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


def analyses_among(shipped: Collection[str]) -> Parser:
    """The names of shipped analyses, in their own order, and then a user's."""

    def parse(value: Any) -> list[str | Frozen]:
        names, own = set(), []
        for entry in as_list(value):
            if isinstance(entry, str) and ":" not in entry and shipped:
                names.add(choice(*shipped)(entry))
            else:
                own.append(freeze(entry))
        return [*(name for name in shipped if name in names), *dict.fromkeys(own)]

    return parse


def _names(value: Any) -> list[str]:
    return [text(name).strip() for name in as_list(value)]


class PlotOptions(Section):
    x: str | None = setting(None, text, "The setting on the horizontal axis of the figure `sweep`.")
    y: str | None = setting(None, text, "The variable whose median that figure shows.")
    hue: list[str] | None = setting(None, _names, "The settings in its legend.")
    col: list[str] | None = setting(None, _names, "The settings that get a panel each.")
    formats: list[str] = setting(
        ["pdf", "png"], listed(choice("png", "pdf", "svg")), "File formats. PNG is always made."
    )
    dpi: int = setting(200, whole(30, 1200), "The resolution of PNG files.")
    width: float = setting(5.5, number(2, 20), "The width of one panel, in inches.")
    font_scale: float = setting(1.0, number(0.3, 4), "The size of all text, relative to the default.")
    title: str | None = setting(None, text, "A title above each figure.")
    scripts: dict[str, str] = setting(
        {}, _scripts, "Python files that draw [figures of your own](analyses.md#a-figure-script)."
    )


class Study(Section):
    """What every kind of study has. `fit` and `plot` are read only by the stages of those names."""

    kind: str = setting("recovery", lambda value: choice(*kind_names())(value), "The kind of study.")
    description: str = setting("", lambda value: text(value or ""), "A sentence for the report.")
    fit: FitOptions = setting(FitOptions(), lambda value: value, "Options of the analysis. They never retrain.")
    plot: PlotOptions = setting(PlotOptions(), lambda value: value, "Options of the figures. They only redraw.")

    analyses: Any = setting(None, analyses_among(()), 'Analyses of your own, as "mine.py:name".')
    predictions: list[Prediction] | None = setting(
        None, as_list, "[What you expect to find](statistics.md#predictions), each with its rule."
    )

    def runs(self) -> list[Run]:
        """Every run that the study asks for, each once."""
        raise NotImplementedError

    def analysis_references(self) -> list[Any]:
        """Its analyses in order: each is frozen code, or the `module:name` of a shipped one."""
        return list(self.analyses or ())

    @property
    def groups_of_runs(self) -> list[str]:
        """The groups of its cube that hold runs."""
        return [""]

    @property
    def dimensions(self) -> dict[str, list[Any]]:
        """The settings that it sweeps, with their labels."""
        return {}

    def points(self) -> list[tuple[dict[str, Any], Any]]:
        """The labels of each cell in use, with its settings. If there are none, a cube's coordinates stand in."""
        return []

    def upgraded(self, runs: "xr.Dataset") -> "xr.Dataset":
        """A cube's root group, with whatever an earlier release did not store."""
        return runs

    def results_to_plot(self) -> list[str] | None:
        """The variables of the default figure. None stands for all that its runs give."""
        return None if self.plot.x or self.plot.y else []

    def check_plot(self) -> None:
        """Refuse options for the default figure that name no dimension, or that leave a swept one unplaced."""
        options, dimensions = self.plot, self.dimensions.keys() - {"seed"}
        for name in (*(options.hue or ()), *(options.col or ())):
            if name not in dimensions:
                raise SettingsError(f"plot: the study does not sweep `{name}`. {suggestion(name, sorted(dimensions))}")
        placed = {options.x, *(options.hue or ()), *(options.col or ())}
        unplaced = sorted(name for name in dimensions - placed if len(self.dimensions[name]) > 1)
        if options.x and options.y and unplaced and not (options.x == "r" and unplaced == ["d"]):
            raise SettingsError(
                f"plot leaves the swept setting `{unplaced[0]}` unplaced, and symlab never pools one. "
                "Name it under x, hue or col."
            )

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

    @property
    def decisions(self) -> dict[str, Any]:
        """What its rounds have decided, in the form that `as_collected` takes."""
        return {}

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

    def notes(self) -> list[str]:
        """What a dry run says of how its runs are computed."""
        return []

    def analysis_megabytes(self) -> float:
        """Roughly, the most memory that collecting, fitting or drawing takes. A figure has up to twelve panels."""
        return 600 + 8e-6 * 6 * (self.plot.width * self.plot.dpi) ** 2

    def definition(self, *without: str) -> dict[str, Any]:
        """The validated settings with their defaults, in a form that `parse_study` reads back."""
        return self.model_dump(mode="json", exclude=set(without), exclude_none=True)


def kind_names() -> list[str]:
    return sorted(KINDS)
