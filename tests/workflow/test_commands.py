import io
import json
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from lab import CHECKOUT, TINY, assert_same_numbers

import symlab
from symlab.store.shards import Record, read_shard, write_shard


def test_query_filters_aggregates_and_formats(finished):
    untied = finished.cube().recovery_samples.sel(procedure="untied", d=[16, 64])
    where = ["query", "tiny", "--where", "d=16,6.4e1", "procedure=Untied"]
    rows = json.loads(finished.symlab(*where, "--format", "json").stdout)
    assert [row["recovery_samples"] for row in rows] == untied.values.ravel().tolist()
    medians = pd.read_csv(io.StringIO(finished.symlab(*where, "--aggregate", "median", "--format", "CSV").stdout))
    assert medians.median_recovery_samples.tolist() == untied.median("seed").values.tolist()
    assert medians[["r", "seeds", "recovered"]].values.tolist() == [[4, 3, 3], [8, 3, 3]]
    assert (
        f"{float(finished.cube(group='fit').exponent[0]):.6g}"
        in finished.symlab("query", "tiny", "--group", "fit").stdout
    )


def test_a_condition_on_a_dimension_that_the_shown_variables_lack_is_applied(finished):
    fit = finished.cube(group="fit")
    assert "d" not in fit.exponent.dims
    where = ["query", "tiny", "--group", "fit", "--show", "exponent", "--format", "json", "procedure=tied"]
    (row,) = json.loads(finished.symlab(*where, "d=36").stdout)
    assert (row["d"], row["exponent"]) == (36, fit.exponent.sel(procedure="tied"))
    assert "No row meets" in finished.symlab(*where, "d=36", "r=4").stderr
    assert "no setting or variable 'seed'" in finished.symlab(*where, "seed=0", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tinny"], "Did you mean 'tiny'"),
        (["../tiny"], "cannot name a study"),
        (["tiny", "--where", "d=17"], "It has 16, 36, 64"),
        (["tiny", "--where", "sed=1"], "Did you mean 'seed'"),
    ],
)
def test_query_refusals(finished, arguments, message):
    assert message in finished.symlab("query", *arguments, status=1).stderr


def test_a_dry_run_and_a_cost_limit_change_nothing(finished):
    before = finished.files("[!.]*/**/*")
    finished.configure(seeds=4)
    assert "6 new runs. Predicted" in finished.symlab("run", "--dry-run").stdout
    assert "Nothing was run" in finished.symlab("run", "--max-cpu-hours", "1e-9", status=1).stderr
    assert finished.symlab("status").stdout.split()[-6:] == ["24", "18", "0", "0", "6", "outdated"]
    assert "other settings in config.yaml now (seeds)" in finished.symlab("query", "tiny").stderr
    assert finished.files("[!.]*/**/*") == before


def test_gc_deletes_only_what_is_unused_and_only_when_told(finished):
    finished.configure(seeds=2)
    assert "Nothing is unused" in finished.symlab("gc").stdout  # The stored study still has three seeds.
    before = finished.shards()
    assert "still defines" in finished.symlab("gc", "--forget", "tiny", "--delete", status=1).stderr
    finished.write(studies={"other": TINY | {"d": 16}})
    listed = finished.symlab("gc", "--forget", "tiny").stdout
    assert finished.shards() == before and listed.count("results/runs/") == 12
    finished.configure(seeds=2)
    finished.symlab("run")
    finished.symlab("gc", "--delete")
    assert finished.shards() == {path: token for path, token in before.items() if "seed2" not in path.name}
    assert "Nothing to compute" in finished.symlab("run").stderr


def test_merge_takes_in_runs_and_reports_damage_and_conflicts(finished, lab):
    damaged, altered, *_ = sorted(finished.shards())
    damaged.write_bytes(b"oops")
    assert f"{damaged} is damaged" in lab.symlab("merge", finished.results, status=1).stderr
    assert symlab.open_runs(lab.results).sizes["run"] == 17
    lab.write(studies={"tiny": TINY})
    assert "1 run to compute" in lab.symlab("run").stderr
    assert_same_numbers(lab.cube(), finished.cube())

    record, kept = read_shard(altered), lab.shards()
    write_shard(altered, Record(record.arrays | {"recovery_samples": (("rho",), np.array([1.0]))}, record.attrs))
    assert "differs in `recovery_samples`" in lab.symlab("merge", finished.results, status=1).stderr
    assert lab.shards() == kept
    assert f"{altered.name} differs" in finished.symlab("verify", "--sample", 99, status=1).stderr


def test_open_runs_agrees_with_the_cube(finished):
    runs = symlab.open_runs(finished.results).to_dataframe().set_index(["d", "procedure", "seed"])
    cube = finished.cube().recovery_samples
    assert len(runs) == 18 and runs.current.all()
    assert all(cube.loc[cell] == samples for cell, samples in runs.recovery_samples.items())


def test_a_newer_format_is_refused(finished):
    (finished.results / "store.json").write_text('{"format_version": 2}')
    for command in (["run"], ["query", "tiny"], ["gc", "--delete"]):
        assert "format version 2" in finished.symlab(*command, status=1).stderr


def test_init_never_overwrites(lab):
    (lab.folder / "mine.py").write_text("my own code")
    assert "exists" in lab.symlab("init", status=1).stderr and len(list(lab.folder.iterdir())) == 1
    lab.symlab("init", "--shipped")
    config = lab.folder / "config.yaml"
    assert config.read_bytes() == (CHECKOUT / "config.yaml").read_bytes()
    config.write_text("my own work")
    assert "exists" in lab.symlab("init", status=1).stderr
    assert config.read_text() == "my own work"


def test_the_published_results_are_one_command_from_a_new_project(lab):
    assert lab.symlab("--version").stdout == f"symlab {version('symlab')}\n"
    assert "`symlab unpack`" in lab.symlab("query", "figure1", status=1).stderr
    mine = lab.results / "published/rank.zarr.zip"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "yours differ: rank" in lab.symlab("unpack").stderr and mine.read_text() == "mine"
    assert symlab.open_study("figure1", lab.results).sizes["d"] == 7
