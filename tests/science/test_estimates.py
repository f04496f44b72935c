"""`Runs` and `Estimate`, on cubes whose answers are known."""

import numpy as np
import pytest
import xarray as xr
from lab import CHECKOUT
from matplotlib.figure import Figure

import symlab
from symlab import Runs, SettingsError
from symlab.theory import Premise

GAIN = {"procedure": ("untied", "tied")}


def runs_of(law, seeds=20, scatter=0.1, **axes):
    labels = xr.Dataset(coords=axes | {"seed": range(seeds)})
    noise = np.random.default_rng(0).lognormal(0, scatter, tuple(labels.sizes.values()))
    time = xr.DataArray(noise, labels.coords, list(labels.sizes)) * law(labels)
    status = xr.where(time.isnull(), "unused", xr.where(time < np.inf, "recovered", "censored"))
    return Runs(xr.Dataset({"time": time, "status": status, "exact": True}), resamples=200)


def test_a_published_cube_gives_its_published_numbers_with_nothing_to_run():
    cube, fit = (symlab.open_study("figure1", CHECKOUT / "results", group=group) for group in (None, "fit"))
    runs = Runs(cube)
    for name, estimate in (("exponent", runs.median().power("d")), ("ratio", runs.median().ratio(**GAIN))):
        for key, values in estimate.to_dataset(name).items():
            np.testing.assert_allclose(values, fit[key], rtol=1e-12)
    unpaired = Runs(cube, strata=[cube.d, cube.procedure.copy(data=[0, 1, 2])])
    assert not np.allclose(unpaired.median().ratio(**GAIN).low, fit.ratio_low, rtol=1e-3)
    assert (runs.per_cell(lambda run: run.eta) == 0.1 * cube.d**-2.0).all()


def test_a_censored_run_counts_and_gives_no_ratio_and_no_power():
    def law(at):
        return (1.0 + at.seed).where((at.procedure == "untied") | (at.n < 4) | (at.seed < 2), np.inf)

    runs = runs_of(law, 5, 0, procedure=["tied", "untied"], n=[1, 2, 4])
    median = runs.median("time")
    assert (runs.quantile("time", 0.25).value == 2).all() and median.sel(procedure="tied", n=4).value == np.inf
    np.testing.assert_array_equal(median.ratio(**GAIN).value, [1, 1, np.nan])
    np.testing.assert_array_equal((1 / median).sel(procedure="tied").value, [1 / 3, 1 / 3, np.nan])
    np.testing.assert_allclose(median.power("n").value, [np.nan, 0], atol=1e-12)


def test_a_fit_skips_cells_that_were_not_asked_for_but_not_those_without_a_result():
    runs = runs_of(lambda at: (at.n**2.0).where(at.n != 4), n=[1, 2, 4, 8])
    assert runs.median("time").power("n").value == pytest.approx(2, abs=0.05)
    runs.cube["status"].loc[{"n": 4}] = "pending"
    assert Runs(runs.cube).median("time").power("n").value.isnull()


def test_arithmetic_keeps_the_pairing_and_refuses_what_would_lose_the_labels():
    runs = runs_of(lambda at: at.n * 1.0, n=[1, 2, 4])
    median = runs.median("time")
    for same in (
        2 * median - median,
        np.exp(np.log(median)),
        np.float64(2) / (2 / median),
        median * runs.cube.n / runs.cube.n,
    ):
        xr.testing.assert_allclose(same.to_dataset(), median.to_dataset())
    for wrong in (lambda: runs.cube.n * median, lambda: median * runs.mean("time"), lambda: median.apply(np.sum)):
        with pytest.raises(SettingsError):
            wrong()


def test_the_best_label_is_measured_on_other_seeds_and_only_where_allowed():
    runs = runs_of(lambda at: xr.where((at.rate == 2) & (at.seed % 2 == 0), 1, 100 + at.rate), 20, 0, rate=[1, 2, 4])
    choice = runs.choose("rate", "time")
    assert (choice.label, choice.bracketed, runs.best("rate", "time").value) == (2, True, 102)
    ruled_out = runs.choose("rate", "time", allowed=runs.cube.rate != 2)
    assert (ruled_out.label, ruled_out.bracketed) == (1, False)


def test_verdicts_follow_the_interval_and_a_premise_withholds_one():
    power = runs_of(lambda at: at.n**at.a, a=[1, 1.1, 2], n=[1, 10, 100]).median("time").power("n")
    assert power.judge(1, within=0.1).words == ["consistent", "inconclusive", "inconsistent"]
    assert power.judge(at_least=1.5).words == ["inconsistent", "inconsistent", "consistent"]
    found = power.judge(
        1, within=0.1, claim=symlab.Claim("Linear", premises=[Premise(lambda run: run.a < 2, "a is large")])
    )
    assert len(found.words) == 2 and 'No verdict on "Linear" (a = 2): a is large.' in found.sentences
    assert (
        runs_of(lambda at: at.n, 4, n=[1, 10, 100]).median("time").power("n").judge(1, within=5).item()
        == "inconclusive"
    )


def test_a_plot_holds_the_estimates_own_numbers_and_never_pools():
    median = runs_of(lambda at: (at.n * at.a).where(at.n < 4, np.inf), a=[1, 3], b=[0, 1], n=[1, 2, 4]).median("time")
    axes = Figure().subplots()
    median.sel(b=0).plot("n", hue="a", ax=axes)
    drawn = {line.get_label(): line.get_ydata() for line in axes.lines}
    np.testing.assert_array_equal(drawn["a = 3"], median.sel(a=3, b=0, n=[1, 2]).value)
    assert "censored or diverged" in drawn and len(median.plot("n", hue="a").panels) == 2
    with pytest.raises(SettingsError, match="leaves `b` unplaced"):
        median.plot("n", hue="a", col=[])


def test_findings_show_themselves_in_a_notebook_and_labels_stay_text():
    @symlab.analysis
    def mine(runs):
        median = runs.median("time")
        yield from ({"median": median}, "a sentence.", median.table("<b>"), median.judge(1, within=0.5), median.plot())

    runs = runs_of(lambda at: 1, model=["<i>", "cost $"])
    findings, median = mine(runs), runs.median("time")
    page = findings._repr_html_()
    assert all(part in page for part in ("A sentence.", "&lt;i&gt;", "consistent", "image/png")) and "<b>" not in page
    assert f"{median.sel(model='<i>'):.3g}" in median._repr_html_() and "cost $" in repr(median)
    assert findings.groups["mine"]["median"].equals(median.value)


def test_names_keep_their_order_past_a_gap_and_no_line_joins_a_prediction_over_them():
    values = xr.DataArray([[1, np.nan, 3], [1, 2, 3]], {"d": [8, 16], "group": ["b", "a", "c"]})
    order = xr.DataArray([4, 5, 6], {"group": values.group})
    (axes,) = symlab.Interval.between(values, values, values).plot("group", hue="d").guide(order).draw().axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["b", "a", "c"]
    (guide,) = (line for line in axes.lines if list(line.get_ydata()) == [4, 5, 6])
    assert list(guide.get_xdata()) == [0, 1, 2] and guide.get_linestyle() == "None"
