"""The analyses on cubes whose truth is known."""

import math
import re

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from symlab import Runs
from symlab.kinds import parse_study
from symlab.pipeline.analyses import analyse, check
from symlab.recovery.cube import assemble
from symlab.studies.paper.coverage import coupon_collector
from symlab.theory import flow_controls
from symlab.upkeep.verification import recompute


def cube_of(law, scatter=0.2, **settings):
    """A study, and a cube whose recovery times follow `law`."""
    study = parse_study({"p": 3, "seeds": 30, "fit": {"resamples": 200}} | settings)
    cube = assemble(study, lambda _: "pending")[""]
    noise = np.random.default_rng(0).lognormal(0, scatter, cube.status.shape)
    cube["recovery_samples"] = cube.recovery_samples.copy(data=noise) * law(cube)
    cube["status"] = xr.where(cube.recovery_samples < np.inf, "recovered", "censored")
    cube["cpu_seconds"][:] = 60
    return study, cube


def findings(law, scatter=0.2, **settings):
    study, cube = cube_of(law, scatter, **settings)
    return analyse(study, {"": cube})


def verdicts(found):
    return [claim.verdict for claim in found.claims]


def theorem(cube, separation=1):
    return cube.d**2 / np.sqrt(np.log(cube.r)) * cube.r ** (separation * (cube.procedure == "untied"))


POWERS = {"d": [4**3, 16**3, 64**3], "delta": "1/3", "analyses": "powers", "max_samples": 1e15}


def test_a_cube_that_contradicts_the_theorem_is_inconsistent():
    assert verdicts(findings(theorem, **POWERS)) == ["consistent", "consistent"]
    assert verdicts(findings(lambda cube: theorem(cube) * cube.d**0.5, **POWERS)) == ["inconsistent"] * 2
    assert verdicts(findings(lambda cube: theorem(cube, 0), **POWERS)) == ["consistent", "inconsistent"]
    assert verdicts(findings(lambda cube: theorem(cube) * cube.d**0.1, **POWERS)) == ["inconclusive"] * 2
    assert verdicts(findings(lambda cube: theorem(cube).where(cube.d < 4096, np.inf), **POWERS)) == ["inconclusive"] * 2


def test_a_few_seeds_decide_nothing():
    assert verdicts(findings(theorem, 0.001, **POWERS, seeds=4)) == ["inconclusive"] * 2


@pytest.mark.parametrize(
    ("gain", "scatter", "seeds", "word"),
    [(4, 0.1, 30, "Yes"), (1, 0.1, 30, "Not everywhere")]
    + [(4, scatter, seeds, "These runs do not tell") for scatter, seeds in ((2, 30), (0.01, 3), (0.01, 1))],
)
def test_the_factor_is_confirmed_only_by_intervals_at_the_best_rates(gain, scatter, seeds, word):
    def law(cube):
        return 1e4 * gain ** (cube.procedure == "untied")

    settings = {"d": 64, "r": 4, "procedure": ["tied", "untied"], "seeds": seeds, "analyses": "factor"}
    study, cube = cube_of(law, scatter, **settings, rate="best")
    cube.attrs["choices"] = [[0.1, seeds, [], False, True]] * 2
    assert analyse(study, {"": cube}).answer.startswith(f"{word}:")
    assert findings(law, scatter, **settings, rate=0.1).answer.startswith("These runs do not tell. No ratio")


def test_a_built_in_ratio_is_shown_only_for_the_papers_model_and_says_so():
    settings = {"d": 96, "r": 24, "procedure": ["tied", "untied"]}
    assert "built in" in findings(theorem, **settings).tables[1].note
    for change in ({"group": "symmetric"}, {"loss": "squared"}):
        beyond = findings(theorem, **settings, **change)
        assert len(beyond.tables) == 1 and not beyond.plots[1:] and "No ratio" in " ".join(beyond.sentences)


def test_a_power_that_settles_is_told_from_that_of_the_small_sizes():
    def law(cube):
        return cube.d**2.0 * (256 / cube.d).clip(min=1) ** 0.5

    found = findings(law, 0.02, d=[64, 128, 256, 512, 1024], r=4, analyses="settled").groups["settled"]
    np.testing.assert_allclose(found[["smaller", "larger"]].mean().to_array(), [1.5, 2], atol=0.02)


def test_a_rate_without_a_result_leaves_the_best_one_open():
    settings = {"d": 256, "r": 4, "rate": [0.1, 0.2, 0.4, 0.8], "procedure": ["tied", "untied"]}
    study, cube = cube_of(lambda c: 1e4 + 1e6 * abs(c.rate - 0.4), **settings, analyses="tuned_rate")
    cube.recovery_samples.loc[{"rate": 0.4, "procedure": "tied", "seed": 0}] = np.nan
    np.testing.assert_array_equal(analyse(study, {"": cube}).groups["tuned_rate"].best_rate.squeeze(), [np.nan, 0.4])


def test_an_inconclusive_verdict_has_its_price():
    (sentence,) = findings(lambda cube: theorem(cube) * cube.d**0.08, 0.8, **POWERS, procedure="tied").sentences
    factor, hours = map(float, re.search(r"takes ([\d.]+) times the seeds, or ([\d.]+) h", sentence).groups())
    assert hours == pytest.approx(factor * 90 / 60, rel=0.06)


@pytest.mark.parametrize(("power", "first"), [(0, "consistent"), (0.25, "inconsistent")])
def test_at_small_ranks_sgd_is_held_to_the_flow_and_the_flow_to_the_theorem(power, first):
    def law(cube):
        return flow_controls(Runs(cube, study=parse_study(settings)))[0].fillna(1) * cube.d**power

    settings = {
        "p": 4,
        "d": [64, 216, 1000],
        "delta": "1/3",
        "seeds": 30,
        "analyses": "powers",
        "procedure": ["tied", "untied"],
    }
    assert verdicts(findings(law, **settings)) == [first, first, "consistent"]


@pytest.mark.parametrize(("power", "verdict"), [(0, "consistent"), (0.4, "inconsistent")])
def test_a_published_power_is_one_draw_of_a_ten_seed_fit(power, verdict):
    def law(cube):
        return flow_controls(Runs(cube, study=parse_study(settings)))[0].fillna(0) * cube.d**power

    settings = {"p": 4, "d": [36, 144, 576], "delta": 0.5, "seeds": 10, "analyses": "published", "procedure": "tied"}
    found = findings(law, 0.05, **settings)
    group = found.groups["published"]
    assert verdicts(found) == [verdict] and 0.15 < (group.ten_seeds_high - group.ten_seeds_low) / 2 < 0.35


def test_no_verdict_rests_on_what_an_engine_has_built_in():
    assert not findings(theorem, **POWERS, engine="flow").claims
    assert not any("augmented" in claim.statement for claim in findings(theorem, **POWERS).claims)
    with pytest.raises(ValueError, match="needs `engine: ambient`"):
        check("tiny", parse_study(POWERS | {"p": 3, "analyses": "identity"}))


@pytest.mark.slow
def test_the_joint_fit_tells_d_from_r():
    group = findings(lambda cube: cube.d**2.4 * cube.r**0.7, d=[64, 256, 1024], r=[2, 8, 32], analyses="rank").groups[
        "rank"
    ]
    np.testing.assert_allclose(group.power_of_d, 2.4, atol=0.04)
    np.testing.assert_allclose(group.power_of_r, 0.7, atol=0.04)


def test_tuning_can_erase_the_separation():
    def tuned(best_untied_rate):
        def law(cube):
            best = xr.where(cube.procedure == "untied", best_untied_rate(cube.r), 1)
            return (theorem(cube) / cube.rate).where(cube.rate <= best, np.inf)

        return findings(law, 0.1, d=256, r=[2, 4, 16], rate=[0.5, 1, 2, 4, 16, 64], analyses="tuned_rate", seeds=60)

    assert verdicts(tuned(lambda r: 1)) == ["consistent"]
    erased = tuned(lambda r: r)
    assert verdicts(erased) == ["inconsistent"]
    assert erased.groups["tuned_rate"].best_rate.sel(procedure="untied", d=256).values.tolist() == [2, 4, 16]
    assert verdicts(tuned(lambda r: 64)) == ["inconclusive"]  # The sweep ended before recovery broke down.


def test_a_best_rate_is_measured_on_seeds_that_did_not_choose_it():
    def law(cube):
        lucky = (cube.rate == 2) & (cube.seed % 2 == 0)
        return xr.where(lucky, 1, 1000)

    group = findings(law, d=256, r=4, rate=[1, 2, 4], analyses="tuned_rate").groups["tuned_rate"]
    assert (group.best_rate == 2).all() and (group["median"] > 800).all()


def test_the_identity_fails_for_another_path():
    settings = {"p": 3, "d": 12, "r": 3, "seeds": 2, "engine": "ambient", "analyses": "identity", "max_samples": 50}
    study = parse_study(settings | {"rho": 0.9})
    cube = assemble(study, recompute)[""]
    assert verdicts(analyse(study, {"": cube})) == ["consistent"]
    swapped = cube.assign_coords(procedure=["tied", "untied", "augmented"])
    assert verdicts(analyse(study, {"": swapped})) == ["inconsistent"]


def test_coverage_by_width_against_a_count_by_hand():
    settings = {"p": 4, "d": 16, "r": 2, "width": 5, "seeds": 8, "procedure": "untied", "recovery": "every_weight"}
    study = parse_study(settings | {"engine": "ambient", "compiled": True, "analyses": "coverage"})
    cube = assemble(study, recompute)
    group, hits = analyse(study, cube).groups["coverage"].squeeze(), cube[""].hit_samples.squeeze().values
    for s in range(1, 6):
        expected = [max(min(run[:s, k]) for k in range(2)) for run in hits]
        assert group.cover_samples.sel(s=s).values.tolist() == expected
        assert group.chance.sel(s=s) == np.isfinite(expected).mean()


def test_chances_against_scipy_and_the_alternating_sum():
    interval = stats.binomtest(37, 50).proportion_ci(method="wilson")
    seeds = xr.DataArray(range(50), dims="seed")
    ours = Runs(xr.Dataset({"status": xr.full_like(seeds, "done", object)})).share(seeds < 37)
    assert (ours.low.item(), ours.high.item()) == pytest.approx(interval)
    exact = [sum((-1) ** j * math.comb(8, j) * (8 - j) ** s for j in range(9)) / 8**s for s in range(1, 41)]
    np.testing.assert_allclose(coupon_collector(8, 40), exact, atol=1e-14)
