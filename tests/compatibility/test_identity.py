"""A run's identity leaves out settings at their defaults. Changing one would give stored runs another meaning."""

from dataclasses import MISSING, fields

from symlab.engines.settings import RunSettings
from symlab.kinds import parse_study

DEFAULTS = {
    **{"seed": 0, "engine": "reduced", "rate": 0.1, "damping": 0.0, "width": 1, "rho": (0.5,)},
    **{"recovery": "directional", "compiled": False, "leaps": 0, "shifts": 0, "loss": "correlation"},
    **{"noise": 0.0, "batch": 1, "prediction_error": False},
    **{"group": "cyclic", "orbits": 1, "support": 0, "imperfection": 0.0, "weights": "sphere", "readout_rate": 0.0},
    **{"momentum": 0.0, "repeats": 1, "error_curve": False, "asymmetry": False, "keep_overlaps": False},
    **dict.fromkeys(["activation", "student_r", "student_group", "rate_power", "target_error"]),
}


def test_defaults_never_change():
    """Add a new setting here, with the default that stored runs have had all along."""
    assert {field.name: field.default for field in fields(RunSettings) if field.default is not MISSING} == DEFAULTS


def test_a_study_with_no_further_settings_keeps_its_hashes():
    runs = parse_study({"p": 3, "d": 16, "r": 4, "seeds": 1}).runs()
    assert [run.hash for run in (*runs, *runs[0].needs)] == ["7b81d405662cfcbc", "f35964f59cf814d0", "46f3035930fb8ffb"]
