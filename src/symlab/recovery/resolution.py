"""Turns one combination of settings into the run that computes it, or into a refusal that names the engine to use."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..engines.catalogue import engine_for
from ..engines.settings import DEFAULTS, RunSettings
from ..model.groups import MAX_ORDER, Generated, Group, canonical
from .parsers import parse_link

MAX_CHAIN_R = 65_536
MAX_EXACT_SAMPLES = 2**53


def _as_asked(point: dict[str, Any], own_groups: Mapping[str, Generated]) -> RunSettings:
    """The run at a point, with each setting at its default wherever that means the same."""
    run = DEFAULTS | {key: value for key, value in point.items() if key in DEFAULTS}
    run["link"], run["activation"] = parse_link(run["link"]), parse_link(run["activation"] or run["link"])
    for key in ("group", "student_group"):
        run[key] = canonical(own_groups[run[key]]) if run[key] in own_groups else run[key]
    order = run["student_r"] or run["r"]
    if run["procedure"] == "augmented" and run["shifts"] > order:
        name = "r" if order == run["r"] else "student_r"
        raise ValueError(
            f"shifts = {run['shifts']} is more than {name} = {order}. Choose from 1 to {name}, or 0 for all."
        )
    idle = {
        "activation": run["activation"] == run["link"],
        "student_r": run["procedure"] == "untied" or order == run["r"],
        "student_group": run["procedure"] == "untied" or run["student_group"] == run["group"] or order == 1,
        "support": run["support"] >= Group.of(run["group"], run["r"]).side,
        "shifts": run["procedure"] != "augmented" or run["shifts"] == order,
        "compiled": run["engine"] != "ambient",
        "prediction_error": run["procedure"] == "untied",
        "lasting": run["recovery"] == "never",
        "target_error": run["recovery"] not in ("auto", "error") or not run["target_error"],
    }
    return RunSettings(**run | {key: DEFAULTS[key] for key in idle if idle[key]})


def _check_model(run: RunSettings) -> None:
    activation = run.student.activation
    for key, link, cancels in (
        ("link", run.link, run.teacher.cancels_odd_terms),
        ("activation", activation, run.student.group.negates),
    ):
        if cancels and all(degree % 2 for degree, _ in link.terms):
            who = "teacher" if key == "link" else "student"
            raise ValueError(f"{key} = {link.label} is odd, so under flips the {who} vanishes. Give it an even term.")
    if not run.signal.equivalent and (run.repeats == 1 or run.rate_power is None):
        even = "even " if run.teacher.cancels_odd_terms or run.student.group.negates else ""
        raise ValueError(
            f"activation = {activation.label} cannot see link = {run.link.label}: they have no {even}Hermite degree in "
            "common. Choose another activation, or give both `repeats` above 1 and `rate_power`."
        )
    if run.recovery == "error" and run.target_error is None:
        raise ValueError("recovery = error needs `target_error`, the test error at which a run ends. Give one.")


def run_settings(
    point: dict[str, Any],
    rho: list[float],
    prediction_error: bool,
    own_groups: Mapping[str, Generated] | None = None,
    **records: bool,
) -> tuple[RunSettings, float]:
    """The run and its budget. Combinations that are one and the same computation get equal settings."""
    run = _as_asked(point | records | {"rho": tuple(rho), "prediction_error": prediction_error}, own_groups or {})
    _check_model(run)
    if run.recovery == "auto":
        quadratic = run.signal.equivalent and run.signal.equivalent.quadratic
        run = replace(run, recovery="error" if run.target_error else "subspace" if quadratic else "directional")
    if run.signal.equivalent and run.rate_power == run.default_rate_power:
        run = replace(run, rate_power=None)
    if run.engine != "ambient":
        if run.student_r == 1:
            run = replace(run, procedure="untied", student_r=None, prediction_error=False)
        elif run.procedure == "augmented" and not (run.shifts or run.measures_output or run.loss == "squared"):
            run = replace(run, procedure="tied")
    budget = float(point["max_samples"] or run.default_budget(point["budget_factor"]))
    if run.exact:  # A last batch that is not whole would train on samples past the budget.
        budget = budget // run.batch * run.batch or (budget if point["max_samples"] else run.batch)
    if refusal := engine_for(run).refusal(run):
        raise ValueError(refusal)
    _check_size(run, budget)
    return run, min(budget, MAX_EXACT_SAMPLES if run.exact else 1e99)


def _check_size(settings: RunSettings, budget: float) -> None:
    d, r = settings.d, settings.r
    if r > MAX_CHAIN_R:
        raise ValueError(f"r = {r}: the limit is {MAX_CHAIN_R:,}. Choose a smaller r.")
    unlisted = settings.papers_model and (settings.in_spectrum or settings.engine == "ambient")
    if r > MAX_ORDER and (not unlisted or settings.measures_output or settings.keeps_its_end):
        raise ValueError(
            f"r = {r}: the limit is {MAX_ORDER}, except for one weight in the paper's model, with no test error, "
            "asymmetry or final overlaps. Choose a smaller r."
        )
    if settings.exact and min(budget, settings.typical_samples) > MAX_EXACT_SAMPLES:
        raise ValueError(
            f"d = {d}: a run needs about {settings.typical_samples:.0e} samples, and exact SGD counts up to "
            f"{MAX_EXACT_SAMPLES:.0e}. Set leaps: 10000, or max_samples."
        )
