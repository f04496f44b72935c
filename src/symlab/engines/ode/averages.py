"""The means over one sample that the ODE needs: in closed form where there is one, and otherwise by a fixed rule.

The student's M *units* are its weights' copies. A unit's *delta* is the loss's derivative in its pre-activation.
"""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import hermite_e
from scipy.special import ndtri

from ...formulas import Formula
from ...model.links import Link
from ...model.parts import Part
from ..outputs import labels_of
from ..settings import RunSettings
from . import gaussian

RULE_BITS = 13
RULE_POINTS = 2**RULE_BITS
MAX_FOURS = 2**20
"""The closed form of the noise has a term for any four units. Past this many, the rule is faster."""


class Layer(NamedTuple):
    """The law of the pre-activations, and the units that they feed."""

    covariance: np.ndarray  # (K + M, K + M): the teacher's K directions come first
    biases: np.ndarray  # (M,)
    gains: np.ndarray  # (M,): the factor on each unit in the prediction
    lengths: np.ndarray  # (M,)


class Drift(NamedTuple):
    """The means of the loss's derivatives."""

    slopes: np.ndarray  # (M, K + M): the mean of a delta's derivative in each pre-activation
    biases: np.ndarray  # (M,)
    gains: np.ndarray  # (M,)
    lengths: np.ndarray | float = 0  # (M,)


@lru_cache(maxsize=4)
def _normal_points(dimensions: int, variant: int) -> np.ndarray:
    """Sobol's points as normals, (dimensions, RULE_POINTS), with exactly the right first and second moments."""
    from scipy.stats import qmc  # It is slow to import, and closed forms do without it.

    bits = (qmc.Sobol(dimensions, scramble=False).random(RULE_POINTS) * RULE_POINTS).astype(int)
    # Owen's scrambling flips each bit by a coin that belongs to the bits above it. NumPy never changes this stream.
    coins = np.random.RandomState(variant).randint(2, size=(RULE_POINTS, dimensions))
    flips = sum(np.take_along_axis(coins, (RULE_POINTS + bits) >> (bit + 1), 0) << bit for bit in range(RULE_BITS))
    points = ndtri(((bits ^ flips) + 0.5) / RULE_POINTS).T
    return np.linalg.solve(np.linalg.cholesky(points @ points.T / RULE_POINTS), points)


def _as_link(part: Part, variable: str) -> Link | None:
    """The built-in link that a part is, or that it spells as a polynomial."""
    if isinstance(part, Link):
        return part
    if part.variables != {variable} or (degree := part.degree(variable)) > 24:
        return None
    nodes, shares = hermite_e.hermegauss(int(degree) + 1)
    norms = np.sqrt([2 * math.pi * math.factorial(j) for j in range(len(nodes))])
    series = (part(**{variable: nodes}) * shares) @ hermite_e.hermevander(nodes, int(degree)) / norms
    return Link.of(dict(enumerate(series))) if series.any() else None


class Rule:
    """Means over a fixed quasi-random set of pre-activations. It takes any link, activation and loss."""

    def __init__(self, run: RunSettings, variant: int = 0) -> None:
        self.run, self.variant, self.activation = run, variant, run.student.activation
        # An augmented student makes a prediction from each copy of the input.
        self.predictions = run.student.group.order // run.student.symmetry.order

    @cached_property
    def _loss_slope(self) -> Formula:
        assert self.run.loss_formula is not None
        return self.run.loss_formula.derivative("f")

    def means(self, layer: Layer) -> tuple[Drift, np.ndarray]:
        """The drift, and the means (M, M) of the deltas' products."""
        run, own = self.run, len(layer.gains)
        points = _normal_points(len(layer.covariance) + 1, self.variant)
        # The symmetric root changes continuously, and that of the correlations keeps a short weight's digits.
        scales = np.sqrt(np.diag(layer.covariance).clip(0))
        divisors = np.where(scales > 0, scales, 1)
        sizes, axes = np.linalg.eigh(layer.covariance / np.outer(divisors, divisors))
        roots = np.sqrt(sizes.clip(0))
        both = scales[:, None] * (axes * roots @ axes.T) @ points[:-1]
        y, u = labels_of(run, both[:-own].T) + run.noise * points[-1], both[-own:] + layer.biases[:, None]

        activation, at = self.activation, {"u": u, "n": layer.lengths[:, None]}
        values = activation(**at) if isinstance(activation, Formula) else activation(u)
        slopes = activation.derivative("u")(**at) if isinstance(activation, Formula) else activation.slope(u)
        f = (layer.gains[:, None] * values).reshape(self.predictions, -1, RULE_POINTS).sum(1)
        residuals = (self._loss_slope(y=y, f=f) / self.predictions).repeat(own // self.predictions, 0)
        deltas = layer.gains[:, None] * residuals * slopes

        # By Stein's lemma, the mean derivatives are the coefficients of a regression on the pre-activations.
        inverse = axes * (roots / (roots**2 + 1e-10)) @ axes.T / divisors
        drift = Drift(deltas @ points[:-1].T / RULE_POINTS @ inverse, deltas.mean(1), (residuals * values).mean(1))
        if isinstance(activation, Formula) and "n" in activation.variables:
            drift = drift._replace(lengths=layer.gains * (residuals * activation.derivative("n")(**at)).mean(1))
        return drift, deltas @ deltas.T / RULE_POINTS


class ClosedForms:
    """Means for built-in links under the squared or the correlation loss, whose slope is linear in the units."""

    def __init__(self, run: RunSettings, link: Link, activation: Link) -> None:
        self.run, self.link, self.activation, self.rule = run, link, activation, Rule(run)
        own, predictions = run.width * run.student.group.order, self.rule.predictions
        self.strengths = np.tile(run.teacher_factor * run.feature_strengths.repeat(run.r) / predictions, (own, 1))
        together = np.kron(np.eye(predictions), np.ones((own // predictions,) * 2))
        self.together = together / predictions * (run.loss == "squared")
        polynomials = link.polynomial and activation.polynomial
        erfs = link.label == activation.label == "erf" and (own * (own + run.directions)) ** 2 <= MAX_FOURS
        self.has_fours = polynomials or erfs

    def means(self, layer: Layer) -> tuple[Drift, np.ndarray]:
        """The drift, and the means (M, M) of the deltas' products."""
        covariance, gains, own = layer.covariance, layer.gains, len(layer.gains)
        variances = np.diag(covariance).clip(1e-100)
        teacher = gaussian.Units(self.link, np.zeros(self.run.directions), variances[:-own])
        student = gaussian.Units(self.activation, layer.biases, variances[-own:])
        taught = gaussian.pairs(student, teacher, covariance[-own:, :-own])
        among = gaussian.pairs(student, student, covariance[-own:, -own:])
        residuals = np.hstack([-self.strengths, self.together * gains])
        values, slopes, bends, tilts = (residuals * np.hstack(pair) for pair in zip(taught, among, strict=True))
        slopes[:, -own:] += np.diag(bends.sum(1))
        drift = Drift(gains[:, None] * slopes, gains * tilts.sum(1), values.sum(1))
        if not self.has_fours:
            return drift, self.rule.means(layer)[1]
        if self.link.polynomial:
            fours = gaussian.polynomial_fours(teacher, student, covariance, residuals)
        else:
            fours = gaussian.erf_fours(covariance, residuals)
        return drift, np.outer(gains, gains) * (fours + (self.run.noise / self.rule.predictions) ** 2 * among.slopes)


def averages_for(run: RunSettings) -> ClosedForms | Rule:
    link, activation = _as_link(run.link, "z"), _as_link(run.student.activation, "u")
    if link is None or activation is None or run.loss not in ("squared", "correlation"):
        return Rule(run)
    if run.bias and not (link.polynomial and activation.polynomial):
        return Rule(run)
    return ClosedForms(run, link, activation)
