import pytest
import yaml
from lab import CHECKOUT

from symlab.project import Project

CONFIGS = sorted(CHECKOUT.glob("gallery/*.yaml"))

BIAS = {"plateau": 0.03, "drops": 0.05, "no_stair": 0.05, "many_passes": 0.1, "spectrum": 0}
"""How far a formula that is a limit may lie from the mean, as a share of it, if that is not 2%."""


def test_each_case_is_short_and_valid():
    assert len(CONFIGS) == 8
    for config in CONFIGS:
        assert len(config.read_text().splitlines()) <= 15, config.name
        assert all(study.runs() for study in Project.load(config).studies.values())


@pytest.mark.long
@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.stem)
def test_each_case_agrees_with_its_formula(config, lab):
    lab.symlab("run", "--config", str(config))
    for study in yaml.safe_load(config.read_text())["studies"]:
        gaps = [
            row[-1] for table in lab.cube(study).attrs["tables"] if "gap" in table["header"] for row in table["cells"]
        ]
        assert gaps
        for gap in gaps:  # The intervals are widened by half, since there are some fifty of them.
            assert abs(gap["value"]) <= BIAS.get(study, 0.02) + 0.75 * (gap["high"] - gap["low"]), study
