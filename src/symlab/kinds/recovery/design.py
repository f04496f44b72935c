"""What a recovery study asks for: one grid or a union of grids, and the cells of its cube."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from pydantic import model_validator

from ...config.sections import setting
from ...config.values import MAX_RUNS, as_list, flag, number, swept, text
from ...engines.settings import PROCEDURES, RunSettings
from ...model.groups import Generated, canonical
from ...store.runs import Run
from ..study import Study
from .grid import Grid, combinations, count
from .resolution import run_settings
from .runs import training_run

MAX_CELLS = 5 * MAX_RUNS
MAX_RESAMPLED = 5_000_000
"""Cells times resamples in one piece of the group `fit`."""

_ALWAYS_DIMENSIONS = ("d", "procedure", "seed")
_ALTERNATIVES = {"r": "delta", "delta": "r", "p": "link", "link": "p"}
_BUDGETS = ("max_samples", "budget_factor")
_RECORDS = ("error_curve", "asymmetry", "keep_overlaps")


class Combination(NamedTuple):
    """One value of every setting, with the seeds that are asked for at it."""

    point: dict[str, Any]
    seeds: list[int] | range
    settings: RunSettings
    budget: float

    @property
    def as_asked(self) -> RunSettings:
        """Tying with the trivial group is computed as the untied student, but no theorem on tying is about it."""
        trivial = self.point["student_r"] == 1 < self.settings.r and self.point["procedure"] != "untied"
        return replace(self.settings, procedure=self.point["procedure"], student_r=1) if trivial else self.settings


class Design(Study, Grid):
    rho: Any = setting(0.5, swept(number(0, 1, strict=True)), "The threshold. A list gives several from each run.")
    grids: list[Grid] = setting([], as_list, "A union of grids. Each entry overrides the settings beside `grids`.")
    device: str = setting("cpu", lambda value: text(value).lower(), "The torch device of the ambient engine.")
    analyses: list[str] = setting([], as_list, "`settings.Study` reads and checks them.")
    prediction_error: bool = setting(False, flag, "Record the tied network's prediction error at each threshold.")
    curves: bool = setting(True, flag, "Whether the cube holds the curves. Shards always do.")
    error_curve: bool = setting(False, flag, "Record the test error: `curve_error` and `final_error`.")
    asymmetry: bool = setting(False, flag, "Record how far the network is from invariant: `curve_asymmetry`.")
    keep_overlaps: bool = setting(
        False, flag, "Record each weight against each direction at the end: `final_overlaps`."
    )
    keep_weights: bool = setting(
        False, flag, "Put the ambient engine's `final_weights` and `final_readout` in the cube."
    )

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

    def definition(self, *without: str) -> dict[str, Any]:
        grids = [grid.model_dump(mode="json", exclude_unset=True) for grid in self.grids]
        return super().definition(*without) | {"grids": grids}

    @cached_property
    def _grids(self) -> list[dict[str, Any]]:
        shared = {key: getattr(self, key) for key in Grid.model_fields}
        grids = []
        for grid in self.grids:
            own = {key: getattr(grid, key) for key in grid.model_fields_set}
            grids.append(shared | {_ALTERNATIVES[key]: None for key in own if key in _ALTERNATIVES} | own)
        return grids or [shared]

    def _own_groups(self) -> dict[str, Generated]:
        named: dict[str, Generated] = {}
        for family in (
            each for grid in self._grids for key in ("group", "student_group") for each in as_list(grid[key])
        ):
            if isinstance(family, Generated) and canonical(named.setdefault(family.name, family)) != canonical(family):
                raise ValueError(f"two different groups are named {family}. Rename one.")
        return named

    @cached_property
    def combinations(self) -> list[Combination]:
        found, own_groups, records = [], self._own_groups(), {key: getattr(self, key) for key in _RECORDS}
        for grid in self._grids:
            seeds = grid["seeds"] if isinstance(grid["seeds"], list) else range(grid["seeds"])
            for point in combinations(grid):
                run, budget = run_settings(point, as_list(self.rho), self.prediction_error, own_groups, **records)
                point.update(p=(run.signal.equivalent or run.link).p, rate_power=run.power_of_d)
                found.append(Combination(point, seeds, run, budget))
        return found

    def _varies(self, key: str) -> bool:
        values = [grid[key] for grid in self._grids]
        if any(isinstance(value, list) for value in values):
            return True
        if key in ("p", "link"):
            values = [combination.point["link"] for combination in self.combinations]
        return key not in ("r", *_BUDGETS) and len(set(map(str, values))) > 1

    def follows(self, key: str, dimensions: list[str]) -> bool:
        """Whether the dimensions determine a setting."""
        seen: dict[tuple, Any] = {}
        points = (combination.point for combination in self.combinations)
        return all(seen.setdefault(tuple(p[name] for name in dimensions), p[key]) == p[key] for p in points)

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The cube's dimensions, rho aside, with their labels."""
        varying = {key for key in Grid.model_fields if key != "seeds" and self._varies(key)}
        if any(grid["link"] is not None for grid in self._grids):
            varying = varying - {"p"} | ({"link"} if varying & {"p", "link"} else set())
        else:
            varying -= {"link"}
        if any(grid["delta"] is None for grid in self._grids):
            varying -= {"delta"}
        if not self.follows("r", [*varying, "d", "procedure"]):
            varying.add("r")
        names = [key for key in Grid.model_fields if key in varying and key not in _ALWAYS_DIMENSIONS]
        axes = {}
        for name in (*names, "d", "procedure"):
            labels = {combination.point[name] for combination in self.combinations}
            if None in labels:
                raise ValueError(f"`{name}` is swept in one grid and absent from another. Give it in every grid.")
            axes[name] = sorted(labels, key=PROCEDURES.index if name == "procedure" else None)
        return axes | {"seed": sorted({seed for combination in self.combinations for seed in combination.seeds})}

    @cached_property
    def cells(self) -> dict[tuple[int, ...], Run]:
        """The run behind each cell that is in use, by its position along the axes."""
        places = {name: {label: place for place, label in enumerate(labels)} for name, labels in self.axes.items()}
        seed_places = places.pop("seed")
        cells = {}
        # Where grids overlap, the larger budget stands.
        for point, seeds, settings, budget in sorted(self.combinations, key=lambda combination: combination.budget):
            position = tuple(places[name][point[name]] for name in places)
            for seed in seeds:
                cells[*position, seed_places[seed]] = training_run(
                    replace(settings, seed=seed), budget, self.device, keep_weights=self.keep_weights
                )
        return cells

    @property
    def never_recovers(self) -> bool:
        return all(combination.settings.recovery == "never" for combination in self.combinations)

    def runs(self) -> list[Run]:
        return list({(run.hash, run.budget): run for run in self.cells.values()}.values())

    def check_machine(self) -> None:
        if self.device != "cpu":
            from ...engines.ambient import usable_device

            usable_device(self.device)
