"""The runs of a weight-space study: what identifies each, and what it is predicted to cost."""

from functools import cache
from typing import Any

from symlab.experiments import Run, new_run

PART = 250
"""The networks in one stored part of a zoo."""


def symmetry_check(check: str) -> Run:
    return new_run("symmetry", {"experiment": "symmetry", "check": check}, 0.3)


def _seconds_a_network(zoo: dict[str, Any]) -> float:
    if zoo["zoo"] == "sines":
        return float(1.6e-6 * zoo["side"] ** 2 * zoo["steps"])
    return float(zoo["width"] * (3e-4 if zoo["architecture"] == "dense" else 4.5e-3))


@cache
def zoo_parts(networks: int, folder: str | None, device: str = "cpu", **settings: Any) -> list[Run]:
    """In parts, so that several jobs make it, an interruption loses little, and a larger zoo reuses a smaller one."""
    named = [*(key for key in ("architecture", "activation", "start") if key in settings), "part"]
    return [
        new_run(
            settings["zoo"],
            settings | {"part": first // PART + 1, "count": (count := min(PART, networks - first))},
            0.2 + count * _seconds_a_network(settings),
            disk_bytes=count * 6e3,
            named=named,
            megabytes=900,
            options={"folder": folder, "device": device},
            generated=True,
        )
        for first in range(0, networks, PART)
    ]


def _cost(settings: dict[str, Any], channels: list[int]) -> tuple[float, float]:
    """Seconds and megabytes. Fitted near the default sizes, and rough far from them."""
    sines, dense = settings["zoo"] == "sines", settings.get("architecture") == "dense"
    width, frequencies = settings.get("width", 0), settings.get("frequencies", 0)
    weights = 1185 if sines else width * (width + 28 if dense else 4 * width + 30)
    steps = (settings["epochs"] + 1) * (0.75 if sines else 0.8) * settings["networks"] / settings["batch"]
    each = {"magep": 4.5e-8, "monomial": 1.2e-8, "np": 2e-8, "hnp": 2e-8}.get(
        settings["model"].removesuffix("_cosines"), 0
    )
    work = settings["batch"] * weights * (sum(c * max(c / 16, 1) for c in channels) + frequencies)
    floats = weights * (8 * settings["networks"] + 40 * max(settings["batch"], 64) * (sum(channels) + frequencies))
    # A dense network's many inputs make the maps of its first and last blocks large.
    step = 4e-3 + 5e-9 * settings.get("head", 0) ** 2 + (1.6 if dense else 1) * each * work
    return steps * step, 700 + 4e-6 * floats + (0.15 if dense else 0.015) * sum(c * c for c in channels)


def _parameters(settings: dict[str, Any], channels: list[int]) -> float:
    """Roughly, for the forecast of disk. Maps among the inputs and among the outputs hold most of them."""
    outer = {"dense": 450, "conv": 200}.get(settings.get("architecture", ""), 15)
    each = {"magep": 10, "hnp": 3}.get(settings["model"].removesuffix("_cosines"), 1) * outer
    return float(each * sum(c * c for c in channels) + 3 * settings.get("head", 0) ** 2)


def training(
    zoo: list[Run], settings: dict[str, Any], channels: list[int], options: dict[str, Any] | None = None
) -> Run:
    """Settings that a model does not read stay out of its run's identity."""
    model = settings["model"]
    unread = [] if model.startswith("magep") else ["invariants", "train_psi"]
    unread += ["channels", "frequencies"] if model in ("statnn", "flat") else []
    sizes = {"networks": sum(part.settings["count"] for part in zoo), "channels": "-".join(map(str, channels))}
    given = (zoo[0].settings | sizes | settings).items()
    settings = {key: value for key, value in given if key not in ("part", "count", *unread)}
    seconds, megabytes = _cost(settings, channels)
    named = [key for key in ("architecture", "scale", "copies", "start", "seed") if key in settings]
    folder = f"{settings['experiment']}_{model}"
    return new_run(
        folder,
        settings,
        seconds,
        named=named,
        megabytes=megabytes,
        needs=zoo,
        options=options,
        parameters=_parameters(settings, channels),
    )
