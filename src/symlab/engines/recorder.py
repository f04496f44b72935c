"""What a run records, whichever engine trains it.

The recorder fences in the overlaps at the nearest values that it has yet to see. An engine trains until it reaches that
fence, so each first passage is recorded at its exact sample. Nothing recorded depends on the budget or on other pauses.
"""

import math
from collections.abc import Callable

import numpy as np

from ..kernels.layout import Fence
from ..model.theory import ESCAPE_FACTOR, overlap_scale
from .settings import HIT_NOTIONS, RunSettings

Arrays = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Named arrays, each with the names of its axes."""

# A curve has a point at each count of this grid, and wherever it first passes one of these levels.
_GRID = np.unique(np.round(10 ** (np.arange(100 * 12) / 12)))
# The test error is no function of the overlaps, so no fence can catch it. It is checked at these counts, 2.4% apart.
_CHECKS = np.unique(np.round(10 ** (np.arange(100 * 96) / 96)))
_LEVELS = np.arange(1, 50) / 50
_CURVES = ("curve_samples", "curve_overlap", "curve_competitor", "curve_projection")
_AT_RECOVERY = ("winning_direction", "competitor_at_recovery")


def _above(value: float, ladder: np.ndarray) -> float:
    rung = np.searchsorted(ladder, value, side="right")
    return float(ladder[rung]) if rung < len(ladder) else math.inf


class Recorder:
    def __init__(
        self,
        settings: RunSettings,
        prediction_error: Callable[[], float] | None = None,
        error: Callable[[], float] = float,
        asymmetry: Callable[[], float] = float,
    ) -> None:
        """The three functions measure the network as it stands."""
        self.prediction_error, self.error = prediction_error, error
        self.measured = {"curve_error": error} if settings.error_curve else {}
        self.measured |= {"curve_asymmetry": asymmetry} if settings.asymmetry else {}
        self.settings, self.rho = settings, np.array(settings.rho)
        self.escape_level = ESCAPE_FACTOR * overlap_scale(settings.d, settings.directions)
        self.curves: list[tuple[float, ...]] = []
        self.values: dict[str, np.ndarray] = {
            "escape_samples": np.array(math.inf),
            # The score and the length at which the curve takes its next point.
            "next_score": np.array(-math.inf),
            "next_length": np.array(-math.inf if settings.recovery in ("subspace", "both") else math.inf),
            **{f"{name}_samples": np.full(len(self.rho), math.inf) for name in ("recovery", "directional", "subspace")},
            **{name: np.full(len(self.rho), math.nan) for name in _AT_RECOVERY},
        }
        if prediction_error:
            self.values["error_at_recovery"] = np.full(len(self.rho), math.nan)
        if settings.recovery in HIT_NOTIONS:
            self.values["hit_samples"] = np.full((len(self.rho), settings.width, settings.directions), math.inf)
        if settings.recovery == "error":
            self.values["next_check"] = np.array(0.0)

    @property
    def recovered(self) -> bool:
        return bool(self.values["recovery_samples"][-1] < math.inf)

    @property
    def next_point(self) -> float:
        return _above(self.curves[-1][0], _GRID)

    @property
    def next_pause(self) -> float:
        return min(self.next_point, float(self.values.get("next_check", math.inf)))

    def _awaited(self, name: str) -> np.ndarray:
        """The lowest threshold that has not been passed yet."""
        times = self.values[name]
        return np.where(np.isinf(times.T), self.rho, math.inf).T.min(0)

    def fence(self) -> Fence:
        score = min(float(self.values["next_score"]), float(self._awaited("directional_samples")))
        length = min(float(self.values["next_length"]), math.sqrt(self._awaited("subspace_samples")))
        upper = np.full((self.settings.width, self.settings.directions), score)
        if "hit_samples" in self.values:
            np.minimum(upper, self._awaited("hit_samples"), out=upper)
        lower = -upper if self.settings.even else np.full_like(upper, -math.inf)
        if self.values["escape_samples"] == math.inf:
            upper, lower = np.minimum(upper, self.escape_level), np.maximum(lower, -self.escape_level)
        return Fence(lower, upper, length)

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

        def first(name: str, reached: np.ndarray | np.bool_) -> np.ndarray:
            new = reached & np.isinf(values[name])
            values[name][new] = samples
            return new

        first("escape_samples", np.abs(overlaps).max() >= self.escape_level)
        reached = {"directional": leader >= self.rho, "subspace": length >= np.sqrt(self.rho)}
        for notion, passed in reached.items():
            first(f"{notion}_samples", passed)
        reached["both"] = np.maximum(values["directional_samples"], values["subspace_samples"]) < math.inf
        if "hit_samples" in values:
            first("hit_samples", scores >= self.rho[:, None, None])
            hit = np.isfinite(values["hit_samples"])
            reached["every_weight"], reached["coverage"] = hit.any(2).all(1), hit.any(1).all(1)
            reached["every_orbit"] = hit.any(1).reshape(len(self.rho), -1, self.settings.r).any(2).all(1)
        if samples >= values.get("next_check", math.inf):
            values["next_check"] = np.array(_above(samples, _CHECKS))
            reached["error"] = np.array(self.error() <= (self.settings.target_error or 0))
        recovered = first("recovery_samples", reached.get(self.settings.recovery, np.False_))
        for name, value in zip(_AT_RECOVERY, (direction, competitor), strict=True):
            values[name][recovered] = value
        if self.prediction_error and recovered.any():
            values["error_at_recovery"][recovered] = self.prediction_error()

        climbed = False
        for name, value, ladder in (("next_score", leader, _LEVELS), ("next_length", length, np.sqrt(_LEVELS))):
            if value >= values[name]:
                climbed, values[name] = True, np.array(_above(value, ladder))
        if climbed or samples >= self.next_point or recovered.any():
            self.curves.append(
                (samples, leader, competitor, length**2, *(measure() for measure in self.measured.values()))
            )

    def arrays(self) -> Arrays:
        axes = {0: (), 1: ("rho",), 3: ("rho", "weight", "direction")}
        arrays: Arrays = {name: (axes[value.ndim], value.copy()) for name, value in self.values.items()}
        curves = zip((*_CURVES, *self.measured), np.array(self.curves).T, strict=True)
        return arrays | {name: (("point",), curve) for name, curve in curves}

    def restore(self, arrays: Arrays) -> None:
        self.values = {name: arrays[name][1].copy() for name in self.values}
        self.curves = list(zip(*(arrays[name][1] for name in (*_CURVES, *self.measured)), strict=True))
