"""Stored runs that answer for others on the same path."""

import pytest
from lab import TINY, Lab, assert_same_numbers

ONE = TINY | {"d": 24, "delta": None, "r": 3, "procedure": "tied", "analyses": [], "max_samples": 3000, "rate": 0.5}


@pytest.mark.parametrize(
    "change",
    [{}, {"engine": "flow"}, {"leaps": 100}, {"width": 2, "error_curve": True}, {"lasting": True}, {"p": 2}],
    ids=str,
)
def test_a_subset_of_the_thresholds_trains_nothing_and_gives_what_training_would(lab, tmp_path, change):
    fresh = Lab(tmp_path / "fresh")
    lab.configure(**ONE | change, rho=[0.4, 0.55, 0.8])
    lab.symlab("run")
    shards = lab.shards()
    for each in (lab, fresh):
        each.configure(**ONE | change, rho=[0.4, 0.55])
        each.symlab("run")
    lab.symlab("gc", "--delete")
    assert lab.shards() == shards
    assert_same_numbers(lab.cube(), fresh.cube())


def test_a_run_that_needs_its_own_end_is_trained(lab):
    for rho in ([0.4, 0.8], 0.4):
        lab.configure(**ONE, rho=rho, keep_overlaps=True)
        assert "3 runs to compute" in lab.symlab("run").stderr
