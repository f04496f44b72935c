"""The values that determine one run."""

import math
from dataclasses import dataclass

from ..model.links import Link
from ..model.theory import chance_of_overlap, reference_rate, scrambling_steps, typical_time

PROCEDURES = ("tied", "augmented", "untied")

MAX_TUNED_R = 512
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
        return 1 if self.procedure == "untied" else self.shifts or self.r

    @property
    def eta(self) -> float:
        return reference_rate(self.d, self.link.p, self.rate, self.damping)

    @property
    def samples_per_time(self) -> float:
        """The samples that one unit of the population flow's time stands for."""
        return self.batch * (self.r / self.shifts_used) / self.eta

    def flow_samples(self, rho: float, start: float | None = None) -> float:
        """Roughly what the drift needs to reach rho from a leading overlap, by default a typical one."""
        return typical_time(self.d, self.r, self.link, rho, self.recovery == "subspace", start) * self.samples_per_time

    @property
    def typical_samples(self) -> float:
        return self.flow_samples(max(self.rho))

    @property
    def scrambling_samples(self) -> float:
        """The samples in which the noise alone turns a weight into an unrelated one."""
        if self.engine == "flow":
            return math.inf
        share = self.shifts_used / self.r / self.batch
        return self.batch * scrambling_steps(self.d, self.link, self.eta, share, self.noise)

    @property
    def window_feedback(self) -> float:
        """Roughly how much a weight's movement within one window of samples changes that window's own steps."""
        growth = WINDOW_SAMPLES / self.scrambling_samples
        # The squared loss also pulls along the weight, steadily.
        radial = WINDOW_SAMPLES * self.link.phi_slope(1.0) / self.samples_per_time if self.loss == "squared" else 0
        return growth + radial + math.sqrt(growth * (self.r + 1) * self.link.terms[-1][0] / self.d)

    @property
    def stepwise_samples(self) -> int:
        """Those before the first window. A run that ends sooner pauses too often to gain from windows."""
        return WINDOW_SAMPLES * (32 if self.plain else 4)

    @property
    def large_steps(self) -> bool:
        """Whether the noise is faster than the drift."""
        return self.scrambling_samples < self.typical_samples or self.scrambling_samples == self.batch

    def lucky_passes(self, samples: float, rho: float) -> float:
        """Roughly how often the noise alone carries a weight past rho in so many samples."""
        directions = self.width * self.r * (1 + self.link.even)
        return chance_of_overlap(self.d, directions, rho) * samples / self.scrambling_samples

    @property
    def drawn_to_mean(self) -> bool:
        """A linear term pulls a weight towards the mean of the r directions, where each overlap is r^(-1/2)."""
        return self.link.p == 1 and self.r > 1 and self.recovery != "subspace"

    @property
    def may_stall(self) -> bool:
        return self.large_steps or self.drawn_to_mean or (self.link.pulled_to_opposite and self.recovery != "subspace")

    def default_budget(self, factor: float) -> float:
        """A multiple of the typical count, rounded to two digits so that every platform agrees on it."""
        return float(f"{max(factor * self.typical_samples, 1000):.1e}")
