"""Why a censored run had not recovered, read from its curves. This is an approximate diagnosis.

It looks at the last half of the curves. A run is `rising` if it is 5% above its earlier best, or has had under three
times the samples that theory needs from there. It has the `wrong_sign` if no overlap is positive, or if the weight lies
in the teacher's span and no positive overlap accounts for that.
"""

from collections.abc import Mapping

import numpy as np

from ..engines.keys import HIT_NOTIONS
from ..engines.settings import RunSettings
from ..model.theory import ESCAPE_FACTOR, overlap_scale

RECORD_MARGIN = 1.05
PATIENCE = 3
"""A run has not stalled before it has had this many times the samples that the drift needs from its earlier best."""


def _wrong_sign(settings: RunSettings, rho: float, leader: np.ndarray, projection: np.ndarray) -> bool:
    """Whether no late overlap is positive, or the weight is in the span and no positive overlap says why."""
    d, r = settings.d, settings.directions
    if settings.even or settings.recovery in ("subspace", "error"):
        return False
    in_span = np.median(projection) >= r / d + (1 - r / d) * rho**2
    # A weight that mixes the directions with positive signs has an overlap of at least sqrt(projection / r).
    unexplained = np.median(leader) < max(ESCAPE_FACTOR * overlap_scale(d, r), 0.9 * np.sqrt(np.median(projection) / r))
    return bool((leader < 0).all() or (settings.drift_link.p > 1 and in_span and unexplained))


def _is_trapped(settings: RunSettings, leader: float, competitor: float, projection: float) -> bool:
    """Whether the weight is mostly in the teacher's span, where its overlaps are alike and near the mean's."""
    if not (mean := settings.orbit_mean):
        return False
    by_chance = min(settings.directions, settings.orbits * settings.teacher.group.sites**2) / settings.d
    at_the_mean = mean.overlap * np.sqrt(projection)
    # A weight at minus a direction is in the span too, but its largest overlaps are those of chance.
    return bool(2 * projection > 1 + by_chance and at_the_mean / 2 <= 0.8 * leader <= min(competitor, at_the_mean))


def _reason(settings: RunSettings, values: Mapping[str, np.ndarray], place: int) -> str:
    rho, used = settings.rho[place], float(values["samples_used"])
    samples, leader, projection = (values[f"curve_{name}"] for name in ("samples", "overlap", "projection"))
    late = samples >= min(used / 2, samples[-1])
    if _is_trapped(settings, *map(np.median, (leader[late], values["curve_competitor"][late], projection[late]))):
        return "trapped"
    if settings.has_theory and _wrong_sign(settings, rho, leader[late], projection[late]):
        return "wrong_sign"
    if settings.recovery in HIT_NOTIONS:
        hits = values["hit_samples"][place].min(-1)
        gaining = ((used / 2 < hits) & (hits <= used)).any()
    elif settings.recovery == "error" and (error := values.get("curve_error")) is not None:
        gaining = RECORD_MARGIN * np.median(error[late]) < error[~late].min(initial=error[0])
    else:
        span_awaited = settings.recovery in ("subspace", "both") and values["subspace_samples"][place] == np.inf
        score = projection if span_awaited else leader
        gaining = score[-1] > RECORD_MARGIN * score[~late].max(initial=score[0])
    start = max(float(leader[~late].max(initial=leader[0])), 1e-3 / settings.d)
    early = settings.has_theory and used < PATIENCE * settings.flow_samples(rho, start)
    return "rising" if gaining or early else "stalled"


def censoring(settings: RunSettings, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """Why a run is censored at each threshold, from what `within_budget` gives."""
    statuses = enumerate(values["status"])
    return np.array([_reason(settings, values, at) if status == "censored" else "" for at, status in statuses], object)
