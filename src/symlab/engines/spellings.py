"""Recognises the paper's model where formulas and a step size spell it, so that it keeps its tuned kernels."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import product

from numpy.polynomial import hermite_e

from ..formulas import Formula
from ..formulas.functions import HERMITES, MAX_DEGREE, Tree
from ..model.links import Link
from ..model.parts import Part
from .settings import OPEN_MODEL, RunSettings

_Polynomial = dict[tuple[str, ...], float]
"""The coefficient of each product of variables."""

_ROUNDING = 1e-12
"""A formula's constants have 14 digits, so a coefficient this far below the largest stands for 0."""

_SPELLINGS = frozenset({"link=formula", "activation=formula", "loss=formula", "step_size"})
_LOSSES: dict[str, _Polynomial] = {"correlation": {("f", "y"): -1}, "squared": {("f", "f"): 0.5, ("f", "y"): -1}}
"""The terms that depend on f."""


class _NoPolynomialError(Exception):
    """A formula is not a polynomial of a degree that a built-in link can have."""


def _plus(left: _Polynomial, right: _Polynomial, factor: float = 1) -> _Polynomial:
    return {term: left.get(term, 0) + factor * right.get(term, 0) for term in left | right}


def _times(left: _Polynomial, right: _Polynomial) -> _Polynomial:
    total: _Polynomial = {}
    for first, second in product(left, right):
        if len(term := tuple(sorted(first + second))) > MAX_DEGREE:
            raise _NoPolynomialError
        total[term] = total.get(term, 0) + left[first] * right[second]
    return total


def _horner(powers: list[float], inner: _Polynomial) -> _Polynomial:
    total: _Polynomial = {}
    for coefficient in powers:
        total = _plus(_times(total, inner), {(): coefficient})
    return total


def _expanded(tree: Tree) -> _Polynomial:
    match tree:
        case float():
            return {(): tree}
        case str():
            return {(tree,): 1}
        case ("neg", operand):
            return _plus({}, _expanded(operand), -1)
        case ("+" | "-" as sign, left, right):
            return _plus(_expanded(left), _expanded(right), 1 if sign == "+" else -1)
        case ("*", left, right):
            return _times(_expanded(left), _expanded(right))
        case ("/", left, float(divisor)) if divisor:
            return _plus({}, _expanded(left), 1 / divisor)
        case ("^", base, float(power)) if power in range(MAX_DEGREE + 1):
            return _horner([1.0] + [0.0] * int(power), _expanded(base))
        case (name, argument) if name in HERMITES:
            return _horner(HERMITES[name], _expanded(argument))
    raise _NoPolynomialError


def _as_link(function: Part) -> Link | None:
    """The sum of Hermite polynomials that a function of z or of u is, if it has no mean."""
    if not isinstance(function, Formula):
        return function
    if not (function.variables <= {"z"} or function.variables <= {"u"}):
        return None
    terms = _expanded(function.tree)
    powers = [sum(factor for term, factor in terms.items() if len(term) == j) for j in range(MAX_DEGREE + 1)]
    series = [a * math.sqrt(math.factorial(j)) for j, a in enumerate(hermite_e.poly2herme(powers))]
    largest = max(map(abs, series))
    link = Link.of({j: float(f"{a:.12g}") for j, a in enumerate(series) if abs(a) > _ROUNDING * largest})
    return link if 1e-6 <= largest <= 1e6 and link.p else None


def _as_word(loss: Part) -> str | None:
    if not isinstance(loss, Formula):
        return str(loss)
    terms = {term: factor for term, factor in _expanded(loss.tree).items() if factor and "f" in term}
    return next((word for word, own in _LOSSES.items() if terms == own), None)


@lru_cache(maxsize=1024)
def in_papers_terms(run: RunSettings) -> RunSettings | None:
    """The same SGD, written with a built-in link, a named loss and a rate, if it is then the paper's model.

    >>> run = RunSettings(100, 1, Formula.read("z^3 - 3*z"), "untied", step_size=0.01)
    >>> in_papers_terms(run).link.label, in_papers_terms(run).eta
    ('2.44948974278h3', 0.01)
    """
    if run.engine != "reduced" or run.leaps or not run.is_open or not OPEN_MODEL & set(run.departures) <= _SPELLINGS:
        return None
    try:
        link, activation, loss = _as_link(run.link), _as_link(run.student.activation), _as_word(run.loss)
    except _NoPolynomialError:
        return None
    if not (link and loss and link == activation):
        return None
    twin = replace(run, link=link, activation=None, loss=loss, step_size=None, rate=run.eta, rate_power=0, damping=0)
    return twin if twin.in_spectrum else None
