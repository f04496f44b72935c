"""A cube's cells: which are in use, the settings behind each, and how their runs ended."""

import copy
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import xarray as xr

from ..errors import SettingsError
from ..kinds import FitOptions, parse_study
from ..kinds.stacking import WORDS
from .labels import At, bare, named, part, slices
from .needs import Premise, objection

FEW_SEEDS = 5
"""With fewer seeds than this, a bootstrap interval is too narrow to decide anything."""
UNRECOVERED, UNFINISHED = ["censored", "diverged"], ["failed", "pending"]


class Cells:
    def __init__(
        self,
        cube: xr.Dataset,
        *,
        study: Any = None,
        groups: Mapping[str, xr.Dataset] | None = None,
        resamples: int | None = None,
        confidence: float | None = None,
    ) -> None:
        if not isinstance(cube, xr.Dataset) or "status" not in cube:
            raise SettingsError("Runs takes the runs of a study, as symlab.open_study or symlab.sweep gives them.")
        stored = study.fit.model_dump() if study else cube.attrs.get("settings", {}).get("fit", {})
        given = {"resamples": resamples, "confidence": confidence}
        options = FitOptions.parse(stored | {key: value for key, value in given.items() if value is not None})
        self.resamples, self.confidence = options.resamples, options.confidence
        self.groups, self._study, self._fixed = dict(groups or {}), study, dict[str, Any]()
        self._hold(cube)

    def _hold(self, cube: xr.Dataset) -> None:
        self.cube, self.asked = cube, bare(cube.status) != "unused"
        self.used = self.asked.any("seed") if "seed" in self.asked.dims else self.asked
        self._remembered: dict[str, Any] = {}

    @property
    def study(self) -> Any:
        """The study's settings, or None if the cube does not hold them."""
        if self._study is None and "settings" in self.cube.attrs:
            self._study = parse_study(self.cube.attrs["settings"]).as_collected(self.cube.attrs)
        return self._study

    def sel(self, **labels: Any) -> Self:
        """The runs at some labels. A dimension that the cube lacks is passed over."""
        chosen, labels = copy.copy(self), {name: at for name, at in labels.items() if name in self.cube.dims}
        chosen._hold(self.cube.sel(labels, drop=True))
        chosen._fixed = self._fixed | {name: at for name, at in labels.items() if name not in chosen.cube.dims}
        vars(chosen).pop("_points", None)
        return chosen

    @cached_property
    def _points(self) -> list[tuple[At, Any]]:
        """The labels and the settings of each cell in use. Where the study gives none, the coordinates stand in."""
        if self.study and (points := self.study.points()):
            labels = self.cube.coords
            given = {name: labels[name].values for name in self.study.dimensions if name in labels} | self._fixed
            allowed = {name: set(np.ravel(values).tolist()) for name, values in given.items() if name != "seed"}
            return [each for each in points if all(each[0][name] in values for name, values in allowed.items())]
        labelled = self.used.assign_coords({name: x for name, x in self.cube.coords.items() if not x.ndim})
        cells = ((at, labelled.sel(at)) for at in slices(labelled))
        return [
            (at, SimpleNamespace(**self._fixed | {str(name): label.item() for name, label in cell.coords.items()}))
            for at, cell in cells
            if cell
        ]

    def _points_at(self, at: At) -> list[tuple[At, Any]]:
        return [each for each in self._points if all(each[0].get(name, label) == label for name, label in at.items())]

    def settings(self, **labels: Any) -> list[Any]:
        """The settings of each cell in use, or of those at some labels."""
        return [settings for _, settings in self._points_at(labels)]

    def per_cell(self, value_of: Callable[[Any], Any], unused: Any = np.nan) -> xr.DataArray:
        """A function of each cell's settings."""
        names = [str(name) for name in self.used.dims]
        places = {name: {label: at for at, label in enumerate(self.used[name].values.tolist())} for name in names}
        values = np.full(self.used.shape, unused)
        for point, settings in self._points:
            values[tuple(places[name][point[name]] for name in names)] = value_of(settings)
        return self.used.copy(data=values).rename(None)

    def holds(self, premises: Iterable[Premise], *over: str) -> xr.DataArray:
        """Whether some premises hold in each cell, or throughout each series that runs over some dimensions."""
        return self.per_cell(lambda run: not objection(premises, [run]), True).all(list(over))

    def objection(self, premises: Iterable[Premise], at: At) -> str:
        """Why the runs at some labels are no evidence for a claim with these premises. It is empty if they are."""
        points = self._points_at(at)
        own = [run for point, run in points if "procedure" not in point or point["procedure"] == run.procedure]
        return objection(premises, own) if own or not points else "this engine computes augmented as a copy of tied"

    @property
    def is_unfinished(self) -> bool:
        return bool(self.cube.status.isin(UNFINISHED).any())

    @property
    def seeds(self) -> xr.DataArray:
        """How many seeds each cell has."""
        return self.asked.sum("seed") if "seed" in self.asked.dims else self.asked.astype(int)

    @property
    def has_few_seeds(self) -> bool:
        """Whether some cell has too few seeds for a bootstrap interval to decide anything."""
        return bool((self.used & (self.seeds < FEW_SEEDS)).any())

    def _counts(self, statuses: Iterable[str]) -> dict[str, int]:
        return {status: int((self.cube.status.values == status).sum()) for status in statuses}

    @property
    def recovered(self) -> str:
        """How many runs recovered, and how the others ended, as in `8/10 (2 censored: 2 rising)`."""
        counts = self._counts(["censored", "done", "diverged", *UNFINISHED])
        others = [f"{count} {status}" for status, count in counts.items() if count]
        if counts["censored"] and "censoring" in self.cube:
            reasons = ((why, int((self.cube.censoring == why).sum())) for why in WORDS["censoring"])
            others[0] += ": " + " + ".join(f"{count} {why}" for why, count in reasons if count)
        share = f"{self._counts(['recovered'])['recovered']}/{int(self.asked.sum())}"
        return f"{share} ({', '.join(others)})" if others else share

    @property
    def method(self) -> str:
        """Which engines computed the runs, and whether exactly."""
        if "exact" not in self.cube:
            return "unknown"
        exact = bare(self.cube.exact).broadcast_like(self.asked).values[self.asked.values]
        quality = "exact" if exact.all() else "exact and approximate" if exact.any() else "approximate"
        if "run_engine" not in self.cube:
            return quality
        names = bare(self.cube.run_engine).broadcast_like(self.asked).values[self.asked.values]
        return f"{' and '.join(sorted({name.split()[0] for name in set(names) if name}))} ({quality})"

    def provenance(self, *, intervals: bool = True) -> str:
        """The sentences that end a caption."""
        counts = self._counts(UNRECOVERED + UNFINISHED)
        outcomes = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
        outcomes = outcomes or ("no run diverged" if self._counts(["done"])["done"] else "every run recovered")
        method = f"{'Engine' if 'run_engine' in self.cube else 'Runs'}: {self.method}; {outcomes}."
        return f"Intervals: {self.confidence:.0%}. {method}" if intervals else method

    def title(self, at: At) -> str:
        """A panel's settings, and how it is approximate if all of it is."""
        if "run_engine" not in self.cube or (part(self.cube.exact, at) & part(self.asked, at)).any():
            return named(at)
        rest = named({key: label for key, label in at.items() if key != "engine" and (key, label) != ("leaps", 0)})
        if "leaps" in rest:
            return f"{rest} (approximate)"
        way = "leaps" if self.sel(**at).method.startswith("reduced") else "the flow"
        return ", ".join(filter(None, [rest, f"by {way} (approximate)"]))

    def series(self, *kept: str) -> list[At]:
        """The labels of each setting in use, along all dimensions but the kept ones."""
        used = self.used.any([name for name in kept if name in self.used.dims])
        return [at for at, is_used in zip(slices(used), used.values.flat, strict=True) if is_used]
