"""A job trains several runs at once, and each is stored, stopped, failed and verified on its own."""

from unittest import mock

import numpy as np
import pytest
from lab import assert_same_numbers

import symlab
from symlab.engines import catalogue
from symlab.engines.seed_lanes import SeedLane
from symlab.pipeline.worker import StoppedError, Worker
from symlab.store.shards import read_shard

SETTINGS = {"group": "dihedral", "r": 6, "d": 48, "p": 3, "procedure": "tied", "max_samples": 4000}
PICKY = """
import symlab

@symlab.measure
def picky(state):
    return 1 / (state.settings.seed != 2 or state.samples < 50)
"""


def kernels(lab):
    return {read_shard(path).attrs["kernel"] for path in lab.shards()}


def test_each_run_is_what_it_is_alone_also_after_a_stop(lab, monkeypatch):
    lab.write(studies={"tiny": SETTINGS | {"rate": 0.3, "seeds": 11}})
    neighbours, advance = [], SeedLane.advance_beside

    def counted(self, others, goals):
        neighbours.append(len(others))
        return advance(self, others, goals)

    with monkeypatch.context() as patch, pytest.raises(StoppedError):
        patch.setattr(SeedLane, "advance_beside", counted)
        patch.setattr("symlab.pipeline.worker.BEAT_SECONDS", 1e-9)
        patch.setattr(Worker, "_must_stop", lambda _: len(neighbours) > 90)
        lab.symlab("run")
    assert max(neighbours) in (3, 7) and len(lab.files("**/checkpoints/*")) >= 4
    lab.symlab("run")
    for seed in range(11):
        stored, alone = lab.cube().sel(seed=seed), symlab.simulate(**SETTINGS, rate=0.3, seed=seed)
        assert stored.samples_used.item() == alone.samples_used.item()
        np.testing.assert_array_equal(stored.curve_overlap.squeeze().dropna("point"), alone.curve_overlap)
    assert kernels(lab) == {"seed lanes"} and "agrees" in lab.symlab("verify").stdout


def test_an_error_in_one_runs_measure_fails_that_run_alone(lab):
    (lab.folder / "mine.py").write_text(PICKY)
    lab.write(studies={"tiny": SETTINGS | {"rate": 0.1, "seeds": 6, "measures": "mine.py:picky"}})
    lab.symlab("run", status=1)
    assert (lab.cube().status == "failed").values.ravel().tolist() == [seed == 2 for seed in range(6)]


def test_runs_that_another_kernel_began_are_carried_on_and_verified_by_it(lab, tmp_path):
    def run(lab, budget):
        lab.write(studies={"tiny": SETTINGS | {"rate": 0.05, "seeds": 2, "max_samples": budget, "recovery": "never"}})
        return lab.symlab("run")

    with mock.patch.object(catalogue, "fits_seed_lanes", lambda _: False):
        run(lab, 300), run(unbroken := lab.copy(tmp_path / "unbroken"), 900)
    assert "Nothing to compute" in run(lab, 300).stderr and "agrees" in lab.symlab("verify").stdout
    run(lab, 900)
    assert kernels(lab) == {""}
    assert_same_numbers(lab.cube(), unbroken.cube())
