"""A weight-space study, its zoos, and the runs of each of its experiments."""

from functools import cache, cached_property, partial
from typing import Any, Self

from pydantic import model_validator

from ...config import values
from ...config.sections import Section, setting
from ...config.values import BadValueError, among, as_list, choice, flag, listed, number, seed_list, whole
from ...store.runs import Run
from ..digits import Source, mnist_files
from ..experiments import Experiment, ExperimentStudy, simple_run, some_of, version_check

KIND = "weight_space"
VERSIONS = {KIND: 1}
is_current = version_check(VERSIONS)

EXPERIMENTS = ("symmetry", "rescaling", "signs", "classification")
MODELS = ("magep", "monomial", "np", "statnn", "flat")
SINE_MODELS = ("magep", "magep_cosines", *MODELS[1:])
INVARIANT = ("magep", "monomial")
ARCHITECTURES, STARTS = ("dense", "conv"), ("independent", "shared")
LEVELS: dict[str, tuple[str, list[Any]]] = {
    "rescaling": ("scale", [1, 10, 100, 1000, 10_000]),
    "signs": ("copies", ["permuted", "flipped"]),
}
"""For each experiment that predicts accuracy: the dimension that says how copies are drawn, and its labels."""

CHECKS = (
    "input_network",
    "magep_equivariant",
    "magep_invariant",
    "monomial_equivariant",
    "monomial_invariant",
    "magep_network",
    "magep_network_on_convolutions",
    "monomial_network",
    "sine_features",
    "np_permutations",
)
CONTROLS = ("cosine_features", "tanh_under_scaling", "relu_under_signs", "sign_terms_under_scaling", "np_under_signs")
PART, HELD_OUT = 250, 600
"""The networks in one stored part of a zoo, and the digits on which a classifier's accuracy is measured."""

_width, _rate, _epochs, _batch = whole(1, 4096), number(1e-9, 10), whole(1, 10_000), whole(2, 1024)


def _channels(value: Any) -> list[int]:
    if not 1 <= len(as_list(value)) <= 8:
        raise BadValueError(value, "list the channels of 1 to 8 layers, such as [8, 8, 8].")
    return [whole(1, 128)(entry) for entry in as_list(value)]


class Heads(Section):
    magep: int = setting(128, _width, "")
    monomial: int = setting(128, _width, "")
    np: int = setting(128, _width, "")
    statnn: int = setting(128, _width, "")
    flat: int = setting(128, _width, "")


def _heads(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(MODELS, _width(value))


@cache
def _zoo(networks: int, seconds_each: float, folder: str | None, **settings: Any) -> list[Run]:
    """In parts, so that several jobs make it, an interruption loses little, and a larger zoo reuses a smaller one."""
    named = [*(key for key in ("architecture", "activation", "start") if key in settings), "part"]
    return [
        simple_run(
            KIND,
            VERSIONS[KIND],
            settings["zoo"],
            settings | {"part": first // PART + 1, "count": (count := min(PART, networks - first))},
            0.2 + count * seconds_each,
            disk_bytes=count * 6e3,
            named=named,
            megabytes=900,
            options={"folder": folder},
            generated=True,
        )
        for first in range(0, networks, PART)
    ]


def _step_seconds(settings: dict[str, Any], channels: list[int], entries: int) -> float:
    """For networks of so many weights. Measured near the default sizes, and rough far from them."""
    each = {"magep": 4.5e-8, "monomial": 1.2e-8, "np": 2e-8}.get(settings["model"].removesuffix("_cosines"), 0)
    work = sum(c * max(c / 16, 1) for c in channels) + settings.get("frequencies", 0)
    wide_input = 1.6 if settings.get("architecture") == "dense" else 1
    return float(4e-3 + 5e-9 * settings["head"] ** 2 + wide_input * each * settings["batch"] * entries * work)


class Study(ExperimentStudy):
    experiments: list[str] = some_of(EXPERIMENTS)
    mnist: dict[str, Any] | None = setting(
        None, mnist_files, "A folder of MNIST files, in place of the extra's digits."
    )
    seeds: Any = setting(5, values.seeds, "Each draws a split of the zoo, the copies and a start.")
    clip: float = setting(1.0, number(0, 1e9), "The largest norm of a gradient. 0 turns clipping off.")
    train_psi: bool = setting(True, flag, "Whether MAGEP trains Psi and psi.")

    models: list[str] = some_of(MODELS, "Which predict accuracy, in `rescaling` and `signs`.")
    architectures: list[str] = some_of(ARCHITECTURES, "The ReLU zoos, for `rescaling`.")
    sign_architectures: list[str] = setting(
        ["dense"], listed(choice(*ARCHITECTURES), ARCHITECTURES.index), "The tanh zoos, for `signs`."
    )
    scales: list[int] = setting(
        LEVELS["rescaling"][1], listed(among(*LEVELS["rescaling"][1])), "A copy's diagonals are uniform from 1 to this."
    )
    retrain_invariant: bool = setting(False, flag, "Train `magep` and `monomial` anew at each scale, and with flips.")
    zoo_digits: str = setting("small", choice("small", "mnist"), "What zoos classify: scikit-learn's digits, or MNIST.")
    networks: int = setting(2000, whole(50, 100_000), "In each of those zoos.")
    dense_width: int = setting(16, whole(2, 64), "Neurons in each of a dense network's two hidden layers.")
    conv_width: int = setting(8, whole(2, 32), "Feature maps in each of three convolutions.")
    magep_channels: list[int] = setting([8, 8, 8], _channels, "Of its Monomial layer, then of each equivariant one.")
    invariants: int = setting(64, _width, "The outputs of its invariant layer.")
    monomial_channels: list[int] = setting([8, 8, 8], _channels, "Of each layer.")
    np_channels: list[int] = setting([8, 8, 8], _channels, "Of each layer.")
    head: Heads = setting(Heads(), _heads, "The width of every model's MLP, 128; or by model, as in `{magep: 500}`.")
    epochs: int = setting(20, _epochs, "The model with the best validation tau is kept.")
    batch: int = setting(32, _batch, "Networks in a step.")
    rate: float = setting(1e-3, _rate, "Adam's step size.")

    sine_models: list[str] = some_of(SINE_MODELS, "Which classify sine networks.")
    sine_seeds: Any = setting(None, values.seeds, "Replaces `seeds` in `classification`.")
    starts: list[str] = some_of(STARTS, "Whether a zoo's sine networks each have a start of their own.")
    sine_networks: int = setting(5000, whole(50, 100_000), "In each of those zoos: one for each digit.")
    sine_side: int = setting(14, among(7, 14, 28), "The side of the images that they fit.")
    sine_steps: int = setting(100, whole(1, 2000), "The steps in which they do.")
    frequencies: int = setting(8, whole(0, 256), "Sine features of each weight, for all but `statnn` and `flat`.")
    sine_channels: list[int] = setting([16, 16], _channels, "Of each layer, in `magep`, `monomial` and `np`.")
    sine_invariants: int = setting(64, _width, "As `invariants`.")
    sine_head: int = setting(128, _width, "As `head`, for every model.")
    sine_epochs: int = setting(8, _epochs, "The model with the best validation accuracy is kept.")
    sine_batch: int = setting(32, _batch, "As `batch`.")
    sine_rate: float = setting(1e-3, _rate, "As `rate`.")
    warmup: int = setting(0, whole(0, 10**7), "Steps over which that rate rises from 0.")
    dropout: float = setting(0.0, number(0, 0.9), "In the MLP, in `classification`.")

    @property
    def _zoo_source(self) -> Source:
        return Source.mnist(self.mnist) if self.zoo_digits == "mnist" else Source.packaged("sklearn")

    @model_validator(mode="after")
    def _check_digits(self) -> Self:
        if set(self.experiments) & set(LEVELS):
            self._zoo_source.check_size(HELD_OUT + 100, "`zoo_digits: mnist`")
        if "classification" in self.experiments:
            Source.mnist(self.mnist).check_size(self.sine_networks, "sine_networks")
            if "magep_cosines" in self.sine_models and not self.frequencies:
                raise ValueError("magep_cosines needs features. Raise `frequencies`, or drop it from `sine_models`.")
        return self

    def check_data(self) -> None:
        if set(self.experiments) & set(LEVELS):
            self._zoo_source.check()
        if "classification" in self.experiments:
            Source.mnist(self.mnist).check()

    def _run(self, zoo: list[Run], settings: dict[str, Any], channels: list[int], share: float, entries: int) -> Run:
        """`share` of the zoo makes an epoch. Settings that a model does not read stay out of its run's identity."""
        model, networks = settings["model"], sum(part.settings["count"] for part in zoo)
        unread = [] if model.startswith("magep") else ["invariants", "train_psi"]
        unread += ["channels", "frequencies"] if model in ("statnn", "flat") else []
        shared = {"networks": networks, "channels": "-".join(map(str, channels)), "clip": self.clip}
        settings = zoo[0].settings | shared | {"train_psi": self.train_psi} | settings
        settings = {key: value for key, value in settings.items() if key not in ("part", "count", *unread)}
        steps = (settings["epochs"] + 1) * share * networks / settings["batch"]
        floats = 8 * networks + 40 * max(settings["batch"], 64) * (sum(channels) + settings.get("frequencies", 0))
        return simple_run(
            KIND,
            VERSIONS[KIND],
            f"{settings['experiment']}_{model}",
            settings,
            steps * _step_seconds(settings, channels, entries),
            named=[key for key in ("architecture", "scale", "copies", "start", "seed") if key in settings],
            megabytes=700 + 4e-6 * entries * floats + 0.15 * sum(c * c for c in channels),
            needs=zoo,
        )

    def _prediction(self, experiment: str, architecture: str, model: str, **at: Any) -> Run:
        source, width, dense = self._zoo_source, getattr(self, f"{architecture}_width"), architecture == "dense"
        zoo = _zoo(
            self.networks,
            width * (3e-4 if dense else 4.5e-3),
            source.folder,
            zoo="classifiers",
            digits=source.name,
            architecture=architecture,
            activation="relu" if experiment == "rescaling" else "tanh",
            width=width,
        )
        if model in INVARIANT and not self.retrain_invariant:
            # Their loss and gradient are the same on every copy, so one training answers every level.
            axis, labels = LEVELS[experiment]
            at[axis] = labels[0]
        settings = {"experiment": experiment, "model": model, "head": getattr(self.head, model)} | at
        settings |= {key: getattr(self, key) for key in ("invariants", "epochs", "batch", "rate")}
        entries = width * (width + 28 if dense else 4 * width + 30)
        return self._run(zoo, settings, getattr(self, f"{model}_channels", []), 0.8, entries)

    def _classification(self, start: str, **at: Any) -> Run:
        source, fitting = Source.mnist(self.mnist), {"side": self.sine_side, "steps": self.sine_steps}
        seconds = 1.6e-6 * self.sine_side**2 * self.sine_steps
        zoo = _zoo(self.sine_networks, seconds, source.folder, zoo="sines", digits=source.name, start=start, **fitting)
        settings = {key: getattr(self, f"sine_{key}") for key in ("invariants", "head", "epochs", "batch", "rate")}
        settings |= {key: getattr(self, key) for key in ("frequencies", "warmup", "dropout")}
        return self._run(zoo, {"experiment": "classification"} | at | settings, self.sine_channels, 0.75, 1185)

    @cached_property
    def groups(self) -> dict[str, Experiment]:
        seeds = {"seed": seed_list(self.seeds)}
        rescaling: dict[str, list[Any]] = {
            "architecture": self.architectures,
            "model": self.models,
            "scale": self.scales,
        }
        signs = {"architecture": self.sign_architectures, "model": self.models, "copies": LEVELS["signs"][1]}
        every = {
            "symmetry": Experiment(
                {"check": [*CHECKS, *CONTROLS]},
                lambda **at: simple_run(KIND, VERSIONS[KIND], "symmetry", {"experiment": "symmetry"} | at, 0.3),
            ),
            "rescaling": Experiment(rescaling | seeds, partial(self._prediction, "rescaling")),
            "signs": Experiment(signs | seeds, partial(self._prediction, "signs")),
            "classification": Experiment(
                {"start": self.starts, "model": self.sine_models, "seed": seed_list(self.sine_seeds or self.seeds)},
                self._classification,
            ),
        }
        return {name: every[name] for name in self.experiments}
