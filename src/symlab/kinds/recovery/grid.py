"""The settings that a recovery study can sweep, and the checks on each combination of them."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...config import values
from ...config.sections import Section, setting
from ...config.values import BadValueError, as_list, choice, flag, number, parse_number, swept, whole
from ...engines.catalogue import ENGINE_VERSIONS
from ...engines.settings import PROCEDURES
from ...model.links import Link

MAX_D = 2**22
MAX_DEGREE = 12

_TERM = re.compile(r"([+-]?)((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)?\*?h_?(\d+)")


def parse_link(value: Any) -> Link:
    """From {degree: coefficient}, or from a label.

    >>> parse_link("H4 + 0.5 h_6") == parse_link({"6": "1/2", 4: 1})
    True
    """
    if isinstance(value, Link):
        terms: list[tuple[Any, Any]] = list(value.terms)
    elif isinstance(value, Mapping):
        terms = list(value.items())
    else:
        label = "".join(str(value).lower().split())
        if not label or _TERM.sub("", label):
            raise BadValueError(
                value, "write {degree: coefficient}, as in {4: 1, 6: 0.5}, or a label such as h4+0.5h6."
            )
        terms = [(degree, sign + (factor or "1")) for sign, factor, degree in _TERM.findall(label)]
    coefficients = {whole(0, MAX_DEGREE)(degree): parse_number(factor) for degree, factor in terms}
    link = Link.of(coefficients)
    if len(coefficients) < len(terms):
        raise BadValueError(value, "a degree appears twice. Keep one.")
    if not link.terms or not all(1e-6 <= abs(factor) <= 1e6 for _, factor in link.terms):
        raise BadValueError(value, "give one or more coefficients, each of a size from 1e-6 to 1e6.")
    if link.p == 0:
        raise BadValueError(value, "a constant term (degree 0) says nothing of the teacher. Remove it.")
    return link


class Grid(Section):
    """Each value is one setting, or a list of them."""

    d: Any = setting(None, swept(whole(2, MAX_D)), "The input dimension. Required.")
    r: Any = setting(None, swept(whole(1, MAX_D)), "The number of shifts; it divides d. Give `r` or `delta`.")
    delta: Any = setting(
        None, swept(number(0, 1)), "Sets r = d^delta, which must be whole. Fractions such as 1/3 work."
    )
    p: Any = setting(None, swept(whole(1, MAX_DEGREE)), "The degree of a pure Hermite link. Give `p` or `link`.")
    link: Any = setting(
        None, swept(lambda value: parse_link(value).label), "A mixed link: `{4: 1, 6: 0.5}` or `h4+0.5h6`."
    )
    procedure: Any = setting(list(PROCEDURES), swept(choice(*PROCEDURES), PROCEDURES.index), "The students to train.")
    seeds: Any = setting(10, values.seeds, "A count, for seeds 0 to n - 1, or a list of seeds.")
    rate: Any = setting(0.1, swept(number(1e-12, 1e300)), "eta = rate d^(-p/2) (log d)^(-damping).")
    damping: Any = setting(0.0, swept(number(0, 20)), "The paper's A.")
    width: Any = setting(1, swept(whole(1, 100_000)), "The number of weights, s. Above 1 it needs the ambient engine.")
    engine: Any = setting("reduced", swept(choice(*ENGINE_VERSIONS)), f"One of {', '.join(ENGINE_VERSIONS)}.")
    compiled: Any = setting(
        False,
        swept(flag),
        "Run the ambient engine in Numba, on the CPU: the same samples and steps as in torch, faster.",
    )
    leaps: Any = setting(
        0,
        swept(whole(0, 10**12)),
        "Take about this many approximate steps: 10000 is recommended. 0 is exact SGD.",
    )
    shifts: Any = setting(0, swept(whole(0, MAX_D)), "Augment each sample with this many random shifts, q. 0 is all r.")
    loss: Any = setting("correlation", swept(choice("correlation", "squared")), "`correlation` or `squared`.")
    noise: Any = setting(0.0, swept(number(0, 1e6)), "The standard deviation of Gaussian noise on the labels.")
    batch: Any = setting(1, swept(whole(1, 65_536)), "Samples a step. The step size multiplies their mean gradient.")
    recovery: Any = setting(
        "auto",
        swept(choice("auto", "directional", "subspace", "both", "every_weight")),
        "What ends a run: `directional`, `subspace`, `both`, or `every_weight` (each has a direction). "
        "`auto` is subspace for pure h_2, and directional otherwise.",
    )
    max_samples: Any = setting(None, swept(whole(1, 1e100)), "The budget. A run that spends it is censored.")
    budget_factor: Any = setting(
        50.0, swept(number(1e-3, 1e6)), "Without `max_samples`, the budget is this many times theory's typical count."
    )


def count(grid: dict[str, Any]) -> int:
    seeds = grid["seeds"]
    others = math.prod(len(as_list(value)) for key, value in grid.items() if key != "seeds")
    return others * (len(seeds) if isinstance(seeds, list) else seeds)


def combinations(grid: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each combination of a grid's values, seeds aside, with r, p and link all filled in."""
    for either, other in (("r", "delta"), ("p", "link")):
        if grid[either] is None and grid[other] is None:
            raise ValueError(f"`{either}` is missing. Give `{either}` or `{other}`.")
        if grid[either] is not None and grid[other] is not None:
            raise ValueError(f"{either} = {grid[either]} and {other} = {grid[other]} are both given. Keep one.")
    if grid["d"] is None:
        raise ValueError("`d` is missing. Give the input dimension, as in `d: [36, 64]`.")
    keys = [key for key in grid if key != "seeds"]
    for choices in itertools.product(*(as_list(grid[key]) for key in keys)):
        point = dict(zip(keys, choices, strict=True))
        link = parse_link(point["link"] or {point["p"]: 1})
        yield point | {"r": _rank(point["d"], point["r"], point["delta"]), "p": link.p, "link": link.label}


def _rank(d: int, r: int | None, delta: float) -> int:
    if r is None:
        r = round(d**delta)
        if abs(d**delta - r) > 1e-6 * r:
            raise ValueError(
                f"delta = {delta:g} gives r = {d**delta:.6g} at d = {d}, which is not whole. Choose a d whose power is "
                "whole, write delta as a fraction such as 1/3, or give `r` instead."
            )
    if d % r:
        raise ValueError(f"r = {r} does not divide d = {d}. Choose a divisor of d, or d = {r * max(round(d / r), 1)}.")
    return r
