"""The plateau of a committee, and the largest step size at which it can stay on its teacher."""

import numpy as np
import xarray as xr
from compare import comparison, evenly, swept
from scipy.optimize import brentq

import symlab

K = 3


@symlab.analysis
def plateau(runs):
    runs = swept(runs)
    sgd, ode = runs.sel(engine="reduced"), runs.sel(engine="ode")
    error, limit = (each.mean(evenly(each.cube.curve_error, "time", 2).sel(time=slice(2, 240))) for each in (sgd, ode))
    level = K / 3 - 2 * K**2 / np.pi * np.arcsin(1 / (2 * K))
    plot = error.plot("time", marks="band", log="", label="test error", xlabel=r"$\eta$ samples / $d$")
    yield plot.guide(limit.value, label="ODE").guide(level, label="formula (the level line)")
    yield comparison(sgd, "E on the plateau", error.sel(time=10), limit.value.sel(time=10), "ODE")

    slow = sgd.sel(eta=0.02)
    gram = evenly(slow.cube.curve_gram, "time", 2).sel(time=10, drop=True)
    squared_length = sum(gram.isel(gram_0=j, gram_1=j) for j in range(K, 2 * K)) / K
    measured = xr.concat([evenly(slow.cube.curve_error, "time", 2).sel(time=10, drop=True), squared_length], "quantity")
    formulas = xr.DataArray([level, 1 / (2 * K - 1)], {"quantity": ["E", "squared length"]})
    yield comparison(slow, "the plateau at eta = 0.02", slow.mean(measured.assign_coords(formulas.coords)), formulas)


def growth_near_the_teacher(eta):
    """The rate at which the inner products P of the weights' errors grow, where P' = eta^2 B(P) - eta (A P + P A)."""

    def mean_of_slopes(*units):
        counts = np.bincount(units)
        return np.prod((2 / np.pi) ** (counts / 2) / np.sqrt(counts + 1))

    a, b = (np.reshape([mean_of_slopes(*units) for units in np.ndindex((K,) * n)], (K ** (n // 2), -1)) for n in (2, 4))
    return np.linalg.eigvalsh(eta**2 * b - eta * (np.kron(a, np.eye(K)) + np.kron(np.eye(K), a))).max()


def crossing(rate):
    """Where the line through rate / eta at the two largest steps meets zero. At smaller ones, another mode leads."""
    first, second = (rate.sel(eta=eta, drop=True) / eta for eta in (1.65, 1.7))
    return 1.65 - 0.05 * first / (second - first)


@symlab.analysis
def largest_step(runs):
    runs = swept(runs)
    error = evenly(runs.cube.curve_error, "time", 30)
    rate = runs.mean(np.log(error.sel(time=60) / error.sel(time=30)) / 30, bootstrap=True)
    formula = xr.apply_ufunc(growth_near_the_teacher, runs.cube.eta, vectorize=True)
    plot = rate.sel(engine="reduced").plot("eta", marks="points", label="growth rate of the test error", log="")
    yield plot.guide(formula, label="formula")
    limit = xr.DataArray(brentq(growth_near_the_teacher, 1, 2))
    yield comparison(runs, "the eta at which the growth rate is zero", rate.apply(crossing), limit)
