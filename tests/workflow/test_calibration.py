"""Forecasts are scaled for showing, and for nothing else."""

from dataclasses import replace

import pytest

from symlab.kinds import parse_study
from symlab.pipeline.calibration import Calibration
from symlab.pipeline.currency import Standing
from symlab.pipeline.jobs import jobs_of
from symlab.project import Jobs
from symlab.store.results import Results
from symlab.store.runs import RunStore

SLOW = {"p": 4, "d": 1024, "r": 4, "procedure": "tied", "seeds": 8}


def runs_of(**changes):
    return parse_study(SLOW | changes).runs()


def store(root, runs, factors, **attrs):
    for run, factor in zip(runs, factors, strict=False):
        record = RunStore.record(run, {}, progress=1, finished=True, cpu_seconds=factor * run.cost.seconds)
        RunStore(root).save(run, replace(record, attrs=record.attrs | attrs))


def factor_and_basis(root, runs):
    calibration = Calibration(Results(root), runs)
    return calibration.seconds(runs) / sum(run.cost.seconds for run in runs), calibration.basis


def test_each_engine_has_its_own_factor_and_an_outlier_counts_for_little(tmp_path):
    ambient = {"engine": "ambient", "d": 64}
    store(tmp_path, runs_of(), [3] * 7 + [1000])
    assert factor_and_basis(tmp_path, runs_of(d=2048)) == (pytest.approx(3.75), "calibrated by 8 runs on this machine")
    assert factor_and_basis(tmp_path, runs_of(**ambient))[0] == pytest.approx(3.75)
    store(tmp_path, runs_of(**ambient), [0.5] * 8)
    assert factor_and_basis(tmp_path, runs_of(**ambient, rate=0.05))[0] == pytest.approx(0.5)
    assert factor_and_basis(tmp_path, runs_of(d=2048))[0] == pytest.approx(3.75)
    assert factor_and_basis(tmp_path, runs_of() + runs_of(**ambient, device="cuda"))[1].startswith("partly")


def test_other_machines_other_forecasts_and_damage_do_not_count(tmp_path):
    store(tmp_path, runs_of(), [3] * 4)
    store(tmp_path, runs_of(rate=0.09), [3] * 8, platform="another machine")
    store(tmp_path, [replace(run, cost=run.cost._replace(seconds=1)) for run in runs_of(rate=0.08)], [3] * 8)
    store(tmp_path, runs_of(rate=0.07), [3] * 8)
    for path in tmp_path.glob("runs/**/*rate0.07*"):
        path.write_bytes(path.read_bytes()[:100])
    assert factor_and_basis(tmp_path, runs_of()) == (1, "not calibrated to this machine")


def test_a_dry_run_is_calibrated_but_jobs_and_limits_are_not(lab, tmp_path):
    lab.write(studies={"slow": SLOW})
    study, hours = parse_study(SLOW), sum(run.cost.seconds for run in runs_of()) / 3600

    def jobs(root):
        return [job.name for stage in jobs_of(Standing(Results(root), "slow", study), Jobs()) for job in stage]

    before = lab.symlab("run", "--dry-run").stdout
    store(lab.results, runs_of(rate=0.09), [10] * 8)
    after = lab.symlab("run", "--dry-run", "--max-cpu-hours", 2 * hours).stdout
    assert "(not calibrated to this machine)" in before and "(calibrated by 8 runs on this machine)" in after
    assert before.split("Predicted: ")[1].split(" of ")[0] != after.split("Predicted: ")[1].split(" of ")[0]
    assert jobs(lab.results) == jobs(tmp_path / "empty")
