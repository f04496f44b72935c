"""An engine's numbers may change only with its version. Run this file to store those of a new version."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import symlab
from symlab.engines import catalogue
from symlab.engines.catalogue import ENGINE_VERSIONS
from symlab.recovery.runs import PROBLEM_VERSION

STORED = Path(__file__).with_name("fingerprints.json")
SHARED = {"d": 60, "r": 6, "link": "h3+0.5h4", "seed": 1, "rho": [0.3, 0.9], "max_samples": 3000}
CASES = {
    f"{engine} {procedure}": {"engine": engine, "procedure": procedure}
    for engine in ENGINE_VERSIONS
    for procedure in ("tied", "augmented", "untied")
} | {"ambient compiled": {"engine": "ambient", "compiled": True, "width": 2}}
CASES |= {
    f"{engine} varied": {
        "engine": engine,
        "procedure": "augmented",
        "shifts": 2,
        "loss": "squared",
        "noise": 0.5,
        "batch": 2,
    }
    for engine in ("reduced", "ambient")
} | {f"reduced leaps {name}": {"engine": "reduced", "procedure": name, "leaps": 100} for name in ("tied", "untied")}

LONG = {"engine": "reduced", "rate": 0.005, "max_samples": 100_000}  # for windows. Stored from the stepwise kernels
CASES |= {f"reduced long {name}": LONG | {"procedure": name} for name in ("tied", "untied")}
CASES |= {"reduced long varied": CASES["reduced varied"] | LONG | {"batch": 1}}

GENERAL = {"group": "dihedral", "activation": "relu", "width": 2, "orbits": 2, "error_curve": True, "d": 120}
GENERAL |= {"link": "h2+h4", "rho": 0.5}
CASES |= {f"{engine} general": GENERAL | {"engine": engine} for engine in ("reduced", "flow")}
CASES |= {"reduced general leaps": CASES["reduced general"] | {"leaps": 100, "procedure": "untied"}}
IN_LANES = {
    "seed lanes general": CASES["reduced general"],
    "seed lanes batch": {"engine": "reduced", "procedure": "augmented", "loss": "squared", "noise": 0.5, "batch": 2},
}
CASES |= IN_LANES


def versioned(case):
    return f"{case}, version {ENGINE_VERSIONS[CASES[case]['engine']]}, problem {PROBLEM_VERSION}"


def fingerprint(case, **changes):
    """Every kernel keeps its numbers, since stored runs are carried on and verified by the one that began them."""
    with mock.patch.object(catalogue, "fits_seed_lanes", lambda _: case in IN_LANES):
        run = symlab.simulate(**SHARED | CASES[case] | changes).drop_vars(["status", "censoring"])
    return {name: float(np.nansum(np.tanh(values.astype(float) / 1e4)) * 1e4) for name, values in run.data_vars.items()}


@pytest.mark.parametrize("case", CASES)
def test_numbers_change_only_with_a_new_version(case):
    stored = json.loads(STORED.read_text())
    assert versioned(case) in stored, "a new version: run this file to store its fingerprints"
    # The tolerance is for other CPUs, which round differently.
    expected = pytest.approx(stored[versioned(case)], rel=1e-5)
    assert fingerprint(case) == expected, "raise the engine's version in engines/catalogue.py"
    assert fingerprint(case, rate=1.02 * CASES[case].get("rate", 0.1)) != expected


if __name__ == "__main__":
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    fingerprints = {versioned(case): fingerprint(case) for case in CASES} | stored
    lines = (f"{json.dumps(name)}: {json.dumps(values)}" for name, values in sorted(fingerprints.items()))
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
