"""The archives are projects in format version 1. Never write them again: later releases must open them as they are."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from lab import Lab

import symlab
from symlab.queries import open_groups

STORED = Path(__file__).with_name("format-1.tar.gz")
TIED = 734


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(STORED, tmp_path, filter="data")
    return Lab(tmp_path)


def test_its_cube_and_shards_open_whole(old):
    stored = symlab.open_study("stored", old.results)
    assert stored.attrs["tables"] and symlab.open_study("stored", old.results, group="fit").censored.sum() == 1
    (old.results / "stored.zarr").unlink()
    collected = symlab.open_study("stored", old.results)
    assert stored.status.values.tolist() == [[["recovered"], ["censored"]]]
    assert stored.recovery_samples.values.ravel().tolist() == [TIED, np.inf]
    assert all(collected[name].variable.equals(stored[name].variable) for name in stored.variables)
    assert symlab.open_runs(old.results).samples_used.values.tolist() == [TIED, 1000]


def test_its_runs_are_reused_and_continued(old):
    assert "0 new runs" in old.symlab("run", "--dry-run").stdout
    config = old.folder / "config.yaml"
    config.write_text(config.read_text().replace("max_samples: 1000", "max_samples: 1e5"))
    assert "1 run to compute" in old.symlab("run").stderr
    unbroken = symlab.simulate(d=16, r=4, p=3, procedure="untied")
    assert old.cube("stored").recovery_samples.sel(procedure="untied").item() == unbroken.recovery_samples


def test_its_cube_is_ordinary_xarray_and_a_copy_with_a_hole_is_named(old, tmp_path, caplog):
    stored = symlab.open_study("stored", old.results)
    assert stored.where(stored.status == "recovered").recovery_samples.count() == 1
    copy = shutil.copytree(old.results / "stored.zarr", tmp_path / "elsewhere/stored.zarr")
    symlab.open_study("stored", copy.parent)
    assert "has lost" not in caplog.text
    (copy / "recovery_samples/c/0/0/0").unlink()
    symlab.open_study("stored", copy.parent)
    assert "has lost" in caplog.text


@pytest.fixture
def with_rounds(tmp_path):
    shutil.unpack_archive(STORED.with_name("format-1-rounds.tar.gz"), tmp_path, filter="data")
    return Lab(tmp_path)


def test_studies_with_rounds_open_as_they_were_stored_and_lose_no_run(with_rounds):
    """Opening analyses them again. The release that stored them did not say when a precision was missed."""
    since = {("precise", "/fit", "note"): ["the precision 1 was missed"]}
    for name in ("searched", "precise", "general", "companion"):
        opened = open_groups(name, with_rounds.results)
        for group, stored in xr.open_groups(with_rounds.results / f"{name}.zarr", engine="zarr").items():
            for key in stored:
                expected = since.get((name, group, key), stored[key])
                np.testing.assert_array_equal(opened[group.strip("/")][key], expected, err_msg=f"{name} {key}")
    assert not symlab.open_study("searched", with_rounds.results).lasting
    shards = with_rounds.shards()
    with_rounds.symlab("gc", "--delete")
    assert with_rounds.shards() == shards and "agrees" in with_rounds.symlab("verify").stdout


def test_only_the_search_is_trained_again_and_its_old_runs_stay(with_rounds):
    shards = with_rounds.shards()
    assert " to compute" not in with_rounds.symlab("run", "precise", "general", "companion").stderr
    assert "runs to compute" in with_rounds.symlab("run", "searched").stderr
    assert with_rounds.cube("searched").lasting and with_rounds.shards().items() > shards.items()
    assert set(symlab.open_runs(with_rounds.results).path.values) >= {
        path.relative_to(with_rounds.results).as_posix() for path in shards
    }
