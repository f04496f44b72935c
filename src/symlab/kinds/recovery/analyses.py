"""The analyses that a study can ask for, and what each needs of it. Each has a module in analysis/ and in figures/."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .settings import Study

Need = tuple[str, Callable[["Study"], Any]]


class Analysis(NamedTuple):
    meaning: str
    needs: tuple[Need, ...] = ()


def _values(study: "Study", key: str) -> set:
    return {combination.point[key] for combination in study.combinations}


def _listed(key: str) -> Need:
    return f"a list of `{key}`", lambda study: key in study.axes


def _includes(key: str, *values: Any) -> Need:
    return f"`{key}: [{', '.join(map(str, values))}]`", lambda study: set(values) <= _values(study, key)


def _only(key: str, value: Any) -> Need:
    return f"`{key}: {value}`", lambda study: _values(study, key) == {value}


_CURVES: Need = "`curves: true`", lambda study: study.curves
_ONE_RHO: Need = "a single `rho`", lambda study: not isinstance(study.rho, list)
_SEVERAL_SHIFTS: Need = "r >= 2", lambda study: min(_values(study, "r")) > 1

ANALYSES = {
    "scaling": Analysis("Recovery time against d, the untied/tied ratio, and trajectories."),
    "powers": Analysis("Verdicts on the log-corrected powers of d (Theorems 3.2 and 3.7)."),
    "published": Analysis("Verdicts on the exponents of the paper's Figure 1."),
    "identity": Analysis(
        "Augmented against tied, along the path.",
        (_only("engine", "ambient"), _only("compiled", False), _includes("procedure", "tied", "augmented"), _CURVES),
    ),
    "race": Analysis("The leader against its largest competitor (Figure 2).", (_CURVES, _ONE_RHO, _SEVERAL_SHIFTS)),
    "phases": Analysis(
        "Selection and growth (Figure 3), and SGD against the flow.",
        (_includes("engine", "flow", "reduced"), _CURVES, _ONE_RHO, _SEVERAL_SHIFTS),
    ),
    "quadratic": Analysis("Subspace recovery beside its closed form.", (_only("link", "h2"), _ONE_RHO)),
    "rank": Analysis("A joint fit of the powers of d and r.", (_listed("r"),)),
    "tuned_rate": Analysis(
        "Each procedure at its own best rate, chosen on half of the seeds and measured on the others.",
        (_listed("rate"), _includes("procedure", "tied", "untied"), ("two seeds", lambda s: len(s.axes["seed"]) > 1)),
    ),
    "coverage": Analysis(
        "Orbit coverage at every width up to the study's.", (_only("recovery", "every_weight"), _ONE_RHO)
    ),
    "escape": Analysis("Scaled escape times (Theorem 5.4).", (_ONE_RHO, _SEVERAL_SHIFTS)),
    "selection": Analysis(
        "Whether the starting leader wins, and the size of its competitors.", (_ONE_RHO, _SEVERAL_SHIFTS)
    ),
    "starts": Analysis("The scale of the initial overlap and of its lead (Appendix A).", (_ONE_RHO, _SEVERAL_SHIFTS)),
    "leap_error": Analysis(
        "Leaps against exact SGD from the same starts.",
        (_listed("leaps"), _includes("leaps", 0), ("some leaps", lambda study: any(_values(study, "leaps")))),
    ),
    "local_slope": Analysis("The local slope against d."),
    "high_rank": Analysis(
        "The factor r, and the starting leader, as r grows.", (_listed("r"), _includes("procedure", "tied", "untied"))
    ),
    "partial": Analysis("Samples and computation against q.", (_listed("shifts"), _includes("procedure", "augmented"))),
    "squared": Analysis(
        "The squared loss against the correlation loss.",
        (_includes("loss", "correlation", "squared"), _includes("procedure", "tied", "untied")),
    ),
    "strong": Analysis(
        "The cost of high thresholds, and the prediction error at each.",
        (
            ("a list of `rho`", lambda study: isinstance(study.rho, list)),
            ("`prediction_error: true`", lambda study: study.prediction_error),
            _includes("procedure", "tied"),
        ),
    ),
    "two_notions": Analysis("Subspace and directional recovery from the same runs.", (_only("recovery", "both"),)),
}


def check_needs(study: "Study") -> None:
    for name in study.analyses:
        for wording, met in ANALYSES[name].needs:
            if not met(study):
                raise ValueError(f"the analysis `{name}` needs {wording}. Set that, or take it out of `analyses`.")
