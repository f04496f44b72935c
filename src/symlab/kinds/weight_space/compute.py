"""Makes one part of a zoo, or trains one model on a zoo, in float32."""

from dataclasses import fields
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...nn.weight_space import networks
from ...store.runs import Run
from ...store.shards import Record
from .. import digits
from ..computation import Computation, Finished
from ..training import EpochTraining, Schedule, scalar_arrays, seed_torch, stream, use_one_thread
from . import checks, zoos
from .runs import PART
from .settings import INVARIANT, LEVELS
from .tasks import AccuracyPrediction, Classification


def zoo_part(settings: dict[str, Any], folder: str | None) -> dict:
    source, part, count = digits.load(settings["digits"], folder), settings["part"], settings["count"]
    if settings["zoo"] == "classifiers":
        architecture, activation = settings["architecture"], settings["activation"]
        generator = stream(f"{architecture} {activation}", part)
        return zoos.classifiers(source, architecture, activation, settings["width"], count, generator)
    picks = stream("shuffle").permutation(len(source.labels))[(part - 1) * PART :][:count]
    shared, chosen = settings["start"] == "shared", digits.Digits(source.images[picks], source.labels[picks])
    generator = stream("sines", 0 if shared else part)
    return zoos.sine_networks(chosen, settings["side"], settings["steps"], generator, shared_start=shared)


def _training(settings: dict[str, Any], zoo: list[Record], saved: Record | None) -> EpochTraining:
    def column(name: str) -> Tensor:
        return torch.tensor(np.concatenate([part[name] for part in zoo]))

    inputs, name, seed = zoos.from_records(zoo), settings["model"], settings["seed"]
    task: AccuracyPrediction | Classification
    activation: networks.Activation
    if settings["experiment"] == "classification":
        task, activation, outputs = Classification(inputs, column("label"), seed), torch.sin, 10
        sample = task.train[0]
    else:
        axis, levels = LEVELS[settings["experiment"]]
        task = AccuracyPrediction(inputs, column("accuracy"), seed, axis, settings[axis], levels)
        activation, outputs = zoos.ACTIVATIONS[settings["activation"]], 1
        # Constants taken from rescaled copies would make an invariant model depend on the scale.
        sample = task.originals[0][0] if name in INVARIANT else task.train[0]

    def given(*keys: str) -> dict[str, Any]:
        return {key: settings[key] for key in keys if key in settings}

    channels = [int(c) for c in settings.get("channels", "").split("-") if c] + [*given("invariants").values()]
    seed_torch("start", seed)
    body = networks.features(name, inputs.layout, channels, activation, **given("frequencies", "train_psi"))
    model = networks.with_head(body, sample, settings["head"], outputs, **given("dropout"))
    return EpochTraining(model, task, Schedule(**given(*(field.name for field in fields(Schedule)))), seed, saved)


def start(run: Run, inputs: list[Record], saved: Record | None) -> Computation:
    use_one_thread()
    if run.is_input:
        return Finished(zoo_part(run.settings, run.options["folder"]))
    if run.settings["experiment"] == "symmetry":
        errors = checks.errors(run.settings["check"])
        return Finished(scalar_arrays(largest_error=errors.max(), smallest_error=errors.min()))
    return _training(run.settings, inputs, saved)
