"""Tiny companion studies through the same rules, store and commands as the main one."""

import json
import shutil

import pytest

import symlab
from symlab.kinds import load, parse_study
from symlab.pipeline.fit import analysed

SHARED = {"seeds": 1, "fit": {"resamples": 100}, "plot": {"formats": "png", "dpi": 30}}
STUDIES = {
    "landscape": {
        "kind": "landscape",
        "grid": 4,
        "basin_steps": 20,
        "relaxation_steps": 40,
        "n": [3, 6],
        "blocks": [1, 2],
    },
    "hardness": {
        "kind": "hardness",
        **dict.fromkeys(("fixed_steps", "fresh_steps", "optimiser_steps"), 100),
        **dict.fromkeys(("gnn_n", "cnn_n", "fresh_gnn_n", "fresh_cnn_n"), 5),
        **{"fresh_k": [2, 10], "adam_rates": 3e-3, "sgd_rates": 1000},
    },
}


def test_both_kinds_run_and_one_more_seed_computes_that_seed_alone(lab):
    lab.write(studies={name: study | SHARED for name, study in STUDIES.items()})
    assert "0.039127" in lab.symlab("run").stdout
    assert len(lab.files("figures/landscape/*")) == 4 and len(lab.files("figures/hardness/*")) == 3
    assert "Hardness" in (lab.results / "report.html").read_text()
    assert lab.cube("landscape", "basins").final_loss.dims == ("optimiser", "basis", "theta1", "theta2")
    statuses = lab.cube("hardness", "optimisers").status
    assert (statuses.sel(optimiser="sgd", rate=1000) == "diverged").all()
    assert (statuses.sel(optimiser="adam", rate=1000) == "unused").all()

    before = lab.shards()
    lab.write(studies={name: study | SHARED | {"seeds": 2} for name, study in STUDIES.items()})
    lab.symlab("run")
    new = dict(lab.shards().items() - before.items())
    assert len(new) == 4 + 9 and all("seed1" in path.name for path in new)

    assert "Name one of" in lab.symlab("query", "hardness", status=1).stderr
    rows = json.loads(lab.symlab("query", "hardness", "--group", "fresh_cnn", "k=10", "--format", "json").stdout)
    assert [(row["status"], row["learnt_step"]) for row in rows] == [("censored", "inf")] * 2
    assert symlab.open_runs(lab.results).sizes["run"] == len(lab.shards())
    lab.symlab("publish", *STUDIES)
    shutil.rmtree(lab.results / "runs")
    assert lab.symlab("verify").stdout.count("agrees") == 2


@pytest.mark.parametrize("kind", STUDIES)
def test_an_unfinished_study_is_collected_and_has_no_verdict(kind):
    study = parse_study(STUDIES[kind])
    cube = analysed(study, load(kind, "cube").assemble(study, lambda _: "pending"))
    assert not cube[""].attrs["claims"] and "not analysed" in cube[""].attrs["sentences"][0]
    assert not list(load(kind, "figures").draw(study, cube))
