"""A recovery study: its design, the analyses that it asks for, and what to tell the user beforehand."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from ..config.sections import key_of, setting
from ..config.values import MAX_RUNS, as_list, exactly, suggestion
from ..engines.catalogue import engine_for
from ..engines.explanations import explanation
from ..engines.keys import HIT_NOTIONS
from ..engines.optimisers import NamedOptimiser
from ..engines.parsers import BEST
from ..engines.settings import IN_PYTHON, RunSettings
from ..engines.written import Written
from ..errors import SettingsError
from ..formulas import Formula
from ..kinds.shipped import ANALYSES, COMPARISONS
from ..kinds.study import MAX_RESAMPLED, analyses_among
from ..lazy import lazily
from ..model.parts import PROCEDURE_NAMED
from ..store.runs import RunStore
from ..store.upgrade import with_coordinates
from . import premises
from .design import MAX_CELLS, Choice, Design
from .grid import Grid
from .variables import VARIABLES

if TYPE_CHECKING:
    import xarray as xr

    from . import cube, rounds
else:
    cube, rounds = lazily(__package__, "cube", "rounds")


def _obstacles(run: RunSettings) -> Iterator[str]:
    """Why a run may spend its whole budget without recovering."""
    if run.recovery == "never":
        return
    if run.large_steps:
        yield "the rate is so large that SGD's noise rivals its drift"
    if run.recovery == "error":
        return
    if run.drawn_to_mean:
        yield "a linear term draws a weight to the mean of the directions, so it can stall near 1/sqrt(r)"
    if run.drawn_to_opposite:
        yield "p is even and the link is not, so about half of the weights converge to -w*"
    if run.shifts_used > run.r:
        yield "the student assumes a larger group than the teacher has"


def _trap_below_threshold(run: RunSettings) -> str | None:
    if run.recovery in ("never", "error", "subspace") or run.drawn_to_mean or not run.trap or max(run.rho) < run.trap:
        return None
    return (
        f"the mean of the teacher's orbit is a trap, at the overlap {run.trap:.2f}. Choose a `rho` below that, "
        "or the runs time how noise carries a weight out of it"
    )


class RecoveryStudy(Design):
    analyses: Any = setting(["scaling"], analyses_among(ANALYSES), "Shipped ones, or yours as `mine.py:name`.")

    @model_validator(mode="before")
    @classmethod
    def _compare_at_the_best_rates(cls, data: Any) -> Any:
        """The default step sizes favour one procedure, so an analysis that compares them has each at its best."""
        if not isinstance(data, dict):
            return data
        own = {key_of(key): value for key, value in data.items()}
        grids = (grid for grid in (own, *as_list(own.get("grids", []))) if isinstance(grid, dict))
        given = {key_of(key) for grid in grids for key in grid if grid[key] is not None}
        named = {name.strip().lower() for name in as_list(own.get("analyses")) if isinstance(name, str)}
        return data | {"rate": BEST} if named & COMPARISONS and not given & {"rate", "step_size"} else data

    @model_validator(mode="after")
    def _check_rounds(self) -> Self:
        if self.searches:
            self._check_search()
        if self.precision:
            self._check_precision()
        return self

    def analysis_references(self) -> list[Any]:
        """The analyses that it names, and those that its settings call for."""
        names = list(self.analyses)
        if self.measured and not {"wrong_symmetry", "invariance"} & set(names):
            names.append("learning")
        if self.searches:
            names.append("best_rate")
        return ["symlab.recovery.fit:fit", *(ANALYSES.get(name, name) for name in dict.fromkeys(names))]

    @property
    def dimensions(self) -> dict[str, list[Any]]:
        return self.axes | ({"rho": self.rho} if isinstance(self.rho, list) else {})

    def points(self) -> list[tuple[dict[str, Any], RunSettings]]:
        runs = ((each.point, each.as_asked) for each in self.combinations)
        return [(point | {"rho": rho}, replace(run, rho=(rho,))) for point, run in runs for rho in run.rho]

    def upgraded(self, runs: "xr.Dataset") -> "xr.Dataset":
        return with_coordinates(runs, cube.coordinates_of(self))

    def check_plot(self) -> None:
        x, y = self.plot.x, self.plot.y
        known = [*VARIABLES, *(f"curve_{name}" for name in self.measured)]
        if y and y not in known:
            raise SettingsError(f"plot.y = {y}: the runs have no such variable. {suggestion(y, known)}")
        if y and y.startswith("curve_") and (x not in (None, "samples") or not self.curves):
            raise SettingsError(f"plot.y = {y} is a curve. It needs `curves: true`, and `x: samples`.")
        axes = [*self.dimensions, "r", "samples", *(VARIABLES[y].axes if y in VARIABLES else ())]
        if x and x not in axes:
            raise SettingsError(f"plot: the study does not sweep `{x}`. {suggestion(x, self.dimensions)}")
        super().check_plot()

    def results_to_plot(self) -> list[str] | None:
        """`scaling` draws each other setting in a panel of its own, where a sweep of them needs one figure."""
        swept = [name for name, labels in self.dimensions.items() if len(labels) > 1]
        if self.plot.x or self.plot.y or (self.analyses == ["scaling"] and set(swept) - {"d", "procedure", "seed"}):
            if not self.never_recovers:
                return ["recovery_samples"]
            return ["final_error" if self.error_curve else "curve_overlap"] if self.error_curve or self.curves else []
        return []

    def _check_search(self) -> None:
        if any(grid[self.searched] != BEST for grid in self._grids):
            raise ValueError(f"{self.searched} = best is in some grids and not in others. Split the study.")
        if not all(each.settings.exact for each in self.combinations):
            raise ValueError(
                f"{self.searched} = best: noise is what limits a rate, so it needs exact SGD. Drop the flow and leaps."
            )
        some_never = any(each.settings.recovery == "never" for each in self.combinations)
        if some_never and not (self.never_recovers and self.error_curve):
            raise ValueError(
                f"{self.searched} = best is the fastest to recover, and `recovery` is never. Give a `target_error`, "
                "or for the least test error at the end of the budget, error_curve: true in a study of such runs alone."
            )
        if (asked := 8 * self.search_seeds * len(self.combinations)) > MAX_RUNS:
            raise ValueError(
                f"its searches take about {asked:,} runs, and the limit is {MAX_RUNS:,} a study. Split it."
            )

    def _check_precision(self) -> None:
        if len(self.axes["d"]) < 3 or self.never_recovers:
            raise ValueError(
                "`precision` is that of the power of d, which needs three or more `d` and runs that recover."
            )
        if not all(
            isinstance(each.seeds, range) and 1 < len(each.seeds) <= self.max_seeds for each in self.combinations
        ):
            raise ValueError(
                f"with `precision`, `seeds` is the count to start from. Choose from 2 to {self.max_seeds}."
            )
        cells = math.prod(len(labels) for name, labels in self.axes.items() if name != "seed") * len(as_list(self.rho))
        if self.max_seeds > (most := min(MAX_RUNS // len(self.combinations), MAX_CELLS // cells)):
            raise ValueError(f"max_seeds = {self.max_seeds} could take the study past its limits. Choose up to {most}.")

    def _earlier_choices(self, attrs: dict[str, Any]) -> list[Choice]:
        """The choices in a stored cube, if it is of this very study."""
        if not self.precision or "choices" not in attrs:
            return []
        later = ("description", "analyses", "predictions", "plot")
        same = self.parse(attrs["settings"]).definition(*later) == self.definition(*later)
        return [Choice(*choice) for choice in attrs["choices"]] if same else []

    def settled(self, store: RunStore, stored_cube: dict[str, Any]) -> Self:
        return self.choosing(rounds.replay(self, rounds.outcomes_in(store), self._earlier_choices(stored_cube)))

    def _without_effect(self) -> Iterator[str]:
        points = [combination.values for combination in self.combinations]
        ambient = any(point["engine"] == "ambient" for point in points)
        methods = [PROCEDURE_NAMED[name] for name in self.axes["procedure"]]
        if self.prediction_error and not all(method.uses_group for method in methods):
            yield "`prediction_error` is the tied network's. Untied runs record none, and have NaN in its place."
        if any(point["shifts"] for point in points) and not any(method.copies_inputs for method in methods):
            yield "`shifts` has no effect: only the augmented student takes it."
        if self.measures and not self.curves:
            yield "`measures` are recorded as curves, which `curves: false` leaves out of the cube."
        if not ambient and any(point["compiled"] for point in points):
            yield "`compiled` has no effect: only the ambient engine takes it."
        if self.device != "cpu" and not any(engine_for(each.settings).takes_device for each in self.combinations):
            yield "`device` has no effect: only the engines in torch take it, and none of these runs goes to one."
        own_group = any(point["student_r"] != point["r"] for point in points)
        if own_group and not any(method.uses_group for method in methods):
            yield "`student_r` and `student_group` have no effect: the untied student assumes no group."
        for key, needed, in_use in (
            ("max_seeds", "precision", self.precision),
            ("search_seeds", "rate: best", self.searches),
        ):
            if not in_use and getattr(self, key) != type(self).model_fields[key].default:
                yield f"`{key}` has no effect without `{needed}`."
        runs = [combination.settings for combination in self.combinations]
        if any(point["target_error"] for point in points) and not any(run.target_error for run in runs):
            yield "`target_error` has no effect: only `recovery: error` takes it."
        following = (run for run in runs if isinstance(run.optimiser, NamedOptimiser))  # A user's own may bound them.
        if any((run.readout_rate or run.weights == "free") and run.loss == "correlation" for run in following):
            yield "The correlation loss lets a readout, or free weights, grow without end. Consider loss: squared."
        formulas = (value for grid in self._grids for entry in grid.values() for value in as_list(entry))
        used = {name for text in formulas if isinstance(text, Written) for name in Formula.read(text).variables}
        for name in self._keys:
            if name not in Grid.model_fields and name not in used:
                yield f"`{name}` has no effect: it is under `let`, and no formula uses it."
        sizes = {"strengths": runs[0].orbits, "readout_start": runs[0].width, "covariance": runs[0].d // runs[0].r}
        for key, size in sizes.items():
            if len(self.axes.get(key, ())) == size > 1 and not isinstance(self.axes[key][0], str):
                yield f"`{key}` is a list, so each of its numbers makes runs of its own. For one run, write a formula."
        if any(run.recovery == "coverage" and run.width < run.directions for run in runs):
            yield (
                "`recovery: coverage` counts weights, and there are fewer than directions. Raise `width`, or for a "
                "tied student, whose copies cover an orbit together, use `recovery: every_orbit`."
            )

    def check_data(self) -> None:
        for point, _, run, budget, _ in self.combinations:
            if budget < run.batch and run.exact:
                raise SettingsError(
                    f"max_samples = {point['max_samples']} is less than one batch of {run.batch}. Raise it."
                )
            if not IN_PYTHON.isdisjoint(run.departures):
                from ..engines.in_torch.trial import try_parts  # It loads torch, which planning does without.

                try_parts(run)

    def warnings(self) -> list[str]:
        stalling: dict[str, list[dict[str, Any]]] = defaultdict(list)
        # A search is meant to find large steps, and itself sets aside those that recover by chance.
        fixed = [] if self.searches else self.combinations
        for combination in fixed:
            for why in _obstacles(combination.settings):
                stalling[why].append(combination.point)
        for combination in self.combinations:
            if trap := _trap_below_threshold(combination.settings):
                stalling[trap].append(combination.point)
        return [
            *(f"Runs{self._where(points)} may never recover: {why}." for why, points in stalling.items()),
            *premises.luck_warning((combination.settings, combination.budget) for combination in fixed),
            *self._without_effect(),
        ]

    def notes(self) -> list[str]:
        points = defaultdict(list)
        for each in self.combinations:
            points[explanation(each.settings)].append(each.point)
        return [f"Runs{self._where(own)} go to {words}" for words, own in points.items()]

    def _where(self, points: list[dict[str, Any]]) -> str:
        """The labels that set some combinations apart from the study's others."""
        labels = {name: sorted({point[name] for point in points}) for name in self.axes if name != "seed"}
        parts = [
            f"{name} = {', '.join(map(exactly, own))}"
            for name, own in labels.items()
            if len(own) < len(self.axes[name])
        ]
        return f" at {'; '.join(parts)}" if parts else ""

    def analysis_megabytes(self) -> float:
        """The group `fit` is made in pieces. Other analyses hold every resample of every cell, several times over."""
        settings = math.prod(len(labels) for name, labels in self.axes.items() if name != "seed") * len(
            as_list(self.rho)
        )
        resampled = settings * self.fit.resamples
        if set(self.analyses) <= {"scaling", "powers", "published"}:
            resampled = min(resampled, max(MAX_RESAMPLED, 3 * len(self.axes["d"]) * self.fit.resamples))
        runs = [combination.settings for combination in self.combinations]
        per_direction = self.keep_overlaps + any(run.recovery in HIT_NOTIONS for run in runs)
        per_weight = per_direction * max(run.directions for run in runs) + self.keep_weights * max(self.axes["d"])
        if self.gram:
            per_weight += 200 * max((run.directions + run.width) ** 2 / run.width for run in runs)
        cube = (
            settings
            * len(self.axes["seed"])
            * (
                400
                + (5000 + 1000 * len(self.measures or ())) * self.curves
                + 8 * per_weight * max(run.width for run in runs)
            )
        )
        return max(super().analysis_megabytes(), 600 + 1e-6 * (64 * resampled + 4 * cube))
