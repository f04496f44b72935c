"""The control variate, the rounds and a user's law, on data whose truth is known. Run with -rP to see the coverages."""

import math

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from test_claims import cube_of, theorem
from test_estimators import runs_like

import symlab
from symlab.engines.many_flows import Passage, Starts, flow_times
from symlab.estimates.power_laws import power_law
from symlab.kinds import parse_study
from symlab.model.links import Link
from symlab.recovery import rounds
from symlab.recovery.doubt import doubt
from symlab.recovery.flows import controlled
from symlab.recovery.sequential import best_rung, next_counts, next_rungs, rate_at

D = xr.DataArray([64.0, 125, 216, 512], dims="d")


@pytest.mark.parametrize(("link", "notion"), [("h4", "size"), ("h3+0.5h4", "directional"), ("h2", "subspace")])
def test_many_flows_take_the_flow_engines_times(link, notion):
    runs = [symlab.simulate(d=120, r=6, link=link, engine="flow", rate=1e-4, seed=seed) for seed in range(5)]
    settings = parse_study({"d": 120, "r": 6, "link": link, "rate": 1e-4}).combinations[0].settings
    times = flow_times(settings.link, Starts.of_seeds(120, 6, list(range(5))), Passage(notion, 0.5))
    np.testing.assert_allclose(times * settings.samples_per_time, [run.recovery_samples for run in runs], rtol=3e-3)


@pytest.mark.parametrize(("d", "r"), [(12, 4), (15, 5)])
def test_the_pool_has_the_law_of_the_seeds_starts(d, r):
    seeds, pool, wrong = (
        Starts.of_seeds(d, r, list(range(3000))),
        Starts.draw(d, r, 30_000),
        Starts.draw(d + r, r, 30_000),
    )

    def chances(other):
        parts = (lambda x: x.t[:, 0], lambda x: flow_times(Link.of(4), x, Passage("size", 0.8)).clip(max=1e3))
        return [
            stats.ks_2samp(part(seeds), part(other._replace(t=other.t[:6000], a=other.a[:6000]))).pvalue
            for part in parts
        ]

    assert min(chances(pool)) > 0.002 > min(chances(wrong))


@pytest.mark.parametrize("seeds", [10, 50])
def test_a_wrong_control_leaves_no_bias_and_intervals_that_cover(seeds):
    """The control has the wrong power of d, the wrong scale and the wrong shape."""
    generator, trial = np.random.default_rng(seeds), xr.DataArray(np.arange(300), dims="trial")

    def normals(count):
        return xr.DataArray(generator.normal(size=(len(trial), len(D), count)), {"d": D}, ["trial", "d", "seed"])

    def control(start):
        return 7 * D**2.5 * np.exp(0.4 * start + 0.05 * start**2)

    starts = normals(seeds)
    times = D**3 * np.exp(0.5 * starts + 0.1 * normals(seeds))
    means = controlled(runs_like(starts, [D, trial]), times, control(starts), control(normals(500)), 1e30)
    fit = means.estimate.power("d").to_dataset("e")
    covered = float(((fit["e_low"] <= 3) & (fit["e_high"] >= 3)).mean())
    print(f"control variate, {seeds} seeds: {covered:.1%} covered, mean exponent {float(fit['e'].mean()):.4f}")
    errors = np.log(means.estimate.value / D**3)
    assert abs(errors.mean()) < 3 * errors.std() / errors.size**0.5
    assert abs(fit["e"].mean() - 3) < 3 * fit["e"].std() / len(trial) ** 0.5
    assert 0.9 < covered < 0.985
    assert fit["e"].std() < 0.4 * power_law(D, np.e ** np.log(times).mean("seed"), D > 0, "d")[0].std()


def slope_intervals(trials, times, counts, **coordinates):
    """Each trial's interval for the exponent, by the bootstrap that the group `fit` uses.

    `times` is (trials, sizes, seeds), and `counts` says how many of those seeds each trial has at each size.
    """
    samples = xr.DataArray(times, {"d": D, "r": trials}, ("r", "d", "seed"))
    asked = samples.copy(data=np.arange(samples.sizes["seed"]) < counts[..., None])
    cube = xr.Dataset({"recovery_samples": samples, "status": xr.where(asked, "recovered", "unused")}, coordinates)
    return (end.values for end in symlab.Runs(cube, resamples=200).median().power("d").interval())


def test_intervals_cover_after_seeds_are_added_until_they_are_narrow():
    times = D.values[:, None] ** 3 * np.random.default_rng(0).lognormal(0, 0.6, (300, len(D), 2000))
    counts, (low, high), going = np.full((300, len(D)), 10), np.zeros((2, 300)), np.arange(300)
    while going.size:
        low[going], high[going] = slope_intervals(going, times[going], counts[going])
        before = counts.copy()
        for trial in going:
            counts[trial] = next_counts(D.values, counts[trial], D.values**2, (high - low)[trial] / 2 / 0.15, 2000)
        going = np.flatnonzero((counts != before).any(1))
    covered, widths = (low <= 3) & (high >= 3), (high - low) / 2
    print(f"precision: {np.mean(covered):.1%} covered")
    assert 0.9 < np.mean(covered) < 0.985 and 0.12 < np.median(widths) <= max(widths) <= 0.15


def test_intervals_cover_at_a_rate_that_other_seeds_chose():
    """The time falls as 1 / rate, and then rises steeply. Rates share part of their scatter, as they share a start."""
    generator, measured, doubts, losses = np.random.default_rng(0), [], [], []

    def median(rate, best):
        return best / rate + (rate / best) ** 3 / 3

    for _ in range(300):
        bests, found = 2 ** generator.uniform(-4, 8, len(D)), []
        for best in bests:
            runs, times, starts = {}, {}, generator.normal(0, 0.5, 32)
            while rungs := next_rungs(0, times, {}):
                runs |= {k: median(rate_at(k), best) * np.exp(starts + generator.normal(0, 0.5, 32)) for k in rungs}
                times = {k: np.median(own) for k, own in runs.items()}
            results, chosen = np.column_stack(list(runs.values())), best_rung(times)
            lost = (results > 1.05 * times[chosen]) & (np.array(list(runs)) != chosen)  # As a search cuts them.
            doubts.append(doubt(np.where(lost, np.inf, results), list(runs).index(chosen)))
            found.append(median(rate_at(chosen), best) * 3 / 4)
        measured.append((D.values**2 * found)[:, None] * generator.lognormal(0, 0.7, (len(D), 100)))
        losses += found
    trials = np.arange(300), np.array(measured), np.full((300, len(D)), 100)
    doubt_of = {"rate_doubt": (("r", "d"), np.reshape(doubts, (300, len(D))))}
    plain, allowing = (
        np.mean((low <= 2) & (high >= 2)) for low, high in (slope_intervals(*trials, **own) for own in ({}, doubt_of))
    )
    print(f"best rate: {allowing:.1%} cover, and {plain:.1%} without the doubt; loss {np.mean(losses) - 1:.1%}")
    assert plain < allowing and 0.92 < allowing < 0.99 and np.mean(losses) < 1.1


def replayed(law, shortfall=1, **settings):
    study = parse_study(
        {"p": 3, "d": [256, 512, 1024], "r": 4, "procedure": ["tied", "untied"], "max_samples": 1e15} | settings
    )

    def times_of(run):
        own = run.settings
        time = law(own) * np.random.default_rng([own["d"], own["seed"]]).lognormal(0, 0.3)
        return rounds.Outcome(np.array([time]), shortfall if time == np.inf else 0)

    return study.choosing(rounds.replay(study, times_of))


def test_a_search_finds_each_procedures_own_rate_and_says_when_it_cannot():
    study = replayed(
        lambda run: 1e4 / run["rate"] if run["rate"] < (40 if run["procedure"] == "tied" else 0.1) else np.inf,
        shortfall=np.inf,  # Larger rates diverge. Without such a sign, a search gives up before it is down to 0.1.
        rate="best",
        search_seeds=3,
    )
    assert {(choice.rate, choice.bracketed) for choice in study.choices} == {(32, True), (0.088, True)}
    for endless in (lambda run: np.inf, lambda run: 1e4 / run["rate"]):
        assert not any(choice.bracketed for choice in replayed(endless, rate="best", search_seeds=3, d=256).choices)


def test_a_search_in_which_nothing_recovers_soon_stops():
    for choice in replayed(lambda run: np.inf, rate="best", search_seeds=3, d=256).choices:
        assert min(choice.tried) > 0.1 / 25 and len(choice.tried) <= 8


def test_seeds_go_where_they_help_most_for_their_cost_whatever_the_scale_or_the_forecast(monkeypatch):
    def seeds(scale):
        return [choice.seeds for choice in replayed(lambda run: scale * run["d"] ** 2, precision=0.1).choices]

    counts = [seeds(1)]
    monkeypatch.setattr("symlab.engines.catalogue.Engine.seconds", lambda _, run, budget: 1 / run.d)
    counts.append(seeds(1000))
    small, _, middle, _, large, _ = counts[0]
    assert counts[0] == counts[1] and counts[0][::2] == counts[0][1::2] and small > large > middle == 10
    capped = replayed(lambda run: run["d"], precision=0.001, max_seeds=25)
    assert [choice.seeds for choice in capped.choices[::2]] == [25, 10, 25]


def test_a_power_law_of_ones_own_is_the_fit_of_the_cube():
    _, cube = cube_of(theorem, d=[64, 216, 512, 1000], delta="1/3", procedure=["tied", "untied"])
    expected = symlab.Runs(cube, resamples=200).median().power("d").to_dataset("p")
    fit = symlab.fit_law(cube, lambda d, c=1, p=1: c * d**p, resamples=200)
    for name, values in expected.items():
        np.testing.assert_allclose(fit[name], values, rtol=1e-5)


def test_a_law_over_two_dimensions_counts_censored_runs():
    _, cube = cube_of(lambda c: c.d**2 + 5000 * c.r, d=[64, 128, 256], r=[2, 8, 32], procedure=["tied", "untied"])
    cube.recovery_samples.loc[{"procedure": "untied", "d": 256, "seed": slice(15)}] = np.inf
    fit = symlab.fit_law(cube, lambda d, r, a=1, b=100: d**a + b * r, over=["d", "r"], resamples=100)
    assert fit.a[0] == pytest.approx(2, abs=0.02) and fit.b_low[0] < 5000 < fit.b_high[0] and fit.misfit[0] < 0.1
    assert fit.a[1].isnull() and "censored" in fit.note[1].item()
    assert (
        "do not determine" in symlab.fit_law(cube.sel(procedure="tied", r=2), lambda d, a=1, b=1: a * b * d).note.item()
    )
    for law, message in (
        (lambda n, a=1: n, "no setting"),
        (lambda d: d, "nothing to fit"),
        (lambda d, a=-1: a * d, "positive"),
        ("a * d", "Give a function"),
        (lambda d, a=None: a * d, "finite number"),
        (lambda seed, a=1: a * seed, "no setting"),
        (lambda d, a=1: a * math.log(d), "fails with TypeError"),
        (lambda d, a=1: [a, a], "one number for each"),
    ):
        with pytest.raises(symlab.SettingsError, match=message):
            symlab.fit_law(cube, law)
    for over in (None, ["d", "d"], []):
        with pytest.raises(symlab.SettingsError, match="each dimension once"):
            symlab.fit_law(cube, lambda d, a=1: a * d, over=over)
    assert symlab.fit_law(cube.sel(seed=20), lambda d, a=1: a * d, resamples=100).a_low.isnull().all()
