"""A user's code on its way through the store, the jobs and the commands."""

import json
import sys
import zipfile
from unittest import mock

import pytest
from lab import Lab

import symlab
from symlab.errors import SymlabError
from symlab.freezing import freeze, run_stored_code, trust
from symlab.pipeline.definitions import save_study
from symlab.pipeline.sweep import Sweep, Task
from symlab.project import Project
from symlab.store.cubes import open_cube, zipped
from symlab.store.results import Results
from symlab.store.runs import RunStore
from symlab.store.shards import read_shard

MINE = """\
import os
import symlab

open(os.environ["WITNESS"], "a").close()


@symlab.experiment
def scaled(x: int, *, seed: int):
    import helper

    return {"y": helper.FACTOR * x}
"""


class Own(Lab):
    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def as_a_new_process(self):
        trust.TRUSTED.clear()
        (self.folder / "witness").unlink(missing_ok=True)

    def symlab(self, *arguments, **options):
        self.as_a_new_process()
        return super().symlab(*arguments, **options)

    @property
    def code_ran(self):
        return (self.folder / "witness").exists()

    def code(self):
        return sorted(path.name for path in self.results.glob("code/*"))


@pytest.fixture
def own(tmp_path, monkeypatch):
    own = Own(tmp_path / "mon étude")
    monkeypatch.setenv("WITNESS", str(own.folder / "witness"))
    (own.folder / "mine.py").write_text(MINE)
    (own.folder / "helper.py").write_text("FACTOR = 2\n")
    own.write(studies={"tiny": {"experiment": "mine.py:scaled", "x": [1, 2], "seeds": 1}})
    with mock.patch.dict(trust.TRUSTED):  # Other tests have frozen code as they were imported.
        yield own


def test_an_edit_makes_new_runs_a_comment_none_and_undoing_finds_the_old(own):
    own.symlab("run")
    first = own.shards()
    own.edit("helper.py", "FACTOR = 2", "# Twice.\nFACTOR = 2")
    assert "changed" not in own.symlab("run", "--dry-run").stdout
    assert "Nothing to compute" in own.symlab("run").stderr
    with zipfile.ZipFile(own.results / "code" / own.code()[0]) as stored:
        assert stored.read("modules/helper.py").startswith(b"# Twice.")  # So errors name today's lines.
    own.edit("helper.py", "= 2", "= 3")
    assert "(changed: helper.py)" in own.symlab("run", "--dry-run").stdout and len(own.code()) == 1
    own.symlab("run")
    assert own.cube().y.values.ravel().tolist() == [3, 6] and len(both := own.shards()) == 4
    own.edit("helper.py", "= 3", "= 2")
    own.symlab("run")
    assert own.cube().y.values.ravel().tolist() == [2, 4] and own.shards() == both
    own.symlab("gc", "--delete")
    assert own.shards() == first and own.code() == [freeze(f"{own.folder}/mine.py:scaled").digest + ".zip"]


def test_a_version_keeps_the_runs_and_their_code_and_status_says_so(own):
    own.edit("mine.py", "@symlab.experiment", "@symlab.experiment(version=1)")
    own.symlab("run")
    assert "changed" not in own.symlab("status").stderr
    own.edit("helper.py", "= 2", "= 3")
    own.symlab("run")
    own.symlab("gc", "--delete")
    assert own.cube().y.values.ravel().tolist() == [2, 4] and len(own.code()) == 2
    assert "2 of its runs are by other code of `scaled` (changed: helper.py)" in own.symlab("status").stderr
    own.edit("mine.py", "version=1", "version=2")
    own.symlab("run")
    assert own.cube().y.values.ravel().tolist() == [3, 6] and "changed" not in own.symlab("status").stderr


QUEUED = """\
import importlib, pathlib
import helper


def attempt(way: str):
    if way == "importlib":
        importlib.import_module("unnamed")
    if way == "relative":
        open("data.txt")
    if way == "beside":
        (pathlib.Path(__file__).parent / "data.txt").read_text()
    if way == "exit":
        raise SystemExit(0)
    return {"y": helper.FACTOR, "files": len(list(pathlib.Path().iterdir()))}
"""


def test_a_queued_job_runs_the_frozen_text_and_nothing_else(own):
    for name, text in {"mine.py": QUEUED, "unnamed.py": "", "data.txt": ""}.items():
        (own.folder / name).write_text(text)
    ways = ["beside", "exit", "importlib", "plain", "relative"]
    own.write(studies={"tiny": {"experiment": "mine.py:attempt", "way": ways}})
    project, results = Project.load(own.folder / "config.yaml"), Results(own.results)
    runs = {run.settings["way"]: run for run in project.studies["tiny"].runs()}
    save_study(results, "tiny", project.studies["tiny"])
    Sweep(results).freeze("job", Task.of(list(runs.values()), project.jobs))

    own.edit("helper.py", "= 2", "= 3")
    (own.folder / "mine.py").write_text("an edit\n" * 20)
    own.shell("results", "train", "job", command=[sys.executable, "-m", "symlab.pipeline.job"])

    store = RunStore(own.results)
    record = read_shard(store.find(runs.pop("plain")).path)
    assert (record["y"], record["files"]) == (2, 0)
    failures = {way: store.failure(run) for way, run in runs.items()}
    assert 'mine.py, line 9, in `open("data.txt")`: FileNotFoundError' in failures["relative"]
    assert "line 7" in failures["importlib"] and "`unnamed` is your own, and was not frozen" in failures["importlib"]
    assert "FileNotFoundError" in failures["beside"] and "SystemExit" in failures["exit"]
    details = json.loads((own.results / f"failures/{runs['relative'].hash}.json").read_text())["details"]
    assert 'open("data.txt")' in details and "an edit" not in details


def test_a_job_refuses_altered_code_and_other_versions_of_packages(own, monkeypatch):
    own.edit("helper.py", "FACTOR", "import pytest\nFACTOR")
    code, path = freeze(f"{own.folder}/mine.py:scaled"), own.folder / "code.zip"
    original = code.zipped()
    own.edit("helper.py", "= 2", "= 3")
    altered = freeze(f"{own.folder}/mine.py:scaled").zipped()
    own.as_a_new_process()
    monkeypatch.setattr("symlab.freezing.jobs.SOURCES", sources := [])
    monkeypatch.setattr(trust, "SOURCES", sources)
    monkeypatch.setattr("symlab.freezing.jobs.version_of", lambda module: "0.1")
    run_stored_code(lambda digest: path, own.folder / "scratch")
    cases = {altered: "altered", original[:-9]: "altered", original: f"pytest {pytest.__version__}, but .* 0.1"}
    for content, message in cases.items():
        path.write_bytes(content)
        with pytest.raises(SymlabError, match=message):
            code.load()
    assert not own.code_ran


def test_opening_results_runs_no_code(own, caplog, monkeypatch):
    own.symlab("run")
    own.symlab("publish")
    own.as_a_new_process()
    assert symlab.open_study("tiny", own.results).y.values.ravel().tolist() == [2, 4] and not caplog.text
    own.edit("helper.py", "= 2", "= 3")
    monkeypatch.setattr("symlab.pipeline.keys.code_key", lambda: "other")
    symlab.open_study("tiny", own.results), symlab.open_runs(own.results)
    assert "the code of mine.py:scaled" in caplog.text and not own.code_ran

    own.symlab("query", "tiny")
    assert not own.code_ran
    (own.folder / "config.yaml").unlink()
    for command in ("gc", "redraw", "publish --refit", "verify"):
        printed = own.symlab(*command.split()).stdout
        assert not own.code_ran
    assert "Not computed again" in printed and "`scaled`" in printed and "agrees" not in printed


ANALYSIS = """
@symlab.analysis
def total(runs):
    yield {"sum": 10 * float(runs.cube.y.sum())}
"""


def test_a_users_analysis_runs_only_where_the_config_names_it(own, caplog, monkeypatch):
    (own.folder / "mine.py").write_text(MINE + ANALYSIS)
    own.edit("config.yaml", "    seeds", "    analyses: mine.py:total\n    seeds")
    own.symlab("run")
    own.symlab("publish")
    shards, published = own.shards(), own.files("published/**/*")
    own.edit("mine.py", "10 *", "100 *")
    own.as_a_new_process()
    with monkeypatch.context() as later:
        later.setattr("symlab.pipeline.keys.code_key", lambda: "other")
        assert symlab.open_study("tiny", own.results, group="total")["sum"] == 60
    assert "These are the stored ones" in caplog.text and not own.code_ran

    (own.folder / "config.yaml").rename(own.folder / "away.yaml")
    assert "tiny keeps its stored findings" in own.symlab("redraw").stderr and not own.code_ran
    assert "tiny is left as it is" in own.symlab("publish", "--refit").stderr and not own.code_ran
    assert own.files("published/**/*") == published
    own.symlab("publish", "--refit", "--config", "away.yaml")
    assert open_cube(own.results / "published/tiny.zarr.zip")["total"]["sum"] == 600
    own.symlab("run", "--config", "away.yaml")
    assert own.cube(group="total")["sum"] == 600 and own.shards() == shards


def test_stored_settings_that_name_a_file_or_hold_a_script_are_not_run(own):
    own.symlab("run")
    own.symlab("publish")
    (own.folder / "config.yaml").unlink()
    path, manifest = own.results / "published/tiny.zarr.zip", own.results / "published/manifest.json"
    cube, script = open_cube(path), MINE + "def draw(cube): pass"
    cube[""].attrs["settings"]["plot"] = {"scripts": {"stored": script}}
    path.write_bytes(zipped(cube))
    own.draws = True
    manifest.write_text(manifest.read_text().replace('"drawn_by": "', '"drawn_by": "0'))
    for command in ("redraw", "publish --refit"):
        own.symlab(*command.split())
        assert not own.code_ran

    (own.results / "cubes/tiny/study.json").write_text(json.dumps({"experiment": "mine.py:scaled", "x": 1}))
    assert "damaged" in own.symlab("gc", status=1).stderr and not own.code_ran


def test_a_config_cannot_ask_for_stored_code_by_its_digest(own):
    own.symlab("run")
    own.write(studies={"tiny": own.cube().attrs["settings"] | {"x": 3}})
    assert "by its digest" in own.symlab("run", status=1).stderr and not own.code_ran


def test_a_change_beside_a_measure_is_noticed_without_running_it(own, caplog):
    (own.folder / "mine.py").write_text(MINE + "@symlab.measure\ndef size(state):\n    return state.samples\n")
    own.configure(d=16, seeds=1, engine="flow", procedure="tied", analyses=[], measures="mine.py:size")
    own.symlab("run")
    own.edit("config.yaml", "seeds: 1", "seeds: 2")
    own.as_a_new_process()
    assert "curve_size" in symlab.open_study("tiny", own.results)
    assert "now (seeds)" in caplog.text and not own.code_ran


def test_merge_and_verify_follow_the_code(own, tmp_path):
    own.symlab("run")
    assert own.symlab("verify").stdout.count("Computed again, and agrees") == 2
    other = Own(tmp_path / "other")
    own.as_a_new_process()
    other.symlab("merge", own.results)
    assert "Nothing is unused" in other.symlab("gc").stdout
    assert other.code() == own.code() and not own.code_ran
    (own.results / "code" / own.code()[0]).write_bytes(b"damaged")
    assert "is altered" in own.symlab("verify", status=1).stderr
    assert "damaged, and was not taken in" in other.symlab("merge", own.results, status=1).stderr
    own.symlab("run")
    own.symlab("verify")
    other.symlab("gc", "--forget", "tiny", "--delete")
    assert not other.code()
