"""Tiny companion studies through the same rules, store and commands as the main one."""

import json
import re
import shutil

import pytest
import torch
from lab import write_mnist

import symlab
from symlab.kinds import kind_named, parse_study
from symlab.nn.sparse_vector import SparseVectorHunter, overlap
from symlab.pipeline.fit import analysed
from symlab.pipeline.plot import drawings
from symlab.store.shards import Record, read_shard, write_shard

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
        "experiments": ["symmetry", "rescaling", "signs", "classification", "editing"],
        "editing": {"networks": 50, "side": 7, "steps": 4, "starts": "shared", "channels": 2, "epochs": 1},
        **{"architectures": "dense", "scales": [1, 100], "starts": "shared", "sine_side": 7},
        **dict.fromkeys(("networks", "sine_networks"), 50),
        **dict.fromkeys(("magep_channels", "monomial_channels", "np_channels", "sine_channels", "frequencies"), 2),
        **dict.fromkeys(("dense_width", "head", "sine_head", "invariants", "sine_steps"), 4),
        **dict.fromkeys(("epochs", "sine_epochs"), 1),
    },
}


@pytest.mark.slow
def test_both_kinds_run_and_one_more_seed_computes_that_seed_alone(lab):
    lab.draws = True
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
    assert symlab.load_model("hardness", "fixed", lab.results, target="count", seed=1)(torch.eye(5)).isfinite()
    with pytest.raises(symlab.SymlabError, match="trains no PyTorch module"):
        symlab.load_model("landscape", "hypotheses", lab.results)
    lab.symlab("publish", *STUDIES)
    shutil.rmtree(lab.results / "runs")
    assert lab.symlab("verify").stdout.count("agrees") == 2


@pytest.mark.slow
def test_the_equivariant_kinds_run_on_a_users_digits_and_make_each_zoo_once(lab):
    lab.draws = True
    write_mnist(lab.folder / "my digits", 700)
    studies = {name: study | SHARED | {"mnist": "my digits"} for name, study in EQUIVARIANT.items()}
    lab.write(studies=studies)
    printed = lab.symlab("run").stdout
    assert printed.count("\nconsistent") == 4 and set(re.findall(r"(\d+)\s+diverged", printed)) == {"0"}
    assert len(lab.files("figures/sparse_vector/*")) == 2 and len(lab.files("figures/weight_space/*")) == 4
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
    assert not list(drawings(study, cube))


def load_undisturbed(*arguments, **options):
    """`load_model` must leave torch's thread count and random state as its caller set them."""
    torch.set_num_threads(3)
    state = torch.get_rng_state()
    try:
        model = symlab.load_model(*arguments, **options)
        assert torch.get_num_threads() == 3 and torch.equal(torch.get_rng_state(), state)
    finally:
        torch.set_num_threads(1)
    return model


@pytest.mark.slow
def test_more_epochs_continue_kept_models_and_each_loads_as_it_was_tested(lab, tmp_path):
    def run(epochs, through=lab.symlab, **others):
        own = {"schemes": "bg", "covariances": "random", "n": 8, "train": 40, "batch": 10, "epochs": epochs}
        study = {"kind": "sparse_vector", "experiments": "synthetic", "estimators": "svh", "synthetic": own}
        lab.write(studies={"own": study | SHARED | others})
        through("run")
        return lab.cube("own", "synthetic").drop_vars("cpu_seconds")

    straight = run(30, lab.shell, keep_models=False)
    with pytest.raises(symlab.SymlabError, match="No model is stored"):
        symlab.load_model("own", "synthetic", lab.results)
    retrained = load_undisturbed("own", "synthetic", lab.results, retrain=True)
    shutil.rmtree(lab.results / "runs")

    run(20)
    (kept,) = lab.files("models/**/*.zip")
    marked = read_shard(kept)
    write_shard(kept, Record(marked.arrays, marked.attrs | {"cpu_seconds": 1000}))  # Only a continuation counts these.
    assert run(30).equals(straight) and lab.cube("own", "synthetic").cpu_seconds > 1000
    lab.symlab("gc", "--delete")
    lab.shell("verify")
    lab.symlab("merge", lab.results, "--results", tmp_path / "merged")
    assert len(list(tmp_path.glob("merged/models/**/*.zip"))) == 2

    model = load_undisturbed("own", "synthetic", lab.results, estimator="svh", seed=0)
    test = read_shard(next(lab.results.glob("inputs/**/*_test-*.zip")))
    bases, vectors = torch.tensor(test["basis"]), torch.tensor(test["vector"])
    assert isinstance(model, SparseVectorHunter) and torch.equal(model(bases), retrained(bases))
    assert overlap(model(bases), vectors).mean().item() == pytest.approx(straight.score.item(), rel=1e-5)
    with pytest.raises(symlab.SymlabError, match=r"names no single run: look at seed.*seed from 0"):
        symlab.load_model("own", "synthetic", lab.results, seed=3)
