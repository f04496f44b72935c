"""The runs of a sparse-vector study: what identifies each, and what it is predicted to cost."""

from functools import cache
from typing import Any

from symlab.experiments import Run, new_run

MAX_ENTRIES = 2 * 10**8
"""In the bases of one data set."""


def _named(problem: dict[str, Any]) -> list[str]:
    return [key for key in ("scheme", "covariance", "side", "corruption", "seed", "split") if key in problem]


def equivariance_check(**at: Any) -> Run:
    return new_run("equivariance", {"experiment": "equivariance"} | at, 0.1)


@cache
def data_set(folder: str | None = None, **settings: Any) -> Run:
    if (entries := settings["samples"] * settings["n"] * settings["d"]) > MAX_ENTRIES:
        raise ValueError(
            f"a {settings['split']} set has samples x n x d = {entries:,}, past the limit of {MAX_ENTRIES:,}."
        )
    return new_run(
        settings["experiment"],
        settings,
        seconds=0.05 + 1e-7 * entries,
        disk_bytes=5 * entries,
        named=_named(settings),
        megabytes=600 + 5e-5 * entries,
        options={"folder": folder},
        generated=True,
    )


def _parameters(settings: dict[str, Any]) -> int:
    n = settings["n"]
    return int(128 * (256 + {"mlp": n * settings["d"], "svh_diag": 2 * n, "svh": n * n}[settings["estimator"]]))


def _training_cost(settings: dict[str, Any]) -> tuple[float, float]:
    """Seconds and megabytes. Early stopping ends a typical run after some three times its patience."""
    estimator, n, batch, epochs = (settings[key] for key in ("estimator", "n", "batch", "epochs"))
    parameters = _parameters(settings)
    steps = min(epochs, 3 * settings.get("patience", epochs) + 1) * settings["train"] / batch
    gram_matrices = (estimator == "svh") * max(batch, 100) * n * n
    return steps * (2.5e-3 + parameters * (4e-9 + 9e-11 * batch)), 7e-5 * parameters + 2e-5 * gram_matrices


def scoring(settings: dict[str, Any], sets: list[Run], options: dict[str, Any] | None = None) -> Run:
    """One estimator on a test set, after training if there are also sets to train and validate on."""
    settings = settings | {data.settings["split"]: data.settings["samples"] for data in sets}
    seconds, megabytes = _training_cost(settings) if "train" in settings else (0.02, 0)
    megabytes += 600 + 3e-6 * sum(data.cost.disk_bytes for data in sets)
    folder, named = f"{settings['experiment']}_{settings['estimator']}", _named(settings)
    worst = _training_cost(settings | {"patience": settings["epochs"]})[0] if "train" in settings else 0
    return new_run(
        folder,
        settings,
        seconds,
        named=named,
        megabytes=megabytes,
        needs=sets,
        options=options,
        parameters=_parameters(settings) if "train" in settings else 0,
        worst_seconds=worst,
    )
