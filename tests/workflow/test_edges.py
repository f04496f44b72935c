"""Files that are damaged, foreign or misplaced, and commands that must lose nothing."""

import os
import resource
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import xarray as xr
from lab import CHECKOUT, TINY, Lab, assert_same_numbers

import symlab
from symlab.engines import catalogue
from symlab.errors import SymlabError
from symlab.kinds import parse_study
from symlab.pipeline import plot
from symlab.pipeline.plan import make_plan
from symlab.project import Project
from symlab.store import upgrade
from symlab.store.cubes import open_cube
from symlab.store.results import Results
from symlab.store.runs import RunStore
from symlab.store.shards import Record
from symlab.upkeep import housekeeping, merging, publication
from symlab.upkeep.merging import merge
from symlab.upkeep.verification import Audit, difference, recompute


def problems(lab, sample=0):
    audit = Audit(Results(lab.results), sample, 10, 0)
    list(audit.run())
    return "\n".join(audit.problems)


def plan_of(lab):
    return make_plan(Results(lab.results), Project.load(lab.folder / "config.yaml").studies)


def unused(lab, *forgotten):
    return housekeeping.unused(Results(lab.results), {}, list(forgotten))


@pytest.mark.parametrize("name", ["tiny.zarr/precious", "report.html", "store.json"])
def test_a_users_own_file_is_refused_and_left_alone(lab, name):
    lab.configure()
    (path := lab.results / name).parent.mkdir(parents=True)
    path.write_text('{"mine": 1}')
    assert f"{name.split('/')[0]} is not symlab's" in lab.symlab("run", status=1).stderr
    assert path.read_text() == '{"mine": 1}' and not lab.shards()


def test_an_edited_cube_is_kept_and_a_damaged_study_stops_no_other(finished):
    (finished.results / "tiny.zarr/notes.txt").write_text("mine")
    (broken := finished.results / "cubes/broken/study.json").parent.mkdir()
    broken.touch()
    finished.configure(fit={"resamples": 100})
    assert "moves it to" in finished.symlab("run").stderr
    assert (finished.results / "kept/tiny-1.zarr/notes.txt").read_text() == "mine"
    assert_same_numbers(open_cube(finished.results / "kept/tiny-1.zarr")[""], finished.cube())
    assert str(broken) in problems(finished)
    with pytest.raises(SymlabError, match=r"broken/study\.json is damaged"):
        unused(finished)
    assert broken in unused(finished, "broken")


@pytest.mark.parametrize("content", ["", "[1]", '{"key": 1}', '{"key": "k", "files": {"../../config.yaml": ""}}'])
def test_any_file_of_bookkeeping_may_hold_anything(finished, content):
    expected = finished.cube()
    for name in ("collect", "fit", "plot"):
        (finished.results / f"cubes/tiny/{name}.json").write_text(content)
    for name in (".work/sweep/heartbeats/0.json", f"failures/{expected.run_hash.values.flat[0]}.json"):
        (finished.results / name).parent.mkdir(parents=True)
        (finished.results / name).write_text(content)
    assert problems(finished).count("rebuilds it") == 3
    assert plan_of(finished).studies["tiny"].stages == ["collect", "fit", "plot"]
    assert_same_numbers(symlab.open_study("tiny", finished.results), expected)
    assert not any("config" in path.name for path in unused(finished, "tiny"))


def test_a_shard_or_an_input_under_another_name_is_not_used(finished):
    for first, second, *_ in (sorted(finished.shards()), sorted(finished.files("inputs/**/*.zip"))):
        shutil.copy(second, first)
        assert f"{first} is in the wrong place" in problems(finished)
    plan = plan_of(finished)
    assert (len(plan.runs), len(plan.inputs)) == (1, 1)


def test_foreign_files_are_neither_read_nor_deleted(finished, lab):
    shard = next(iter(finished.shards()))
    mine = [
        shard.with_name(f"._{shard.name}"),
        shard.with_name("mine.zarr.zip"),
        finished.results / "figures/tiny/a.png",
    ]
    for path in mine:
        path.write_text("junk")
    assert not problems(finished) and not merging.merge(Results(finished.results), Results(lab.results)).problems
    for path in unused(finished, "tiny"):
        housekeeping.remove(path)
    assert {path for path in finished.results.rglob("*") if path.is_file()} == {
        *mine,
        *(finished.results / name for name in ("store.json", ".lock", "cubes/.all/report.json")),
    } | set(finished.files(".work/**/*"))


def test_the_checkpoint_of_a_finished_run_is_unused(finished):
    first, second, *_ = sorted(finished.shards())
    (finished.results / "checkpoints").mkdir(exist_ok=True)
    stale, needed = (finished.results / "checkpoints" / shard.name[-25:] for shard in (first, second))
    shutil.copy(first, stale)
    second.rename(needed)
    assert unused(finished) == [stale]


def test_an_interrupted_deletion_can_be_run_again(finished):
    listed = unused(finished, "tiny")
    for done, path in enumerate(listed):
        assert unused(finished, "tiny") == listed[done:]
        housekeeping.remove(path)
    assert not (finished.results / "cubes/tiny").exists()


def test_merged_runs_of_a_study_with_other_settings_are_visible_and_safe(finished, lab):
    home = Results(lab.results)
    home.save_definition("tiny", parse_study(TINY | {"seeds": 1}).definition())
    for _ in range(2):
        (warning,) = merging.merge(Results(finished.results), home).warnings
    (name,) = set(home.studies()) - {"tiny"}
    assert name in warning and not unused(lab)
    assert_same_numbers(symlab.open_study(name, lab.results), finished.cube())


def test_every_command_follows_links_to_scratch_space(finished, tmp_path):
    links = [finished.results / name for name in ("runs/recovery", "inputs", "cubes", "figures", ".work")]
    for link in links:
        link.symlink_to(shutil.move(link, tmp_path / f"scratch {link.name}"))
    finished.configure(seeds=4)
    finished.symlab("run")
    finished.results.joinpath("report.html").unlink()
    finished.shell("run")
    assert (finished.cube().status == "recovered").sum() == 36 and all(link.is_symlink() for link in links)
    assert symlab.open_runs(finished.results).sizes["run"] == 24
    assert not problems(finished) and not unused(finished)
    links[0].resolve().rename(tmp_path / "unmounted")
    assert "which is not there" in problems(finished)


def test_a_failed_publish_keeps_the_last_and_a_damaged_manifest_fails_the_check(finished):
    publication.publish(Results(finished.results), plan_of(finished), "symlab run")
    before = finished.files("published/**/*")
    finished.environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # Python would keep half of a .pyc.
    quota = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))}
    assert "Cannot write" in finished.shell("publish", status=1, **quota).stderr
    assert finished.files("published/**/*") == before and not problems(finished)
    (finished.results / "published/manifest.json").write_text("{")
    assert "manifest.json is damaged" in problems(finished)
    (finished.results / "published/manifest.json").unlink()
    assert "cannot be checked" in problems(finished)


def test_fits_by_other_analysis_code_are_made_again(finished, tmp_path):
    source = shutil.copytree(CHECKOUT / "src/symlab", tmp_path / "src/symlab") / "estimates/power_laws.py"
    source.write_text(source.read_text().replace("MIN_POINTS = 3", "MIN_POINTS = 4"))
    finished.environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    query = finished.shell("query", "tiny", "--group", "fit")
    assert "analysis code has changed" in query.stderr and "too few values of d" in query.stdout


def test_verify_computes_on_one_thread_as_a_job_does(lab):
    settings = {"p": 2, "d": 10000, "r": 100, "procedure": "untied", "engine": "ambient", "compiled": True}
    (run,) = parse_study(settings | {"max_samples": 200, "seeds": 1}).runs()
    RunStore(lab.results).save(run, recompute(run))
    assert "agrees" in lab.shell("verify").stdout


def test_a_shard_from_a_gpu_is_checked_on_the_cpu_with_a_tolerance(lab, monkeypatch):
    monkeypatch.setattr("torch.cuda.get_device_name", lambda _: "Model 9")
    (run,) = parse_study(
        {"p": 3, "d": 8, "r": 2, "procedure": "tied", "engine": "ambient", "seeds": 1, "device": "cuda"}
    ).runs()
    cpu = recompute(run)
    rounded = cpu.arrays | {"state": (("coordinate",), cpu["state"] * (1 + 1e-9))}
    gpu = RunStore.record(run, rounded, progress=cpu.attrs["progress"], finished=True, cpu_seconds=0)
    assert (cpu.attrs["device"], gpu.attrs["device"]) == ("cpu", "cuda")
    assert "on Model 9 with CUDA" in gpu.attrs["platform"]
    unlabelled = {key: value for key, value in gpu.attrs.items() if key != "device"}
    unlabelled = upgrade.shard_attributes(unlabelled | {"platform": cpu.attrs["platform"]})
    resumed = RunStore.record(replace(run, options={}), rounded, progress=1, finished=True, cpu_seconds=0, resumed=gpu)
    assert [difference(cpu, each) for each in (gpu, Record(rounded, unlabelled), resumed)] == [None] * 3
    assert difference(cpu, Record(rounded, cpu.attrs)) == "state"
    other_winner = cpu.arrays | {"winning_direction": (("rho",), 1 - cpu["winning_direction"])}
    assert difference(cpu, Record(other_winner, gpu.attrs)) is None
    assert difference(cpu, Record(other_winner, cpu.attrs)) == "winning_direction"
    RunStore(lab.results).save(run, gpu)
    assert not problems(lab, sample=1)


def test_shards_of_two_kernels_are_compared_with_a_tolerance(lab, tmp_path, monkeypatch):
    (run,) = parse_study({"p": 3, "d": 64, "r": 4, "procedure": "untied", "rate": 0.005, "seeds": 1}).runs()
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "ENGINES", (catalogue.TUNED_CHAIN,))
        stepped = recompute(run)
    solved, other = recompute(run), Lab(tmp_path / "other")
    assert (stepped.attrs["kernel"], solved.attrs["kernel"]) == ("", "windows")
    assert difference(stepped, solved) is None and difference(Record(stepped.arrays, solved.attrs), solved)
    late = stepped.arrays | {"recovery_samples": (("rho",), 1.01 * stepped["recovery_samples"])}
    assert difference(Record(late, stepped.attrs), solved) == "recovery_samples"
    RunStore(lab.results).save(run, stepped), RunStore(other.results).save(run, solved)
    assert not problems(lab, sample=1) and not merge(Results(other.results), Results(lab.results)).problems


def test_a_dry_run_shows_the_worst_case_and_warns_before_any_work(lab):
    lab.configure(p=1, max_samples=1e12)
    dry = lab.symlab("run", "--dry-run", "--max-cpu-hours", 1, status=1)
    assert "At worst" in dry.stdout and "Fits and figures take up to" in dry.stdout
    assert "may never recover" in dry.stderr and not lab.results.exists()
    lab.configure(max_samples=1e12)
    assert plan_of(lab).cpu_seconds < 10 < 1e5 < sum(run.worst_seconds for run in plan_of(lab).runs)
    large = parse_study(TINY | {"plot": {"dpi": 1200, "width": 20}})
    assert large.analysis_megabytes() > 4e-6 * 24000 * 18240


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import sys\nsys.exit(0)", "mine.py, line 2: SystemExit"),
        (
            "from matplotlib.figure import Figure\ndef draw(cube):\n f = Figure(); f.suptitle(r'$\\bad{$'); return f",
            "mine.py, in saving its figure: ValueError",
        ),
    ],
)
def test_a_script_that_fails_is_named(monkeypatch, tmp_path, source, message):
    monkeypatch.setattr(plot, "drawings", lambda *_: ())
    study = parse_study(TINY | {"analyses": [], "plot": {"scripts": {"mine": source}}})
    with pytest.raises(SymlabError, match=message):
        plot.draw_figures(tmp_path, study, {"": xr.Dataset(attrs={"lasting": False})})


@pytest.mark.slow
def test_a_home_that_cannot_be_written_to(finished):
    (finished.folder / "file").touch()
    finished.environment = os.environ | {"HOME": str(finished.folder / "file/home"), "XDG_CACHE_HOME": ""}
    finished.results.joinpath("report.html").unlink()
    finished.shell("run")
    assert finished.results.joinpath("report.html").exists()


KERNEL = """
from symlab.kernels.jit import entry

@entry
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


def test_a_damaged_kernel_cache_is_compiled_again(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)

    def answer_and_hits():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, tmp_path / "kernel.py"], env=environment, text=True).split()

    assert answer_and_hits() == ["42", "0"]
    for suffix in ("nbi", "nbc"):
        (path,) = tmp_path.glob(f"cache/**/*.{suffix}")
        path.write_bytes(path.read_bytes()[:-40] + bytes(30) + path.read_bytes()[-10:])
        assert answer_and_hits() == ["42", "0"]
    assert answer_and_hits() == ["42", "1"]
