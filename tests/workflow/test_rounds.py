"""`rate: best` and `precision`, through the real workflow."""

import json
import shutil

import pytest
import xarray as xr
from lab import TINY, Lab, assert_same_numbers

import symlab
from symlab.errors import SettingsError
from symlab.kinds import parse_study
from symlab.kinds.reuse import ReusingStore
from symlab.pipeline.currency import Standing
from symlab.pipeline.definitions import settled
from symlab.store.results import Results

pytestmark = pytest.mark.xdist_group("rounds")

PRECISE = {"p": 3, "d": [36, 48, 72], "r": 3, "procedure": ["tied", "untied"], "curves": False, "plot": TINY["plot"]}
PRECISE |= {"seeds": 6, "precision": 0.6, "max_seeds": 200, "rate": 0.5, "fit": {"resamples": 200}}
STUDY = PRECISE | {"rate": " Best", "search_seeds": 8, "budget_factor": 5, "max_seeds": 10, "precision": 0.1}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("rounds"), draws=True)
    lab.write(studies={"tiny": STUDY, "precise": PRECISE})
    assert "Only the next round is counted for precise, tiny" in lab.symlab("run", "--dry-run").stdout
    lab.symlab("run", "tiny")
    lab.draws = False
    lab.symlab("run")
    return lab


def test_rates_are_chosen_on_other_seeds_and_procedures_stay_paired(done):
    cube, fit, search = done.cube(), done.cube(group="fit"), done.cube(group="rate_search")
    assert not set(search.search_seed.values) & set(cube.seed.values)
    assert (search.recovery_samples.median("search_seed").idxmin("rate") == cube.rate).sel(d=72).all()
    assert (fit.seeds.sel(procedure="tied") == fit.seeds.sel(procedure="untied")).all() and fit.seeds.max() > 6
    precise = done.cube("precise", "fit")
    assert 0.3 < (precise.exponent_high - precise.exponent_low).max() / 2 <= 0.6
    assert "was missed" not in str(done.cube("precise").attrs)
    _, appendix = (done.results / "report.html").read_text().split("<h2>Appendix")
    assert (done.results / "figures/tiny/rates.png").exists() and 'alt="tiny: rates"' in appendix
    lasted = (cube.recovery_samples == cube.first_passage_samples) & (cube.status == "recovered")
    assert (cube.recovery_samples >= cube.first_passage_samples).sum() == fit.seeds.sum() > lasted.sum()
    assert 0 < done.cube(group="best_rate").lasting.min() < 1
    assert "rate_search" in xr.open_datatree(done.results / "tiny.zarr")


def test_rounds_are_replayed_only_if_their_outcome_is_unknown(done, tmp_path, monkeypatch):
    results, study = Results(done.copy(tmp_path / "copy").results), parse_study(STUDY)
    replayed = settled(results, "tiny", study, ReusingStore(results.root))
    monkeypatch.setattr("symlab.recovery.rounds.replay", lambda *_: 1 / 0)
    assert Standing(results, "tiny", study).runs == replayed.runs()
    for path in results.root.glob("runs/*/*d36*/*_seed4294967297[-_]*"):
        path.unlink()
    ordered = Standing(results, "tiny", study, decisions=json.loads(json.dumps(replayed.decisions)))
    assert ordered.runs == replayed.runs()
    with pytest.raises(ZeroDivisionError):
        _ = Standing(results, "tiny", study).runs


def test_nothing_is_done_twice_or_collected_as_garbage(done):
    assert "Nothing to compute" in done.symlab("run").stderr
    shards = done.shards()
    done.symlab("gc", "--delete")
    done.symlab("publish", "tiny")
    done.symlab("verify")
    assert done.shards() == shards


@pytest.mark.parametrize("cubes", ["kept", "lost"])
def test_a_missing_early_run_costs_no_later_round_in_gc_or_merge(done, tmp_path, cubes):
    lab, elsewhere = done.copy(tmp_path / "copy"), Lab(tmp_path / "elsewhere")
    (measured,) = lab.results.glob("runs/*/*d36*/*_tied_rate0.5_seed0-*")
    searched = list(lab.results.glob("runs/*/*d36*/*_tied_rate2_seed4294967297[-_]*"))  # One for each budget.
    assert searched
    for early in (measured, *searched):
        early.unlink()
    if cubes == "lost":
        shutil.rmtree(lab.results / "cubes")
    shards = lab.shards()
    lab.symlab("gc", "--delete")
    assert lab.shards() == shards
    shutil.copy(lab.folder / "config.yaml", elsewhere.folder)
    elsewhere.symlab("merge", lab.results)
    assert len(elsewhere.shards()) == len(shards)
    lab.symlab("status")
    lab.symlab("run")
    assert len(lab.shards()) == len(shards) + 1 + len(searched)


def test_a_missed_precision_is_said(lab):
    lab.write(studies={"tiny": PRECISE | {"precision": 0.01, "max_seeds": 7}})
    assert "The precision 0.01 was missed (tied; untied)" in lab.symlab("run").stdout
    assert (lab.cube(group="fit").note == "the precision 0.01 was missed").all()


def test_lost_rounds_are_replayed_to_the_same_cube(done, tmp_path):
    lab = done.copy(tmp_path / "copy")
    for path in list(lab.shards())[::7]:
        path.unlink()
    (lab.results / "cubes/tiny/fit.json").unlink()
    assert "The next round" in lab.symlab("run", "tiny", "--max-cpu-hours", 8e-5, status=1).stderr
    assert symlab.open_study("tiny", lab.results).attrs["runs"]["pending"]
    lab.symlab("run", "tiny")
    assert_same_numbers(lab.cube(), done.cube())


@pytest.mark.slow
def test_both_ways_through_snakemake_give_the_same_cube(done, lab):
    lab.write(studies={"precise": PRECISE | {"precision": 5, "analyses": []}})
    lab.shell("run")
    lab.write(studies={"precise": PRECISE | {"analyses": []}})
    lab.snakemake("--cores", 2, "results/precise.zarr")
    assert_same_numbers(lab.cube("precise"), done.cube("precise"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rate": [0.1, "best"]}, "`best` stands alone"),
        ({"grids": [{"rate": 1}, {"p": 4}]}, "in some grids and not in others"),
        ({"leaps": 100}, "needs exact SGD"),
        ({"recovery": "never"}, "Give a `target_error`"),
        ({"d": [36, 48]}, "three or more `d`"),
        ({"seeds": [1, 2, 3]}, "the count to start from"),
        ({"max_seeds": 100_000}, "Choose up to 16666"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(SettingsError, match=message):
        parse_study(STUDY | changes)
