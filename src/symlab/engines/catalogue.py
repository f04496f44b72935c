"""Every engine: which runs it takes, what it refuses, what it costs, and how to build it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..lazy import lazily
from . import costs
from .dynamics import Dynamics
from .settings import MAX_TUNED_R, RunSettings

if TYPE_CHECKING:
    from ..model import reduction
    from ..model.problem import Problem
    from . import ambient, compiled, flow, reduced, reduced_general, time_lanes
else:
    (reduction,) = lazily("symlab.model", "reduction")
    ambient, compiled, flow, reduced, reduced_general, time_lanes = lazily(
        __package__, "ambient", "compiled", "flow", "reduced", "reduced_general", "time_lanes"
    )

MAX_AMBIENT_VALUES = 10**8
MAX_MEGABYTES = 16_000
MIN_LEAPS = 10


class Placement(NamedTuple):
    """What only the engine in torch takes."""

    device: str
    inputs: np.ndarray | None


Refusal = Callable[[RunSettings], str | None]


@dataclass(frozen=True)
class Engine:
    name: str  # the setting `engine`. Engines that share a name give the same law, and share a version
    version: int  # part of each run's identity. Raise it whenever its numbers, or what is recorded of them, change
    module: str  # the one that `build` imports
    build: Callable[[RunSettings, "Problem", Placement], Dynamics]
    seconds_per_sample: Callable[[RunSettings], float]
    megabytes: Callable[[RunSettings], float]
    refusals: tuple[Refusal, ...]
    takes: Callable[[RunSettings], bool] = lambda _: True  # among the engines of its name, the first that does is used
    kernel: str = ""  # names one that follows the path of others of its version, but rounds differently
    has_weights: bool = False
    comes_to_rest: bool = False  # its cost does not grow with the samples that it stands for

    def refusal(self, run: RunSettings) -> str | None:
        """Why it cannot train a run, with the remedy."""
        return next(filter(None, (check(run) for check in self.refusals)), None)

    def worst_seconds(self, run: RunSettings, budget: float) -> float:
        """If the run spends its budget."""
        samples = min(budget, 50 * run.typical_samples) if self.comes_to_rest else budget
        return costs.overhead(run, samples) + samples * self.seconds_per_sample(run)

    def seconds(self, run: RunSettings, budget: float) -> float:
        # The mean lies above the median, and the last of many weights further still.
        spread = 1.3 * (1 + math.log(run.width) if run.recovery == "every_weight" else 1)
        return self.worst_seconds(run, budget if run.may_stall else min(spread * run.typical_samples, budget))


def _chains_own(run: RunSettings) -> str | None:
    key = f"leaps = {run.leaps}" if run.leaps else "prediction_error = true" if run.prediction_error else None
    return key and f"{key}: the {run.engine} engine does not have it. Use engine: reduced."


def _tied_error(run: RunSettings) -> str | None:
    if not run.prediction_error:
        return None
    return "prediction_error = true: it is for one weight in the paper's model. Use error_curve: true."


def _other_drift(run: RunSettings) -> str | None:
    assumed = {"loss": "correlation", "weights": "sphere", "momentum": 0, "repeats": 1}
    if run.exact or not (others := [key for key, value in assumed.items() if getattr(run, key) != value]):
        return None
    return (
        f"{others[0]} = {getattr(run, others[0])}: {'a leap' if run.leaps else 'the flow'} follows the drift of plain "
        "SGD on the sphere under the correlation loss. Use engine: reduced with leaps: 0, or engine: ambient."
    )


def _too_wide(run: RunSettings) -> str | None:
    if costs.reduction_megabytes(run) <= MAX_MEGABYTES:
        return None
    return (
        f"d = {run.d}, r = {run.r}, width = {run.width}, batch = {run.batch}: a run would need about "
        f"{costs.reduction_megabytes(run) / 1000:.0f} GB, and the limit is {MAX_MEGABYTES // 1000}. Lower one of them."
    )


def _unfit_leaps(run: RunSettings) -> str | None:
    if 0 < run.leaps < MIN_LEAPS:
        return f"leaps = {run.leaps} is too few to follow a run. Choose {MIN_LEAPS} or more, or 0 for exact SGD."
    if run.leaps and run.batch > 1:
        return f"batch = {run.batch}: a leap stands for single samples. Use engine: reduced with leaps: 0."
    return None


def _too_large(run: RunSettings) -> str | None:
    if run.d * max(run.width, run.batch) * max(run.directions, run.shifts_used, 64) <= MAX_AMBIENT_VALUES:
        return None
    return (
        f"d = {run.d}, r = {run.r}: the ambient engine's limit on d x max(width, batch) x max(r, 64) is "
        f"{MAX_AMBIENT_VALUES:.0e}. Use engine: reduced."
    )


def _too_fast(run: RunSettings) -> str | None:
    if run.typical_samples >= 0.01:
        return None
    return f"rate = {run.rate:g}: the flow would be over within one sample. Choose a smaller rate."


def _windows_pay(run: RunSettings) -> bool:
    """Past the limit, more rounds and replayed blocks eat the gain. Float32 cannot square the tiniest steps."""
    limit = 0.01 if run.plain else 0.04
    return run.exact and run.batch == 1 and run.r <= MAX_TUNED_R and 1e-13 < run.window_feedback < limit


AMBIENT = Engine(
    name="ambient",
    version=1,
    module="ambient",
    build=lambda run, problem, at: ambient.AmbientSGD(run, problem, device=at.device, inputs=at.inputs),
    seconds_per_sample=costs.ambient,
    megabytes=lambda run: (
        450 + 8e-6 * run.d * (max(run.directions, run.shifts_used) * (8 + run.width) + 200 * run.width)
    ),
    refusals=(_chains_own, _too_large),
    has_weights=True,
)
COMPILED_AMBIENT = replace(
    AMBIENT,
    takes=lambda run: run.compiled,
    module="compiled",
    build=lambda run, problem, _: compiled.CompiledSGD(run, problem),
    seconds_per_sample=costs.compiled_ambient,
)
FLOW = Engine(
    name="flow",
    version=1,
    takes=lambda run: run.in_spectrum,
    module="flow",
    build=lambda run, problem, _: flow.PopulationFlow(run, problem.geometry()),
    seconds_per_sample=lambda run: 0.1 * run.width / run.typical_samples,
    megabytes=lambda run: 300 + 8e-5 * run.d,
    refusals=(_chains_own, _other_drift, _too_fast),
    comes_to_rest=True,
)
BLOCK_FLOW = replace(
    FLOW,
    takes=lambda _: True,
    build=lambda run, problem, _: flow.PopulationFlow(run, reduction.Reduction.of(problem, *run.frame)),
    megabytes=costs.reduction_megabytes,
    refusals=(*FLOW.refusals, _too_wide),
)
BLOCKS = Engine(
    name="reduced",
    version=1,
    module="compiled",
    build=COMPILED_AMBIENT.build,
    seconds_per_sample=costs.blocks,
    megabytes=costs.reduction_megabytes,
    refusals=(_unfit_leaps, _other_drift, _tied_error, _too_wide),
)
GENERAL_CHAIN = Engine(
    name="reduced",
    version=1,
    takes=lambda run: run.in_spectrum,
    module="reduced_general",
    build=lambda run, problem, _: reduced_general.GeneralChain(run, problem.geometry()),
    seconds_per_sample=costs.general_chain,
    megabytes=lambda run: 300 + 8e-6 * (10 * run.d + 2 * min(run.r, MAX_TUNED_R) ** 2 + 400 * run.r),
    refusals=(_unfit_leaps, _other_drift),
)
TUNED_CHAIN = replace(
    GENERAL_CHAIN,
    takes=lambda run: run.in_spectrum and run.plain,
    build=lambda run, problem, _: reduced.ReducedChain(run, problem.geometry()),
    seconds_per_sample=costs.tuned_chain,
)
TIME_LANES = replace(
    GENERAL_CHAIN,
    takes=lambda run: run.in_spectrum and _windows_pay(run),
    module="time_lanes",
    build=lambda run, problem, _: time_lanes.TimeLanes(run, problem.geometry()),
    seconds_per_sample=costs.time_lanes,
    kernel="time lanes",
)

ENGINES = (COMPILED_AMBIENT, AMBIENT, FLOW, BLOCK_FLOW, TIME_LANES, TUNED_CHAIN, GENERAL_CHAIN, BLOCKS)
ENGINE_VERSIONS = {engine.name: engine.version for engine in ENGINES}


def engine_for(run: RunSettings) -> Engine:
    return next(engine for engine in ENGINES if engine.name == run.engine and engine.takes(run))
