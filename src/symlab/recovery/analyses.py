"""The analyses that a study can ask for: what each estimates and draws, and what it needs of the study."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ..lazy import lazily
from .design import Design
from .premises import HAS_CONTROL, PAPERS_MODEL

if TYPE_CHECKING:
    from ..estimates.drawing import Drawing
    from ..estimates.findings import Findings
    from ..store.cubes import Cube
    from . import analysis, figures
else:
    analysis, figures = lazily(__package__, "analysis", "figures")

Need = tuple[str, Callable[[Design], Any]]


class Analysis(NamedTuple):
    """Its functions are named inside lambdas, so that reading a config imports none of them."""

    meaning: str
    estimator: Callable[[], Callable[["analysis.runs.Runs"], "Findings"]]
    drawers: Callable[[], list[Callable[[Design, "Cube"], Iterator["Drawing"]]]] = list
    needs: tuple[Need, ...] = ()


def _values(study: Design, key: str) -> set:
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
_PAPERS: Need = (
    "the paper's model, whose theory it draws",
    lambda study: all(PAPERS_MODEL.holds(each.as_asked) for each in study.combinations),
)
_BOTH = _includes("procedure", "tied", "untied")
_RIGHT_GROUP: Need = (
    "one `r`, among the `student_r`",
    lambda s: "r" not in s.axes and len(_values(s, "r")) == 1 and _values(s, "r") <= _values(s, "student_r"),
)
_ERRORS = (
    _BOTH,
    _CURVES,
    _only("recovery", "never"),
    ("`error_curve: true`", lambda study: study.error_curve),
    ("two seeds", lambda study: len(study.axes["seed"]) > 1),
)

ANALYSES = {
    "scaling": Analysis(
        "Recovery time against d, the untied/tied ratio, and trajectories.",
        lambda: analysis.scaling.analyse,
        lambda: [figures.scaling.draw, figures.trajectories.draw],
    ),
    "learning": Analysis(
        "Test error and asymmetry against samples. A study that records either has it without asking.",
        lambda: analysis.learning.analyse,
        lambda: [figures.learning.draw],
        (("`error_curve: true` or `asymmetry: true`", lambda study: study.error_curve or study.asymmetry),),
    ),
    "best_rate": Analysis(
        "The rates that a search chose, and the separation at them. A study with `rate: best` has it without asking.",
        lambda: analysis.best_rate.analyse,
        lambda: [figures.rates.searches],
        (("`rate: best`", lambda study: study.searches),),
    ),
    "control_variate": Analysis(
        "Geometric means and their power of d, [sharpened by the flow](statistics.md#the-control-variate).",
        lambda: analysis.control.analyse,
        lambda: [figures.sizes.controlled],
        (
            (
                "one weight in the paper's model",
                lambda study: all(HAS_CONTROL.holds(each.as_asked) for each in study.combinations),
            ),
        ),
    ),
    "powers": Analysis("Verdicts on the powers of d (Theorems 3.2 and 3.7).", lambda: analysis.powers.against_theory),
    "published": Analysis(
        "Verdicts on the exponents of the paper's Figure 1.", lambda: analysis.powers.against_figure_1
    ),
    "identity": Analysis(
        "Augmented against tied, along the path.",
        lambda: analysis.identity.analyse,
        lambda: [figures.dynamics.identity],
        (_only("engine", "ambient"), _only("compiled", False), _includes("procedure", "tied", "augmented"), _CURVES),
    ),
    "race": Analysis(
        "The leader against its largest competitor (Figure 2).",
        lambda: analysis.selection.race,
        lambda: [figures.dynamics.race],
        (_PAPERS, _CURVES, _ONE_RHO, _SEVERAL_SHIFTS),
    ),
    "phases": Analysis(
        "Selection and growth (Figure 3), and SGD against the flow.",
        lambda: analysis.phases.analyse,
        lambda: [figures.dynamics.phases, figures.dynamics.against_flow],
        (_PAPERS, _includes("engine", "flow", "reduced"), _CURVES, _ONE_RHO, _SEVERAL_SHIFTS),
    ),
    "quadratic": Analysis(
        "Subspace recovery beside its closed form.",
        lambda: analysis.quadratic.analyse,
        lambda: [figures.sizes.quadratic],
        (_PAPERS, _only("link", "h2"), _ONE_RHO),
    ),
    "rank": Analysis(
        "A joint fit of the powers of d and r.",
        lambda: analysis.rank.analyse,
        lambda: [figures.sizes.rank],
        (_listed("r"),),
    ),
    "tuned_rate": Analysis(
        "Each procedure at its own best rate, chosen on half of the seeds and measured on the others.",
        lambda: analysis.tuned_rate.analyse,
        lambda: [figures.rates.draw],
        (_listed("rate"), _includes("procedure", "tied", "untied"), ("two seeds", lambda s: len(s.axes["seed"]) > 1)),
    ),
    "coverage": Analysis(
        "Orbit coverage at every width up to the study's.",
        lambda: analysis.coverage.analyse,
        lambda: [figures.coverage.draw],
        (_only("recovery", "every_weight"), _ONE_RHO),
    ),
    "escape": Analysis(
        "Scaled escape times (Theorem 5.4).",
        lambda: analysis.escape.analyse,
        lambda: [figures.sizes.escape],
        (_PAPERS, _ONE_RHO, _SEVERAL_SHIFTS),
    ),
    "selection": Analysis(
        "Whether the starting leader wins, and the size of its competitors.",
        lambda: analysis.selection.analyse,
        lambda: [figures.selection.draw],
        (_PAPERS, _ONE_RHO, _SEVERAL_SHIFTS),
    ),
    "starts": Analysis(
        "The scale of the initial overlap and of its lead (Appendix A).",
        lambda: analysis.selection.starts,
        lambda: [figures.selection.starts],
        (_PAPERS, _ONE_RHO, _SEVERAL_SHIFTS),
    ),
    "leap_error": Analysis(
        "Leaps against exact SGD from the same starts.",
        lambda: analysis.leap_error.analyse,
        lambda: [figures.leaps.error],
        (_listed("leaps"), _includes("leaps", 0), ("some leaps", lambda study: any(_values(study, "leaps")))),
    ),
    "local_slope": Analysis(
        "The local slope against d.",
        lambda: analysis.local_slope.analyse,
        lambda: [figures.leaps.local_slope, figures.sizes.compensated],
    ),
    "high_rank": Analysis(
        "The factor r, and the starting leader, as r grows.",
        lambda: analysis.open_questions.high_rank,
        lambda: [figures.open_questions.high_rank],
        (_PAPERS, _listed("r"), _includes("procedure", "tied", "untied")),
    ),
    "partial": Analysis(
        "Samples and computation against q.",
        lambda: analysis.open_questions.partial,
        lambda: [figures.open_questions.partial],
        (_PAPERS, _listed("shifts"), _includes("procedure", "augmented")),
    ),
    "squared": Analysis(
        "The squared loss against the correlation loss.",
        lambda: analysis.open_questions.squared,
        lambda: [figures.open_questions.squared],
        (_PAPERS, _includes("loss", "correlation", "squared"), _includes("procedure", "tied", "untied")),
    ),
    "strong": Analysis(
        "The cost of high thresholds, and the prediction error at each.",
        lambda: analysis.open_questions.strong,
        lambda: [figures.open_questions.strong],
        (
            _PAPERS,
            ("a list of `rho`", lambda study: isinstance(study.rho, list)),
            ("`prediction_error: true`", lambda study: study.prediction_error),
            _includes("procedure", "tied"),
        ),
    ),
    "two_notions": Analysis(
        "Subspace and directional recovery from the same runs.",
        lambda: analysis.open_questions.two_notions,
        lambda: [figures.open_questions.two_notions],
        (_PAPERS, _only("recovery", "both")),
    ),
    "groups": Analysis(
        "The gain of tying against the group's order, and against its number of distinct directions.",
        lambda: analysis.gains.groups,
        lambda: [figures.beyond.groups],
        (_BOTH,),
    ),
    "factor": Analysis(
        "Whether the gain of tying is r in every setting.",
        lambda: analysis.gains.factor,
        lambda: [figures.beyond.factor],
        (_BOTH,),
    ),
    "wrong_symmetry": Analysis(
        "Test error under the wrong group, and the imperfection at which tying stops paying.",
        lambda: analysis.errors.wrong_symmetry,
        lambda: [figures.beyond.wrong_symmetry],
        (*_ERRORS, _listed("imperfection"), _includes("imperfection", 0), _listed("student_r"), _RIGHT_GROUP),
    ),
    "invariance": Analysis(
        "Learning curves at the best rates, and whether the untied student becomes invariant.",
        lambda: analysis.errors.invariance,
        lambda: [figures.beyond.invariance],
        (*_ERRORS, ("`asymmetry: true`", lambda study: study.asymmetry)),
    ),
}

GROUPS = ("", "fit", "rate_search", *ANALYSES)
"""The groups that a cube can have."""


def check_needs(study: Design) -> None:
    for name in study.analyses:
        for wording, met in ANALYSES[name].needs:
            if not met(study):
                raise ValueError(f"the analysis `{name}` needs {wording}. Set that, or take it out of `analyses`.")


def _chosen(study: Design) -> list[str]:
    """The analyses that a study names, and those that its settings call for."""
    own_curves, implied = {"wrong_symmetry", "invariance"} & set(study.analyses), []
    if (study.error_curve or study.asymmetry) and not own_curves:
        implied.append("learning")
    if study.searches:
        implied.append("best_rate")
    return list(dict.fromkeys(study.analyses + implied))


def analyse(study: Design, cube: "Cube") -> "Findings":
    runs = analysis.runs.Runs.of(study.as_collected(cube[""].attrs), cube[""])
    return sum((ANALYSES[name].estimator()(runs) for name in _chosen(study)), analysis.scaling.fitted(runs))


def drawers(study: Design) -> list[Callable[..., Any]]:
    return [drawer for name in _chosen(study) for drawer in ANALYSES[name].drawers()]


def draw(study: Design, cube: "Cube") -> Iterator["Drawing"]:
    study = study.as_collected(cube[""].attrs)
    for name in _chosen(study):
        if name == "scaling" or name in cube:
            for drawer in ANALYSES[name].drawers():
                yield from drawer(study, cube)
