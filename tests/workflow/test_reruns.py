"""The real workflow: what it produces, and what it does again after each kind of change."""

import os
import shutil
import warnings

import numpy as np
import pytest
import xarray as xr
from lab import CHECKOUT, TINY, assert_same_numbers
from zarr.storage import ZipStore

import symlab


def test_plain_xarray_opens_the_cube_and_the_shards(finished):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        cube, fit = finished.cube(), finished.cube(group="fit")
        shard = xr.open_zarr(ZipStore(next(finished.results.glob("runs/*/h3_d36_r6/*untied*seed1-*")))).load()
    assert cube.recovery_samples.dims == ("d", "procedure", "seed")
    assert (cube.r.dims, cube.r.values.tolist()) == (("d",), [4, 6, 8])
    alone = symlab.simulate(d=36, r=6, p=3, procedure="untied", seed=1)
    assert (
        cube.recovery_samples.sel(d=36, procedure="untied", seed=1) == alone.recovery_samples == shard.recovery_samples
    )
    slope = np.polyfit(np.log(cube.d), np.log(cube.recovery_samples.sel(procedure="untied").median("seed")), 1)[0]
    assert fit.exponent.sel(procedure="untied") == pytest.approx(slope)
    assert f"{slope:.2f}" in finished.printed
    assert len(finished.shards()) == 18  # Augmented shares the tied run.
    assert {path.name for path in finished.files("figures/tiny/*")} == {"scaling.png", "ratio.png", "trajectories.png"}


def test_a_copy_needs_nothing_done(finished):
    shutil.rmtree(finished.results / ".work")
    before = finished.files("[!.]*/**/*")
    assert "Nothing to compute" in finished.symlab("run").stderr
    assert finished.files("[!.]*/**/*") == before


def test_one_more_seed_computes_that_seed_alone(finished, tmp_path):
    lab = finished.copy(tmp_path / "links followed", symlinks=False)
    before, old = lab.shards(), lab.cube()
    lab.configure(seeds=4)
    lab.symlab("run")
    new = dict(lab.shards().items() - before.items())
    assert len(new) == 6 and all("seed3" in path.name for path in new)
    assert_same_numbers(lab.cube().sel(seed=[0, 1, 2], point=slice(old.sizes["point"])), old)


def test_a_plot_option_only_redraws(finished):
    finished.draws = True
    shards, cube, figures = finished.shards(), finished.files("tiny.zarr/**/*"), finished.files("figures/*/*.png")
    finished.configure(plot={"title": r"50% of $\bad{", "dpi": 40})
    finished.symlab("run")
    assert (finished.shards(), finished.files("tiny.zarr/**/*")) == (shards, cube)
    assert not finished.files("figures/*/*.png").items() & figures.items()
    assert (finished.results / "figures/tiny/scaling.pdf").read_bytes().startswith(b"%PDF")


def test_plain_snakemake_on_one_core_among_other_runs_gives_the_same_numbers(finished, lab):
    lab.write(studies={"tiny": TINY | {"d": [64, 16], "seeds": [2, 7, 1, 0]}})
    assert "exponent" in lab.snakemake("--cores", 1).stdout
    by_age = sorted(lab.shards(), key=lambda path: path.stat().st_mtime_ns)
    assert "d64" in by_age[0].parent.name and "untied" in by_age[0].name and "d16" in by_age[-1].parent.name
    expected = finished.cube().sel(d=[16, 64])
    assert_same_numbers(
        lab.cube().sel(d=expected.d, seed=expected.seed, point=slice(expected.sizes["point"])), expected
    )
    assert "Nothing to compute" in lab.symlab("run").stderr


def test_a_larger_budget_continues_and_a_smaller_one_cuts(finished, lab):
    lab.configure(max_samples=3000)
    lab.symlab("run")
    short, shards = lab.cube(), lab.shards()
    assert set(short.status.values.flat) == {"recovered", "censored"}
    assert (short.recovery_samples == np.inf).equals(short.status == "censored")
    assert "did not recover" in lab.cube(group="fit").note.sel(procedure="untied").item()

    lab.configure()
    lab.symlab("run")
    assert_same_numbers(lab.cube(), finished.cube())
    assert len(lab.shards().items() - shards.items()) == sum("_upto" in path.name for path in shards)

    shards = finished.shards()
    finished.configure(max_samples=3000)
    finished.symlab("run")
    assert_same_numbers(finished.cube(), short)
    assert finished.shards() == shards


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("estimates/power_laws.py", "MIN_POINTS = 3", "MIN_POINTS = 3  # a comment", ["0", "0", "s", "nothing"]),
        ("estimates/power_laws.py", "MIN_POINTS = 3", "MIN_POINTS = 4", ["0", "0", "s", "collect,", "fit,", "plot"]),
        ("engines/catalogue.py", 'reduced engine",\n    version=1', 'reduced engine",\n    version=2', ["18"]),
    ],
)
def test_an_edit_of_symlab_redoes_only_what_it_can_change(finished, tmp_path, file, old, new, expected):
    source = shutil.copytree(CHECKOUT / "src/symlab", tmp_path / "src/symlab") / file
    source.write_text(source.read_text().replace(old, new))
    finished.environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    row = next(line.split() for line in finished.shell("run", "--dry-run").stdout.splitlines() if "tiny" in line)
    assert row[2 : 2 + len(expected)] == expected


def test_a_union_of_grids_with_thresholds_links_and_engines(lab):
    grids = [{"p": 2, "d": [8, 16], "r": 2, "engine": "ambient"}, {"link": {3: 1, 4: 0.5}, "d": 27, "delta": "1/3"}]
    lab.write(
        studies={"tiny": {"grids": grids, "rho": [0.6, 0.4], "seeds": 2, "max_samples": 2e4, "plot": TINY["plot"]}}
    )
    lab.symlab("run")
    cube = lab.cube()
    assert cube.status.dims == ("link", "engine", "d", "procedure", "seed", "rho")
    assert (cube.link.values.tolist(), cube.p.values.tolist(), cube.r.values.tolist()) == (
        ["h2", "h3+0.5h4"],
        [2, 3],
        [2, 2, 3],
    )
    assert (cube.status != "unused").sum() == 3 * 3 * 2 * 2
    assert cube.recovery_samples.isnull().equals(cube.status == "unused")
    assert "too few values of d" in lab.cube(group="fit").note.sel(link="h2", engine="ambient").values[0, 0]


def test_bad_settings_are_refused_before_anything_is_written(lab):
    lab.configure(rho=1.5)
    assert "studies.tiny.rho = 1.5: choose a number strictly between 0 and 1" in lab.symlab("run", status=1).stderr
    assert not lab.results.exists()
