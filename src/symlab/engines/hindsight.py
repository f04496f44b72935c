"""What a run would have recorded, read from the record of one that took the same path and looked for other things."""

import math

import numpy as np

from .recorder import GRID, LEVELS, Arrays, above, attempts, check_of, with_axes
from .settings import RunSettings


def _climbs(values: np.ndarray, ladder: np.ndarray) -> np.ndarray:
    """Where a curve first passes a rung, or begins."""
    return values >= [-math.inf, *(above(best, ladder) for best in np.maximum.accumulate(values)[:-1])]


def _regular_points(arrays: Arrays, settings: RunSettings) -> np.ndarray:
    """The points that a curve has whatever its thresholds are."""
    regular = _climbs(arrays["curve_samples"][1], GRID) | _climbs(arrays["curve_overlap"][1], LEVELS)
    if settings.recovery in ("subspace", "both"):
        regular |= _climbs(np.sqrt(arrays["curve_projection"][1]), np.sqrt(LEVELS))
    return regular


def _ended_at(arrays: Arrays, end: float) -> Arrays:
    """A record cut short. Its state and its final overlaps belong to a later count, and are left out."""
    cut: Arrays = {}
    for name, (axes, values) in arrays.items():
        if name.startswith("curve_"):
            cut[name] = axes, values[arrays["curve_samples"][1] <= end]
        elif name not in ("state", "final_overlaps"):
            cut[name] = axes, np.where(values <= end, values, math.inf) if name.endswith("_samples") else values
    if "final_error" in cut:
        cut["final_error"] = (), np.array(cut["curve_error"][1][-1])
    return cut | {"samples_used": ((), np.array(end)), "diverged": ((), np.array(False))}


def at_thresholds(arrays: Arrays, settings: RunSettings, places: list[int]) -> Arrays:
    """A run's record for some of its thresholds. It ends once the run has recovered at those."""
    arrays = {name: (axes, values[places] if "rho" in axes else values) for name, (axes, values) in arrays.items()}
    marks = ["first_passage_samples", "checked_samples"] if settings.lasting else ["recovery_samples"]
    kept = _regular_points(arrays, settings) | np.isin(arrays["curve_samples"][1], [arrays[name][1] for name in marks])
    arrays = {name: (axes, values[kept] if "point" in axes else values) for name, (axes, values) in arrays.items()}
    end = arrays[marks[-1]][1].max()
    return _ended_at(arrays, end) if end < arrays["samples_used"][1] else arrays


def awaiting_checks(arrays: Arrays) -> Arrays | None:
    """A record of first passages, as one of lasting passages so far. None if the run has gone past a check."""
    if (check_of(arrays["recovery_samples"][1]) <= arrays["samples_used"][1]).any():
        return None
    return arrays | with_axes(attempts({name: values for name, (_, values) in arrays.items()}))
