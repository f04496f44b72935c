"""Each setting of a run, declared once: its default, its parser and its meaning."""

from dataclasses import KW_ONLY, MISSING, dataclass
from typing import Any

from ..config.values import choice, flag, number, swept
from ..formulas import Formula
from ..freezing import Frozen, freeze
from ..model.groups import FAMILIES, Family
from ..model.parts import (
    PROCEDURE_NAMED,
    Part,
)
from .arrays import parse_data, parse_features, read_arrays
from .declarations import declare
from .measures import OwnMeasure, parse_measures
from .optimisers import SGD, NamedOptimiser, below_one, parse_optimiser
from .parsers import parse_function, parse_group, parse_rates, parse_support, read_function
from .written import bound_formula, count, part, read_part, real, several

PROCEDURES = tuple(PROCEDURE_NAMED)
HIT_NOTIONS = ("every_weight", "coverage", "every_orbit")
"""The ways to end a run that need the first passage of each weight on each direction."""

_LOSSES = ("correlation", "squared", "logistic")
SCHEDULES = {"cosine": "(1 + cos(pi*t/T))/2", "linear": "1 - t/T"}

MAX_D = 2**22


_functions, _groups = several(parse_function), swept(parse_group, str)


def _by_index(meaning: str, *variables: str) -> Any:
    """Declare a setting that has a value for each feature, weight or channel."""
    return declare(None, several(part()), meaning, read=bound_formula, variables=variables)


@dataclass(frozen=True)
class Keys:
    """The fields of `RunSettings`.

    A field that is None stands for what the other settings imply. The fields' order is that of a cube's dimensions.
    """

    d: int = declare(MISSING, several(count(2, MAX_D)), "The input dimension. Required.", asked=None)
    r: int = declare(
        MISSING,
        several(count(1, MAX_D)),
        "The order of the group: the number of shifts. Without it or `delta`, it is 1.",
        asked=None,
    )
    link: Part = declare(
        MISSING,
        _functions,
        "A Hermite polynomial, as `{4: 1, 6: 0.5}` or a sum such as `h4+0.5h6`; `relu`, `abs`, `tanh` or `erf`; a "
        "[formula](formulas.md) in z, or in z1 ... zk; or `mine.py:f`.",
        asked=None,
        read=read_function,
        variables=("z",),
    )
    procedure: str = declare(
        MISSING,
        swept(choice(*PROCEDURES), PROCEDURES.index),
        "The students to train. A study that gives no `r` has only the untied one.",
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
    damping: float = declare(0.0, several(real(0, 20)), "The paper's A.")
    width: int = declare(1, several(count(1, 100_000)), "The number of weights, s.")
    engine: str = "reduced"
    compiled: bool = declare(
        False,
        swept(flag),
        "Run the ambient engine in Numba, on the CPU: the same samples and steps as in torch, faster.",
    )
    leaps: int = declare(
        0, several(count(0, 10**12)), "Take about this many approximate steps: 10000 is recommended. 0 is exact SGD."
    )
    shifts: int = declare(
        0, several(count(0, MAX_D)), "Augment each sample with this many random shifts, q. 0 is all r."
    )
    loss: Part = declare(
        "correlation",
        several(part(*_LOSSES, code=True)),
        "`correlation`, `squared`, `logistic`, a formula in the label y and the prediction f, or `mine.py:f`.",
        read=read_part(*_LOSSES),
        by_value=True,
        variables=("y", "f"),
    )
    noise: float = declare(0.0, several(real(0, 1e6)), "The standard deviation of Gaussian noise on the labels.")
    batch: int = declare(1, several(count(1, 65_536)), "Samples a step. The step size multiplies their mean gradient.")
    recovery: str = declare(
        "directional",
        swept(choice("auto", "directional", "subspace", "both", *HIT_NOTIONS, "error", "never")),
        "What ends a run: `directional`, `subspace`, `both`, `every_weight` (each has a direction), or "
        "[`coverage`, `every_orbit`, `error` or `never`](model.md#ending-a-run). `auto` is error if there is a "
        "`target_error`, never where theory gives no typical time, subspace for pure h_2, and directional otherwise.",
        asked="auto",
    )
    group: Family = declare(
        "cyclic",
        _groups,
        f"The teacher's [group](model.md#groups): {', '.join(FAMILIES)}, or your own generators.",
        read=parse_group,
    )
    activation: Part | None = declare(
        None,
        _functions,
        "The student's, written as a link is. A formula is in u and the weight's length n. By default it is the link.",
        read=read_function,
        variables=("u", "n"),
    )
    orbits: int = declare(
        1, several(count(1, 1024)), "The number of teacher features, k. A link in z1 ... zk implies it."
    )
    support: int = declare(
        0, several(parse_support), "A feature lies on this many sites, or on a square of this side. 0 or `all` is all."
    )
    imperfection: float = declare(0.0, several(real(0, 1e6)), "The length of a random vector added to each copy.")
    student_r: int | None = declare(None, several(count(1, MAX_D)), "The order of the group that the student assumes.")
    student_group: Family | None = declare(
        None, _groups, "Its family or generators. By default both are the teacher's.", read=parse_group
    )
    weights: str = declare(
        "sphere", swept(choice("sphere", "free")), "`sphere` keeps unit length; `free` is plain SGD.", by_value=True
    )
    readout_rate: float = declare(0.0, several(real(0, 1e12)), "Train the readout with this multiple of the step size.")
    momentum: float = declare(
        0.0, several(real(0, 1, below_one)), "v <- momentum x v + gradient, and the step follows v."
    )
    repeats: int = declare(1, several(count(1, 10_000)), "Steps on each batch. Counts stay in fresh samples.")
    rate_power: float | None = declare(
        None, several(real(0, 12)), "By default p/2: see [step sizes](model.md#step-sizes)."
    )
    target_error: float | None = declare(
        None, several(real(1e-12, 1e300)), "The test error that ends a run. A cube has 0 for none."
    )
    head: Frozen | None = declare(
        None,
        several(freeze),
        "`mine.py:Head`, a torch module from pre-activations to a prediction, in the place of activation and readout.",
        read=freeze,
    )
    optimiser: NamedOptimiser | Frozen = declare(
        SGD,
        several(parse_optimiser),
        "`sgd`, the default; `adam`, `muon` or `sign`, also as `{name: adam, betas: [0.9, 0.99]}`; or `mine.py:f`.",
        asked=None,
        read=parse_optimiser,
        by_value=True,
    )
    step_size: float | None = declare(
        None, parse_rates, "The step size itself, for every procedure. Give it or `rate`. `best` searches."
    )
    schedule: Formula | None = declare(
        None,
        several(part(*SCHEDULES)),
        "A factor on the step size: `cosine`, `linear`, or a formula in the step t = 0 ... T - 1 and in T.",
        read=lambda value: bound_formula(SCHEDULES.get(value, value)),
        variables=("t", "T"),
    )
    weight_decay: float = declare(
        0.0, several(real(0, 1e12)), "As in PyTorch. It is decoupled for `adam` and `muon`.", asked=None
    )
    bias: bool = declare(False, swept(flag), "Give each neuron a trained bias, which starts at 0.", asked=None)
    strengths: Formula | None = _by_index("The factor on the link of feature i = 1 ... k, as a formula in i.", "i")
    teacher_scale: float | None = declare(
        None, several(real(-1e12, 1e12)), "The factor before the teacher's sum. By default, its terms' count^(-1/2)."
    )
    output_scale: float | None = declare(
        None, several(real(1e-12, 1e12)), "The factor before the student's sum, with the same default."
    )
    features: Part = declare(
        "random",
        several(parse_features),
        "`random`, the default; `orthonormal`; a formula for coordinate j of feature i; or from Python, an array.",
        asked=None,
        read=read_arrays(read_part("random", "orthonormal")),
        by_value=True,
        variables=("i", "j"),
    )
    start_scale: Formula | None = _by_index("The length at which free weight j = 1 ... s starts. By default, 1.", "j")
    start_overlap: Formula | None = _by_index(
        "A warm start: the overlap of weight j with one feature, taken in turn, or as a formula in i, with each.",
        "i",
        "j",
    )
    readout_start: Part = declare(
        None,
        several(part("normal", "signs")),
        "The readout a_j at the start: a number, a formula in j, `normal` or `signs`.",
        read=read_part("normal", "signs"),
        variables=("j",),
    )
    covariance: Formula | None = _by_index("The variance of the input's channel j = 1 ... D, as a formula in j.", "j")
    data: Part = declare(
        None,
        several(parse_data),
        "Train on a [fixed set](model.md#a-finite-data-set) of this many samples, or from Python, on arrays.",
        read=read_arrays(int),
    )
    student_support: int = declare(
        0,
        several(parse_support),
        "As `support`, for the student. Untied weights take the positions in turn.",
        asked=None,
    )
    ridge: float | None = declare(
        None,
        several(real(1e-300, 1e12)),
        "Record `curve_refitted_error`: the test error with the readout refitted under this penalty.",
    )
    curve_every: int | None = declare(
        None, several(count(1, 1e100)), "Give the curves a point every so many samples, and not 12 a decade."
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
    train_error: bool = declare(
        False, flag, "Record the mean of (y - f)^2 over `data`: `curve_train_error`.", asked=None, per_study=True
    )
    asymmetric_share: bool = declare(
        False,
        flag,
        "With `asymmetry`, record how much of the test error is asymmetric: `curve_asymmetric_share`.",
        asked=None,
        per_study=True,
    )
    self_overlap: bool = declare(
        False,
        flag,
        "Record the mean cosine between a weight and its own other copies: `curve_self_overlap`.",
        asked=None,
        per_study=True,
    )
    gram: bool = declare(
        False, flag, "Record all inner products of directions and weights: `curve_gram`.", asked=None, per_study=True
    )
    measures: tuple[OwnMeasure, ...] = declare(
        (),
        parse_measures,
        "[Functions of your own](code.md#measures), as `mine.py:name` or a list. Each is recorded as `curve_<name>`.",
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
