import numpy as np
import pytest
import xarray as xr
from scipy import stats

from symlab import Runs

D = xr.DataArray([36, 64, 100, 144, 256, 400, 576], dims="d")


def runs_like(samples, strata=(), resamples=200):
    return Runs(xr.Dataset({"status": xr.full_like(samples, "done", object)}), strata=strata, resamples=resamples)


def exponent_of(samples, resamples):
    samples = xr.DataArray(samples, {"d": D}, ["trial", "d", "seed"])
    trial = xr.DataArray(np.arange(len(samples)), dims="trial")
    return runs_like(samples, [samples.d, trial], resamples).median(samples).power("d").to_dataset("exponent")


def synthetic(trials, seeds, censored):
    """Log-normal times around d^3, of which a known share exceed the budget."""
    noise = np.random.default_rng(seeds).normal(size=(trials, len(D), seeds))
    return np.where(noise > stats.norm.isf(censored), np.inf, D.values[:, None] ** 3.0 * np.exp(0.6 * noise))


@pytest.mark.parametrize(("seeds", "censored"), [(10, 0), (10, 0.05), (40, 0), (40, 0.25)])
def test_intervals_cover_a_known_exponent(seeds, censored):
    fit = exponent_of(synthetic(400, seeds, censored), 400)
    assert fit["exponent"].notnull().mean() > 0.98
    covered = ((fit["exponent_low"] <= 3) & (fit["exponent_high"] >= 3)).sum() / fit["exponent"].notnull().sum()
    print(f"{seeds} seeds, {censored:.0%} censored: {float(covered):.1%} covered")
    assert 0.92 < covered < 0.995
    assert fit["exponent"].mean() == pytest.approx(3, abs=0.02)


def test_a_common_budget_leaves_the_slope_alone_where_dropping_runs_bends_it():
    samples = synthetic(100, 41, 0)
    samples[samples > 1.5 * 576.0**3] = np.inf
    assert exponent_of(samples, 100)["exponent"].mean() == pytest.approx(3, abs=0.015)
    dropped = np.nanmedian(np.where(samples == np.inf, np.nan, samples), axis=2)
    assert np.polyfit(np.log(D), np.log(dropped).T, 1)[0].mean() < 3 - 0.015


@pytest.mark.parametrize(("value", "count"), [(np.inf, 5), (0, 6), (np.nan, 1)])
def test_no_fit_through_a_censored_zero_or_missing_median(value, count):
    samples = synthetic(1, 10, 0)
    samples[0, -1, :count] = value
    assert all(part.isnull() for part in exponent_of(samples, 100).values())


def test_procedures_of_one_seed_stay_together():
    tied = np.random.default_rng(0).lognormal(size=10)
    samples = xr.DataArray([tied, 8 * tied], {"procedure": ["tied", "untied"]}, ["procedure", "seed"])

    def ratio(strata):
        return runs_like(samples, [strata]).median(samples).ratio(procedure=("untied", "tied"))

    assert [float(part) for part in ratio(xr.DataArray(64)).to_dataset().values()] == pytest.approx([8, 8, 8])
    assert ratio(xr.DataArray([1, 2], dims="procedure")).high > 10
