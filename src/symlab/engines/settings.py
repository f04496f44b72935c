"""The values that determine one run."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, MISSING, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from ..config.values import choice, flag, number, swept, whole
from ..model.groups import FAMILIES, TRIVIAL, Family, Group
from ..model.links import Link
from ..model.parts import PROCEDURE_NAMED, Optimiser, Procedure, Signal, StudentModel, TeacherModel, larger, signal
from ..model.theory import chance_of_overlap, chance_of_projection, reference_rate, scrambling_steps, typical_time
from .declarations import Declaration, declare
from .measures import BUILT_IN, Measure, OwnMeasure, parse_measures
from .parsers import parse_group, parse_link, parse_momentum, parse_rates, parse_support

if TYPE_CHECKING:
    from ..model.problem import Problem

PROCEDURES = tuple(PROCEDURE_NAMED)
HIT_NOTIONS = ("every_weight", "coverage", "every_orbit")
"""The ways to end a run that need the first passage of each weight on each direction."""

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

WATCHING = frozenset(
    {"rho", "recovery", "target_error", "lasting", "error_curve", "asymmetry", "keep_overlaps", "measures"}
)
"""The settings that only say what to record and when to stop. The recorder takes them, whatever the engine."""

_WITHIN_PAPERS_MODEL = (
    BASICS
    | WATCHING
    | {"engine", "compiled", "leaps", "width", "shifts", "loss=squared", "noise", "batch", "prediction_error"}
)

MAX_D = 2**22
MAX_TUNED_R = 512
AMBIENT_BLOCK = 64  # inputs drawn at once
WINDOW_SAMPLES = 2048  # `kernels.lanes` solves this many at once


_links, _groups = swept(lambda value: parse_link(value).label), swept(parse_group, str)


@dataclass(frozen=True)
class RunSettings:
    """The settings of one run, already validated, and what follows from them.

    A field that is None stands for what the other settings imply. The fields' order is that of a cube's dimensions.
    """

    d: int = declare(MISSING, swept(whole(2, MAX_D)), "The input dimension. Required.", asked=None)
    r: int = declare(
        MISSING,
        swept(whole(1, MAX_D)),
        "The order of the group: the number of shifts. Give `r` or `delta`.",
        asked=None,
    )
    link: Link = declare(
        MISSING,
        _links,
        "Any link: `{4: 1, 6: 0.5}` or `h4+0.5h6`; `relu`, `abs`, `tanh` or `erf`.",
        asked=None,
        read=parse_link,
    )
    procedure: str = declare(
        MISSING,
        swept(choice(*PROCEDURES), PROCEDURES.index),
        "The students to train.",
        asked=list(PROCEDURES),
        by_value=True,
    )
    seed: int = 0
    _: KW_ONLY
    rate: float = declare(
        0.1,
        parse_rates,
        "eta = rate d^(-rate_power) (log d)^(-damping). `best` [searches](statistics.md#the-best-rate).",
    )
    damping: float = declare(0.0, swept(number(0, 20)), "The paper's A.")
    width: int = declare(1, swept(whole(1, 100_000)), "The number of weights, s.")
    engine: str = "reduced"
    compiled: bool = declare(
        False,
        swept(flag),
        "Run the ambient engine in Numba, on the CPU: the same samples and steps as in torch, faster.",
    )
    leaps: int = declare(
        0, swept(whole(0, 10**12)), "Take about this many approximate steps: 10000 is recommended. 0 is exact SGD."
    )
    shifts: int = declare(0, swept(whole(0, MAX_D)), "Augment each sample with this many random shifts, q. 0 is all r.")
    loss: str = declare(
        "correlation", swept(choice("correlation", "squared")), "`correlation` or `squared`.", by_value=True
    )
    noise: float = declare(0.0, swept(number(0, 1e6)), "The standard deviation of Gaussian noise on the labels.")
    batch: int = declare(1, swept(whole(1, 65_536)), "Samples a step. The step size multiplies their mean gradient.")
    recovery: str = declare(
        "directional",
        swept(choice("auto", "directional", "subspace", "both", *HIT_NOTIONS, "error", "never")),
        "What ends a run: `directional`, `subspace`, `both`, `every_weight` (each has a direction), or "
        "[`coverage`, `every_orbit`, `error` or `never`](general.md#ending-a-run). `auto` is error if there is a "
        "`target_error`, subspace for pure h_2, and directional otherwise.",
        asked="auto",
    )
    group: Family = declare(
        "cyclic",
        _groups,
        f"The teacher's [group](general.md#groups): {', '.join(FAMILIES)}, or your own generators.",
        read=parse_group,
    )
    activation: Link | None = declare(
        None, _links, "The student's, written as a link is. By default it is the link.", read=parse_link
    )
    orbits: int = declare(1, swept(whole(1, 1024)), "The number of independent teacher features, k.")
    support: int = declare(
        0, swept(parse_support), "A feature lies on this many sites, or on a square of this side. 0 or `all` is all."
    )
    imperfection: float = declare(0.0, swept(number(0, 1e6)), "The length of a random vector added to each copy.")
    student_r: int | None = declare(None, swept(whole(1, MAX_D)), "The order of the group that the student assumes.")
    student_group: Family | None = declare(
        None, _groups, "Its family or generators. By default both are the teacher's.", read=parse_group
    )
    weights: str = declare(
        "sphere", swept(choice("sphere", "free")), "`sphere` keeps unit length; `free` is plain SGD.", by_value=True
    )
    readout_rate: float = declare(0.0, swept(number(0, 1e12)), "Train the readout with this multiple of the step size.")
    momentum: float = declare(0.0, swept(parse_momentum), "v <- momentum x v + gradient, and the step follows v.")
    repeats: int = declare(1, swept(whole(1, 10_000)), "Steps on each batch. Counts stay in fresh samples.")
    rate_power: float | None = declare(
        None, swept(number(0, 12)), "By default p/2: see [step sizes](general.md#step-sizes)."
    )
    target_error: float | None = declare(
        None, swept(number(1e-12, 1e300)), "The test error that ends a run. A cube has 0 for none."
    )
    rho: tuple[float, ...] = declare(
        (0.5,),
        swept(number(0, 1, strict=True)),
        "The threshold. A list gives several from each run.",
        asked=0.5,
        read=tuple,
        per_study=True,
    )
    prediction_error: bool = declare(
        False, flag, "Record the tied network's prediction error at each threshold.", per_study=True
    )
    error_curve: bool = declare(False, flag, "Record the test error: `curve_error` and `final_error`.", per_study=True)
    asymmetry: bool = declare(
        False, flag, "Record how far the network is from invariant: `curve_asymmetry`.", per_study=True
    )
    measures: tuple[OwnMeasure, ...] = declare(
        (),
        parse_measures,
        "[Functions of your own](measures.md), as `mine.py:name` or a list. Each is recorded as `curve_<name>`.",
        asked=None,
        read=parse_measures,
        per_study=True,
    )
    keep_overlaps: bool = declare(
        False, flag, "Record each weight against each direction at the end: `final_overlaps`.", per_study=True
    )
    lasting: bool = declare(
        False,
        flag,
        "Count only [passages that last](statistics.md#lasting-passages). A study that chooses a rate always does.",
        per_study=True,
    )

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
                found.append(f"{field.name}={value}" if by_value else field.name)
        return tuple(found)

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
        return StudentModel(group, self.activation or self.link, self.method.shares_weights)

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
        return _WITHIN_PAPERS_MODEL.issuperset(self.departures) and self.link.polynomial

    @property
    def measured(self) -> list[Measure]:
        """All that it records at each point of its curves, beyond the overlaps."""
        built_in = [measure for key, measure in BUILT_IN.items() if getattr(self, key)]
        return built_in + [own.as_measure() for own in self.measures]

    @property
    def reads_network(self) -> bool:
        """Whether anything that it records needs more than the overlaps."""
        return bool(self.measures or self.measures_output)

    @property
    def measures_output(self) -> bool:
        """Whether it records anything of f, in which an augmented network differs from a tied one."""
        return self.error_curve or self.asymmetry or self.recovery == "error"

    @property
    def keeps_its_end(self) -> bool:
        """Whether it records values at its last sample, which a longer run cannot stand in for."""
        return self.error_curve or self.keep_overlaps

    @property
    def spectrum_suffices(self) -> bool:
        """Whether a weight's spectrum, in O(r) numbers, can carry its link and give all that it records."""
        lacking = (self.asymmetry and not self.method.uses_group) or (self.leaps and self.keeps_its_end)
        return self.link.polynomial and not lacking

    @property
    def in_spectrum(self) -> bool:
        """Whether it is one weight in the paper's model, whose spectrum suffices."""
        return self.papers_model and self.width == 1 and self.spectrum_suffices

    @property
    def exact(self) -> bool:
        """Whether the run has exactly the law of SGD."""
        return self.engine != "flow" and not self.leaps

    @property
    def plain(self) -> bool:
        """Whether it is the paper's own SGD, at an r that the reduced engine's tuned kernels can train."""
        return self.r <= MAX_TUNED_R and (BASICS | WATCHING | {"compiled"}).issuperset(self.departures)

    @property
    def shifts_used(self) -> int:
        """How many shifted copies of each input a weight learns from."""
        return (self.shifts or self.student_r or self.r) if self.method.uses_group else 1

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
    def drawn_to_opposite(self) -> bool:
        """Whether a weight may converge to minus a direction, which does not count as recovery."""
        return self.drift_link.pulled_to_opposite and not self.even and self.recovery != "subspace"

    @property
    def may_stall(self) -> bool:
        open_ended = self.recovery in ("never", "error", "coverage", "every_orbit") or self.shifts_used > self.r
        return self.large_steps or self.drawn_to_mean or self.drawn_to_opposite or open_ended

    def default_budget(self, factor: float) -> float:
        """A multiple of the typical count, rounded to two digits so that every platform agrees on it."""
        return float(f"{max(factor * self.typical_samples, 1000):.1e}")


DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(RunSettings)}
DECLARED: dict[str, Declaration] = {
    field.name: field.metadata["declaration"] for field in fields(RunSettings) if field.metadata
}
"""The fields that are also keys of a study. `recovery.grid` has `seeds` and `engine`, which lists the catalogue."""

Settings = RunSettings
