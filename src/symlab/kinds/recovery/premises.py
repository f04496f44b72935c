"""What the paper's statements assume, as checks on a run's values. Each gives its objection, or None."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...config.values import exactly
from ...engines.settings import DEFAULTS, RunSettings

Premise = Callable[[RunSettings], str | None]

LUCK = 0.05
"""Recoveries count as chance once the noise alone would make this many in each run."""


def papers_model(run: RunSettings) -> str | None:
    return None if run.papers_model and run.rate_power is None else "the theorems are about the paper's model"


def papers_sgd(run: RunSettings) -> str | None:
    changed = [f"`{key}`" for key in ("loss", "noise", "batch", "shifts") if getattr(run, key) != DEFAULTS[key]]
    return papers_model(run) or (f"the theorems assume the default of {' and '.join(changed)}" if changed else None)


def small_steps(run: RunSettings) -> str | None:
    return "the rate is so large that SGD's noise rivals its drift" if run.large_steps else None


def low_rank(run: RunSettings) -> str | None:
    """The theorems end just short of r = sqrt(d), where the paper's own figures lie."""
    return "r is above sqrt(d)" if run.r**2 > run.d and run.papers_model else None


def several_shifts(run: RunSettings) -> str | None:
    return "r = 1 has no symmetry" if run.r == 1 else None


def directional(run: RunSettings) -> str | None:
    """The links of Theorem 3.2, and its notion of recovery."""
    if not run.papers_model:
        return papers_model(run)
    if run.drawn_to_mean:
        return "a linear term draws the weight to the mean of the directions, so it can stall near 1/sqrt(r)"
    if run.link.p < 3:
        return f"the link has p = {run.link.p}, and the theorems on a direction need p >= 3"
    if run.link.pulled_to_opposite:
        return "p is even and the link is not, so about half of the runs converge to -w* and never recover"
    if run.recovery not in ("directional", "every_weight"):
        return f"`recovery` is {run.recovery}, and for p >= 3 the theorems are about a direction"
    return None


def quadratic(run: RunSettings) -> str | None:
    """The link of Theorem 3.7, and its notion of recovery."""
    if not run.papers_model:
        return papers_model(run)
    if not run.link.quadratic:
        opposite = "; half of these runs can converge to -w*" * (
            run.link.pulled_to_opposite and run.recovery != "subspace"
        )
        return f"for p = 2 the theorem is about pure h_2{opposite}"
    return None if run.recovery == "subspace" else f"`recovery` is {run.recovery}, and h_2 identifies only the subspace"


def has_a_theorem(run: RunSettings) -> str | None:
    return (quadratic if run.link.p == 2 else directional)(run)


def covered_link(run: RunSettings) -> str | None:
    """For what happens before any recovery."""
    return has_a_theorem(replace(run, recovery="subspace" if run.link.quadratic else "directional"))


def has_control(run: RunSettings) -> str | None:
    """The paper's flow, from the same start, must be a control for its time."""
    alone = run.papers_model and run.width == 1 and run.recovery in ("directional", "subspace")
    return None if alone else "the control variate is for one weight in the paper's model"


def noisy(run: RunSettings) -> str | None:
    return "the claim is about SGD, and the flow has no noise" if run.engine == "flow" else None


def factor_not_built_in(run: RunSettings) -> str | None:
    built_in = run.leaps and run.procedure == "untied"
    return "the drift of a leap has the untied student's factor r built in" if built_in else None


def sharing(run: RunSettings) -> str | None:
    return "the claim is about the tied student" if run.procedure == "untied" else None


def figure_1(run: RunSettings) -> str | None:
    link = [(degree, abs(factor)) for degree, factor in run.link.terms]
    same = (link, run.rate, run.damping, run.width, run.recovery) == ([(4, 1)], 0.1, 0, 1, "directional")
    if same and run.r**2 == run.d and run.rho == (0.5,):
        return papers_sgd(run)
    return "Figure 1 has h_4, r = sqrt(d), rate 0.1, no damping, one weight, and a direction at rho = 0.5"


THEORY = (has_a_theorem, papers_sgd, low_rank, small_steps)
"""Where theory predicts the power of d."""

THEOREM = (several_shifts, papers_sgd, low_rank, small_steps)
"""What all of the theorems assume, but for the link."""

EVIDENCE = (noisy, factor_not_built_in)
"""Whether a count of samples shows more than its engine has built in."""


def objection(premises: Iterable[Premise], runs: list[RunSettings]) -> str | None:
    """The first that any of the runs meets."""
    return next(filter(None, (premise(run) for premise in premises for run in runs)), None)


def is_luck(run: RunSettings, samples: float, rho: float) -> bool:
    """Whether a recovery within so many samples could be chance."""
    return run.recovery not in ("error", "never") and run.lucky_passes(samples, rho) > LUCK


def luck_warning(runs: Iterable[tuple[RunSettings, float]]) -> list[str]:
    """From runs with their budgets."""
    lucky = [run for run, budget in runs if run.large_steps and is_luck(run, budget, min(run.rho))]
    if not lucky:
        return []
    sizes, rate = ", ".join(map(str, sorted({run.d for run in lucky}))), exactly(min(run.rate for run in lucky))
    return [f"At d = {sizes}, from rate {rate} on, a weight thrown about at random can reach rho by chance. Raise d."]
