"""The values that determine one run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..formulas import Formula
from ..freezing import Frozen
from ..model.groups import TRIVIAL, Group
from ..model.links import Link
from ..model.parts import (
    PROCEDURE_NAMED,
    Optimiser,
    Part,
    Procedure,
    Signal,
    StudentModel,
    TeacherModel,
    larger,
    signal,
)
from ..model.theory import chance_of_overlap, chance_of_projection, reference_rate, scrambling_steps, typical_time
from ..model.traps import OrbitMean, orbit_mean
from .arrays import Rows
from .declarations import Declaration
from .keys import Keys
from .measures import BUILT_IN, STANDARD_ERRORS, Measure
from .optimisers import NamedOptimiser
from .written import bound_formula

if TYPE_CHECKING:
    from ..model.problem import Problem

BASICS = frozenset(
    {
        "d",
        "r",
        "link",
        "seed",
        "rate",
        "damping",
        "rate_power",
        "procedure=tied",
        "procedure=augmented",
        "procedure=untied",
    }
)
"""What the paper's own runs vary."""

FURTHER_CURVES = frozenset({"train_error", "asymmetric_share", "gram", "self_overlap", "ridge", "curve_every"})
WATCHING = FURTHER_CURVES | frozenset(
    {"rho", "recovery", "target_error", "lasting", "error_curve", "asymmetry", "keep_overlaps", "measures"}
)
"""The settings that only say what to record and when to stop. The recorder takes them, whatever the engine."""

_WITHIN_PAPERS_MODEL = (
    BASICS
    | WATCHING
    | {"engine", "compiled", "leaps", "width", "shifts", "loss=squared", "noise", "batch", "prediction_error"}
)

FORMULAS = frozenset({"link=formula", "activation=formula", "loss=formula", "loss=logistic"})
IN_PYTHON = frozenset({"link=code", "activation=code", "loss=code", "optimiser=code", "head"})
NAMED_OPTIMISERS = frozenset({"optimiser=adam", "optimiser=muon", "optimiser=sign"})
STARTS = frozenset({"features=orthonormal", "features=formula", "features=array"}) | frozenset(
    {"start_scale", "start_overlap", "readout_start"}
)
"""The settings that act through `RunSettings.problem` alone."""

OPEN_MODEL = (FORMULAS | IN_PYTHON | NAMED_OPTIMISERS | STARTS) | frozenset(
    {"step_size", "schedule", "weight_decay", "bias", "strengths", "teacher_scale", "output_scale", "covariance"}
    | {"data", "student_support"}
)
"""All that goes beyond built-in parts under plain SGD on standard normal inputs, spelt as in `departures`."""

_WITHIN_THEORY = frozenset({"step_size", "features=orthonormal"})
DETERMINISTIC = ("flow", "ode")
"""The engines that draw no samples."""

MAX_TUNED_R = 512
AMBIENT_BLOCK = 64  # inputs drawn at once
WINDOW_SAMPLES = 2048  # `kernels.lanes` solves this many at once


def _sort_of(value: Any) -> str | None:
    """How a value departs, if engines take it by its sort."""
    sorts = {Formula: "formula", Frozen: "code", Rows: "array"}
    return value.name if isinstance(value, NamedOptimiser) else sorts.get(type(value))


def _degree(function: Part, variable: str) -> float:
    if isinstance(function, Link) and function.polynomial:
        return function.terms[-1][0]
    return function.degree(variable) if isinstance(function, Formula) else math.inf


def _is_even(function: Part) -> bool:
    """Whether it is even. Code and a link of several features count as even, since either sign may serve them."""
    if isinstance(function, Link):
        return function.even
    if isinstance(function, Frozen) or not function.variables <= {"z", "u", "n"}:
        return True
    x = np.linspace(0.1, 4, 14)
    return bool(np.allclose(function(z=x, u=x, n=1), function(z=-x, u=-x, n=1)))


@dataclass(frozen=True)
class RunSettings(Keys):
    """The settings of one run, already validated, and what follows from them."""

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        """The settings from their stored or their parsed forms. Other keys are ignored."""
        own = {key: value for key, value in values.items() if key in DEFAULTS and value is not None}
        return cls(**own | {key: DECLARED[key].read(value) for key, value in own.items() if key in DECLARED})

    @cached_property
    def departures(self) -> tuple[str, ...]:
        """The settings that are away from their defaults, as engines list them: "noise", or "loss=squared"."""
        found = []
        for field in fields(self):
            if (value := getattr(self, field.name)) != field.default:
                by_value = field.metadata and field.metadata["declaration"].by_value
                sort = _sort_of(value) if by_value or field.name in ("link", "activation") else None
                found.append(f"{field.name}={sort or value}" if by_value or sort else field.name)
        return tuple(found)

    @cached_property
    def is_open(self) -> bool:
        """Whether its path rests on anything in OPEN_MODEL."""
        return not OPEN_MODEL.isdisjoint(self.departures)

    @cached_property
    def has_theory(self) -> bool:
        """Whether theory gives it a typical time. Without one, no forecast, warning or diagnosis may assume any."""
        if not self.is_open:
            return True
        return _WITHIN_THEORY.issuperset(OPEN_MODEL.intersection(self.departures)) and bool(self.signal.equivalent)

    @property
    def built_in_parts(self) -> bool:
        """Whether the link and the activation are both a `Link`, and no head takes the activation's place."""
        return isinstance(self.link, Link) and isinstance(self.student.activation, Link) and not self.head

    @property
    def joint_link(self) -> bool:
        """Whether the link is a formula in z1 ... zk, and so is not summed over the features."""
        return isinstance(self.link, Formula) and "z" not in self.link.variables

    @property
    def p(self) -> int:
        """The lowest Hermite degree that a built-in link and activation share, or 0 for other parts."""
        return (self.signal.equivalent or self.link).p if self.built_in_parts else 0

    @property
    def teacher_factor(self) -> float:
        """The factor before the teacher's sum."""
        return self.teacher_factor_of(self.r if self.joint_link else self.directions)

    def teacher_factor_of(self, terms: int) -> float:
        """That factor, for a sum of so many terms. A link in Python shows their number only when it is called."""
        return terms**-0.5 if self.teacher_scale is None else self.teacher_scale

    @property
    def output_factor(self) -> float:
        """The factor before the student's sum."""
        return self.output_scale or self.neurons**-0.5

    @property
    def feature_strengths(self) -> np.ndarray:
        """The factor on each feature's link, (k,)."""
        return np.ones(self.orbits) if self.strengths is None else self.strengths(i=np.arange(1, self.orbits + 1))

    @property
    def variances(self) -> np.ndarray:
        """The input's variance in each channel of the teacher's sites, (D,)."""
        channels = np.arange(1, self.d // self.teacher.group.sites + 1)
        return np.ones(len(channels)) if self.covariance is None else self.covariance(j=channels)

    @property
    def deviations(self) -> np.ndarray:
        """The input's standard deviation in each coordinate, (d,)."""
        return np.tile(np.sqrt(self.variances), self.teacher.group.sites)

    @property
    def start_overlaps(self) -> np.ndarray:
        """The overlap of each weight with each feature at a warm start, (s, k). It is NaN where it stays random."""
        assert self.start_overlap is not None
        j, i = np.indices((self.width, self.orbits))
        given = "i" in self.start_overlap.variables or j % self.orbits == i
        return np.where(given, self.start_overlap(i=i + 1, j=j + 1), np.nan)

    @property
    def training_rows(self) -> int:
        """The size n of its data set, without the rows that are held out."""
        return self.data.training_rows if isinstance(self.data, Rows) else self.data

    @property
    def gives_inputs(self) -> bool:
        """Whether its inputs are the user's own, so that their law is unknown."""
        return isinstance(self.data, Rows)

    @cached_property
    def polynomial_degree(self) -> int | None:
        """The larger degree of a link and an activation that are polynomials in one pre-activation, or None."""
        degree = max(_degree(self.link, "z"), _degree(self.student.activation, "u"))
        return int(degree) if degree <= 24 and not self.joint_link else None

    @property
    def error_is_exact(self) -> bool:
        """Whether its test error has a closed form."""
        closed = self.polynomial_degree is not None or (self.built_in_parts and not self.bias)
        return closed and not self.head and not self.gives_inputs

    @property
    def test_samples(self) -> int:
        """How many samples estimate a test error that has no closed form. A wide network takes fewer."""
        return min(max(2**21 // (self.directions + self.neurons), 2**12), 2**14)

    @property
    def loss_formula(self) -> Formula | None:
        """The loss as a formula in y and f, unless it is code."""
        words = {"correlation": "-y*f", "squared": "(y - f)^2/2", "logistic": "softplus(-y*f)"}
        return None if isinstance(self.loss, Frozen) else bound_formula(words.get(self.loss, self.loss))

    @property
    def _step_over_eta(self) -> float:
        student = self.student
        return math.sqrt(self.width * student.symmetry.order / self.r) * (1 if student.tied else self.shifts_used)

    @property
    def actual_step_size(self) -> float:
        """The factor on the loss's gradient, as a mean over a batch and its augmented copies, without the schedule."""
        return self.step_size or self._step_over_eta * self.eta

    def schedule_at(self, steps: Any) -> np.ndarray:
        """The schedule's factor at some steps. They count from 0, and each repeat of a batch is one."""
        return np.ones(np.shape(steps)) if self.schedule is None else self.schedule(t=steps)

    @property
    def method(self) -> Procedure:
        """The procedure that the field `procedure` names."""
        return PROCEDURE_NAMED[self.procedure]

    @property
    def teacher(self) -> TeacherModel:
        return TeacherModel(Group.of(self.group, self.r), self.link, self.orbits, self.support, self.imperfection)

    @property
    def student(self) -> StudentModel:
        order = (self.student_r or self.r) if self.method.uses_group else 1
        group = Group.of(self.student_group or self.group, order) if order > 1 else TRIVIAL
        activation = self.activation or self.link
        if isinstance(activation, Formula):
            activation = activation.renamed("z", "u")
        return StudentModel(group, activation, self.method.shares_weights)

    @property
    def update_rule(self) -> Optimiser:
        return Optimiser(self.weights == "sphere", self.readout_rate, self.momentum, self.repeats)

    @property
    def signal(self) -> Signal:
        even_only = self.teacher.cancels_odd_terms or self.student.group.negates
        return signal(self.link, self.activation or self.link, even_only)

    @property
    def drift_link(self) -> Link:
        """The link that forecasts assume. With nothing in common, repeated samples pull much as h_2 does."""
        return self.link if self.papers_model else self.signal.equivalent or Link.of(2)

    @property
    def directions(self) -> int:
        return self.orbits * self.r

    @cached_property
    def even(self) -> bool:
        """Whether an overlap counts by its size."""
        return _is_even(self.link) or _is_even(self.student.activation) or bool(self.head)

    @property
    def frame(self) -> tuple[Group, int]:
        """The group whose action a reduction must keep, and the sites to keep it on."""
        teacher, student = self.teacher.group, self.student.group
        if student.order == 1 and not self.asymmetry:
            return TRIVIAL, 1
        return larger(teacher, student), max(teacher.sites, student.sites)

    @property
    def sites_apart(self) -> int:
        """The sites that a group or a local student tells apart."""
        return max(self.frame[1], self.teacher.group.sites if self.student_support else 1)

    @property
    def moving_vectors(self) -> int:
        return self.width * (2 if self.momentum else 1)

    @property
    def block_samples(self) -> int:
        """The samples between two compressions. More of them widen each step, and fewer compress more often."""
        return self.batch * math.ceil((6 + self.moving_vectors) / self.batch)

    def problem(self) -> "Problem":
        from .problems import problem_of  # It loads Numba, which planning does without.

        return problem_of(self)

    @property
    def papers_model(self) -> bool:
        return _WITHIN_PAPERS_MODEL.issuperset(self.departures) and self.link.polynomial

    @property
    def measured(self) -> list[Measure]:
        """All that it records at each point of its curves, beyond the overlaps."""
        built_in = [measure for key, measure in BUILT_IN.items() if getattr(self, key)]
        if not self.error_is_exact:
            built_in += [measure for key, measure in STANDARD_ERRORS.items() if getattr(self, key)]
        return built_in + [own.as_measure() for own in self.measures]

    @property
    def reads_network(self) -> bool:
        """Whether anything that it records needs more than the overlaps."""
        return bool(self.measures or self.measures_output or self.gram or self.self_overlap)

    @property
    def measures_output(self) -> bool:
        """Whether it records anything of f, in which an augmented network differs from a tied one."""
        return bool(self.error_curve or self.asymmetry or self.train_error or self.ridge or self.recovery == "error")

    @property
    def keeps_its_end(self) -> bool:
        """Whether it records values at its last sample, which a longer run cannot stand in for."""
        return self.error_curve or self.keep_overlaps or self.closes_its_curves

    @property
    def closes_its_curves(self) -> bool:
        """Whether its curves get a last point where the budget ends, on their grid or off it."""
        return self.is_open or not FURTHER_CURVES.isdisjoint(self.departures)

    @property
    def spectrum_suffices(self) -> bool:
        """Whether a weight's spectrum, in O(r) numbers, can carry its link and give all that it records."""
        lacking = (self.asymmetry and not self.method.uses_group) or (self.leaps and self.keeps_its_end)
        return self.built_in_parts and self.link.polynomial and not lacking

    @property
    def in_spectrum(self) -> bool:
        """Whether it is one weight in the paper's model, whose spectrum suffices."""
        return self.papers_model and self.width == 1 and self.spectrum_suffices

    @property
    def exact(self) -> bool:
        """Whether the run has exactly the law of SGD."""
        return self.engine not in DETERMINISTIC and not self.leaps

    @property
    def plain(self) -> bool:
        """Whether it is the paper's own SGD, at an r that the reduced engine's tuned kernels can train."""
        return self.r <= MAX_TUNED_R and (BASICS | WATCHING | {"compiled", "step_size"}).issuperset(self.departures)

    @property
    def shifts_used(self) -> int:
        """How many shifted copies of each input a weight learns from."""
        return (self.shifts or self.student_r or self.r) if self.method.uses_group else 1

    @property
    def default_rate_power(self) -> float:
        one_polynomial = self.activation is None and self.built_in_parts and self.link.polynomial
        return max(self.drift_link.p, 1 if one_polynomial else 2) / 2

    @property
    def power_of_d(self) -> float:
        return self.default_rate_power if self.rate_power is None else self.rate_power

    @property
    def eta(self) -> float:
        if self.step_size:
            return self.step_size / self._step_over_eta
        return reference_rate(self.d, 2 * self.power_of_d, self.rate, self.damping)

    @property
    def samples_per_time(self) -> float:
        """The samples that one unit of the population flow's time stands for."""
        return self.batch * (self.r / self.shifts_used) * math.sqrt(self.orbits) / self.eta

    def flow_samples(self, rho: float, start: float | None = None) -> float:
        """Roughly what the drift needs to reach rho from a leading overlap, by default a typical one."""
        if not self.has_theory:
            return math.inf
        time = typical_time(self.d, self.directions, self.drift_link, rho, self.recovery == "subspace", start)
        if not self.papers_model:
            # Copies beyond the teacher's add no pull. A repeated sample adds one of second order in the step.
            time *= max(self.shifts_used / self.r, 1) * (1 - self.momentum)
            time /= 1 if self.signal.equivalent else min(self.eta * self.d, 1) / 4
        return time * self.samples_per_time

    @property
    def typical_samples(self) -> float:
        return self.flow_samples(max(self.rho))

    @property
    def scrambling_samples(self) -> float:
        """The samples in which the noise alone turns a weight into an unrelated one."""
        if self.engine == "flow" or not self.has_theory:
            return math.inf
        share, eta = self.shifts_used / self.r / self.batch, self.eta * self.repeats / (1 - self.momentum)
        return self.batch * scrambling_steps(self.d, self.link, eta, share, self.noise, self.activation)

    @property
    def window_feedback(self) -> float:
        """Roughly how much a weight's movement within one window of samples changes that window's own steps."""
        growth = WINDOW_SAMPLES / self.scrambling_samples
        # The squared loss also pulls along the weight, steadily.
        radial = WINDOW_SAMPLES * self.link.phi_slope(1.0) / self.samples_per_time if self.loss == "squared" else 0
        return growth + radial + math.sqrt(growth * (self.r + 1) * self.link.terms[-1][0] / self.d)

    @property
    def stepwise_samples(self) -> int:
        """The samples before the first window. A run that ends sooner pauses too often to gain from windows."""
        return WINDOW_SAMPLES * (32 if self.plain else 4)

    @property
    def large_steps(self) -> bool:
        """Whether the noise is faster than the drift."""
        return self.scrambling_samples < self.typical_samples or self.scrambling_samples == self.batch

    @property
    def rivalling_rate(self) -> float:
        """Roughly the rate at which the noise would catch up with the drift. This run must have small steps."""
        fresh = self.rate * self.scrambling_samples / self.typical_samples
        # The pull of a repeated sample grows as fast as the noise does, until eta d nears 1.
        return max(fresh, self.rate / (4 * self.eta * self.d) * (self.repeats > 1))

    def lucky_passes(self, samples: float, rho: float) -> float:
        """Roughly how often the noise alone carries a weight past rho in so many samples."""
        if self.recovery == "subspace":
            chance = min(self.width * chance_of_projection(self.d, self.directions, rho), 1)
        else:
            chance = chance_of_overlap(self.d, self.width * self.directions * (1 + self.even), rho)
        return chance * samples / self.scrambling_samples

    @property
    def drawn_to_mean(self) -> bool:
        """A linear term pulls a weight towards the mean of the r directions, where each overlap is r^(-1/2)."""
        return self.has_theory and self.drift_link.p == 1 and self.directions > 1 and self.recovery != "subspace"

    @property
    def orbit_mean(self) -> OrbitMean | None:
        """The mean of a feature's copies, if the feature is drawn at random on all sites."""
        at_random = not self.support and self.features in (DEFAULTS["features"], "orthonormal")
        return orbit_mean(self.teacher.group) if at_random else None

    @property
    def trap(self) -> float | None:
        """The overlap at the mean of the orbit, if that is a local maximum of the correlation."""
        mean = self.orbit_mean
        return mean.overlap if self.has_theory and mean and mean.instability(self.drift_link) < 1 else None

    @property
    def neurons(self) -> int:
        """The units that its student's output sums. A tied weight has one for each element of its group."""
        return self.width * self.student.symmetry.order

    @property
    def drawn_to_opposite(self) -> bool:
        """Whether a weight may converge to minus a direction, which does not count as recovery."""
        return self.has_theory and self.drift_link.pulled_to_opposite and not self.even and self.recovery != "subspace"

    @property
    def may_stall(self) -> bool:
        open_ended = self.recovery in ("never", "error", "coverage", "every_orbit") or self.shifts_used > self.r
        return self.large_steps or self.drawn_to_mean or self.drawn_to_opposite or open_ended or not self.has_theory

    def default_budget(self, factor: float) -> float:
        """A multiple of the typical count, rounded to two digits so that every platform agrees on it."""
        return float(f"{max(factor * self.typical_samples, 1000):.1e}")


DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(RunSettings)}
DECLARED: dict[str, Declaration] = {
    field.name: field.metadata["declaration"] for field in fields(RunSettings) if field.metadata
}
"""The fields that are also keys of a study. `recovery.grid` has `seeds` and `engine`, which lists the catalogue."""

Settings = RunSettings
