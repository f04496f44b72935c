"""A weight-space study, and its experiments."""

from functools import partial
from typing import Any, ClassVar, Self

from pydantic import model_validator

from symlab.experiments import (
    BadValueError,
    EpochStudy,
    Experiment,
    Record,
    Run,
    Section,
    among,
    as_list,
    block,
    choice,
    deferred,
    flag,
    flat,
    listed,
    number,
    parse_seeds,
    seed_list,
    setting,
    some_of,
    whole,
)
from symlab.experiments.digits import Source, mnist_files

from .runs import symmetry_check, training, zoo_parts

EXPERIMENTS = ("symmetry", "rescaling", "signs", "classification", "editing")
MODELS = ("magep", "monomial", "np", "hnp", "statnn", "flat")
SINE_MODELS = ("magep", "magep_cosines", *MODELS[1:])
EDITORS = SINE_MODELS[:5]
INVARIANT = ("magep", "monomial")
ARCHITECTURES, STARTS = ("dense", "conv"), ("independent", "shared")
LEVELS: dict[str, tuple[str, list[Any]]] = {
    "rescaling": ("scale", [1, 10, 100, 1000, 10_000]),
    "signs": ("copies", ["permuted", "flipped"]),
}
"""The dimension that says how copies are drawn, and its labels, for each experiment that predicts accuracy."""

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
    "hnp_permutations",
)
CONTROLS = (
    "cosine_features",
    "tanh_under_scaling",
    "relu_under_signs",
    "sign_terms_under_scaling",
    "np_under_signs",
    "hnp_with_neuron_constants",
)
HELD_OUT = 600
"""The digits on which a classifier's accuracy is measured."""

_width, _rate, _epochs, _batch = whole(1, 4096), number(1e-9, 10), whole(1, 10_000), whole(2, 1024)


def _channels(value: Any) -> list[int]:
    if not 1 <= len(as_list(value)) <= 8:
        raise BadValueError(value, "list the channels of 1 to 8 layers, such as [8, 8, 8].")
    return [whole(1, 128)(entry) for entry in as_list(value)]


class Heads(Section):
    magep: int = setting(128, _width, "")
    monomial: int = setting(128, _width, "")
    np: int = setting(128, _width, "")
    hnp: int = setting(128, _width, "")
    statnn: int = setting(128, _width, "")
    flat: int = setting(128, _width, "")


def _heads(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(MODELS, _width(value))


class Prediction(Section):
    """What `rescaling` and `signs` share."""

    models: list[str] = some_of(
        MODELS, "The models that predict accuracy, in `rescaling` and `signs`.", optional=["hnp"]
    )
    retrain_invariant: bool = setting(False, flag, "Train `magep` and `monomial` anew at each scale, and with flips.")
    digits: str | None = setting(
        None,
        choice("small", "mnist"),
        "What the zoos classify: `mnist`, or scikit-learn's `small`. Left out, it is `mnist` if you name files.",
    )
    networks: int = setting(2000, whole(50, 100_000), "The number of networks in each zoo.")
    dense_width: int = setting(16, whole(2, 64), "The neurons in each of a dense network's two hidden layers.")
    conv_width: int = setting(8, whole(2, 32), "The feature maps in each of three convolutions.")
    magep_channels: list[int] = setting(
        [8, 8, 8], _channels, "The channels of MAGEP's Monomial layer, then of its own."
    )
    invariants: int = setting(64, _width, "The number of outputs of MAGEP's invariant layer.")
    monomial_channels: list[int] = setting([8, 8, 8], _channels, "The channels of each layer of `monomial`.")
    np_channels: list[int] = setting([8, 8, 8], _channels, "The channels of each layer of `np`.")
    hnp_channels: list[int] = setting([8, 8, 8], _channels, "The channels of each layer of `hnp`.")
    head: Heads = setting(Heads(), _heads, "The width of every model's MLP, 128; or by model, as in `{magep: 500}`.")
    epochs: int = setting(20, _epochs, "The number of epochs. The model with the best validation tau is tested.")
    batch: int = setting(32, _batch, "The number of networks in a step.")
    rate: float = setting(1e-3, _rate, "Adam's step size.")


class Rescaling(Section):
    architectures: list[str] = some_of(ARCHITECTURES, "The zoos of ReLU networks.")
    scales: list[int] = setting(
        LEVELS["rescaling"][1], listed(among(*LEVELS["rescaling"][1])), "A copy's diagonals are uniform from 1 to this."
    )


class Signs(Section):
    architectures: list[str] = some_of(ARCHITECTURES, "The zoos of tanh networks.", optional=["conv"])


class Editing(Section):
    models: list[str] = some_of(EDITORS, "The models to compare.", optional=["magep_cosines"])
    seeds: Any = setting(None, parse_seeds, "Its seeds, in place of the study's.")
    starts: list[str] = some_of(STARTS, "Whether a zoo's sine networks each have a start of their own.")
    networks: int = setting(5000, whole(50, 100_000), "The number of networks in each zoo: one for each digit.")
    side: int = setting(14, among(7, 14, 28), "The side of the images that they fit, in pixels.")
    steps: int = setting(100, whole(1, 2000), "The number of steps in which they fit them.")
    frequencies: int = setting(8, whole(0, 256), "The sine features of each weight, in models that have layers.")
    channels: list[int] = setting([16, 16], _channels, "The channels of each of those layers.")
    epochs: int = setting(8, _epochs, "The number of epochs. The model with the best validation score is tested.")
    batch: int = setting(32, _batch, "The number of networks in a step.")
    rate: float = setting(1e-3, _rate, "Adam's step size.")
    warmup: int = setting(0, whole(0, 10**7), "The steps over which that rises from 0.")


class Classification(Editing):
    models: list[str] = some_of(SINE_MODELS, "The models to compare.", optional=["hnp"])
    invariants: int = setting(64, _width, "The number of outputs of MAGEP's invariant layer.")
    head: int = setting(128, _width, "The width of every model's MLP.")
    dropout: float = setting(0.0, number(0, 0.9), "The share of that MLP's neurons dropped in each step.")


class WeightSpaceStudy(EpochStudy):
    version, topic, arxiv = 1, "Networks that read networks", "2410.04213"
    start: ClassVar = deferred("symlab.studies.weight_space.compute:start")
    own_analyses = "symlab.studies.weight_space.analysis:ALL"
    FLAT: ClassVar = (
        flat("prediction", "models retrain_invariant networks dense_width conv_width invariants head epochs batch rate")
        | flat("prediction", "magep_channels monomial_channels np_channels")
        | flat("prediction", "digits", "zoo_")
        | flat("rescaling", "architectures scales")
        | flat("signs", "architectures", "sign_")
        | flat("classification", "starts frequencies warmup dropout")
        | flat("classification", "models seeds networks side steps channels invariants head epochs batch rate", "sine_")
    )

    experiments: list[str] = some_of(EXPERIMENTS, optional=["editing"])
    mnist: dict[str, Any] | None = setting(
        None, mnist_files, "A folder of MNIST files, in place of the extra's digits."
    )
    seeds: Any = setting(5, parse_seeds, "Each draws a split of the zoo, the copies and a start.")
    clip: float = setting(1.0, number(0, 1e9), "The largest norm of a gradient. 0 turns clipping off.")
    train_psi: bool = setting(True, flag, "Whether MAGEP trains Psi and psi.")
    prediction: Prediction = block(Prediction)
    rescaling: Rescaling = block(Rescaling)
    signs: Signs = block(Signs)
    classification: Classification = block(Classification)
    editing: Editing = block(Editing)

    @property
    def _zoo_source(self) -> Source:
        chosen = self.prediction.digits or ("mnist" if self.mnist else "small")
        return Source.mnist(self.mnist) if chosen == "mnist" else Source.packaged("sklearn")

    @property
    def _on_sines(self) -> dict[str, Editing]:
        return {name: getattr(self, name) for name in ("classification", "editing") if name in self.experiments}

    @model_validator(mode="after")
    def _check_digits(self) -> Self:
        if set(self.experiments) & set(LEVELS):
            self._zoo_source.check_size(HELD_OUT + 100, "the zoos of classifiers")
        for name, own in self._on_sines.items():
            Source.mnist(self.mnist).check_size(own.networks, f"the sine networks of `{name}`")
            if "magep_cosines" in own.models and not own.frequencies:
                raise ValueError(f"magep_cosines needs features. Raise `frequencies`, or drop it from `{name}`.")
        return self

    def check_data(self) -> None:
        if set(self.experiments) & set(LEVELS):
            self._zoo_source.check()
        if self._on_sines:
            Source.mnist(self.mnist).check()

    def _training(self, zoo: list[Run], settings: dict[str, Any], channels: list[int]) -> Run:
        return training(zoo, settings | {"clip": self.clip, "train_psi": self.train_psi}, channels, self.run_options)

    def _prediction(self, experiment: str, architecture: str, model: str, **at: Any) -> Run:
        own, source = self.prediction, self._zoo_source
        shape = {
            "architecture": architecture,
            "activation": "relu" if experiment == "rescaling" else "tanh",
            "width": getattr(own, f"{architecture}_width"),
        }
        zoo = zoo_parts(own.networks, source.folder, self.device, zoo="classifiers", digits=source.name, **shape)
        if model in INVARIANT and not own.retrain_invariant:
            # Their loss and gradient are the same on every copy, so one training answers every level.
            axis, labels = LEVELS[experiment]
            at[axis] = labels[0]
        settings = {"experiment": experiment, "model": model, "head": getattr(own.head, model)} | at
        settings |= own.model_dump(include={"invariants", "epochs", "batch", "rate"})
        return self._training(zoo, settings, getattr(own, f"{model}_channels", []))

    def _with_sines(self, experiment: str, start: str, **at: Any) -> Run:
        own, source = self._on_sines[experiment], Source.mnist(self.mnist)
        fitting = {"zoo": "sines", "digits": source.name, "start": start, "side": own.side, "steps": own.steps}
        zoo = zoo_parts(own.networks, source.folder, self.device, **fitting)
        settings = own.model_dump(exclude={"models", "seeds", "starts", "channels"})
        return self._training(zoo, {"experiment": experiment} | at | settings, own.channels)

    def lay_out(self) -> dict[str, Experiment]:
        def predicting(name: str, architectures: list[str], levels: list[Any]) -> Experiment:
            axes = {"architecture": architectures, "model": self.prediction.models, LEVELS[name][0]: levels}
            return Experiment(axes | {"seed": seed_list(self.seeds)}, partial(self._prediction, name))

        every = {
            "rescaling": predicting("rescaling", self.rescaling.architectures, self.rescaling.scales),
            "signs": predicting("signs", self.signs.architectures, LEVELS["signs"][1]),
        }
        for name, own in self._on_sines.items():
            axes: dict[str, list[Any]] = {"start": own.starts, "model": own.models}
            every[name] = Experiment(
                axes | {"seed": seed_list(own.seeds or self.seeds)}, partial(self._with_sines, name)
            )
        has_hnp = any("hnp" in experiment.axes["model"] for experiment in every.values())
        checks = [name for name in (*CHECKS, *CONTROLS) if has_hnp or not name.startswith("hnp")]
        every["symmetry"] = Experiment({"check": checks}, symmetry_check)
        return {name: every[name] for name in self.experiments}

    def labels(self) -> dict[str, Any]:
        epochs = max(self.prediction.epochs, self.classification.epochs, self.editing.epochs)
        return {f"test_{axis}": levels for axis, levels in LEVELS.values()} | {"epoch": range(epochs + 1)}

    def headlines(self) -> dict[str, list[str]]:
        scores = dict.fromkeys(LEVELS, "tau") | {"classification": "accuracy", "editing": "error"}
        return {name: [score, "change"] for name, score in scores.items()}

    @staticmethod
    def completed(cube: dict[str, Any]) -> dict[str, Any]:
        """A model is tested at every level. `tau` is its score at the level of its cell."""
        for name, (axis, _) in LEVELS.items():
            if name in cube and "tested_tau" in (group := cube[name]):
                tau = group.tested_tau.sel({f"test_{axis}": group[axis]}).drop_vars(f"test_{axis}")
                group["tau"] = tau.transpose(*group.status.dims)
        return cube

    @classmethod
    def describe(cls, record: Record) -> list[dict[str, Any]]:
        (row,) = super().describe(record)
        if row["experiment"] in LEVELS:
            axis, levels = LEVELS[row["experiment"]]
            row["tau"] = record["tested_tau"][levels.index(row[axis])].item()
        return [row]
