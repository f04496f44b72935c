"""Studies of the open model, from their keys to their cubes."""

import numpy as np
import pytest

import symlab

pytestmark = pytest.mark.long

SMALL = {"weights": "free", "loss": "squared", "seeds": 2, "cores": 1, "error_curve": True}
SMALL |= {"plot": {"formats": "png", "dpi": 40}, "fit": {"resamples": 100}}


def test_arrays_reach_the_jobs_and_the_table_of_runs(tmp_path):
    rng = np.random.default_rng(0)
    inputs, feature = rng.normal(size=(60, 10)), rng.normal(size=10)
    data = {"inputs": inputs, "labels": inputs @ feature, "held_out": 10}
    keys = {"let": {"epochs": [1, 40]}, "d": 10, "activation": "u", "data": data, "features": feature}
    keys |= {"start_scale": 0, "step_size": "0.2/d", "max_samples": "epochs * data", "curve_every": "data"}
    cube = symlab.sweep(results=tmp_path, name="rows", train_error=True, **keys, **SMALL).squeeze()
    assert (cube.budget == 50 * cube.epochs).all() and (cube.status == "done").all()
    assert cube.curve_error.isel(point=0).values == pytest.approx((data["labels"][50:] ** 2).mean())
    long = cube.sel(epochs=40)
    assert (long.final_error < 1e-8).all() and (long.curve_overlap.max("point") > 0.9999).all()
    assert symlab.open_study("rows", tmp_path, group="learning").samples.values.tolist() == list(range(50, 2001, 50))
    assert set(symlab.open_runs(tmp_path).step_size.values) == {0.02}


def test_the_best_step_size_leaves_the_least_error(tmp_path):
    """For linear regression, E(t + 1) = (1 - 2 a + (d + 2) a^2) E(t) + d a^2 noise^2 at the step size a."""
    keys = {"d": 20, "link": "z", "noise": 0.5, "max_samples": 600, "step_size": "best", "search_seeds": 12}
    found = symlab.sweep(results=tmp_path, returns="best_rate", **keys, **SMALL)
    a = np.geomspace(1e-4, 0.05, 300)
    shrinks = 1 - 2 * a + 22 * a**2
    errors = 2 * shrinks**600 + 5 * a**2 * (1 - shrinks**600) / (1 - shrinks)
    assert found.bracketed.item() and 0.6 < found.best_rate.item() / a[errors.argmin()] < 1.6
