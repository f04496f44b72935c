"""An analysis: a function from a study's runs to its findings."""

import functools
import html
import inspect
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast, overload

import numpy as np
import xarray as xr

from ..errors import SettingsError
from .estimate import Interval
from .labels import bare
from .needs import Need, Premise, objection
from .plots import Plot
from .runs import Runs
from .tables import Table
from .verdicts import Verdict, Verdicts

EVERY_GROUP = "*"


class Answer(str):
    """The answer to a study's question, in a few sentences. The report opens with these."""


Finding = dict | xr.Dataset | str | Table | Verdicts | Plot
"""What an analysis yields: values to store by name, a sentence or an `Answer`, a table, verdicts, or a plot."""


def _array(name: str, value: Any) -> Any:
    if not isinstance(value, xr.DataArray | int | float | str | np.generic):
        raise SettingsError(f"`{name}` is a {type(value).__name__}. Store an estimate, a number or a labelled array.")
    return bare(value) if isinstance(value, xr.DataArray) else xr.DataArray(value)


def as_dataset(values: dict[str, Any] | xr.Dataset) -> xr.Dataset:
    """Estimates, arrays and numbers by name. An estimate becomes `name`, `name_low` and `name_high`."""
    if isinstance(values, xr.Dataset):
        return values
    arrays: dict[Any, xr.DataArray] = {}
    for name, value in values.items():
        if not isinstance(name, str) or not name.isidentifier():
            raise SettingsError(f"{name!r} cannot name a variable. Use letters, digits and '_'.")
        arrays |= dict(value.to_dataset(name)) if isinstance(value, Interval) else {name: _array(name, value)}
    aligned = dict(zip(arrays, xr.align(*arrays.values(), join="outer", copy=False), strict=True))
    # A setting such as the best rate can have fewer dimensions in one array, where it is one procedure's.
    labels = (
        (key, (coordinate.ndim, given.coords.variables[key].size), coordinate)
        for name, given in arrays.items()
        for key, coordinate in aligned[name].coords.variables.items()
    )
    widest = {key: coordinate for key, _, coordinate in sorted(labels, key=lambda label: label[1]) if key not in arrays}
    return xr.Dataset({name: array.variable for name, array in aligned.items()}, widest)


@dataclass(repr=False)
class Findings:
    """All that some analyses yielded."""

    groups: dict[str, xr.Dataset] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    claims: list[Verdict] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    answer: str = ""

    def _add_plot(self, plot: Plot, default_name: str) -> None:
        name, taken = plot.name or default_name, {each.name for each in self.plots}
        free = next(filter(lambda x: x not in taken, (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3)))))
        if plot.panels:
            self.plots.append(replace(plot, name=free))

    def add(self, group: str, finding: Finding) -> None:
        match finding:
            case dict() | xr.Dataset():
                new = as_dataset(finding)
                known = self.groups.get(group, xr.Dataset())
                both = as_dataset({str(name): values for name, values in (*known.items(), *new.items())})
                self.groups[group] = both.assign_attrs(known.attrs | new.attrs)
            case Answer():
                self.answer = f"{self.answer} {finding}".strip()
            case str():
                self.sentences.append(finding[:1].upper() + finding[1:])
            case Table():
                self.tables += [finding] if finding.cells else []
            case Verdicts():
                self.claims += finding.rows
                self.sentences += finding.sentences
            case Plot():
                self._add_plot(finding, group)
            case _:
                raise SettingsError(
                    f"An analysis yields a dict of estimates by name, a sentence, a table, verdicts or a plot, and not "
                    f"{type(finding).__name__}. To store a value, yield {{'name': value}}."
                )

    def _tables(self) -> list[Table]:
        return self.tables + ([Verdicts(self.claims).table()] if self.claims else [])

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [self.answer, *self.sentences, *map(repr, self._tables() + self.plots)]))

    def _repr_html_(self) -> str:
        parts = [f"<p>{html.escape(text)}</p>" for text in (self.answer, *self.sentences) if text]
        parts += [table._repr_html_() for table in self._tables()]
        for plot in self.plots:
            image = b64encode(plot._repr_png_()).decode()
            parts.append(f'<img src="data:image/png;base64,{image}"><p>{html.escape(plot.caption)}</p>')
        return "\n".join(parts)


Function = Callable[[Runs], Any]


class Analysis:
    """A function that `analysis` has decorated. Call it on some `Runs` for its findings."""

    __name__: str

    def __init__(
        self,
        function: Function,
        needs: Sequence[Need | Premise] = (),
        figures: Sequence[Function] = (),
        group: str = "",
    ) -> None:
        if not all(isinstance(need, Need | Premise) for need in needs) or not all(map(callable, (function, *figures))):
            raise SettingsError("Write @symlab.analysis(needs=[...], figures=[...]), with needs and with functions.")
        functools.update_wrapper(self, function)
        self.function, self.needs, self.figures, self.group = function, needs, figures, group

    def unmet_need(self, study: Any) -> str:
        """Why a study cannot have this analysis. It is empty if it can."""
        for need in self.needs:
            if isinstance(need, Need) and not need.met(study):
                return f"needs {need.wording}"
            if isinstance(need, Premise) and (why := objection([need], [run for _, run in study.points()])):
                return f"does not apply: {why}"
        return ""

    def findings(self, runs: Runs) -> Iterable[Finding]:
        """A function that does not yield may return one finding, or a list."""
        found: Any = self.function(runs)
        if inspect.isgenerator(found) or isinstance(found, list | tuple):
            return cast(Iterable[Finding], found)
        return [] if found is None else [found]

    def __call__(self, runs: Runs | xr.Dataset) -> Findings:
        runs, findings = Runs(runs) if isinstance(runs, xr.Dataset) else runs, Findings()
        if runs.study and (why := self.unmet_need(runs.study)):
            raise SettingsError(f"The analysis `{self.__name__}` {why}.")
        for finding in self.findings(runs):
            findings.add(self.__name__, finding)
        return findings


@overload
def analysis(function: Function, /) -> Analysis: ...
@overload
def analysis(
    *, needs: Sequence[Need | Premise] = (), figures: Sequence[Function] = (), group: str = ""
) -> Callable[[Function], Analysis]: ...
def analysis(function: Function | None = None, /, **options: Any) -> Any:
    """Make a function of `Runs` an analysis that a study can name. It yields findings.

    A study that fails one of the `needs` is refused before any work starts. `figures` are functions of the same `Runs`
    that draw with matplotlib what `plot` cannot describe. In a study of several experiments, `group` names one.
    """
    return Analysis(function, **options) if function else lambda given: Analysis(given, **options)
