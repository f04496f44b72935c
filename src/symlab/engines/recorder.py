"""What a run records, whichever engine trains it.

The recorder fences in the overlaps at the nearest values that it has yet to see. An engine trains until it reaches that
fence, so each first passage is recorded at its exact sample. Nothing recorded depends on the budget or on other pauses.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import UserCodeError
from ..kernels.layout import Fence
from ..model.theory import ESCAPE_FACTOR, overlap_scale
from .keys import HIT_NOTIONS
from .measures import Measure
from .settings import RunSettings
from .state import State

Arrays = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Named arrays, each with the names of its axes."""

# A curve has a point at each count of this grid, and wherever it first passes one of these levels.
GRID = np.unique(np.round(10 ** (np.arange(100 * 12) / 12)))
# The test error is no function of the overlaps, so no fence can catch it. It is checked at these counts, 2.4% apart.
_CHECKS = np.unique(np.round(10 ** (np.arange(100 * 96) / 96)))
LEVELS = np.arange(1, 50) / 50
_LENGTH_LEVELS = np.sqrt(LEVELS)
_CURVES = ("curve_samples", "curve_overlap", "curve_competitor", "curve_projection")
_AT_RECOVERY = ("winning_direction", "competitor_at_recovery")
_SENSES = ("directional", "subspace", "hit")

LASTING_FACTOR = 1.25
"""A passage lasts if the run is still past the threshold at this many times the passage's count."""


def above(value: float, ladder: np.ndarray) -> float:
    rung = ladder.searchsorted(value, side="right")
    return float(ladder[rung]) if rung < len(ladder) else math.inf


def check_of(passages: Any) -> Any:
    return np.ceil(LASTING_FACTOR * passages)


def attempts(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What a run that counts lasting passages adds to its values, as long as no passage has been checked.

    An attempt is like the run's first passages, but it starts afresh each time that a passage fails its check.
    """
    marks = {f"attempt_{sense}": values[f"{sense}_samples"] for sense in _SENSES if f"{sense}_samples" in values}
    passages = dict.fromkeys(("first_passage_samples", "attempt_passage"), values["recovery_samples"])
    unchecked = dict.fromkeys(("recovery_samples", "checked_samples"), np.full(len(values["recovery_samples"]), np.inf))
    return {name: times.copy() for name, times in (marks | passages | unchecked).items()}


def with_axes(values: dict[str, np.ndarray]) -> Arrays:
    axes = {0: (), 1: ("rho",), 3: ("rho", "weight", "direction")}
    return {name: (axes[value.ndim], value.copy()) for name, value in values.items()}


class _Ahead(NamedTuple):
    """The lowest score, length and count at which a passage can be made or checked."""

    score: float
    length: float
    check: float


class Recorder:
    def __init__(
        self, settings: RunSettings, look: Callable[[], State], prediction_error: Callable[[], float] | None = None
    ) -> None:
        """Both functions are about the network as it stands."""
        self.look, self.prediction_error = look, prediction_error
        self.measured: dict[Measure, list[Any]] = {measure: [] for measure in settings.measured}
        self.settings, self.rho = settings, np.array(settings.rho)
        self.escape_level = ESCAPE_FACTOR * overlap_scale(settings.d, settings.directions)
        self.curves: list[tuple[float, ...]] = []
        self.latest: tuple[float, ...] = ()  # the point that the last record would add to them
        self.values: dict[str, np.ndarray] = {
            "escape_samples": np.array(math.inf),
            # The score and the length at which the curve takes its next point.
            "next_score": np.array(-math.inf),
            "next_length": np.array(-math.inf if settings.recovery in ("subspace", "both") else math.inf),
            **{f"{name}_samples": np.full(len(self.rho), math.inf) for name in ("recovery", "directional", "subspace")},
            **{name: np.full(len(self.rho), math.nan) for name in _AT_RECOVERY},
        }
        if settings.curve_every:  # All runs then have their points at the same counts.
            self.values["next_score"] = self.values["next_length"] = np.array(math.inf)
        if prediction_error:
            self.values["error_at_recovery"] = np.full(len(self.rho), math.nan)
        if settings.recovery in HIT_NOTIONS:
            self.values["hit_samples"] = np.full((len(self.rho), settings.width, settings.directions), math.inf)
        if settings.recovery == "error":
            self.values["next_check"] = np.array(0.0)
        if settings.lasting:
            self.values |= attempts(self.values)
        # The passages that can still end the run.
        self.open = "attempt_{}" if settings.lasting else "{}_samples"

    @property
    def recovered(self) -> bool:
        return bool(self.values["recovery_samples"].max() < math.inf)

    @property
    def next_point(self) -> float:
        last, every = self.curves[-1][0], self.settings.curve_every
        return (last // every + 1) * every if every else above(last, GRID)

    @property
    def next_pause(self) -> float:
        return min(self.next_point, self._ahead.check)

    @cached_property
    def _ahead(self) -> _Ahead:
        check = float(self.values.get("next_check", math.inf))
        check = min(check, float(self._checks().min())) if self.settings.lasting else check
        return _Ahead(float(self._awaited("directional")), math.sqrt(self._awaited("subspace")), check)

    def _checks(self) -> np.ndarray:
        """The count at which each threshold's passage is to be checked, or infinity."""
        return np.where(np.isinf(self.values["recovery_samples"]), check_of(self.values["attempt_passage"]), np.inf)

    def _awaited(self, sense: str) -> np.ndarray:
        """The lowest threshold that has not been passed yet."""
        times = self.values[self.open.format(sense)]
        return np.where(np.isinf(times.T), self.rho, math.inf).T.min(0)

    def fence(self) -> Fence:
        score = min(float(self.values["next_score"]), self._ahead.score)
        length = min(float(self.values["next_length"]), self._ahead.length)
        upper = np.full((self.settings.width, self.settings.directions), score)
        if "hit_samples" in self.values:
            np.minimum(upper, self._awaited("hit"), out=upper)
        lower = -upper if self.settings.even else np.full_like(upper, -math.inf)
        if self.values["escape_samples"] == math.inf:
            upper, lower = np.minimum(upper, self.escape_level), np.maximum(lower, -self.escape_level)
        return Fence(lower, upper, length)

    def _first(self, name: str, reached: np.ndarray | np.bool_, samples: float) -> np.ndarray:
        """Note this count wherever it is the first. Return where that is."""
        new = reached & np.isinf(self.values[name])
        self.values[name][new] = samples
        return new

    def _meets(self, passed: dict[str, np.ndarray]) -> np.ndarray:
        """Whether what has been passed in each sense amounts to recovery, at each threshold."""
        hit: Any = passed.get("hit")
        match self.settings.recovery:
            case "directional" | "subspace" as sense:
                return passed[sense]
            case "both":
                return passed["directional"] & passed["subspace"]
            case "every_weight":
                return hit.any(2).all(1)
            case "coverage":
                return hit.any(1).all(1)
            case "every_orbit":
                return hit.any(1).reshape(len(self.rho), -1, self.settings.r).any(2).all(1)
            case "error":
                return np.full(len(self.rho), self.look().test_error() <= (self.settings.target_error or 0))
        return np.zeros(len(self.rho), bool)

    def _check(self, samples: float, now: dict[str, np.ndarray]) -> np.ndarray:
        """Accept the passages that have lasted, and start again where one has not. Return where one has."""
        values, due = self.values, samples >= self._checks()
        if not due.any():
            return due
        lasted = self._first("checked_samples", due & self._meets(now), samples)
        values["recovery_samples"][lasted] = values["attempt_passage"][lasted]
        values["attempt_passage"][due & ~lasted] = math.inf
        for sense, passed in now.items():
            values[f"attempt_{sense}"][due & ~lasted] = math.inf
            self._first(f"attempt_{sense}", passed, samples)
        return lasted

    def _passages(self, samples: float, now: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Note what is passed now. Return the thresholds that this passes, and those at which it ends something."""
        values, reached = self.values, np.zeros(len(self.rho), bool)
        for sense, passed in now.items():
            for name in {f"{sense}_samples", self.open.format(sense)}:
                self._first(name, passed, samples)
        if samples >= values.get("next_check", 0):
            if "next_check" in values:
                values["next_check"] = np.array(above(samples, _CHECKS))
            reached = self._meets({sense: np.isfinite(values[self.open.format(sense)]) for sense in now})
        if not self.settings.lasting:
            recovered = self._first("recovery_samples", reached, samples)
            return recovered, recovered
        passing = self._first("attempt_passage", reached, samples)
        return passing, self._first("first_passage_samples", reached, samples) | self._check(samples, now)

    def record(self, samples: float, overlaps: np.ndarray, lengths: np.ndarray) -> None:
        """Take note of overlaps (s, k r) and of each weight's length in the teacher's span."""
        values, scores, length = self.values, np.abs(overlaps) if self.settings.even else overlaps, lengths.max()
        weight, direction = np.unravel_index(scores.argmax(), scores.shape)
        leader = float(scores[weight, direction])
        competitor = np.partition(scores[weight], -2)[-2] if self.settings.directions > 1 else math.nan
        if not self.curves:
            initial = {"overlap": leader, "competitor": competitor, "projection": length**2}
            values.update({f"initial_{name}": np.array(value) for name, value in initial.items()})
            values["starting_direction"] = np.array(float(direction))

        if float(values["escape_samples"]) == math.inf:
            self._first("escape_samples", np.abs(overlaps).max() >= self.escape_level, samples)
        ahead, is_landmark = self._ahead, False
        # Most records are only points of the curves, and a short run would spend its time on them here.
        if leader >= ahead.score or length >= ahead.length or samples >= ahead.check or "hit_samples" in values:
            now = {"directional": leader >= self.rho, "subspace": length >= np.sqrt(self.rho)}
            if "hit_samples" in values:
                now["hit"] = scores >= self.rho[:, None, None]
            passing, landmarks = self._passages(samples, now)
            for name, value in zip(_AT_RECOVERY, (direction, competitor), strict=True):
                values[name][passing] = value
            if self.prediction_error and passing.any():
                values["error_at_recovery"][passing] = self.prediction_error()
            is_landmark = bool(landmarks.any())
            del self._ahead

        climbed = False
        for name, value, ladder in (("next_score", leader, LEVELS), ("next_length", length, _LENGTH_LEVELS)):
            if value >= float(values[name]):
                climbed, values[name] = True, np.array(above(value, ladder))
        self.latest = (samples, leader, competitor, length**2)
        if not self.curves or climbed or samples >= self.next_point or is_landmark:
            self._add_point()

    def _add_point(self) -> None:
        self.curves.append(self.latest)
        if self.measured:
            self._measure(self.look())

    def _drop_point(self) -> None:
        for curve in (self.curves, *self.measured.values()):
            curve.pop()

    def _measure(self, state: State) -> None:
        for measure, curve in self.measured.items():
            curve.append(value := measure.function(state))
            if np.shape(value) != np.shape(curve[0]):
                raise UserCodeError(
                    f"The measure `{measure.name}` returned the shape {np.shape(curve[0])}, and later "
                    f"{np.shape(value)}. Return one shape throughout a run."
                )

    def arrays(self, end: float | None = None) -> Arrays:
        """With `end`, the latest record's count, the curves go on to it. A run that carries on drops that point."""
        if end is not None and end > self.curves[-1][0]:
            self._add_point()
            closed = self.arrays() | {"closing_point": ((), np.array(True))}
            self._drop_point()
            return closed
        arrays = with_axes(self.values)
        arrays |= {name: (("point",), curve) for name, curve in zip(_CURVES, np.array(self.curves).T, strict=True)}
        for measure, curve in self.measured.items():
            arrays[measure.variable] = measure.axes(np.ndim(curve[0])), np.array(curve)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        vars(self).pop("_ahead", None)
        self.values = {name: arrays[name][1].copy() for name in self.values}
        self.curves = list(zip(*(arrays[name][1] for name in _CURVES), strict=True))
        self.measured = {measure: list(arrays[measure.variable][1]) for measure in self.measured}
        if "closing_point" in arrays:
            self.latest = self.curves[-1]
            self._drop_point()
