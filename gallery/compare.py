"""What the gallery's analyses share."""

import numpy as np

import symlab


def swept(runs):
    """The runs without the dimensions that have a single label."""
    return runs.sel(**{name: runs.cube[name].item() for name, size in runs.used.sizes.items() if size == 1})


def evenly(curve, name, spacing):
    """A curve that was recorded with `curve_every`, along a dimension whose labels lie `spacing` apart."""
    return curve.rename(point=name).assign_coords({name: spacing * np.arange(curve.sizes["point"])})


def stationary_error(runs, *, after):
    """The mean test error over seeds, and over the points past so many samples."""
    return runs.mean(runs.cube.curve_error.where(runs.cube.curve_samples > after).mean("point"))


def comparison(runs, title, measured, formula, name="formula"):
    """A table of measured values beside a prediction. The gap is their ratio, less 1."""
    gap = symlab.Interval.between(*(end / formula - 1 for end in (measured.value, *measured.interval())))
    return runs.table(title, {"measured": (measured, "#.4g"), name: (formula, "#.4g"), "gap": (gap, "+.1%")})
