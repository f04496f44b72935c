"""What a recovery study asks for: one grid or a union of grids, and the cells of its cube."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from pydantic import model_validator

from ..config.sections import key_of, setting
from ..config.values import MAX_RUNS, as_list, exactly, flag, number, text, whole
from ..engines.keys import PROCEDURES
from ..engines.measures import BUILT_IN, STANDARD_ERRORS
from ..engines.parsers import BEST
from ..engines.settings import DEFAULTS, FURTHER_CURVES, RunSettings
from ..engines.written import Written, label_of, numbers_first
from ..formulas import Formula
from ..kinds.study import Study
from ..model.groups import Generated, canonical
from ..model.parts import PROCEDURE_NAMED
from ..store.runs import Run
from .grid import Grid, Recording, combinations, count
from .resolution import run_settings
from .runs import training_run, with_seed
from .sequential import rate_at
from .variables import VARIABLES

MAX_CELLS = 5 * MAX_RUNS

_ALWAYS_DIMENSIONS = ("d", "procedure", "seed")
_ALTERNATIVES = {"r": "delta", "delta": "r", "p": "link", "link": "p"}
_BUDGETS = ("max_samples", "budget_factor")
_TAKEN = {*VARIABLES, *DEFAULTS, *Grid.model_fields, *(axis for each in VARIABLES.values() for axis in each.axes)}
"""The names that a cube may have already."""
_OF_ANALYSES = {"samples", "draw", "search_seed", "median", "exponent", "ratio", "prefactor", "note", "error"} | {
    "method",
    "tolerance",
    "drop",
    "indexers",
}
"""The names in the groups that every study may get, and the arguments of xarray's `sel`."""


class Combination(NamedTuple):
    """One value of every setting, with the seeds that are asked for at it."""

    point: dict[str, Any]  # the labels that a cube has for it
    seeds: list[int] | range
    settings: RunSettings
    budget: float
    values: dict[str, Any]  # what those stand for: a formula's number, and the code behind a name

    @property
    def as_asked(self) -> RunSettings:
        """Tying with the trivial group is computed as the untied student, but no theorem on tying is about it."""
        trivial = self.point["student_r"] == 1 < self.settings.r and PROCEDURE_NAMED[self.point["procedure"]].uses_group
        return replace(self.settings, procedure=self.point["procedure"], student_r=1) if trivial else self.settings


class Choice(NamedTuple):
    """What the rounds have decided for one combination."""

    rate: float
    seeds: int
    tried: list[float]  # the rates of its search
    searching: bool = False  # whether that goes on, so that `rate` is only its first
    bracketed: bool = False  # whether the rates on both sides were tried, and were slower
    budgets: Sequence[float] = ()  # at which each rate that it tried was cut; without them, none was


class Design(Study, Recording, Grid):
    grids: list[Grid] = setting([], as_list, "A union of grids. Each entry overrides the settings beside `grids`.")
    device: str = setting("cpu", lambda value: text(value).lower(), "The device of the engines in torch.")
    curves: bool = setting(True, flag, "Whether the cube holds the curves. Shards always do.")
    keep_weights: bool = setting(
        False, flag, "Put the ambient engine's `final_weights` and `final_readout` in the cube."
    )
    precision: float | None = setting(
        None,
        number(1e-4, 10),
        "[Add seeds](statistics.md#a-given-precision) until the exponent's interval has this half-width.",
    )
    max_seeds: int = setting(1000, whole(2, MAX_RUNS), "The most seeds that `precision` gives one setting.")
    search_seeds: int = setting(32, whole(3, 10_000), "The seeds on which `rate: best` tries each rate.")

    @model_validator(mode="before")
    @classmethod
    def _without_a_group(cls, data: Any) -> Any:
        """With no group, the three procedures are one."""
        if not isinstance(data, dict):
            return data
        grids = [grid for key, grids in data.items() if key_of(key) == "grids" for grid in as_list(grids)]
        given = {
            key_of(key) for grid in (data, *grids) if isinstance(grid, dict) for key in grid if grid[key] is not None
        }
        if given & {"r", "delta", "group", "student_r", "student_group"} or "procedure" in map(key_of, data):
            return data
        return data | {"procedure": "untied"}

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if (asked := sum(map(count, self._grids))) > MAX_RUNS:
            raise ValueError(f"it asks for {asked:,} runs, and the limit is {MAX_RUNS:,} a study. Split it.")
        if (cells := math.prod(map(len, self.axes.values())) * len(as_list(self.rho))) > MAX_CELLS:
            raise ValueError(f"its cube has {cells:,} cells, and the limit is {MAX_CELLS:,}. Split the study.")
        if self.device != "cpu" and any(combination.settings.compiled for combination in self.combinations):
            raise ValueError(f"device = {self.device}: `compiled` runs on the CPU. Drop one of the two.")
        if self.keep_weights and all(combination.settings.engine != "ambient" for combination in self.combinations):
            raise ValueError("keep_weights = true: only engine: ambient forms weights. Use it, or keep_overlaps: true.")
        return self

    @model_validator(mode="after")
    def _check_measures(self) -> Self:
        """An analysis stores a measure's medians under its bare name, beside the settings."""
        unrecorded = (key for key in FURTHER_CURVES & BUILT_IN.keys() if not getattr(self, key))
        taken = {*_TAKEN, *self._keys}.difference(*((key, BUILT_IN[key].variable) for key in unrecorded))
        for measure in (own.as_measure() for own in self.measures or ()):
            if clash := [name for name in (measure.variable, measure.name) if name in taken]:
                raise ValueError(f"measures = {measure.name}: a cube already has `{clash[0]}`. Rename the function.")
        return self

    @property
    def measured(self) -> list[str]:
        """The names of the quantities that its runs record as `curve_<name>`, beyond the overlaps."""
        aside = (BUILT_IN["gram"], *STANDARD_ERRORS.values())  # No figure draws these.
        return [measure.name for measure in self.combinations[0].settings.measured if measure not in aside]

    def definition(self, *without: str) -> dict[str, Any]:
        grids = [grid.model_dump(mode="json", exclude_unset=True) for grid in self.grids]
        return super().definition(*without) | {"grids": grids}

    @cached_property
    def _grids(self) -> list[dict[str, Any]]:
        """Each grid, with the names of `let` as keys beside the others."""
        shared = {key: getattr(self, key) if key in Grid.model_fields else None for key in self._keys}
        shared |= self.let or {}
        grids = []
        for grid in self.grids:
            own = {key: getattr(grid, key) for key in grid.model_fields_set - {"let"}} | (grid.let or {})
            grids.append(shared | {_ALTERNATIVES[key]: None for key in own if key in _ALTERNATIVES} | own)
        return grids or [shared]

    @cached_property
    def _keys(self) -> list[str]:
        """The names of `let`, and then the keys of a grid. This is the order of the cube's dimensions."""
        names = sorted({name for grid in (self, *self.grids) for name in grid.let or {}})
        for name in names:
            if name in _TAKEN or name in _OF_ANALYSES:
                raise ValueError(f"let = {name}: a cube already has `{name}`. Choose another name.")
        return names + [key for key in Grid.model_fields if key != "let"]

    @cached_property
    def _as_text(self) -> set[str]:
        """The keys whose labels are text, since formulas or code are swept there, perhaps beside numbers."""
        found = set()
        for key in set(self._keys) - {"d", "r", "p", "seeds", "group", "student_group"}:
            values = {value for grid in self._grids for value in as_list(grid[key])} - {None}
            labels = set(map(label_of, values))
            if len(labels) < len(values):
                raise ValueError(f"{key}: two different functions have one name, which labels them. Rename one.")
            if self._is_swept(key) and any(isinstance(label, str) for label in labels - {BEST}):
                found.add(key)
        return found

    def _labels(self, asked: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
        """A number is labelled by its value, unless its formula is one of several. A function keeps its names."""
        point: dict[str, Any] = {}
        for key, value in values.items():
            if key in self._as_text and asked[key] is not None:
                point[key] = exactly(label_of(asked[key]))
            elif isinstance(asked[key], Written) and isinstance(value, Formula) and value.variables:
                point[key] = str(asked[key])
            else:
                point[key] = label_of(value)
        if point["step_size"] is not None:
            point |= {"rate": None}
        return point | {"activation": point["activation"] or point["link"]}

    @cached_property
    def _own_groups(self) -> dict[str, Generated]:
        named: dict[str, Generated] = {}
        for family in (
            each for grid in self._grids for key in ("group", "student_group") for each in as_list(grid[key])
        ):
            if isinstance(family, Generated) and canonical(named.setdefault(family.name, family)) != canonical(family):
                raise ValueError(f"two different groups are named {family}. Rename one.")
        return named

    @cached_property
    def counts_lasting(self) -> bool:
        """Whether only lasting passages count. The fastest rate to a first passage throws a weight across and back."""
        rates = {rate for grid in self._grids for rate in as_list(grid["rate"])}
        compares = "tuned_rate" in self.analyses or (len(rates) > 2 and {"high_rank", "partial"} & set(self.analyses))
        return bool(self.lasting or self.searches or compares)

    def _resolved(self, point: dict[str, Any], values: dict[str, Any], seeds: list[int] | range) -> Combination:
        recording = {key: getattr(self, key) for key in Recording.model_fields}
        recording |= {"rho": as_list(self.rho), "lasting": self.counts_lasting}
        run, budget = run_settings(values | recording, self._own_groups)
        power = point["rate_power"] if "rate_power" in self._as_text else None if run.step_size else run.power_of_d
        return Combination(point | {"p": run.p, "rate_power": power}, seeds, run, budget, values)

    def at_rate(self, combination: Combination, rate: float) -> Combination:
        """The combination at another value of the key that is searched."""
        other = {self.searched: rate} if self.searches else {}
        return self._resolved(combination.point | other, combination.values | other, combination.seeds)

    def _first_rate(self, point: dict[str, Any], values: dict[str, Any]) -> float:
        """A search begins where theory's noise rivals the drift, and without theory, at a step of order batch / d."""
        run = self._resolved(point, values | {self.searched: 1e-3, "max_samples": 1}, []).settings
        if not run.has_theory:
            first = min(run.batch / run.d, 1) / 8 * 1e-3 / run.actual_step_size
        else:
            first = run.rivalling_rate * (1e-3 / run.rate if run.step_size else 1)
        return rate_at(2 * round(math.log2(min(first, 1e12))))

    @cached_property
    def asked_combinations(self) -> list[Combination]:
        """The combinations before any round."""
        found = []
        for grid in self._grids:
            seeds = grid["seeds"] if isinstance(grid["seeds"], list) else range(grid["seeds"])
            for asked, values in combinations(grid):
                point = self._labels(asked, values)
                if values["rate"] == BEST and values["step_size"] is not None:
                    raise ValueError("rate = best: `step_size` is given too. Keep one.")
                if values[self.searched] == BEST:
                    point[self.searched] = values[self.searched] = self._first_rate(point, values)
                found.append(self._resolved(point, values, seeds))
        return found

    @cached_property
    def choices(self) -> list[Choice]:
        """What the rounds have decided. `choosing` sets it."""
        return []

    def choosing(self, choices: Iterable[Sequence[Any]]) -> Self:
        chosen = self.model_copy()
        for name in ("combinations", "axes", "cells", "trials"):
            chosen.__dict__.pop(name, None)
        chosen.__dict__["choices"] = [Choice(*choice) for choice in choices]
        return chosen

    @property
    def decisions(self) -> dict[str, Any]:
        return {"choices": self.choices, "lasting": self.counts_lasting}

    def as_collected(self, attrs: dict[str, Any]) -> Self:
        collected = self.choosing(attrs.get("choices", []))
        if attrs["lasting"] != self.counts_lasting:
            collected.__dict__.pop("asked_combinations", None)
            collected.__dict__["counts_lasting"] = attrs["lasting"]
        return collected

    @cached_property
    def combinations(self) -> list[Combination]:
        return [
            self.at_rate(asked, choice.rate)._replace(seeds=range(choice.seeds) if self.precision else asked.seeds)
            for asked, choice in zip(self.asked_combinations, self.choices, strict=False)
        ] or self.asked_combinations

    def _is_swept(self, key: str) -> bool:
        values = [grid[key] for grid in self._grids]
        if any(isinstance(value, list) for value in values):
            return True
        return key not in ("r", *_BUDGETS) and len(set(map(str, values))) > 1

    def _varies(self, key: str) -> bool:
        if key not in ("p", "link") or any(isinstance(grid[key], list) for grid in self._grids):
            return self._is_swept(key)
        return len({combination.point["link"] for combination in self.combinations}) > 1

    def follows(self, key: str, dimensions: list[str]) -> bool:
        """Whether the dimensions determine a setting."""
        seen: dict[tuple, Any] = {}
        points = (combination.point for combination in self.combinations)
        return all(seen.setdefault(tuple(p[name] for name in dimensions), p[key]) == p[key] for p in points)

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The cube's dimensions, rho aside, with their labels."""
        varying = {key for key in self._keys if key != "seeds" and self._varies(key)}
        if any(grid["link"] is not None for grid in self._grids):
            varying = varying - {"p"} | ({"link"} if varying & {"p", "link"} else set())
        else:
            varying -= {"link"}
        if any(grid["delta"] is None for grid in self._grids):
            varying -= {"delta"}
        if not self.follows("r", [*varying, "d", "procedure"]):
            varying.add("r")
        names = [key for key in self._keys if key in varying and key not in _ALWAYS_DIMENSIONS]
        axes = {}
        for name in (*names, "d", "procedure"):
            labels = {combination.point[name] for combination in self.combinations}
            if None in labels:
                raise ValueError(f"`{name}` is swept in one grid and absent from another. Give it in every grid.")
            axes[name] = sorted(labels, key=PROCEDURES.index if name == "procedure" else numbers_first)
        return axes | {"seed": sorted({seed for combination in self.combinations for seed in combination.seeds})}

    def runs_of(self, combination: Combination, seeds: Iterable[int]) -> Iterator[Run]:
        first = training_run(combination.settings, combination.budget, self.device, keep_weights=self.keep_weights)
        return (with_seed(first, seed) for seed in seeds)

    @cached_property
    def _places(self) -> dict[str, dict[Any, int]]:
        places = {name: {label: place for place, label in enumerate(labels)} for name, labels in self.axes.items()}
        return {name: at for name, at in places.items() if name != "seed"}

    def position_of(self, combination: Combination) -> tuple[int, ...]:
        """Along the axes, seed aside."""
        return tuple(at[combination.point[name]] for name, at in self._places.items())

    @cached_property
    def cells(self) -> dict[tuple[int, ...], Run]:
        """The run behind each cell that is in use, by its position along the axes."""
        seed_places = {seed: place for place, seed in enumerate(self.axes["seed"])}
        cells: dict[tuple[int, ...], Run] = {}
        # Where grids overlap, the larger budget stands.
        for each in sorted(self.combinations, key=lambda combination: combination.budget):
            position = self.position_of(each)
            cells |= {(*position, seed_places[run.settings["seed"]]): run for run in self.runs_of(each, each.seeds)}
        return cells

    @cached_property
    def trials(self) -> list[Combination]:
        """Each rate that a search tried, with the search's seeds and the budget that it gave them."""
        trials = []
        for each, choice in zip(self.combinations, self.choices, strict=False):
            for rate, budget in itertools.zip_longest(choice.tried, choice.budgets):
                trial = self.at_rate(each, rate)
                trials.append(trial._replace(seeds=self.searching_seeds, budget=budget or trial.budget))
        return trials

    @property
    def searches(self) -> bool:
        return any(grid[self.searched] == BEST for grid in self._grids)

    @property
    def searched(self) -> str:
        """The key that `best` stands for, if it does."""
        return "step_size" if any(grid["step_size"] == BEST for grid in self._grids) else "rate"

    @property
    def searching_seeds(self) -> range:
        """They lie past any that a user can ask for."""
        return range(2**32 + 1, 2**32 + 1 + self.search_seeds)

    @property
    def goes_in_rounds(self) -> bool:
        return self.searches or self.precision is not None

    @property
    def never_recovers(self) -> bool:
        return all(combination.settings.recovery == "never" for combination in self.combinations)

    @property
    def undecided(self) -> set[tuple[int, ...]]:
        """The positions, seed aside, at which the search for a rate goes on."""
        chosen = zip(self.combinations, self.choices, strict=False)
        return {self.position_of(each) for each, choice in chosen if choice.searching}

    def runs(self) -> list[Run]:
        waiting = self.undecided
        runs = [run for position, run in self.cells.items() if position[:-1] not in waiting]
        runs += [run for trial in self.trials for run in self.runs_of(trial, trial.seeds)]
        return list({(run.hash, run.budget): run for run in runs}.values())

    def check_machine(self) -> None:
        if self.device != "cpu":
            from ..nn.devices import usable_device

            usable_device(self.device)
