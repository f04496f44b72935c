"""Cubes in everyday use: ordinary xarray, exact queries, and exports."""

import contextlib
import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from lab import CHECKOUT
from zarr.storage import ZipStore

import symlab
from symlab.cli.tables import print_rows, rows_of
from symlab.errors import SymlabError
from symlab.estimates.labels import named

SHIPPED = CHECKOUT / "results"


def plain(name, group=None):
    return xr.open_zarr(ZipStore(SHIPPED / f"published/{name}.zarr.zip"), group=group)


def use_as_any_dataset(cube, other):
    recovered = int((cube.status == "recovered").sum())
    assert cube.where(cube.status == "recovered").recovery_samples.count() == recovered > 0
    assert cube.where(cube.d > cube.d[0], drop=True).sizes["d"] == cube.sizes["d"] - 1
    assert cube.reindex(seed=[0, 999]).status.sel(seed=999).isnull().all()
    both = xr.concat([cube, other], "study", join="outer", coords="different", compat="equals")
    assert (both.status == "recovered").sum() == recovered + (other.status == "recovered").sum()
    halves = [cube[["status", "recovery_samples"]].isel(seed=part) for part in (slice(1), slice(1, None))]
    assert (xr.merge(halves, join="outer", compat="no_conflicts").status == cube.status).all()
    assert cube.recovery_samples.groupby(cube.status.compute()).count().sel(status="recovered") == recovered
    assert (cube.drop_dims("point").to_dataframe().status == "recovered").sum() == recovered


def test_new_and_published_cubes_are_ordinary_xarray(finished):
    use_as_any_dataset(xr.open_zarr(finished.results / "tiny.zarr"), plain("figure1"))
    use_as_any_dataset(plain("figure1"), plain("figure2"))
    published = symlab.open_study("figure1", SHIPPED)
    use_as_any_dataset(published, symlab.open_study("tiny", finished.results))
    next(iter(finished.shards())).unlink()
    (finished.results / "tiny.zarr").unlink()
    use_as_any_dataset(symlab.open_study("tiny", finished.results), published)
    runs = symlab.open_runs(finished.results)
    assert runs.where(runs.procedure == "tied", drop=True).sizes["run"] in (8, 9)


def test_a_cube_that_is_read_late_gives_its_own_values_or_an_error(finished):
    old = finished.cube().recovery_samples
    lazy = [xr.open_zarr(finished.results / "tiny.zarr") for _ in range(3)]
    for cube, sizes in zip(lazy, ([20, 24, 28], [32, 40, 44], [20, 24]), strict=True):
        finished.configure(d=sizes, delta=None, r=4)
        finished.symlab("run")
        with contextlib.suppress(ValueError, OSError):
            xr.testing.assert_equal(cube.recovery_samples.load(), old)


def test_a_query_shows_a_fixed_setting_and_averages_no_label(finished):
    rows = pd.read_csv(io.StringIO(finished.symlab("query", "tiny", "--show", "rate,r", "--format", "csv").stdout))
    assert set(rows.rate) == {0.1} and set(rows.r) == {4, 6, 8} and "recovery_samples" in rows
    for name, words in (("winning_direction", "a label"), ("run_hash", "a label"), ("curve_overlap", "of a curve")):
        assert words in finished.symlab("query", "tiny", "--show", name, "--aggregate", "mean", status=1).stderr


def test_each_published_cube_opens_as_a_tree_and_holds_no_text_that_xarray_refuses():
    for path in SHIPPED.glob("published/*.zip"):
        for name, group in xr.open_datatree(ZipStore(path), engine="zarr").to_dict().items():
            assert not {variable.dtype.kind for variable in group.variables.values()} & {"T", "O"}, (path, name)


def test_a_query_is_exact_and_no_two_values_print_alike(capsys):
    seeds, rates = [1700000000, 1700000001], [0.1, 0.1 + 1e-12, 1 / 3]
    values = 1 + 1e-9 * np.arange(6).reshape(2, 3)
    data = xr.Dataset(
        {"error": (("seed", "rate"), values), "status": (("seed", "rate"), np.full((2, 3), "recovered"))},
        {"seed": seeds, "rate": rates},
    )
    print_rows(rows_of({"study": data}, ["error"], ["seed=1700000001"]), "table", {"seed", "rate"})
    printed = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    assert len({error for _, _, error in printed}) == len({named({"rate": rate}) for rate in rates}) == 3
    for place, (_, rate, _) in enumerate(printed):
        assert rows_of({"study": data}, ["error"], [f"rate={rate}"]).error.tolist() == values[:, place].tolist()
    assert rows_of({"study": data}, ["error"], ["status=censored"]).empty
    for condition, hint in (("status=recoverd", "recovered"), ("rate=0.333333", "1/3"), ("error=2", "1.000000005")):
        with pytest.raises(SymlabError, match=f"Did you mean {hint}"):
            rows_of({"study": data}, ["error"], [condition])


def test_a_query_takes_several_studies_and_prints_latex(lab):
    query = ["query", "damped", "figure1_seeds", "d=64", "--results", SHIPPED, "--aggregate", "median", "--format"]
    rows = pd.read_csv(io.StringIO(lab.symlab(*query, "csv").stdout))
    assert rows[["study", "p", "damping"]].drop_duplicates().values.tolist() == [
        ["damped", 3, 1],
        ["figure1_seeds", 4, 0],
    ]
    expected = [plain(name).recovery_samples.sel(d=64).median("seed").values for name in query[1:3]]
    assert rows.median_recovery_samples.tolist() == np.concatenate(expected).tolist()
    latex = lab.symlab(*query, "latex").stdout.splitlines()
    assert latex[0].startswith(r"\begin{tabular}") and sum(line.startswith(r"figure1\_seeds &") for line in latex) == 2


def test_exports_read_back_with_their_provenance(finished):
    cube = finished.cube()
    for name in ("all.nc", "runs.PARQUET", "runs.csv"):
        finished.symlab("export", "tiny", name)
    groups = xr.open_groups(finished.folder / "all.nc")
    xr.testing.assert_equal(groups["/"], cube)
    xr.testing.assert_equal(groups["/fit"], finished.cube(group="fit"))
    parquet, csv = pd.read_parquet(finished.folder / "runs.PARQUET"), pd.read_csv(finished.folder / "runs.csv")
    for table in (parquet, csv):
        assert table.recovery_samples.tolist() == cube.recovery_samples.values.ravel().tolist()
        assert table.run_hash.tolist() == cube.run_hash.values.ravel().tolist() and set(table.rate) == {0.1}
    sidecar = json.loads((finished.folder / "runs.csv.json").read_text())
    assert json.loads(groups["/"].settings) == parquet.attrs["settings"] == sidecar["settings"] == cube.settings

    before = (finished.folder / "runs.csv").read_bytes()
    assert "--overwrite" in finished.symlab("export", "tiny", "runs.csv", "--group", "fit", status=1).stderr
    assert (finished.folder / "runs.csv").read_bytes() == before


def test_a_copied_cube_that_lost_a_chunk_is_named(finished, lab, caplog):
    copy = shutil.copytree(finished.results / "tiny.zarr", lab.results / "tiny.zarr")
    (copy / "._status").write_text("macOS")
    symlab.open_study("tiny", lab.results)
    assert not caplog.text
    (copy / "escape_samples/c.0.0.0").unlink()
    symlab.open_study("tiny", lab.results)
    assert f"{copy} has lost" in caplog.text
