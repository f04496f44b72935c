"""Sweeps through the real Snakemake and its executors, against queues that misbehave."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise

import pytest
import stand_in
from lab import assert_same_numbers

from symlab.cluster import relay
from symlab.cluster.options import join_options
from symlab.cluster.slurm import Queue, Submission
from symlab.errors import SymlabError
from symlab.pipeline.sweep import Sweep
from symlab.store.results import Results

ONE_JOB = {"d": 16, "procedure": "tied"}
CPU_AND_GPU = {"p": 3, "d": 16, "r": 4, "seeds": 2, "procedure": "tied", "grids": [{}, {"engine": "ambient"}]}
FAST = ["--slurm-init-seconds-before-status-checks", 1, "--seconds-between-status-checks", 1, "--latency-wait", 1]
LIMITED = "sbatch: error: QOSMaxSubmitJobPerUserLimit"
POLICY = "sbatch: error: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Call it with the script of `stand_in`."""

    def install(*script):
        (folder / "script.json").write_text(json.dumps(script))
        return folder

    (folder := tmp_path / "stand-ins").mkdir()
    for name in ("sbatch", "squeue", "sacct", "scancel", "sinfo", "scontrol", "sacctmgr", "sshare", "srun"):
        command = shlex.join([sys.executable, "-IS", stand_in.__file__, str(folder), name])
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return install


def resources_of(call):
    options, flags = ("-A", "-p", "-t", "-C", "--mem"), ("--gpu", "--gres", "--qos", "--cpus")
    return [word for before, word in pairwise(call) if before in options or word.startswith(flags)]


@pytest.mark.slow
def test_a_job_that_is_limited_then_preempted_then_lost_then_purged(lab, finished, slurm):
    folder = slurm(f"{LIMITED}\n{POLICY}", ["PENDING|Priority", "PREEMPTED"], ["gone"], ["run", "gone"])
    lab.configure(**ONE_JOB, analyses=[])
    said = lab.shell("run", "--profile", "slurm", "--", *FAST, seconds=180).stderr
    assert LIMITED in said and "as its reasons: Priority" in said
    assert len(stand_in.calls(folder, "sbatch")) == 4 and ["2"] in stand_in.calls(folder, "scancel")
    expected = finished.cube().recovery_samples.sel(ONE_JOB)
    assert lab.cube().recovery_samples.values.ravel().tolist() == expected.values.tolist()


def test_a_refusal_is_shown_in_its_own_words_and_not_tried_again(lab, slurm, monkeypatch):
    folder = slurm(words := "sbatch: error: Invalid account or account/partition combination specified")
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "slurm")
    lab.configure(**ONE_JOB)
    said = lab.shell("run", "--account", "nobody", status=1, seconds=90).stderr
    assert words in said and "from $SNAKEMAKE_PROFILE" in said
    assert len(stand_in.calls(folder, "sbatch")) == 1


def test_resources_add_up_and_a_job_that_can_never_start_ends_the_sweep(lab, slurm, tmp_path):
    folder = slurm(["PENDING|Resources"], ["PENDING|PartitionTimeLimit"])
    lab.write(studies={"tiny": CPU_AND_GPU | {"device": "cuda"}})
    profile = "executor: slurm\njobs: 9\ndefault-resources: {slurm_account: theirs, constraint: avx2, qos: low}"
    (site := tmp_path / "site.yaml").write_text(profile)
    shutil.copy(site, lab.folder / "profile.yaml")
    assert "ignores a profile with [" in lab.symlab("run", "--profile", ".", status=1).stderr
    command = ["run", "--profile", site, "--account", "007", "--partition", "short"]
    dry = lab.symlab(*command, "--dry-run").stdout
    assert "2 submissions, 1 of them with a GPU. The largest requests: 6 min, and 1,176 MB." in dry

    said = lab.shell(*command, "--", *FAST, "--default-resources", "qos=high", status=1, seconds=90).stderr
    assert "can never start: PartitionTimeLimit" in said and "Lower jobs.max_minutes" in said
    assert ["1", "2"] in map(sorted, stand_in.calls(folder, "scancel"))
    asked = list(map(resources_of, stand_in.calls(folder, "sbatch")))
    shared = ["007", "short", "6", "avx2", "--qos=high"]
    assert sorted(asked) == [[*shared, "1176", "--cpus-per-task=1", "--gpus=1"], [*shared, "951", "--cpus-per-task=1"]]


@pytest.mark.parametrize(
    ("listed", "accounted", "expected"),
    [
        ("gone", "1|CANCELLED by 1000", "FAILED"),
        ("gone", "1|PREEMPTED", "FAILED"),
        ("gone", "1|RUNNING", "RUNNING"),
        ("gone", "1|REQUEUED", "REQUEUED"),
        ("gone", "", "COMPLETED"),
        ("COMPLETING", "1|COMPLETED", "COMPLETING"),
        ("PENDING|launch failed requeued held", "", "CANCELLED"),
        ("PENDING|InvalidAccount", "", "PENDING"),
        ("RUNNING", "1|FAILED", "RUNNING"),
    ],
)
def test_each_state_becomes_one_that_the_plugin_acts_on(slurm, tmp_path, capsys, listed, accounted, expected):
    (slurm([listed]) / "accounts").write_text(accounted)
    subprocess.run(["sbatch"], check=True, capture_output=True)
    (queue := Queue(tmp_path).open()).record(Submission("1", "", "common"))
    assert relay.status(queue) == 0
    assert capsys.readouterr().out == f"1|{expected}\n" and not queue.refusal.read()


def test_a_queue_that_gives_no_answer_loses_no_job(slurm, tmp_path, capsys):
    (slurm(["RUNNING"]) / "squeue").write_text("#!/bin/sh\nexit 1")
    (queue := Queue(tmp_path).open()).record(Submission("1", "", "common"))
    assert relay.status(queue) == 1 and not capsys.readouterr().out
    assert [job.id for job in queue.left()] == ["1"]


def test_the_pending_tasks_of_an_array_are_not_taken_for_gone(slurm, tmp_path, capsys):
    (slurm() / "squeue").write_text("#!/bin/sh\necho '7_1|RUNNING|None|'; echo '7_[2-3]|PENDING|Resources|'")
    (queue := Queue(tmp_path).open()).record(*(Submission(f"7_{task}") for task in (1, 2, 3)))
    assert relay.status(queue) == 0
    assert capsys.readouterr().out.split() == ["7_1|RUNNING", "7_2|PENDING", "7_3|PENDING"]


def test_a_users_filters_for_squeue_hide_no_job(slurm, tmp_path, capsys, monkeypatch):
    (slurm() / "squeue").write_text("#!/bin/sh\ntest -n \"$SQUEUE_PARTITION\" || echo '1|RUNNING|None|'")
    monkeypatch.setenv("SQUEUE_PARTITION", "another")
    (queue := Queue(tmp_path).open()).record(Submission("1"))
    assert relay.status(queue) == 0 and capsys.readouterr().out == "1|RUNNING\n"


def test_a_job_that_was_accepted_without_an_answer_is_adopted(slurm, tmp_path, capsys, monkeypatch):
    folder = slurm({"says": "sbatch: error: Socket timed out on send/recv operation", "states": ["PENDING"]})
    monkeypatch.setattr("sys.stdin.read", str)
    monkeypatch.setattr("time.sleep", lambda _: None)
    assert relay.sbatch(queue := Queue(tmp_path).open(), ["--wrap=true"], os.getpid()) == 0
    assert capsys.readouterr().out == "1\n" and len(stand_in.calls(folder, "sbatch")) == 1
    assert [job.id for job in queue.left()] == ["1"]


def test_a_new_sweep_first_ends_the_jobs_of_a_killed_one_but_a_copy_does_not(slurm, finished, tmp_path):
    folder = slurm(["RUNNING"])
    subprocess.run(["sbatch"], check=True, capture_output=True)
    Sweep(Results(finished.results)).queue.open().record(Submission("1"))
    assert "1" in finished.symlab("status").stderr
    for lab, cancelled in ((finished.copy(tmp_path / "another"), []), (finished, [["1"]])):
        lab.configure(seeds=4, **ONE_JOB)
        lab.symlab("run")
        assert stand_in.calls(folder, "scancel") == cancelled


def test_a_policy_that_no_wait_satisfies_is_a_refusal(slurm, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin.read", str)
    for words in (POLICY, f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY}"):
        slurm(words)
        (queue := Queue(tmp_path).open()).refusal.write("")
        assert relay.sbatch(queue, [], os.getpid()) == 1 and words in queue.refusal.read()
    assert "Lower jobs.max_minutes" in queue.refusal.read()


def test_options_join_name_by_name(tmp_path, monkeypatch, caplog):
    (tmp_path / "profile.yaml").write_text("resources: [licence=2]\nset-resources: {train_runs: {qos: long}}")
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "slurm")
    options = join_options(str(tmp_path), None, None, ["--set-resources", "fit_cube:a=1", "-k"], 3, submits=True)
    joined = "--set-resources train_students:qos=long run_experiment:qos=long fit_cube:a=1"
    assert " ".join(options.arguments).startswith(f"-k {joined} --resources licence=2 login_cores=3 ")
    assert options.is_local
    assert join_options("none", None, None, ["--set-resources", "trian_runs:a=1"], 1, submits=True).is_local
    assert "no rule 'trian_runs'" in caplog.text and "fit_cube'," not in caplog.text
    with pytest.raises(SymlabError, match="no profile 'slrum'"):
        join_options("slrum", None, None, [], 1, submits=True)


@pytest.mark.parametrize(
    ("option", "message"), [("--jbos=5", "unrecognized arguments: --jbos"), ("-n", "--dry-run"), ("-eslurn", "slurn")]
)
def test_bad_options_for_snakemake_are_refused_before_any_work(lab, option, message):
    lab.configure()
    assert message in lab.symlab("run", "--", option, status=1).stderr and not lab.results.exists()


def test_submissions_depend_on_batch_seconds_and_not_on_cores(lab):
    def submissions(seconds, cores):
        lab.configure(p=4, d=144, procedure="untied", seeds=40, jobs={"batch_seconds": seconds})
        printed = lab.symlab("run", "--profile", "slurm", "--dry-run", "--cores", cores).stdout
        return int(printed.splitlines()[-1].split()[0])

    assert submissions(5, 128) == submissions(5, 1) > submissions(3600, 128) == 1


# A job runs where the driver's process id means nothing, if this machine allows that.
SUBMIT = """
if unshare --map-root-user --pid --fork true; then node="unshare --map-root-user --pid --fork"; fi
setsid --fork $node sh "$1" > /dev/null 2>&1
echo 1
"""
OVERLAP = """
import fcntl, sys, time
if "symlab.pipeline.job" in sys.orig_argv:
    from symlab.pipeline.worker import Worker
    def work_alone(self, work=Worker.work):
        lock = open(__file__)
        try:
            if self.heartbeat.job.startswith("problems"):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                open(__file__ + ".generated", "w")
                time.sleep(1)
        except BlockingIOError:
            open(__file__ + ".overlap", "w")
        work(self)
    Worker.work = work_alone
"""


@pytest.mark.slow
def test_another_scheduler_runs_the_jobs_and_cores_bound_the_login_node(lab, finished):
    lab = finished.copy(lab.folder / "with two jobs to generate")
    for pattern in ("inputs/*/d[13]6_*/*", "runs/*/*_d[13]6_*/*untied*seed0*"):
        for path in lab.results.glob(pattern):
            path.unlink()
    (lab.folder / "submit.sh").write_text(SUBMIT)
    (lab.folder / "sitecustomize.py").write_text(OVERLAP)
    lab.environment = os.environ | {"PYTHONPATH": str(lab.folder)}
    submit = shlex.join(["sh", str(lab.folder / "submit.sh")])
    options = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", submit, "--jobs", 4, *FAST[2:4]]
    assert "not finished" in lab.shell("run", "--cores", 1, "--", "generate", *options, status=1).stderr
    assert len(lab.files("inputs/**/*.zip")) == 3 + 2
    assert list(lab.folder.glob("*.generated")) and not list(lab.folder.glob("*.overlap"))
    lab.shell("run", "--", *options, seconds=180)
    assert_same_numbers(lab.cube(), finished.cube())
