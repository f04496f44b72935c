"""From one combination of settings to the run that computes it, or to a refusal that names the engine to use."""

from typing import Any

from ...engines.settings import RunSettings
from .grid import parse_link

MAX_AMBIENT_VALUES = 10**8
MAX_CHAIN_R = 65_536
MAX_EXACT_SAMPLES = 2**53
MIN_LEAPS = 10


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
    _check_engine(settings)
    _check_size(settings, budget)
    return settings, min(budget, MAX_EXACT_SAMPLES if settings.exact else 1e99)


def _check_engine(settings: RunSettings) -> None:
    engine, leaps = settings.engine, settings.leaps
    if engine != "ambient" and settings.width > 1:
        raise ValueError(f"width = {settings.width}: the {engine} engine follows one weight. Use engine: ambient.")
    if engine != "reduced" and (leaps or settings.prediction_error):
        key = f"leaps = {leaps}" if leaps else "prediction_error = true"
        raise ValueError(f"{key}: the {engine} engine does not have it. Use engine: reduced.")
    if 0 < leaps < MIN_LEAPS:
        raise ValueError(f"leaps = {leaps} is too few to follow a run. Choose {MIN_LEAPS} or more, or 0 for exact SGD.")
    if settings.loss == "squared" and not settings.exact:
        raise ValueError(
            f"loss = squared: {'a leap' if leaps else 'the flow'} follows the drift of the correlation loss. "
            "Use engine: reduced with leaps: 0, or engine: ambient."
        )
    if settings.batch > 1 and leaps:
        raise ValueError(
            f"batch = {settings.batch}: a leap stands for single samples. Use engine: reduced with leaps: 0."
        )


def _check_size(settings: RunSettings, budget: float) -> None:
    d, r = settings.d, settings.r
    if settings.engine == "ambient" and d * max(settings.width, settings.batch) * max(r, 64) > MAX_AMBIENT_VALUES:
        raise ValueError(
            f"d = {d}, r = {r}: the ambient engine's limit on d x max(width, batch) x max(r, 64) is "
            f"{MAX_AMBIENT_VALUES:.0e}. Use engine: reduced."
        )
    if settings.engine == "flow" and settings.typical_samples < 0.01:
        raise ValueError(f"rate = {settings.rate:g}: the flow would be over within one sample. Choose a smaller rate.")
    if r > MAX_CHAIN_R:
        raise ValueError(f"r = {r}: the limit is {MAX_CHAIN_R:,}. Choose a smaller r.")
    if settings.exact and min(budget, settings.typical_samples) > MAX_EXACT_SAMPLES:
        raise ValueError(
            f"d = {d}: a run needs about {settings.typical_samples:.0e} samples, and exact SGD counts up to "
            f"{MAX_EXACT_SAMPLES:.0e}. Set leaps: 10000, or max_samples."
        )
