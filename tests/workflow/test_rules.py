"""The rules, through the real Snakemake: its targets, its questions, and a user's rules after ours."""

import os
import re
import shutil
import zipfile

import pandas as pd
import pytest
from lab import CHECKOUT, TINY, assert_same_numbers, blocks

import symlab
from symlab.project import warn_of_near_misses
from symlab.store.results import Results

SMALLEST = TINY | {"d": 16, "procedure": "tied", "seeds": 2}
FAILING_FIT = """
import os, sys
if "symlab.pipeline.job" in sys.orig_argv:
    import symlab.pipeline.fit
    symlab.pipeline.fit.run = lambda *_: os._exit(1)
"""


def rules_run(done):
    return re.findall(r"^(?:local)?rule (\w+):", done.stdout + done.stderr, re.MULTILINE)


def everything(lab):
    return {path: path.lstat().st_mtime_ns for path in [lab.results, *lab.results.rglob("*")]}


@pytest.mark.slow
def test_a_users_rule_runs_again_exactly_when_its_cube_changes(lab):
    def tabulate(*options, **changes):
        lab.write(studies={"quick": SMALLEST | changes})
        rules = rules_run(lab.snakemake("--cores", 2, "--force-use-threads", "tables/quick.csv", *options))
        median = pd.read_csv(lab.folder / "tables/quick.csv").recovery_samples.item()
        assert median == lab.cube("quick").recovery_samples.median()
        return rules, median

    lab.symlab("init")
    stages = ["collect_cube", "fit_cube", "link_cube", "tabulate_medians"]
    rules, first = tabulate("--config", "mine=1")
    assert rules == ["generate_problems", "train_students", *stages]
    assert tabulate(plot={"dpi": 40}) == ([], first)

    shutil.rmtree(lab.folder / ".snakemake")
    rules, second = tabulate(rate=0.05)
    assert rules == ["train_students", *stages] and second != first

    lost, *kept = (shard for shard in lab.shards().items() if "rate0.05" in shard[0].name)
    lost[0].unlink()
    assert tabulate(rate=0.05) == (["train_students", *stages], second)
    assert lost[0].exists() and set(kept) < set(lab.shards().items())

    shutil.rmtree(lab.folder / ".snakemake")
    lab.write(studies={"quick": SMALLEST})
    lab.symlab("run")
    assert tabulate() == (["tabulate_medians"], first)


@pytest.mark.slow
def test_the_docs_module_runs_with_its_own_config_and_folder(lab):
    (lab.folder / "Snakefile").write_text(blocks("cluster.md", "python")[0])
    lab.write(studies={"quick": SMALLEST})
    (lab.folder / "config.yaml").rename(lab.folder / "studies.yaml")
    assert "lab_train_students" in rules_run(lab.snakemake("--cores", 2))
    assert (lab.folder / "runs.txt").read_text() == "2" and not lab.results.exists()


PREFIXED = """
import symlab

module lab:
    snakefile: symlab.SNAKEFILE
    config: {"studies_file": "config.yaml", "results": "store"}
    prefix: "part"

use rule * from lab as lab_*

onstart:
    print("the user's own handler")
"""


def test_a_module_with_a_prefix_takes_the_lock_and_goes_through_rounds(lab):
    (lab.folder / "Snakefile").write_text(PREFIXED)
    lab.configure(procedure="tied", seeds=2, precision=1e-3, max_seeds=3, analyses=[])
    with Results(lab.folder / "part/store").lock():
        assert "Another symlab" in lab.snakemake("--cores", 2, "part/store/tiny.zarr", status=1).stderr
    lab.snakemake("--cores", 2, "part/store/tiny.zarr")
    assert symlab.open_study("tiny", lab.folder / "part/store").sizes["seed"] == 3
    assert not (lab.folder / "store").exists()


@pytest.mark.slow
def test_questions_are_answered_during_a_sweep_and_change_nothing(finished, monkeypatch):
    """This guards `executing()` in common.smk, which reads Snakemake's internals."""
    monkeypatch.setattr("symlab.store.lock.RENEWAL_SECONDS", 1e6)
    with Results(finished.results).lock():
        before = everything(finished)
        finished.snakemake("--report", "report.zip")
        assert sum(name.endswith(".png") for name in zipfile.ZipFile(finished.folder / "report.zip").namelist()) >= 3
        assert "Another symlab" in finished.snakemake("--cores", 1, status=1).stderr

        finished.configure(grids=[{"seeds": 3}, {"d": 25, "procedure": "untied"}])
        dry = finished.snakemake("-n", "fit")
        assert rules_run(dry) == [
            *("generate_problems", "train_students", "collect_cube", "fit_cube", "link_cube", "fit")
        ]
        assert "link=h3, d=25, r=5, procedure=untied, seeds=0-2" in dry.stdout + dry.stderr
        assert "procedure: untied" in finished.snakemake("--dag").stdout
        assert re.search(r"tiny\.zarr\t.*update pending", finished.snakemake("--summary").stdout)
        assert everything(finished) == before


def test_the_architecture_page_shows_the_rule_graph(lab):
    shutil.copy(CHECKOUT / "config.yaml", lab.folder)
    graph = lab.snakemake("--rulegraph", "--config", "study=quick,hardness,sparse_vector").stdout
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[first], names[second]) for first, second in re.findall(r"(\d+) -> (\d+)", graph)}
    (drawn,) = blocks("architecture.md", "mermaid")
    assert {edge for edge in edges if edge[1] != "all"} == set(re.findall(r"(\w+) --> (\w+)", drawn))
    assert not lab.results.exists()


@pytest.mark.slow
def test_a_figure_is_a_target_and_a_failed_fit_keeps_the_cube(finished):
    figure, cube = finished.results / "figures/tiny/ratio.png", finished.cube()
    typo = finished.snakemake("-n", "results/figures/tiny/ratoi.png", status=1)
    assert "draws no ratoi.png. Its figures are" in typo.stderr and "ratio.png" in typo.stderr
    figure.unlink()
    rules = rules_run(finished.snakemake("--cores", 1, figure.relative_to(finished.folder)))
    assert rules == ["plot_figures", "offer_figure"] and figure.read_bytes().startswith(b"\x89PNG")

    finished.configure(fit={"resamples": 100})
    (finished.folder / "sitecustomize.py").write_text(FAILING_FIT)
    finished.environment = os.environ | {"PYTHONPATH": str(finished.folder)}
    assert "Error in rule fit_cube" in finished.snakemake("--cores", 1, "results/tiny.zarr", status=1).stderr
    assert_same_numbers(finished.cube(), cube)


WATCH_FORKS = """
import os, sys
if "host" in sys.orig_argv:
    os.register_at_fork(before=lambda: print("numba" in sys.modules, file=open(__file__ + ".forks", "a"), flush=True))
"""


def test_a_stage_target_with_a_study_and_a_folder(lab):
    """This also guards `drop_default_rate_limit()` and the reading of `--config` as typed, which use internals."""
    lab.write(studies={"1.10": SMALLEST, "other": TINY})
    (lab.folder / "sitecustomize.py").write_text(WATCH_FORKS)
    lab.environment = os.environ | {"PYTHONPATH": str(lab.folder)}
    assert rules_run(lab.snakemake("--cores", 1, "generate", "--config", "study=1.10", "results=my store")) == [
        *("generate_problems", "generate")
    ]
    assert len(list(lab.folder.glob("my store/inputs/*/*/*.zip"))) == 2 and not list(lab.folder.glob("*/runs"))
    assert (lab.folder / "sitecustomize.py.forks").read_text() == "True\n", "the host must import for its jobs"


@pytest.mark.parametrize(
    ("option", "message"), [("seeds=1", "only study= and results="), ("results=a{b}", "braces as wildcards")]
)
def test_bad_config_keys_are_refused(lab, option, message):
    lab.configure()
    assert message in lab.snakemake("--cores", 1, "--config", option, status=1).stderr
    assert {path.name for path in lab.folder.iterdir()} <= {"config.yaml", ".snakemake"}


def test_a_users_own_keys_pass_but_near_misses_are_named(capsys):
    warn_of_near_misses({"studis": {}, "seeds": 3, "study": "quick", "my_threshold": 1})
    assert sorted(re.findall("ignores the key '(.*)'", capsys.readouterr().err)) == ["seeds", "studis"]


def test_the_linter_misses_only_conda(lab):
    lab.configure()
    titles = set(re.findall(r"\* (.*):\n", lab.snakemake("--lint", status=1).stderr))
    assert titles == {"Specify a conda environment or container for each rule."}
