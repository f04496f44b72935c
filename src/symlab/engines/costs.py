"""Seconds a sample for each engine. They only forecast, order, group and size jobs.

They lie midway between a slow and a fast server's. `make bench` prints each forecast beside the time that it measures.
"""

import math

from .settings import RunSettings

RUN_SECONDS = 0.015
"""To record and store a run, however short."""
_TICK = 0.55e-9


def ambient(run: RunSettings) -> float:
    return 1.5e-4 + 2 * _TICK * run.d * (run.r + 2 * run.shifts_used * (1 + run.width))


def compiled_ambient(run: RunSettings) -> float:
    weights = math.ceil(run.width / 8) * (1 + run.shifts_used) * (50 + 1.5 * run.d)
    return 1.4 * _TICK * (50 + run.d * (0.5 * run.shifts_used + 0.1 * run.r) + weights)


def general_chain(run: RunSettings) -> float:
    r, transforms = run.r, (1.5 if run.procedure == "untied" else 3) + 2 * bool(run.leaps)
    step = _TICK * transforms * (130 + min(11 * r + r**2 / 10, 4 * r * math.log2(r + 256)))
    return step * min(run.leaps / run.typical_samples or 1, 1)


def tuned_chain(run: RunSettings) -> float:
    r = run.r
    return _TICK * (56 + 1.4 * r + r**2 / 45 if run.procedure == "untied" else 114 + 5.4 * r + r**2 / 4.5)


def time_lanes(run: RunSettings) -> float:
    r = run.r
    window = 14 + 1.3 * r + r**2 / 80 if run.procedure == "untied" else 33 + 4 * r + r**2 / 15 + 8 * run.shifts
    # Larger steps need more rounds, and bring a threshold within reach of more blocks.
    replays = 20 * run.window_feedback * (tuned_chain if run.plain else general_chain)(run)
    return _TICK * window * (1 + 4 * math.sqrt(run.window_feedback)) + replays
