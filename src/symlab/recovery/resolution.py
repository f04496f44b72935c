"""Turns one combination of settings into the run that computes it, or into a refusal that names the engine to use."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..engines.catalogue import GENERAL_MODEL, OPTIMISERS, engine_for
from ..engines.settings import BASICS, DEFAULTS, WATCHING, RunSettings
from ..formulas import Formula
from ..model.groups import MAX_ORDER, Generated, Group, canonical
from ..model.links import Link
from ..model.parts import AUGMENTED, TIED, UNTIED
from .checks import check_open_keys, check_what_theory_lacks, fitted_to_budget

MAX_CHAIN_R = 65_536
MAX_EXACT_SAMPLES = 2**53

_TIED_ALIKE = BASICS | WATCHING | GENERAL_MODEL | OPTIMISERS | {"engine", "leaps", "noise", "batch", "prediction_error"}
"""The settings under which an augmented student's weights take the tied student's path."""


def _as_asked(point: dict[str, Any], own_groups: Mapping[str, Generated]) -> RunSettings:
    """The run at a point, with each setting at its default wherever that means the same."""
    groups = {key: own_groups[point[key]] for key in ("group", "student_group") if point[key] in own_groups}
    run = RunSettings.read(point | {key: canonical(group) for key, group in groups.items()})
    order, method = run.student_r or run.r, run.method
    if method.copies_inputs and run.shifts > order:
        name = "r" if order == run.r else "student_r"
        raise ValueError(f"shifts = {run.shifts} is more than {name} = {order}. Choose from 1 to {name}, or 0 for all.")
    idle = {
        "activation": run.activation is not None and run.student == replace(run, activation=None).student,
        **{key: getattr(run, key) == Formula(1.0) for key in ("schedule", "strengths", "start_scale", "covariance")},
        "student_support": run.student_support >= Group.of(run.group, run.r).side,
        "student_r": not method.uses_group or order == run.r,
        "student_group": not method.uses_group or run.student_group == run.group or order == 1,
        "support": run.support >= Group.of(run.group, run.r).side,
        "shifts": not method.copies_inputs or run.shifts == order,
        "compiled": run.engine != "ambient",
        "prediction_error": not method.uses_group,
        "lasting": run.recovery == "never",
        "target_error": run.recovery not in ("auto", "error") or not run.target_error,
    }
    return replace(run, **{key: DEFAULTS[key] for key in idle if idle[key]})


def _check_model(run: RunSettings) -> None:
    activation = run.student.activation
    for key, link, cancels in (
        ("link", run.link, run.teacher.cancels_odd_terms),
        ("activation", activation, run.student.group.negates),
    ):
        if cancels and isinstance(link, Link) and all(degree % 2 for degree, _ in link.terms):
            who = "teacher" if key == "link" else "student"
            raise ValueError(f"{key} = {link.label} is odd, so under flips the {who} vanishes. Give it an even term.")
    if not run.is_open and not run.signal.equivalent and (run.repeats == 1 or run.rate_power is None):
        even = "even " if run.teacher.cancels_odd_terms or run.student.group.negates else ""
        raise ValueError(
            f"activation = {activation.label} cannot see link = {run.link.label}: they have no {even}Hermite degree in "
            "common. Choose another activation, or give both `repeats` above 1 and `rate_power`."
        )
    if run.recovery == "error" and run.target_error is None:
        raise ValueError("recovery = error needs `target_error`, the test error at which a run ends. Give one.")


def _usual_recovery(run: RunSettings) -> str:
    if run.target_error:
        return "error"
    if not run.has_theory:
        return "never"
    return "subspace" if run.signal.equivalent and run.signal.equivalent.quadratic else "directional"


def run_settings(point: dict[str, Any], own_groups: Mapping[str, Generated]) -> tuple[RunSettings, float]:
    """The run and its budget. Combinations that are one and the same computation get equal settings."""
    run = _as_asked(point, own_groups)
    _check_model(run)
    if run.recovery == "auto":
        run = replace(run, recovery=_usual_recovery(run))
    if run.closes_its_curves:
        check_open_keys(run)
    if run.is_open:
        check_what_theory_lacks(run, point["max_samples"])
        if run.r == run.student.group.order == 1:
            run = replace(run, procedure=UNTIED.name, student_r=None)
    if run.signal.equivalent and run.rate_power == run.default_rate_power:
        run = replace(run, rate_power=None)
    if run.engine != "ambient":
        if run.student_r == 1:
            run = replace(run, procedure=UNTIED.name, student_r=None, prediction_error=False)
        elif run.method == AUGMENTED and _TIED_ALIKE.issuperset(run.departures) and not run.reads_network:
            run = replace(run, procedure=TIED.name)
    budget = float(point["max_samples"] or run.default_budget(point["budget_factor"]))
    if run.exact:  # A last batch that is not whole would train on samples past the budget.
        budget = budget // run.batch * run.batch or (budget if point["max_samples"] else run.batch)
    run = fitted_to_budget(run, budget)
    if refusal := engine_for(run).refusal(run):
        raise ValueError(refusal)
    _check_size(run, budget)
    return run, min(budget, MAX_EXACT_SAMPLES if run.exact else 1e99)


def _check_size(settings: RunSettings, budget: float) -> None:
    d, r = settings.d, settings.r
    if r > MAX_CHAIN_R:
        raise ValueError(f"r = {r}: the limit is {MAX_CHAIN_R:,}. Choose a smaller r.")
    unlisted = settings.papers_model and (settings.in_spectrum or settings.engine == "ambient")
    if r > MAX_ORDER and (not unlisted or settings.reads_network or settings.keeps_its_end):
        raise ValueError(
            f"r = {r}: the limit is {MAX_ORDER}, except for one weight in the paper's model, with no test error, "
            "asymmetry, measures or final overlaps. Choose a smaller r."
        )
    if settings.exact and not settings.has_theory and budget > MAX_EXACT_SAMPLES:
        raise ValueError(f"max_samples = {budget:.0e}: exact SGD counts up to {MAX_EXACT_SAMPLES:.0e}. Lower it.")
    if settings.exact and min(budget, settings.typical_samples) > MAX_EXACT_SAMPLES:
        raise ValueError(
            f"d = {d}: a run needs about {settings.typical_samples:.0e} samples, and exact SGD counts up to "
            f"{MAX_EXACT_SAMPLES:.0e}. Set leaps: 10000, or max_samples."
        )
