"""The archive is a project in format version 1. Never write it again: later releases must open it as it is."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from lab import Lab

import symlab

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
    assert "1 runs to compute" in old.symlab("run").stderr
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
