"""A run's teacher, student and optimiser, in the form that the network kernel takes."""

import math

import numpy as np

from ..formulas import Formula
from ..freezing import Frozen
from ..kernels.layout import aligned, padded_to
from ..kernels.network import layout, leaps
from ..model.parts import pulls
from ..model.problem import unit
from ..model.reduction import span_of
from .optimisers import NamedOptimiser
from .programs import program_of
from .settings import RunSettings
from .spaces import Setting, up
from .variations import pace_of


def zeros(*shape: int) -> np.ndarray:
    return aligned(np.zeros(shape))


def _lanes(values: np.ndarray) -> np.ndarray:
    return padded_to(values, up(len(values), 8))


def _table(values: np.ndarray) -> np.ndarray:
    return padded_to(values, up(len(values), 4), up(values.shape[1], 8))


def teacher_of(run: RunSettings, setting: Setting) -> layout.Teacher:
    features, (rows, within) = setting.directions[:, setting.taught], setting.taught.nonzero()
    directions = unit(features) if run.is_open else features
    variables = [f"z{i + 1}" for i in range(run.orbits)] if run.joint_link else ["z"]
    strengths = np.ones(run.r) if run.joint_link else run.feature_strengths.repeat(run.r)
    return layout.Teacher(
        link=np.zeros((0, 0)) if isinstance(run.link, Frozen) else program_of(run.link, *variables),
        places=rows * setting.columns + within,
        features=_table(features.T),
        directions=_table(directions.T),
        span=_table(span_of(directions).T),
        order=run.r,
        shares=_lanes(run.teacher_factor * strengths),
        real=_lanes(np.ones(len(strengths))),
    )


def rule_of(run: RunSettings) -> tuple[layout.Rule, float]:
    """The optimiser and its step. The kernel sums over a batch and its copies, and leaves out the output's factor."""
    gradient_unit = run.output_factor / run.batch / (1 if run.student.tied else run.shifts_used)
    assert isinstance(run.optimiser, NamedOptimiser)
    decay = run.weight_decay / gradient_unit
    if run.optimiser.name == "adam":
        (mean, squares), epsilon = run.optimiser.options["betas"], run.optimiser.options["eps"]
        rule = layout.Rule(layout.ADAM, mean, squares, epsilon / gradient_unit, 0.0, float(run.weight_decay))
        return rule, run.actual_step_size
    if run.optimiser.name == "sign":
        return layout.Rule(layout.SIGN, float(run.momentum), 0.0, 0.0, decay, 0.0), run.actual_step_size
    # Without those two keys, the factors cancel but for these, and are not rounded on the way.
    by_rate = not (run.step_size or run.output_scale)
    step = run.eta / math.sqrt(run.r) / run.batch if by_rate else run.actual_step_size * gradient_unit
    return layout.Rule(layout.SGD, float(run.momentum), 0.0, 0.0, decay, 0.0), step


def student_of(run: RunSettings, table: np.ndarray, support: np.ndarray) -> layout.Student:
    activation, width, copies = run.student.activation, run.width, table.shape[1]
    sphere, across_copies, (rule, step) = run.weights == "sphere", copies > 1 and width <= 4, rule_of(run)
    real, real_copies = _lanes(np.ones(width)), _lanes(np.ones(copies))
    loss = np.zeros((0, 0))
    if run.loss_formula and run.loss not in ("correlation", "squared"):
        loss = program_of(Formula(("neg", run.loss_formula.tree)), "f", "y")
    if isinstance(activation, Formula) and sphere:
        activation = activation.given({"n": 1})
    return layout.Student(
        activation=program_of(activation, "u", "n"),
        loss=loss,
        width=width,
        copies=copies,
        scale=float(run.output_factor),
        synthesis=_table(table),
        analysis=_table(table.T),
        identity=table.shape[0] == copies and np.array_equal(table, np.eye(copies)),
        real=real,
        across_copies=across_copies,
        real_units=aligned(np.tile(real_copies, width) if across_copies else np.tile(real, copies)),
        real_copies=real_copies,
        reads_lengths=isinstance(activation, Formula) and "n" in activation.variables,
        biased=run.bias,
        support=support,
        step=float(step),
        sphere=sphere,
        readout_rate=float(run.readout_rate),
        rule=rule,
        repeats=run.repeats,
    )


def drift_of(run: RunSettings, setting: Setting) -> leaps.Drift:
    vectors, phi, pace = np.zeros((0, 0)), np.zeros(2), leaps.Pace(0.0, 0.0, 1.0, np.zeros(1))
    if run.leaps:
        by_site = pulls(run.teacher, run.student.group, setting.by_site(setting.directions))
        vectors = setting.by_block(by_site)[:, setting.taught]
        phi = run.signal.powers * run.directions / len(vectors)
        pace = pace_of(run)._replace(phi_slope=np.polyder(phi))
    return leaps.Drift(pace, phi, _table(vectors.T), _table(vectors), zeros(run.width, up(vectors.shape[1], 8) + 8))


def work_of(
    teacher: layout.Teacher, student: layout.Student, drift: leaps.Drift, batch: int, columns: int, pulls: int
) -> layout.Work:
    (entries, copies), lanes = student.synthesis.shape, len(student.real)
    longest = 8 + up(max(columns, entries, lanes * copies, *teacher.directions.shape, *drift.pulls.shape), 8)
    instructions = max(map(len, (teacher.link, student.activation, student.loss)))
    return layout.Work(
        entries=zeros(entries, lanes),
        gains=zeros(batch, entries, lanes),
        sums=zeros(layout.LENGTHS + 1, lanes),
        pulls=zeros(pulls),
        results=zeros(16 * (instructions + 1)),
        values=zeros(2 * longest),
        outputs=zeros(2 * copies),
        slopes=zeros(longest),
        length_slopes=zeros(longest),
        residuals=zeros(copies),
        first=zeros(longest),
    )
