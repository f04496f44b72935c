import pytest

from symlab import SettingsError
from symlab.kinds import parse_study


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [
        ({"editing.epochs": 2}, "as `editing: {epochs: 2}`"),
        ({"rescaling": {"clip": 2}}, "belongs at the top of the study"),
        ({"rescaling": {"epochs": 2}}, "belongs under 'prediction', or under 'classification'"),
    ],
)
def test_a_misplaced_key_is_told_where_it_belongs(typed, remedy):
    with pytest.raises(SettingsError, match=remedy):
        parse_study({"kind": "weight_space"} | typed)


def test_a_block_that_changes_no_run_gets_a_warning():
    study = {"kind": "weight_space", "experiments": "editing", "editing": {"epochs": 2}}
    assert parse_study(study).warnings() == []
    assert parse_study(study | {"epochs": 2}).warnings() == ["no run of editing depends on prediction.epochs."]
    assert parse_study({"kind": "hardness", "experiments": "optimisers", "gnn_n": 5}).warnings() == []
    assert parse_study({"kind": "hardness", "fixed_steps": 100}).warnings() == []
