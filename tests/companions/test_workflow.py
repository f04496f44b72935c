"""Tiny companion studies through the same rules, store and commands as the main one."""

import json
import re
import shutil

import pytest
from lab import write_mnist

import symlab
from symlab.kinds import kind_named, parse_study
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
EQUIVARIANT = {
    "sparse_vector": {
        "kind": "sparse_vector",
        **{"schemes": "br+", "covariances": "random", "n": 12, "d": 3, "untrained_seeds": 2},
        **{"sides": 14, "svh_sides": [], "corruptions": "block", "digit_d": 3},
        **dict.fromkeys(("train", "validation", "test", "digit_train", "digit_validation", "digit_test"), 10),
        **dict.fromkeys(("epochs", "digit_epochs"), 2),
    },
    "weight_space": {
        "kind": "weight_space",
        **{"architectures": "dense", "scales": [1, 100], "starts": "shared", "sine_side": 7},
        **dict.fromkeys(("networks", "sine_networks"), 50),
        **dict.fromkeys(("magep_channels", "monomial_channels", "np_channels", "sine_channels", "frequencies"), 2),
        **dict.fromkeys(("dense_width", "head", "sine_head", "invariants", "sine_steps"), 4),
        **dict.fromkeys(("epochs", "sine_epochs"), 1),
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


def test_the_equivariant_kinds_run_on_a_users_digits_and_make_each_zoo_once(lab):
    write_mnist(lab.folder / "my digits", 700)
    studies = {name: study | SHARED | {"mnist": "my digits"} for name, study in EQUIVARIANT.items()}
    lab.write(studies=studies)
    printed = lab.symlab("run").stdout
    assert printed.count("\nconsistent") == 4 and set(re.findall(r"(\d+)\s+diverged", printed)) == {"0"}
    assert len(lab.files("figures/sparse_vector/*")) == 2 and len(lab.files("figures/weight_space/*")) == 3
    rescaling = lab.cube("weight_space", "rescaling")
    assert rescaling.tau.notnull().all() and rescaling.change.notnull().all()
    assert rescaling.tau.equals(rescaling.tested_tau.sel(test_scale=rescaling.scale).drop_vars("test_scale"))
    assert (
        rescaling.change.sel(model=["magep", "monomial"]).max() < 1e-3 < 0.1 < rescaling.change.sel(model="flat").min()
    )
    assert lab.cube("sparse_vector", "digits").status.sel(estimator="svh").isin("unused").all()

    shards, zoos = lab.shards(), lab.files("inputs/**/*.zip")
    studies["weight_space"] |= {"head": {"flat": 5} | dict.fromkeys(("magep", "monomial", "np", "statnn"), 4)}
    lab.write(studies=studies)
    lab.symlab("run")
    new = dict(lab.shards().items() - shards.items())
    assert len(new) == 4 and all(path.parent.name.endswith("_flat") for path in new)
    assert zoos and lab.files("inputs/**/*.zip") == zoos

    rows = lab.symlab("query", "sparse_vector", "--group", "synthetic", "estimator=svh", "--format", "json").stdout
    assert [(row["scheme"], 0 < row["score"] < 1) for row in json.loads(rows)] == [("br+", True)]
    assert symlab.open_runs(lab.results).sizes["run"] == len(lab.shards())
    verified = lab.symlab("verify")
    assert "differs" not in verified.stderr and verified.stdout.count("agrees") == 5
    shutil.rmtree(lab.folder / "my digits")
    assert symlab.open_study("weight_space", lab.results, group="signs_fit").tau.notnull().all()


@pytest.mark.parametrize("kind", STUDIES | EQUIVARIANT)
def test_an_unfinished_study_is_collected_and_has_no_verdict(kind):
    study = parse_study((STUDIES | EQUIVARIANT)[kind])
    cube = analysed(study, kind_named(kind).cube.assemble(study, lambda _: "pending"))
    assert not cube[""].attrs["claims"] and "not analysed" in cube[""].attrs["sentences"][0]
    assert not list(kind_named(kind).figures.draw(study, cube))
