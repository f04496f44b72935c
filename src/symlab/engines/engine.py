"""What an engine declares about itself. The catalogue lists the engines."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from . import costs
from .dynamics import Dynamics
from .limits import without_weights
from .settings import WATCHING, RunSettings

if TYPE_CHECKING:
    from ..model.problem import Problem


class Placement(NamedTuple):
    """What only the engines in torch take."""

    device: str
    inputs: np.ndarray | None


Refusal = Callable[[RunSettings], str | None]

BESIDE_THE_PATH = WATCHING | {"engine", "compiled"}


@dataclass(frozen=True)
class Engine:
    """A way to train a run. Every setting that it does not declare is at its default in the runs that it gets."""

    name: str  # the setting `engine`. Engines that share a name give the same law, and share a version
    called: str  # in a refusal
    version: int  # part of each run's identity. Raise it whenever its numbers, or what is recorded of them, change
    module: str  # the one that `build` imports
    build: Callable[[RunSettings, "Problem", Placement], Dynamics]
    seconds_per_sample: Callable[[RunSettings], float]
    megabytes: Callable[[RunSettings], float]
    follows: frozenset[str]  # the settings that shape its path, spelt as in `RunSettings.departures`
    unaffected_by: frozenset[str] = BESIDE_THE_PATH  # those that rightly leave its law as it is
    suits: Callable[[RunSettings], bool] = lambda _: True  # a condition on values. Where it fails, the next is tried
    limits: tuple[Refusal, ...] = ()  # conditions on values. Where one fails, the run is refused
    goes_first: Callable[[RunSettings], bool] = lambda _: False  # before those that are listed before it
    kernel: str = ""  # names one that follows the path of others of its version, but rounds or draws differently
    abreast: int = 1  # how many runs a job should have, so that the engine can train some of them side by side
    has_weights: bool = False
    comes_to_rest: bool = False  # its cost does not grow with the samples that it stands for

    @property
    def takes_device(self) -> bool:
        return self.module == "in_torch.engine"

    def lacks(self, run: RunSettings) -> list[str]:
        """The run's settings that it has not declared."""
        unknown = (each for each in run.departures if each not in self.follows and each not in self.unaffected_by)
        return [each.partition("=")[0] for each in unknown]

    def refusal(self, run: RunSettings) -> str | None:
        """Why it cannot train a run, with the remedy."""
        checks = self.limits if self.has_weights else (without_weights, *self.limits)
        return next(filter(None, (check(run) for check in checks)), None)

    def worst_seconds(self, run: RunSettings, budget: float) -> float:
        """If the run spends its budget."""
        samples = min(budget, 50 * run.typical_samples) if self.comes_to_rest else budget
        return costs.overhead(run, samples) + samples * self.seconds_per_sample(run)

    def seconds(self, run: RunSettings, budget: float) -> float:
        # The mean lies above the median, and the last of many weights further still.
        spread = 1.3 * (1 + math.log(run.width) if run.recovery == "every_weight" else 1)
        return self.worst_seconds(run, budget if run.may_stall else min(spread * run.typical_samples, budget))
