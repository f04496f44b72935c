"""The values that determine one run."""

import math
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ..model.groups import TRIVIAL, Family, Group
from ..model.links import Link
from ..model.parts import Optimiser, Signal, StudentModel, TeacherModel, larger, signal
from ..model.theory import chance_of_overlap, chance_of_projection, reference_rate, scrambling_steps, typical_time

if TYPE_CHECKING:
    from ..model.problem import Problem

PROCEDURES = ("tied", "augmented", "untied")
HIT_NOTIONS = ("every_weight", "coverage", "every_orbit")
"""The ways to end a run that need the first passage of each weight on each direction."""

MODEL_KEYS = (
    *("group", "activation", "orbits", "support", "imperfection", "student_r", "student_group"),
    *("weights", "readout_rate", "momentum", "repeats"),
)
"""At their defaults, these give the paper's model."""

MAX_TUNED_R = 512
AMBIENT_BLOCK = 64  # inputs drawn at once
WINDOW_SAMPLES = 2048  # `kernels.lanes` solves this many at once


@dataclass(frozen=True)
class RunSettings:
    """Already validated. docs/configuration.md gives each field's meaning."""

    d: int
    r: int
    link: Link
    procedure: str
    seed: int = 0
    engine: str = "reduced"
    rate: float = 0.1
    damping: float = 0.0
    width: int = 1
    rho: tuple[float, ...] = (0.5,)
    recovery: str = "directional"
    compiled: bool = False
    leaps: int = 0
    shifts: int = 0  # 0 for all of them
    loss: str = "correlation"
    noise: float = 0.0
    batch: int = 1
    prediction_error: bool = False
    group: Family = "cyclic"
    activation: Link | None = None  # Here and below, None stands for what the other settings imply.
    orbits: int = 1
    support: int = 0  # 0 for every site
    imperfection: float = 0.0
    student_r: int | None = None
    student_group: Family | None = None
    weights: str = "sphere"
    readout_rate: float = 0.0
    momentum: float = 0.0
    repeats: int = 1
    rate_power: float | None = None
    target_error: float | None = None
    error_curve: bool = False
    asymmetry: bool = False
    keep_overlaps: bool = False
    lasting: bool = False

    @property
    def teacher(self) -> TeacherModel:
        return TeacherModel(Group.of(self.group, self.r), self.link, self.orbits, self.support, self.imperfection)

    @property
    def student(self) -> StudentModel:
        order = 1 if self.procedure == "untied" else self.student_r or self.r
        group = Group.of(self.student_group or self.group, order) if order > 1 else TRIVIAL
        return StudentModel(group, self.activation or self.link, self.procedure == "tied")

    @property
    def optimiser(self) -> Optimiser:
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

    @property
    def even(self) -> bool:
        """Whether an overlap counts by its size."""
        return self.link.even or bool(self.activation and self.activation.even)

    @property
    def frame(self) -> tuple[Group, int]:
        """The group whose action a reduction must keep, and the sites to keep it on."""
        teacher, student = self.teacher.group, self.student.group
        if student.order == 1 and not self.asymmetry:
            return TRIVIAL, 1
        return larger(teacher, student), max(teacher.sites, student.sites)

    @property
    def moving_vectors(self) -> int:
        return self.width * (2 if self.momentum else 1)

    @property
    def block_samples(self) -> int:
        """The samples between two compressions. More of them widen each step, and fewer compress more often."""
        return self.batch * math.ceil((6 + self.moving_vectors) / self.batch)

    def problem(self) -> "Problem":
        from ..model.problem import Problem  # It loads Numba, which planning does without.

        return Problem.draw(self.d, self.r, self.seed, self.width, self.teacher)

    @property
    def papers_model(self) -> bool:
        return _model_of(self) == _PAPERS_MODEL and self.link.polynomial

    @property
    def measures_output(self) -> bool:
        """Whether it records anything of f, in which an augmented network differs from a tied one."""
        return self.error_curve or self.asymmetry or self.recovery == "error"

    @property
    def keeps_its_end(self) -> bool:
        """Whether it records values at its last sample, which a longer run cannot stand in for."""
        return self.error_curve or self.keep_overlaps

    @property
    def in_spectrum(self) -> bool:
        """Whether one weight's spectrum, in O(r) numbers, gives all that it records."""
        lacking = (self.asymmetry and self.procedure == "untied") or (self.leaps and self.keeps_its_end)
        return self.papers_model and self.width == 1 and not lacking

    @property
    def exact(self) -> bool:
        """Whether the run has exactly the law of SGD."""
        return self.engine != "flow" and not self.leaps

    @property
    def plain(self) -> bool:
        """Whether the reduced engine's tuned kernels can train it."""
        varied = self.leaps or self.shifts or self.noise or self.prediction_error
        return not varied and (self.loss, self.batch) == ("correlation", 1) and self.r <= MAX_TUNED_R

    @property
    def shifts_used(self) -> int:
        """How many shifted copies of each input a weight learns from."""
        return 1 if self.procedure == "untied" else self.shifts or self.student_r or self.r

    @property
    def default_rate_power(self) -> float:
        one_polynomial = self.activation is None and self.link.polynomial
        return max(self.drift_link.p, 1 if one_polynomial else 2) / 2

    @property
    def power_of_d(self) -> float:
        return self.default_rate_power if self.rate_power is None else self.rate_power

    @property
    def eta(self) -> float:
        return reference_rate(self.d, 2 * self.power_of_d, self.rate, self.damping)

    @property
    def samples_per_time(self) -> float:
        """The samples that one unit of the population flow's time stands for."""
        return self.batch * (self.r / self.shifts_used) * math.sqrt(self.orbits) / self.eta

    def flow_samples(self, rho: float, start: float | None = None) -> float:
        """Roughly what the drift needs to reach rho from a leading overlap, by default a typical one."""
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
        if self.engine == "flow":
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
        return self.drift_link.p == 1 and self.directions > 1 and self.recovery != "subspace"

    @property
    def may_stall(self) -> bool:
        turned = self.drift_link.pulled_to_opposite and not self.even and self.recovery != "subspace"
        open_ended = self.recovery in ("never", "error", "coverage", "every_orbit") or self.shifts_used > self.r
        return self.large_steps or self.drawn_to_mean or turned or open_ended

    def default_budget(self, factor: float) -> float:
        """A multiple of the typical count, rounded to two digits so that every platform agrees on it."""
        return float(f"{max(factor * self.typical_samples, 1000):.1e}")


DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(RunSettings)}
_model_of = attrgetter(*MODEL_KEYS)
_PAPERS_MODEL = tuple(DEFAULTS[key] for key in MODEL_KEYS)
