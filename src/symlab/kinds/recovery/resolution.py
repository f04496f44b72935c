"""From one combination of settings to the run that computes it, or to a refusal that names the engine to use."""

from typing import Any

from ...engines.catalogue import engine_for
from ...engines.settings import RunSettings
from .grid import parse_link

MAX_CHAIN_R = 65_536
MAX_EXACT_SAMPLES = 2**53


def run_settings(point: dict[str, Any], rho: list[float], prediction_error: bool) -> tuple[RunSettings, float]:
    """The run and its budget. Combinations that are one and the same computation get equal settings."""
    link, engine, procedure, shifts = parse_link(point["link"]), point["engine"], point["procedure"], point["shifts"]
    fields = {key: value for key, value in point.items() if key in RunSettings.__dataclass_fields__}
    if point["recovery"] == "auto":
        fields["recovery"] = "subspace" if link.quadratic else "directional"
    if procedure == "augmented" and shifts > point["r"]:
        raise ValueError(f"shifts = {shifts} is more than r = {point['r']}. Choose from 1 to r, or 0 for all.")
    shifts = shifts % point["r"] if procedure == "augmented" else 0
    if engine != "ambient" and procedure == "augmented" and not shifts and point["loss"] == "correlation":
        procedure = "tied"
    fields.update(link=link, rho=tuple(rho), procedure=procedure, shifts=shifts)
    fields.update(compiled=point["compiled"] and engine == "ambient")
    fields.update(prediction_error=prediction_error and procedure != "untied")
    settings = RunSettings(**fields)
    budget = float(point["max_samples"] or settings.default_budget(point["budget_factor"]))
    if refusal := engine_for(settings).refusal(settings):
        raise ValueError(refusal)
    _check_size(settings, budget)
    return settings, min(budget, MAX_EXACT_SAMPLES if settings.exact else 1e99)


def _check_size(settings: RunSettings, budget: float) -> None:
    d, r = settings.d, settings.r
    if r > MAX_CHAIN_R:
        raise ValueError(f"r = {r}: the limit is {MAX_CHAIN_R:,}. Choose a smaller r.")
    if settings.exact and min(budget, settings.typical_samples) > MAX_EXACT_SAMPLES:
        raise ValueError(
            f"d = {d}: a run needs about {settings.typical_samples:.0e} samples, and exact SGD counts up to "
            f"{MAX_EXACT_SAMPLES:.0e}. Set leaps: 10000, or max_samples."
        )
