"""Makes one part of a zoo, or trains one model on a zoo, in float32."""

from dataclasses import fields
from typing import Any

import numpy as np
import torch
from scipy.ndimage import maximum_filter
from torch import Tensor, nn

from symlab.experiments import Computation, Finished, Record, Run, digits
from symlab.experiments.training import EpochTraining, Schedule, scalar_arrays, seed_torch, stream
from symlab.nn.devices import make_repeatable
from symlab.nn.weight_space import networks
from symlab.nn.weight_space.space import Weights

from . import checks, zoos
from .runs import PART
from .settings import INVARIANT, LEVELS
from .tasks import AccuracyPrediction, Classification, Editing


def _drawn_digits(settings: dict[str, Any], folder: str | None, first: int, count: int) -> digits.Digits:
    """The digits that some of a zoo's sine networks draw."""
    source = digits.load(settings["digits"], folder)
    picks = stream("shuffle").permutation(len(source.labels))[first:][:count]
    return digits.Digits(source.images[picks], source.labels[picks])


def zoo_part(settings: dict[str, Any], folder: str | None, device: str = "cpu") -> dict:
    part, count = settings["part"], settings["count"]
    if settings["zoo"] == "classifiers":
        architecture, activation = settings["architecture"], settings["activation"]
        source, generator = digits.load(settings["digits"], folder), stream(f"{architecture} {activation}", part)
        return zoos.classifiers(source, architecture, activation, settings["width"], count, generator, device)
    shared, chosen = settings["start"] == "shared", _drawn_digits(settings, folder, (part - 1) * PART, count)
    generator = stream("sines", 0 if shared else part)
    return zoos.sine_networks(
        chosen, settings["side"], settings["steps"], generator, shared_start=shared, device=device
    )


def _training(run: Run, zoo: list[Record], saved: Record | None) -> EpochTraining:
    def column(name: str) -> Tensor:
        return torch.tensor(np.concatenate([part[name] for part in zoo])).to(run.device)

    def given(*keys: str) -> dict[str, Any]:
        return {key: settings[key] for key in keys if key in settings}

    def headed(sample: Weights, activation: networks.Activation, outputs: int) -> nn.Module:
        body = networks.features(name, inputs.layout, channels, activation, **given("frequencies", "train_psi"))
        return networks.with_head(body, sample, settings["head"], outputs, **given("dropout"))

    settings = run.settings
    inputs, name, seed = zoos.from_records(zoo).to(run.device), settings["model"], settings["seed"]
    channels = [int(c) for c in settings.get("channels", "").split("-") if c] + [*given("invariants").values()]
    seed_torch("start", seed)
    task: AccuracyPrediction | Classification | Editing
    model: nn.Module
    if settings["experiment"] == "editing":
        images = _drawn_digits(settings, run.needs[0].options["folder"], 0, len(inputs)).images
        dilated = zoos.pixels(maximum_filter(images, (1, 3, 3)), settings["side"]).to(run.device)
        task = Editing(inputs, dilated, seed, zoos.coordinates(settings["side"]).to(run.device))
        model = networks.Editor(name, inputs.layout, channels, **given("frequencies", "train_psi"))
        networks.calibrate(model, task.train[0])
    elif settings["experiment"] == "classification":
        task = Classification(inputs, column("label"), seed)
        model = headed(task.train[0], torch.sin, 10)
    else:
        axis, levels = LEVELS[settings["experiment"]]
        task = AccuracyPrediction(inputs, column("accuracy"), seed, axis, settings[axis], levels)
        # Constants taken from rescaled copies would make an invariant model depend on the scale.
        sample = task.originals[0][0] if name in INVARIANT else task.train[0]
        model = headed(sample, zoos.ACTIVATIONS[settings["activation"]], 1)
    return EpochTraining(model, task, Schedule(**given(*(field.name for field in fields(Schedule)))), seed, saved)


def start(run: Run, inputs: list[Record], saved: Record | None) -> Computation:
    make_repeatable(run.device)
    if run.is_input:
        return Finished(zoo_part(run.settings, run.options["folder"], run.device))
    if run.settings["experiment"] == "symmetry":
        errors = checks.errors(run.settings["check"])
        return Finished(scalar_arrays(largest_error=errors.max(), smallest_error=errors.min()))
    return _training(run, inputs, saved)
