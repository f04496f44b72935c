"""What is said, and not said, about settings that the paper does not cover."""

import numpy as np
import pytest
import xarray as xr
from test_claims import POWERS, findings, theorem, verdicts

import symlab
from symlab.kinds import parse_study
from symlab.model.problem import unit
from symlab.pipeline.analyses import analyse
from symlab.recovery.cube import assemble
from symlab.upkeep.verification import recompute

TIED = POWERS | {"procedure": "tied", "p": None}
OUTSIDE = [
    ({"link": "h3", "recovery": "subspace"}, "about a direction"),
    ({"link": "h2+h4"}, "pure h_2"),
    ({"link": "h2", "recovery": "directional"}, "only the subspace"),
    ({"link": "h4+0.3h5"}, "-w*"),
    ({"link": "0.5h1+0.3h2"}, "1/sqrt(r)"),
    ({"link": "h3", "loss": "squared"}, "`loss`"),
    ({"link": "h3", "rate": 30}, "noise rivals"),
    ({"link": "h3", "delta": "2/3", "d": [3**3, 5**3, 8**3]}, "above sqrt(d)"),
]


@pytest.mark.parametrize(("settings", "reason"), OUTSIDE)
def test_outside_the_theory_there_is_a_reason_but_no_value_and_no_verdict(settings, reason):
    found = findings(theorem, **TIED | settings)
    assert not found.claims and found.groups["fit"].theory_exponent.isnull().all()
    assert [reason in sentence for sentence in found.sentences] == [True]


@pytest.mark.parametrize(
    ("link", "expected"),
    [(["h3", "h4"], ["consistent", "inconsistent"]), (["h3-h4"], ["consistent"]), (["-h3"], ["consistent"])],
)
def test_links_are_judged_by_their_terms_and_not_their_labels(link, expected):
    assert verdicts(findings(theorem, **TIED | {"link": link})) == expected
    assert not parse_study(TIED | {"link": link}).warnings()


def test_leaps_give_no_verdict_on_the_factor_r():
    found = findings(theorem, **POWERS, leaps=100, procedure=["tied", "untied"])
    assert [claim.statement[-6:] for claim in found.claims] == ["(tied)"]
    assert "(untied): the drift of a leap" in found.sentences[0]


def test_an_estimate_that_is_missing_says_why():
    assert "did not recover" in findings(lambda cube: theorem(cube) * np.inf, **TIED | {"p": 3}).sentences[0]
    assert "three sizes" in findings(theorem, **TIED | {"p": 3, "d": 64**3}).sentences[0]


def test_settings_that_are_dropped_are_named():
    base = {"p": 3, "d": 64, "r": 4}
    assert "Untied runs record none" in parse_study(base | {"prediction_error": True}).warnings()[0]
    assert not parse_study(base | {"prediction_error": True, "procedure": "tied"}).warnings()
    assert "no effect" in parse_study(base | {"compiled": True}).warnings()[0]


def selection(competitor):
    study = parse_study(
        TIED | {"p": 3, "analyses": "selection", "damping": [0, 1], "seeds": 40, "fit": {"resamples": 100}}
    )
    cube = assemble(study, lambda _: "pending")[""]
    cube["status"][:] = "recovered"
    cube["winning_direction"][{"damping": 0}] = 5
    scatter = np.random.default_rng(0).lognormal(0, 0.05, cube.status.shape)
    gamma = np.sqrt(np.log(cube.r) / cube.d)
    cube["competitor_at_recovery"] = cube.status.copy(data=scatter) * competitor(gamma, cube.d)
    return analyse(study, {"": cube})


def test_competitors_are_held_to_alpha_and_a_chosen_cell_says_so():
    as_the_paper_allows = selection(lambda gamma, d: 0.04 * gamma * np.log(d) ** 2)
    assert verdicts(as_the_paper_allows) == ["consistent", "consistent"]
    assert (as_the_paper_allows.groups["selection"].competitor_power_low > 0.1).all()
    assert "one of 6 cells, which range from 0.00 to 1.00" in as_the_paper_allows.claims[0].statement
    assert verdicts(selection(lambda gamma, d: 0.04 * gamma * d**0.8))[1] == "inconsistent"


def test_a_local_slope_is_local():
    def slopes(sizes):
        found = findings(
            lambda c: c.d ** np.log(c.d), d=sizes, r=2, procedure="tied", seeds=400, analyses="local_slope"
        )
        return found.groups["local_slope"].slope.squeeze("procedure"), found.sentences

    found, _ = slopes([36, 64, 100, 144, 256, 400, 576])
    np.testing.assert_allclose(found[1:-1], 2 * np.log(found.d[1:-1]), atol=0.25)
    assert "No local slope" in slopes([36, 64, 100])[1][0]


@pytest.mark.parametrize("censored", ["tied", "untied"])
def test_a_censored_median_gives_no_number_for_the_ratio(censored):
    found = findings(lambda cube: theorem(cube).where(cube.procedure != censored, np.inf), d=64, r=4)
    assert found.tables[1].rows == [["d = 64", "4", f"{censored} censored"]]
    assert not np.isfinite(found.groups["fit"].ratio).any()


def test_a_rate_that_recovers_by_chance_is_never_the_best():
    settings = {"p": 3, "d": 16, "r": 4, "rate": [0.1, 0.3, 30, 100, 300], "seeds": 20, "max_samples": 1e5}
    study = parse_study(settings | {"procedure": ["tied", "untied"], "analyses": "tuned_rate"})
    assert "by chance" in study.warnings()[-1]
    cube = assemble(study, recompute)
    assert (cube[""].first_passage_samples.median("seed").idxmin("rate") >= 30).all()
    assert (analyse(study, cube).groups["tuned_rate"].best_rate < 1).all()

    cube[""]["recovery_samples"] = cube[""].first_passage_samples  # As in a cube whose passages were not checked.
    found = analyse(study, cube)
    assert (found.groups["tuned_rate"].best_rate < 1).all() and found.groups["tuned_rate"].ratio.isnull().all()
    assert "chance" in found.tables[0].rows[0][1]


def test_a_fit_made_in_pieces_is_the_same(monkeypatch):
    settings = {"grids": [{"d": [16, 36, 64], "rate": 0.1}, {"d": 16, "rate": [0.2, 0.3], "damping": 1}], "r": 2}
    whole = findings(theorem, **settings).groups["fit"]
    monkeypatch.setattr("symlab.estimates.runs.MAX_RESAMPLED", 10)
    xr.testing.assert_identical(findings(theorem, **settings).groups["fit"], whole)


def test_a_wrong_sign_is_told_from_the_curves_as_the_weights_show_it():
    signs, teacher = [], unit(np.random.default_rng(0).normal(size=36))
    orbit = np.stack([np.roll(teacher, 12 * k) for k in range(3)])
    for seed in range(12):
        settings = {"d": 36, "r": 3, "link": "h4+0.3h5", "rate": 0.05, "budget_factor": 10}
        run = symlab.simulate(**settings, engine="ambient", compiled=True, teacher=teacher, seed=seed)
        signs.append((run.censoring.item() == "wrong_sign", bool((orbit @ run.weights.values).min() < -0.5)))
    assert set(signs) == {(True, True), (False, False)}


@pytest.mark.parametrize(
    ("settings", "reason", "with_more_samples"),
    [
        ({"p": 4, "max_samples": 1e4}, "rising", "recovered"),
        ({"p": 2, "max_samples": 100}, "rising", "recovered"),
        ({"p": 3, "d": 16, "r": 2, "seed": 2, "rho": 0.999, "max_samples": 3e4}, "trapped", "censored"),
        ({"p": 1, "max_samples": 1e4}, "trapped", "censored"),  # A linear link draws it to the mean.
        ({"p": 3, "rho": 0.9999, "max_samples": 1e6}, "stalled", "censored"),
    ],
)
def test_a_rising_run_recovers_later_and_a_stalled_one_does_not(settings, reason, with_more_samples):
    settings = {"d": 100, "r": 10} | settings
    run = symlab.simulate(**settings)
    assert (run.status.item(), run.censoring.item()) == ("censored", reason)
    longer = symlab.simulate(**settings | {"max_samples": 1e7})
    assert longer.status == with_more_samples and (longer.censoring == "") == (longer.status == "recovered")


def test_a_flow_at_rest_stops_at_its_fixed_point(monkeypatch):
    from symlab.engines import flow

    settings = {"d": 16, "r": 4, "p": 1, "engine": "flow", "rho": 0.9}
    endless = symlab.simulate(**settings, max_samples=1e90)
    assert (endless.samples_used, endless.censoring) == (1e90, "trapped")
    monkeypatch.setattr(flow, "REST_STEPS", 10**9)
    assert symlab.simulate(**settings, max_samples=1e5).curve_overlap[-1] == pytest.approx(endless.curve_overlap[-1])


def test_settings_may_come_from_a_cube_and_a_threshold_may_be_tiny():
    sizes = xr.DataArray([16, 36], dims="d")
    runs = [symlab.simulate(d=d, r=4, p=3, seed=np.array(1)) for d in (16, sizes[0], sizes[0].values)]
    assert len({run.recovery_samples.item() for run in runs}) == 1
    assert parse_study({"d": sizes, "r": 2, "p": 3, "seeds": np.arange(2)}).axes["seed"] == [0, 1]
    for engine in ("flow", "reduced"):
        assert symlab.simulate(d=64, r=4, p=4, rho=1e-300, engine=engine).recovery_samples == 0
