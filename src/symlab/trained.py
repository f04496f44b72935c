"""The trained models of a study made of experiments, as PyTorch modules."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from torch import nn

from .config.values import exactly
from .errors import SymlabError
from .experiments import Experiment, ExperimentStudy
from .experiments.users import UserStudy
from .freezing import freeze
from .kinds import kind_named
from .kinds.computation import Trained
from .nn.devices import torch_as_in_a_job
from .pipeline.definitions import parse_stored
from .queries import group_of, open_groups
from .store.runs import Run, RunStore
from .store.shards import read_shard
from .upkeep.verification import on_cpu, recompute


def _run_at(experiment: Experiment, labels: dict[str, Any]) -> Run:
    axes = experiment.axes
    at = {name: values[0] for name, values in axes.items() if len(values) == 1} | labels
    wrong = [name for name in axes | at if name not in axes or at.get(name) not in axes[name]]
    if not wrong and (run := experiment.run_at(**at)):
        return run
    choices = "; ".join(f"{name} from {', '.join(map(exactly, values))}" for name, values in axes.items())
    cause = f"look at {' and '.join(wrong)}" if wrong else "the study leaves that cell out"
    raise SymlabError(f"{labels} names no single run: {cause}. Choose {choices}.")


def load_model(
    name: str,
    group: str,
    results: str | PathLike[str] = "results",
    *,
    retrain: bool = False,
    experiment: Any = None,
    **labels: Any,
) -> nn.Module:
    """The model behind one cell of a cube's group, on the CPU and in evaluation mode.

    `labels` name the cell, as in model="magep", seed=0. A dimension with one label may be left out. A model that is
    not stored is an error, unless `retrain` allows training it again, in memory. Building a model runs its study's
    code, so for a study of your own, `experiment` names that code as the config does.
    """
    if experiment is not None:
        freeze(experiment)
    cube = open_groups(name, results, with_analysis=False)
    group_of(name, cube, group)
    study = parse_stored(cube[""].attrs["settings"])
    if not isinstance(study, ExperimentStudy) or group not in study.groups:
        raise SymlabError(f"The group '{group}' of {name} is not an experiment, so has no models.")
    if isinstance(study, UserStudy) and not study.experiment.is_trusted:
        raise SymlabError(
            f"The models of {name} are built by `{study.experiment.name}`, and stored code is never run. Give its file "
            f'as it was in the last `symlab run`: experiment="mine.py:{study.experiment.name}".'
        )
    run, store = _run_at(study.groups[group], labels), RunStore(Path(results))
    run = replace(on_cpu(run), overshoot=1)
    saved = store.furthest(run)
    if saved is None and run.budget and (shard := store.find(run)):  # It finished within its steps.
        saved = read_shard(shard.path)
    absent = SymlabError(
        f"No model is stored for {run.label}. `retrain=True` trains it here, in about {run.cost.seconds:.0f} s."
    )
    if saved is None and not retrain and (run.budget or "epochs" in run.settings):
        raise absent
    with torch_as_in_a_job():
        inputs = [read_shard(shard.path) if (shard := store.find(need)) else recompute(need) for need in run.needs]
        training = kind_named(run.kind).compute.start(run, inputs, saved)
        if not isinstance(training, Trained):
            raise SymlabError(f"{run.label} trains no PyTorch module. Its results are all in the cube.")
        if not training.done and not retrain:
            raise absent
        while not training.done:
            training.advance()
        return training.trained_model()
