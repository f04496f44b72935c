"""What the paper's statements assume, as conditions on a run's settings."""

from collections.abc import Iterable
from dataclasses import replace

from ..config.values import exactly
from ..engines.settings import DEFAULTS, DETERMINISTIC, RunSettings
from ..estimates.needs import Premise, objection

LUCK = 0.05
"""Recoveries count as chance once the noise alone would make this many in each run."""


def _all_of(*premises: Premise) -> Premise:
    return Premise(lambda run: all(each.holds(run) for each in premises), lambda run: objection(premises, [run]))


def _variations(run: RunSettings) -> list[str]:
    return [f"`{key}`" for key in ("loss", "noise", "batch", "shifts") if getattr(run, key) != DEFAULTS[key]]


def _not_pure_quadratic(run: RunSettings) -> str:
    if run.link.pulled_to_opposite and run.recovery != "subspace":
        return "for p = 2 the theorem is about pure h_2; half of these runs can converge to -w*"
    return "for p = 2 the theorem is about pure h_2"


def _is_figure_1(run: RunSettings) -> bool:
    if not run.papers_model:
        return False
    link = [(degree, abs(factor)) for degree, factor in run.link.terms]
    same = (link, run.rate, run.damping, run.width, run.recovery) == ([(4, 1)], 0.1, 0, 1, "directional")
    return same and run.r**2 == run.d and run.rho == (0.5,)


PAPERS_MODEL = Premise(
    lambda run: run.papers_model and run.rate_power is None, "the theorems are about the paper's model"
)
PAPERS_SGD = _all_of(
    PAPERS_MODEL,
    Premise(
        lambda run: not _variations(run),
        lambda run: f"the theorems assume the default of {' and '.join(_variations(run))}",
    ),
)
HERMITE = Premise(lambda run: run.has_theory, "it needs built-in parts under plain SGD, of which theory speaks")
SMALL_STEPS = Premise(lambda run: not run.large_steps, "the rate is so large that SGD's noise rivals its drift")
# The theorems end just short of r = sqrt(d), where the paper's own figures lie.
LOW_RANK = Premise(lambda run: run.r**2 <= run.d or not run.papers_model, "r is above sqrt(d)")
SEVERAL_SHIFTS = Premise(lambda run: run.r > 1, "r = 1 has no symmetry")

_PAPERS_PARTS = Premise(lambda run: run.papers_model, PAPERS_MODEL.otherwise)
DIRECTIONAL = _all_of(
    _PAPERS_PARTS,
    Premise(
        lambda run: not run.drawn_to_mean,
        "a linear term draws the weight to the mean of the directions, so it can stall near 1/sqrt(r)",
    ),
    Premise(
        lambda run: run.link.p >= 3,
        lambda run: f"the link has p = {run.link.p}, and the theorems on a direction need p >= 3",
    ),
    Premise(
        lambda run: not run.link.pulled_to_opposite,
        "p is even and the link is not, so about half of the runs converge to -w* and never recover",
    ),
    Premise(
        lambda run: run.recovery in ("directional", "every_weight"),
        lambda run: f"`recovery` is {run.recovery}, and for p >= 3 the theorems are about a direction",
    ),
)
"""The links of Theorem 3.2, and its notion of recovery."""

QUADRATIC = _all_of(
    _PAPERS_PARTS,
    Premise(lambda run: run.link.quadratic, _not_pure_quadratic),
    Premise(
        lambda run: run.recovery == "subspace",
        lambda run: f"`recovery` is {run.recovery}, and h_2 identifies only the subspace",
    ),
)
"""The link of Theorem 3.7, and its notion of recovery."""


def _theorem_for(run: RunSettings) -> Premise:
    return QUADRATIC if run.papers_model and run.link.p == 2 else DIRECTIONAL


def _with_usual_recovery(run: RunSettings) -> RunSettings:
    return replace(run, recovery="subspace" if run.papers_model and run.link.quadratic else "directional")


HAS_A_THEOREM = Premise(lambda run: _theorem_for(run).holds(run), lambda run: _theorem_for(run).why_not(run))
COVERED_LINK = Premise(
    lambda run: HAS_A_THEOREM.holds(_with_usual_recovery(run)),
    lambda run: HAS_A_THEOREM.why_not(_with_usual_recovery(run)),
)
"""Some theorem covers the link. This is enough for a claim about what happens before recovery."""

HAS_CONTROL = Premise(
    lambda run: run.papers_model and run.width == 1 and run.recovery in ("directional", "subspace"),
    "the control variate is for one weight in the paper's model",
)
NOISY = Premise(lambda run: run.engine not in DETERMINISTIC, "the claim is about SGD, and this engine draws no samples")
FACTOR_NOT_BUILT_IN = Premise(
    lambda run: not (run.leaps and run.procedure == "untied"),
    "the drift of a leap has the untied student's factor r built in",
)
SHARING = Premise(lambda run: run.procedure != "untied", "the claim is about the tied student")
FIGURE_1 = _all_of(
    Premise(
        _is_figure_1, "Figure 1 has h_4, r = sqrt(d), rate 0.1, no damping, one weight, and a direction at rho = 0.5"
    ),
    PAPERS_SGD,
)

THEORY = (HAS_A_THEOREM, PAPERS_SGD, LOW_RANK, SMALL_STEPS)
"""Where theory predicts the power of d."""

THEOREM = (SEVERAL_SHIFTS, PAPERS_SGD, LOW_RANK, SMALL_STEPS)
"""What all of the theorems assume, but for the link."""

EVIDENCE = (NOISY, FACTOR_NOT_BUILT_IN)
"""Whether a count of samples shows more than its engine has built in."""


def is_luck(run: RunSettings, samples: float, rho: float) -> bool:
    """Whether a recovery within so many samples could be chance."""
    return run.recovery not in ("error", "never") and run.lucky_passes(samples, rho) > LUCK


def luck_warning(runs: Iterable[tuple[RunSettings, float]]) -> list[str]:
    """A warning if some of these runs, each with its budget, could recover by chance."""
    lucky = [run for run, budget in runs if run.large_steps and is_luck(run, budget, min(run.rho))]
    if not lucky:
        return []
    sizes, key = ", ".join(map(str, sorted({run.d for run in lucky}))), "step_size" if lucky[0].step_size else "rate"
    least = exactly(min(run.step_size or run.rate for run in lucky))
    return [f"At d = {sizes}, from {key} {least} on, a weight thrown about at random can reach rho by chance. Raise d."]
