"""A run's identity leaves out settings at their defaults. Changing one would give stored runs another meaning."""

from dataclasses import MISSING, fields

import pytest

from symlab import SettingsError
from symlab.engines.optimisers import NamedOptimiser
from symlab.engines.settings import RunSettings
from symlab.kinds import parse_study
from symlab.store.files import digest

DEFAULTS = {
    **{"seed": 0, "engine": "reduced", "rate": 0.1, "damping": 0.0, "width": 1, "rho": (0.5,)},
    **{"recovery": "directional", "compiled": False, "leaps": 0, "shifts": 0, "loss": "correlation"},
    **{"noise": 0.0, "batch": 1, "prediction_error": False},
    **{"group": "cyclic", "orbits": 1, "support": 0, "imperfection": 0.0, "weights": "sphere", "readout_rate": 0.0},
    **{"momentum": 0.0, "repeats": 1, "error_curve": False, "asymmetry": False, "keep_overlaps": False},
    **{"lasting": False, "measures": ()},
    **{"optimiser": NamedOptimiser("sgd"), "weight_decay": 0.0, "bias": False, "features": "random"},
    **{"student_support": 0, "train_error": False, "gram": False, "asymmetric_share": False, "self_overlap": False},
    **dict.fromkeys(["head", "step_size", "schedule", "strengths", "teacher_scale", "output_scale", "start_scale"]),
    **dict.fromkeys(["start_overlap", "readout_start", "covariance", "data", "ridge", "curve_every"]),
    **dict.fromkeys(["activation", "student_r", "student_group", "rate_power", "target_error"]),
}


def test_defaults_never_change():
    """Add a new setting here, with the default that stored runs have had all along."""
    assert {field.name: field.default for field in fields(RunSettings) if field.default is not MISSING} == DEFAULTS


def test_a_study_with_no_further_settings_keeps_its_hashes():
    runs = parse_study({"p": 3, "d": 16, "r": 4, "seeds": 1}).runs()
    assert [run.hash for run in (*runs, *runs[0].needs)] == ["7b81d405662cfcbc", "f35964f59cf814d0", "46f3035930fb8ffb"]


@pytest.mark.parametrize(
    ("kind", "hashes"),
    [
        ("landscape", "55cdcb87279d7248"),
        ("hardness", "1b5575fadbd18c41"),
        ("sparse_vector", "91ebe6f74f1c6f80"),
        ("weight_space", "86d8fa49d675d78e"),
    ],
)
def test_a_companion_study_keeps_its_hashes_and_its_flat_keys(kind, hashes):
    study = parse_study({"kind": kind})
    assert digest(sorted(each.hash for run in study.runs() for each in (run, *run.needs))) == hashes
    stored = study.definition()
    assert parse_study(stored) == study
    for flat, (block, key) in study.FLAT.items():
        assert flat in stored or getattr(getattr(study, block), key) is None


def places(study):
    """A label is the path of a run's shard, and a budget decides which runs are censored."""
    runs = (each for run in study.runs() for each in (run, run.model, *run.needs) if each)
    return digest(sorted([run.hash, run.label, run.budget] for run in runs))


@pytest.mark.parametrize(
    ("kind", "experiments", "pinned"),
    [
        ("landscape", None, "20a32057d920fc30"),
        ("hardness", ["fixed", "fresh_gnn", "fresh_cnn", "optimisers", "polynomials"], "ecca7624d430d847"),
        ("sparse_vector", None, "412f2b6a287cb1c6"),
        ("weight_space", ["symmetry", "rescaling", "signs", "classification", "editing"], "8e9637e033a612bf"),
    ],
)
def test_a_companion_study_keeps_its_labels_and_budgets(kind, experiments, pinned):
    assert places(parse_study({"kind": kind} | ({"experiments": experiments} if experiments else {}))) == pinned


PAPERS = {"p": [2, 3, 4], "d": [36, 576], "r": [1, 6], "rho": [0.3, 0.9], "engine": ["reduced", "flow", "ambient"]}
GENERAL = {"link": ["h3+0.5h4", "abs"], "activation": ["relu", "h4"], "group": ["dihedral", "symmetric"]}
GENERAL |= {"d": 48, "r": 6, "width": [1, 3], "momentum": [0, 0.5], "noise": [0, 1], "batch": [1, 4]}


@pytest.mark.parametrize(
    ("settings", "pinned", "first_rates"),
    [(PAPERS, "77cb37741eb63589", "57acac0c5c2f925e"), (GENERAL, "eb85b404e3c2c796", "bdd3a8b86c7914d4")],
)
def test_a_recovery_study_keeps_its_labels_its_budgets_and_the_start_of_its_search(settings, pinned, first_rates):
    assert places(parse_study(settings | {"seeds": 1})) == pinned
    search = parse_study(settings | {"rate": "best", "engine": "reduced", "search_seeds": 3})
    assert digest([each.point["rate"] for each in search.combinations]) == first_rates


def test_a_key_is_written_flat_or_nested_but_not_both():
    flat, nested = {"kind": "weight_space", "sine_epochs": 3}, {"kind": "weight_space", "classification": {"Epochs": 3}}
    assert parse_study(flat) == parse_study(nested) != parse_study({"kind": "weight_space", "epochs": 3})
    with pytest.raises(SettingsError, match="'sine_epochs' is the same key as 'epochs' under 'classification'"):
        parse_study(flat | nested)
    with pytest.raises(SettingsError, match="sine_epochs = 0"):
        parse_study(flat | {"sine_epochs": 0})
