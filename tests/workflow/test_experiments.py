"""A user's own experiment, as a function and as a class."""

import os
import signal
import sys
import textwrap
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from lab import InProcess, Lab, blocks, wait_for

import symlab
from symlab.freezing.trust import TRUSTED
from symlab.kinds import parse_study
from symlab.pipeline.sweep import Sweep
from symlab.pipeline.worker import StoppedError, Worker
from symlab.store.results import Results

FUNCTION, SWEEP, RESUMING, CLASS = blocks("code.md", "python", "Experiments")
RIDGE, WALKS = (yaml.safe_load(block)["studies"] for block in blocks("code.md", "yaml", "Experiments"))
DOCS = FUNCTION + RESUMING + CLASS
HEADER = "from pathlib import Path\nfrom typing import Literal\nimport numpy as np, xarray as xr, symlab\n"


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("symlab.sweeping.Directly", InProcess)
    monkeypatch.setattr("symlab.pipeline.plot._pictures", lambda *_: [])
    return Lab(tmp_path)


def write(lab, source):
    (lab.folder / "mine.py").write_text(HEADER + textwrap.dedent(source))


def plainly(source):
    exec(source, names := {})
    return names


def test_the_docs_function_gives_what_calling_it_gives_and_opens_without_its_code(lab, caplog):
    write(lab, DOCS)
    lab.write(studies={"ridge": RIDGE["ridge"] | {"seeds": 3}})
    lab.symlab("run")
    assert "agrees" in lab.symlab("verify").stdout
    lab.write(studies={"ridge": RIDGE["ridge"] | {"seeds": 3, "penalty": 1}})
    symlab.open_study("ridge")
    assert "(penalty)" in caplog.text

    (lab.folder / "mine.py").unlink()
    with mock.patch.dict(TRUSTED, clear=True):
        cube, expected = symlab.open_study("ridge"), plainly(FUNCTION)["ridge"](1000, seed=2)
        assert cube.error.dims == ("n", "seed") and cube.penalty == 0.1 and (cube.status == "done").all()
        assert cube.error.sel(n=1000, seed=2) == expected["error"]
        xr.testing.assert_equal(cube.miss.sel(n=1000, seed=2, drop=True).drop_vars("penalty"), expected["miss"])
        assert set(symlab.open_runs().error.values) == set(cube.error.values.flat)
        printed = lab.symlab("query", "ridge", "n=100", "--aggregate", "max").stdout
        assert f"{cube.error.sel(n=100).max().item():.6g}" in printed
        lab.symlab("export", "ridge", "ridge.csv")
        assert len(pd.read_csv("ridge.csv")) == 6


def test_defaults_and_code_identify_a_run_and_forecasts_do_not(lab):
    def hashes(source, **settings):
        write(lab, source)
        return {run.hash for run in parse_study({"experiment": "mine.py:ridge", "n": 100} | settings).runs()}

    first = hashes(FUNCTION)
    assert first == hashes(FUNCTION, n=["1e2"], penalty="0.10") < hashes(FUNCTION, n=[100, 200])
    assert first == hashes(FUNCTION.replace("(seconds=0.1)", "")) == hashes(FUNCTION.replace("=0.1)", "=50)"))
    assert not first & hashes(FUNCTION.replace("x.T @ y", "x.T @ -y"))
    versioned = FUNCTION.replace("seconds=0.1", "version=3")
    assert hashes(versioned) == hashes(versioned.replace("x.T @ y", "x.T @ -y"))
    assert not hashes(versioned) & hashes(versioned.replace("float = 0.1", "float = 0.2"))
    assert not hashes(versioned) & hashes(versioned.replace("version=3", "version=4"))


def test_text_from_yaml_arrives_as_its_annotation_says_and_never_reaches_a_path(lab):
    source = """
    def typed(N: int, on: bool, group: str, how: Literal["b", "A", 2], data: Path, cap: float | None = None, k=3):
        assert (type(N), type(on), group[:2], type(k)) == (int, bool, "..", int)
        return {"odd": N % 2, "is_on": on, "size": len(data.read_text()), "capped": cap is not None, "two": how == 2}
    """
    write(lab, source)
    (lab.folder / "data.txt").write_text("four")
    settings = {"N": str(2**60 + 1), "on": ["yes", "off"], "group": "../../{x} é/_upto1", "how": ["2", "A"]}
    lab.write(studies={"t": {"experiment": "mine.py:typed", "data": "data.txt", "cap": [None, "1/2"]} | settings})
    lab.symlab("run")
    cube = symlab.open_study("t")
    assert cube.how.values.tolist() == ["A", "2"] and cube["data"] == "data.txt" and cube.sizes["seed"] == 1
    assert (cube.odd == 1).all() and (cube["size"] == 4).all() and (cube.is_on == cube.on).all()
    assert (cube.capped == cube.cap.notnull()).all() and (cube.two == (cube.how == "2")).all()
    assert {path.parent for path in lab.shards()} == {lab.results / "runs/experiment/typed"}
    assert len(lab.symlab("query", "t", "on=true", "--show", "N,odd", "--format", "csv").stdout.splitlines()) == 5

    shards = lab.shards()
    (lab.folder / "data.txt").rename(moved := lab.folder / "moved.txt")
    settings |= {"cap": 0.5, "data": moved}
    assert symlab.sweep("mine.py:typed", **settings)["size"].max() == 4 and lab.shards() == shards
    moved.write_text("three")
    assert symlab.sweep("mine.py:typed", **settings)["size"].min() == 5


@pytest.mark.parametrize(
    ("signature", "settings", "message"),
    [
        ("n: int", {"n": [1, "1.5"]}, r"s\.n = 1.5: write a whole number"),
        ("n: int", {}, r"s\.n is missing"),
        ("n: int", {"n": []}, "at least one"),
        ("n: int", {"n": None}, "write one number"),
        ("width: int = 1", {"widht": 2}, "Did you mean 'width'"),
        ("n: int, seed: int", {"n": range(1000), "seeds": 1000}, "1,000,000 runs"),
        ("n: int = 1", {"seeds": 3}, "no argument `seed`"),
        ("how: Literal['a', 'b']", {"how": "c"}, "choose from a, b"),
        ("data: Path", {"data": "absent"}, "cannot read .*absent"),
        ("n", {"n": 1}, "`n` has no annotation"),
        ("n: list[int]", {"n": 1}, r"`n` is annotated list\[int\]"),
        ("n: 'Unknown'", {"n": 1}, "`n` has an annotation that cannot be read"),
        ("n: int = 0.5", {}, "`n` cannot have the default 0.5"),
        ("**others", {}, "`others` cannot be given"),
        *((f"{name}: int = 1", {}, f"`{name}` has a name that symlab") for name in ("plot", "status", "cores")),
    ],
)
def test_bad_arguments_are_refused_by_name(lab, signature, settings, message):
    write(lab, f"def f({signature}): ...")
    with pytest.raises(symlab.SettingsError, match=message):
        parse_study({"experiment": "mine.py:f"} | settings, "s")


def test_a_bad_result_or_an_exception_fails_only_its_run(lab):
    reasons = {
        "1 / 0": "mine.py, line 6, in `1: lambda: 1 / 0,`: ZeroDivisionError",
        "3.0": "a value of type float",
        "{'x': 'text'}": "Give real numbers",
        "{'x': np.ones(3)}": "has the shape (3,)",
        "{'../x': 1}": "cannot be a name",
        "{'case': 1}": "`case` is already",
        "{'x': xr.DataArray([1], dims='seed')}": "`seed` is already",
        "{'x': xr.DataArray([1, 2], {'t': [0, 0]})}": "must differ",
        "symlab.experiments.Finished({'x': 1})": "needs an argument `saved`",
    }
    cases = "".join(f"    {case}: lambda: {text},\n" for case, text in enumerate(["{'x': 7}", *reasons]))
    write(lab, f"CASES = {{\n{cases}}}\ndef f(case: int):\n    return CASES[case]()")
    cube = symlab.sweep("mine.py:f", case=range(len(reasons) + 1))
    assert cube.status.values.ravel().tolist() == ["done"] + ["failed"] * len(reasons) and cube.x[0] == 7
    for run_hash, reason in zip(cube.run_hash.values.flat[1:], reasons.values(), strict=True):
        assert reason in (lab.results / f"failures/{run_hash}.json").read_text()


def test_runs_with_other_labels_or_lengths_keep_their_own(lab):
    source = """
    def curves(n: int):
        steps = np.arange(0, 7, n)
        sides = xr.DataArray([n, -n], {"side": ["up", f"down{n}"]})
        return {"square": xr.DataArray(steps**2, {"step": steps}), "sides": sides, "raw": (["i"], np.ones(n))}
    """
    write(lab, source)
    cube = symlab.sweep("mine.py:curves", n=[2, 3]).isel(seed=0)
    assert cube.square.sel(n=3).dropna("step").to_series().to_dict() == {0: 0, 3: 9, 6: 36}
    assert cube.step.values.tolist() == [0, 2, 3, 4, 6] and cube.raw.sum("i").values.tolist() == [2, 3]
    assert cube.sides.sel(n=3).dropna("side").to_series().to_dict() == {"up": 3, "down3": -3}


def test_sweep_returns_a_group_by_either_name(lab):
    settings = {"p": 3, "d": [16, 36], "r": 2, "seeds": 2, "engine": "flow", "fit": {"resamples": 100}}
    fit = symlab.sweep(returns="fit", group="cyclic", **settings)
    assert "exponent" in fit and fit.equals(symlab.sweep(group="fit", **settings))


def walked(seed, steps):
    return sum(np.random.default_rng([seed, step]).standard_normal() for step in range(steps))


def test_a_computation_carries_on_from_where_it_was_stopped(lab, monkeypatch):
    write(lab, DOCS.replace("self.progress += 1", "self.progress += 1; print('step', self.progress)"))
    lab.write(studies={"walk": {"experiment": "mine.py:walk", "steps": 5, "seeds": 1}})
    with monkeypatch.context() as patch, pytest.raises(StoppedError):
        patch.setattr("symlab.pipeline.worker.BEAT_SECONDS", 1e-9)
        patch.setattr(Worker, "_must_stop", lambda self: self.heartbeat.progress == 3)
        lab.symlab("run")
    printed = lab.symlab("run").stdout
    assert "step 3" not in printed and "step 4" in printed
    assert lab.cube("walk").position.item() == walked(0, 5)


def test_the_docs_class_shares_inputs_continues_its_budget_and_opens_without_its_code(lab, caplog):
    write(lab, DOCS.replace("self.progress += 1", "self.progress += 1; print('step', self.progress)"))
    lab.write(studies=WALKS)
    lab.symlab("run")
    lab.write(studies={"walks": WALKS["walks"] | {"steps": 22}})
    assert lab.symlab("run").stdout.count("step 2") == 12 and len(lab.files("inputs/**/*.zip")) == 3
    assert "agrees" in lab.symlab("verify").stdout
    position = 10 * np.random.default_rng(2).uniform(-1, 1) + walked(2, 22)

    (lab.folder / "mine.py").unlink()
    with mock.patch.dict(TRUSTED, clear=True):
        cell = symlab.open_study("walks", group="walks").sel(spread=10, seed=2)
        assert cell.distance.item() == pytest.approx(abs(position)) and "runs none" not in caplog.text
        (lab.results / "walks.zarr/zarr.json").unlink()
        cell = symlab.open_study("walks", group="walks").sel(spread=10, seed=2)
        assert cell.position.item() == pytest.approx(position) and "runs none of `Walks`" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("whole(1, 10**6)", "whole(1, 5)", r"walks\.steps = 20: choose"),
        ("def start(", "def begin(", "must define `start`"),
        ('{"walks": Exp', '{"../walks": Exp', "cannot be a name"),
        ("[0, 1, 2]", "[1 / 0]", r"mine.py, line \d+, .*ZeroDivisionError"),
        ("[0, 1, 2]", "[int('x')]", r"mine.py, line \d+, .*ValueError"),
        ('{"seed": seed}', '{"seed": seed, "f": print}', "holds a builtin"),
    ],
)
def test_a_bad_class_is_refused_before_any_work(lab, old, new, message):
    write(lab, DOCS.replace(old, new))
    with pytest.raises(symlab.SettingsError, match=message):
        parse_study(WALKS["walks"], "walks")


def test_a_class_keeps_its_models_and_loads_them_only_with_its_code(lab):
    source = """
    import torch
    from symlab.experiments import EpochStudy, Experiment, new_run
    from symlab.experiments.training import EpochTraining, Schedule

    class Task:
        examples = 4
        def loss(self, model, picks): return model(torch.ones(1)).square().sum()
        def validate(self, model): return -float(self.loss(model, None))
        def test(self, model): return {"output": model(torch.ones(1))[0]}

    class Fits(EpochStudy):
        def lay_out(self):
            return {"fits": Experiment({"seed": [0]}, lambda **at: new_run("fits", at | {"epochs": 2}, 1,
                                                                           options=self.run_options))}
        @staticmethod
        def start(run, inputs, saved):
            return EpochTraining(torch.nn.Linear(1, 1), Task(), Schedule(2, 2, 0.1), 0, saved)
    """
    write(lab, source)
    output = symlab.sweep("mine.py:Fits", name="fits", returns="fits").output.item()
    with mock.patch.dict(TRUSTED, clear=True):
        with pytest.raises(symlab.SymlabError, match="stored code is never run"):
            symlab.load_model("fits", "fits")
        model = symlab.load_model("fits", "fits", experiment="mine.py:Fits")
    assert (model.weight + model.bias).item() == pytest.approx(output)


def test_a_script_sweeps_its_own_function_in_real_jobs(lab):
    (lab.folder / "script.py").write_text(FUNCTION + SWEEP.replace("20", "1"))
    printed = lab.shell("script.py", command=[sys.executable]).stdout
    assert f"{plainly(FUNCTION)['ridge'](100, seed=0)['error']:.6f}" in printed


@pytest.mark.long
def test_a_profile_sends_a_sweep_through_snakemake(lab):
    write(lab, DOCS)
    (lab.folder / "profile").mkdir()
    (lab.folder / "profile/profile.yaml").write_text("keep-going: true")
    cube = symlab.sweep("mine.py:Walks", profile="profile", returns="walks")
    assert (cube.status == "done").all() and (Results(lab.results).work / ".snakemake").is_dir()


@pytest.mark.long
def test_an_interrupt_does_not_wait_for_a_plain_function(lab):
    write(lab, "import time\ndef slow():\n    time.sleep(3600)")
    process = lab.start("-c", "import symlab; symlab.sweep('mine.py:slow')", command=[sys.executable])
    wait_for(lambda: any(beat.at_work for beat in Sweep(Results(lab.results)).heartbeats()))
    os.kill(process.pid, signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate(timeout=300)[1] and not lab.files("failures/*")
