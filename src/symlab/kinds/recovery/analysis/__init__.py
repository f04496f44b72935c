"""What is estimated from a recovery cube. Each analysis but `scaling` stores its estimates in a group of its name."""

from ....store.cubes import Cube
from ...findings import Findings
from ..settings import Study
from . import (
    coverage,
    escape,
    identity,
    leap_error,
    local_slope,
    open_questions,
    phases,
    powers,
    quadratic,
    rank,
    scaling,
    selection,
    tuned_rate,
)
from .runs import Runs

_ANALYSES = {
    "scaling": scaling.analyse,
    "powers": powers.against_theory,
    "published": powers.against_figure_1,
    "identity": identity.analyse,
    "race": selection.race,
    "phases": phases.analyse,
    "quadratic": quadratic.analyse,
    "rank": rank.analyse,
    "tuned_rate": tuned_rate.analyse,
    "coverage": coverage.analyse,
    "escape": escape.analyse,
    "selection": selection.analyse,
    "starts": selection.starts,
    "leap_error": leap_error.analyse,
    "local_slope": local_slope.analyse,
    "high_rank": open_questions.high_rank,
    "partial": open_questions.partial,
    "squared": open_questions.squared,
    "strong": open_questions.strong,
    "two_notions": open_questions.two_notions,
}


def analyse(study: Study, cube: Cube) -> Findings:
    runs = Runs(study, cube[""])
    findings = Findings({"fit": scaling.fit_group(runs)})
    for name in study.analyses:
        findings.extend(_ANALYSES[name](runs))
    return findings
