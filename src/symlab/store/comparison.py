"""Whether two cubes hold the same findings."""

import json
import math
from typing import Any

import numpy as np

from .cubes import Cube, ordinary

TOLERANCE = 1e-9


def _agree(first: Any, second: Any) -> bool:
    """Whether two attributes are equal, but for rounding in their numbers."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_agree(first[key], second[key]) for key in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_agree, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return bool(first == second)


def _same_values(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape == second.shape and first.dtype.kind == second.dtype.kind == "f":
        return np.allclose(first, second, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)
    return np.array_equal(first, second)


def first_difference(stored: Cube, fresh: Cube) -> str:
    """The first group, variable or attribute in which two cubes differ. This is empty if there is none."""
    if odd := stored.keys() ^ fresh.keys():
        return f"the group {min(odd)}"
    for group in stored:
        old, new = ordinary(stored[group]), ordinary(fresh[group])
        for name in sorted(map(str, {*old.variables, *new.variables})):
            shared = name in old.variables and name in new.variables and old[name].dims == new[name].dims
            if not (shared and _same_values(old[name].values, new[name].values)):
                return f"the variable {group}/{name}"
        attributes = json.loads(json.dumps(new.attrs))
        for name in sorted({*old.attrs, *attributes} - {"analysis_code", "listing"}):
            if not _agree(old.attrs.get(name), attributes.get(name)):
                return f"the attribute {group}/{name}"
    return ""
