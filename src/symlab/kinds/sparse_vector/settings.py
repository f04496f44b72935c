"""A sparse-vector study, and its experiments."""

from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from ...config import values
from ...config.sections import setting
from ...config.values import among, listed, number, seed_list, whole
from ...store.runs import Run
from ..digits import Source, mnist_files
from ..experiments import Experiment, ExperimentStudy, some_of
from . import published
from .runs import data_set, equivariance_check, scoring
from .sampling import CORRUPTIONS, COVARIANCES, DIGIT_NOISE, SCHEMES, check_scheme

EXPERIMENTS = ("equivariance", "synthetic", "digits")
UNTRAINED, LEARNED = ("sos1", "sos2", "ones"), ("mlp", "svh_diag", "svh")
GROUPS = ("orthogonal", "lorentz", "symplectic")
SPLITS = ("train", "validation", "test")

_samples, _rate, _epochs = whole(2, 10**6), number(1e-9, 10), whole(1, 10_000)


class Study(ExperimentStudy):
    experiments: list[str] = some_of(EXPERIMENTS)
    estimators: list[str] = some_of((*UNTRAINED, *LEARNED), "Which to compare.")
    seeds: Any = setting(1, values.seeds, "Trials. Each draws a covariance, data and a start.")
    untrained_seeds: Any = setting(10, values.seeds, "Trials of the untrained estimators, beside `seeds`.")
    mlp_rate: float = setting(1e-3, _rate, "Adam's first step size for `mlp`.")
    svh_diag_rate: float = setting(5e-4, _rate, "The same for `svh_diag`.")
    svh_rate: float = setting(3e-4, _rate, "The same for `svh`.")
    decay: float = setting(0.999, number(0.1, 1), "The factor by which step sizes fall each epoch.")

    schemes: list[str] = some_of(SCHEMES, "How `synthetic` draws the planted vector.")
    covariances: list[str] = some_of(COVARIANCES, "Of its noise vectors.")
    n: int = setting(100, whole(3, 1000), "The length of its vectors.")
    d: int = setting(5, whole(2, 100), "The dimension of its subspaces.")
    sparsity: float = setting(0.25, number(0.001, 1), "The share of large entries.")
    train: int = setting(5000, _samples, "Its training samples.")
    validation: int = setting(500, _samples, "Its validation samples.")
    test: int = setting(500, _samples, "Its test samples.")
    batch: int = setting(100, whole(1, 1000), "Samples in a step.")
    epochs: int = setting(100, _epochs, "The most epochs. The best model is kept.")
    patience: int = setting(20, whole(0, 10_000), "It stops after more epochs than this without a better validation.")

    mnist: dict[str, Any] | None = setting(
        None, mnist_files, "A folder of MNIST files, in place of the extra's digits."
    )
    corruptions: list[str] = some_of(CORRUPTIONS, "How `digits` spans a subspace around an image.")
    sides: list[int] = setting([14, 28], listed(among(*DIGIT_NOISE)), "The sides of its images.")
    svh_sides: list[int] = setting(
        [14], listed(among(*DIGIT_NOISE)), "Where `svh` runs too. At 28 it has 79 million parameters."
    )
    digit_d: int = setting(20, whole(2, 100), "The dimension of its subspaces.")
    digit_train: int = setting(900, _samples, "Its training images.")
    digit_validation: int = setting(100, _samples, "Its validation images.")
    digit_test: int = setting(100, _samples, "Its test images.")
    digit_batch: int = setting(10, whole(1, 1000), "Images in a step.")
    digit_epochs: int = setting(30, _epochs, "Its epochs. The last model is kept.")

    @model_validator(mode="after")
    def _check_problem(self) -> Self:
        if "synthetic" in self.experiments:
            if self.d >= self.n:
                raise ValueError(f"d = {self.d} must be less than n = {self.n}.")
            for scheme in self.schemes:
                check_scheme(scheme, self.n, self.sparsity)
        if "digits" in self.experiments:
            needed = self.digit_train + self.digit_validation + self.digit_test
            Source.mnist(self.mnist).check_size(needed, "digit_train, digit_validation and digit_test")
        return self

    @property
    def at_published_size(self) -> bool:
        return all(getattr(self, key) == value for key, value in published.SIZE.items())

    def check_data(self) -> None:
        if "digits" in self.experiments:
            Source.mnist(self.mnist).check()

    @cached_property
    def _trained_seeds(self) -> set[int]:
        return set(seed_list(self.seeds))

    def _run(self, estimator: str, problem: dict[str, Any], sets: list[Run], schedule: dict[str, int]) -> Run | None:
        """`sets` follows SPLITS."""
        settings = problem | {"estimator": estimator}
        if estimator in UNTRAINED:
            return scoring(settings, sets[-1:])
        settings |= schedule | {"rate": getattr(self, f"{estimator}_rate"), "decay": self.decay}
        return scoring(settings, sets) if problem["seed"] in self._trained_seeds else None

    def _synthetic(self, estimator: str, **at: Any) -> Run | None:
        problem = {"experiment": "synthetic", "n": self.n, "d": self.d, "sparsity": self.sparsity} | at
        sets = [data_set(**problem, split=split, samples=getattr(self, split), first=0) for split in SPLITS]
        return self._run(estimator, problem, sets, {key: getattr(self, key) for key in ("batch", "epochs", "patience")})

    def _digits(self, estimator: str, **at: Any) -> Run | None:
        if estimator == "svh" and at["side"] not in self.svh_sides:
            if self.estimators == ["svh"] and not set(self.sides) & set(self.svh_sides):
                raise ValueError("svh runs only at `svh_sides`, which has none of `sides`. Add one to it.")
            return None
        source = Source.mnist(self.mnist)
        problem = {"experiment": "digits", "digits": source.name, "n": at["side"] ** 2, "d": self.digit_d} | at
        # Test images come first in a seed's shuffle, so that they stay the same when the training set grows.
        firsts = {"train": self.digit_test + self.digit_validation, "validation": self.digit_test, "test": 0}
        sets = [
            data_set(
                source.folder, **problem, split=split, samples=getattr(self, f"digit_{split}"), first=firsts[split]
            )
            for split in SPLITS
        ]
        return self._run(estimator, problem, sets, {"batch": self.digit_batch, "epochs": self.digit_epochs})

    @cached_property
    def groups(self) -> dict[str, Experiment]:
        untrained = seed_list(self.untrained_seeds) if set(self.estimators) & set(UNTRAINED) else []
        trials: dict[str, list[Any]] = {
            "estimator": self.estimators,
            "seed": sorted({*self._trained_seeds, *untrained}),
        }
        every = {
            "equivariance": Experiment({"group": list(GROUPS), "order": [1, 2, 3, 4]}, equivariance_check),
            "synthetic": Experiment({"scheme": self.schemes, "covariance": self.covariances} | trials, self._synthetic),
            "digits": Experiment({"side": self.sides, "corruption": self.corruptions, **trials}, self._digits),
        }
        return {name: every[name] for name in self.experiments}
