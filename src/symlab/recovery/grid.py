"""The settings that a recovery study can sweep, and the checks on each combination of them."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from ..config import values
from ..config.sections import Section, setting
from ..config.values import BadValueError, as_list, choice, flag, number, swept, whole
from ..engines.catalogue import ENGINE_VERSIONS
from ..engines.settings import HIT_NOTIONS, PROCEDURES
from ..model.groups import FAMILIES, MAX_ORDER, TRIVIAL, Family, Generated, Group
from ..model.parts import larger
from .parsers import MAX_DEGREE, parse_group, parse_link, parse_support

MAX_D = 2**22
BEST = "best"

_links, _groups = swept(lambda value: parse_link(value).label), swept(parse_group, str)


def _rates(value: Any) -> Any:
    if BEST not in (typed := [str(entry).strip().lower() for entry in as_list(value)]):
        return swept(number(1e-12, 1e300))(value)
    if len(typed) > 1:
        raise BadValueError(value, "`best` stands alone. Put the fixed rates in a study of their own.")
    return BEST


def _momentum(value: Any) -> float:
    if (parsed := float(number(0, 1)(value))) == 1:
        raise BadValueError(value, "choose a number from 0 to below 1, such as 0.9.")
    return parsed


class Grid(Section):
    """Each value is one setting, or a list of them."""

    d: Any = setting(None, swept(whole(2, MAX_D)), "The input dimension. Required.")
    r: Any = setting(None, swept(whole(1, MAX_D)), "The order of the group: the number of shifts. Give `r` or `delta`.")
    delta: Any = setting(
        None, swept(number(0, 1)), "Sets r = d^delta, which must be whole. Fractions such as 1/3 work."
    )
    p: Any = setting(None, swept(whole(1, MAX_DEGREE)), "The degree of a pure Hermite link. Give `p` or `link`.")
    link: Any = setting(None, _links, "Any link: `{4: 1, 6: 0.5}` or `h4+0.5h6`; `relu`, `abs`, `tanh` or `erf`.")
    procedure: Any = setting(list(PROCEDURES), swept(choice(*PROCEDURES), PROCEDURES.index), "The students to train.")
    seeds: Any = setting(10, values.seeds, "A count, for seeds 0 to n - 1, or a list of seeds.")
    rate: Any = setting(
        0.1, _rates, "eta = rate d^(-rate_power) (log d)^(-damping). `best` [searches](statistics.md#the-best-rate)."
    )
    damping: Any = setting(0.0, swept(number(0, 20)), "The paper's A.")
    width: Any = setting(1, swept(whole(1, 100_000)), "The number of weights, s.")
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
        swept(choice("auto", "directional", "subspace", "both", *HIT_NOTIONS, "error", "never")),
        "What ends a run: `directional`, `subspace`, `both`, `every_weight` (each has a direction), or "
        "[`coverage`, `every_orbit`, `error` or `never`](general.md#ending-a-run). `auto` is error if there is a "
        "`target_error`, subspace for pure h_2, and directional otherwise.",
    )
    max_samples: Any = setting(None, swept(whole(1, 1e100)), "The budget. A run that spends it is censored.")
    budget_factor: Any = setting(
        50.0, swept(number(1e-3, 1e6)), "Without `max_samples`, the budget is this many times theory's typical count."
    )
    group: Any = setting(
        "cyclic", _groups, f"The teacher's [group](general.md#groups): {', '.join(FAMILIES)}, or your own generators."
    )
    activation: Any = setting(None, _links, "The student's, written as a link is. By default it is the link.")
    orbits: Any = setting(1, swept(whole(1, 1024)), "The number of independent teacher features, k.")
    support: Any = setting(
        0, swept(parse_support), "A feature lies on this many sites, or on a square of this side. 0 or `all` is all."
    )
    imperfection: Any = setting(0.0, swept(number(0, 1e6)), "The length of a random vector added to each copy.")
    student_r: Any = setting(None, swept(whole(1, MAX_D)), "The order of the group that the student assumes.")
    student_group: Any = setting(None, _groups, "Its family or generators. By default both are the teacher's.")
    weights: Any = setting(
        "sphere", swept(choice("sphere", "free")), "`sphere` keeps unit length; `free` is plain SGD."
    )
    readout_rate: Any = setting(0.0, swept(number(0, 1e12)), "Train the readout with this multiple of the step size.")
    momentum: Any = setting(0.0, swept(_momentum), "v <- momentum x v + gradient, and the step follows v.")
    repeats: Any = setting(1, swept(whole(1, 10_000)), "Steps on each batch. Counts stay in fresh samples.")
    rate_power: Any = setting(None, swept(number(0, 12)), "By default p/2: see [step sizes](general.md#step-sizes).")
    target_error: Any = setting(
        None, swept(number(1e-12, 1e300)), "The test error that ends a run. A cube has 0 for none."
    )


def count(grid: dict[str, Any]) -> int:
    seeds = grid["seeds"]
    others = math.prod(len(as_list(value)) for key, value in grid.items() if key != "seeds")
    return others * (len(seeds) if isinstance(seeds, list) else seeds)


def combinations(grid: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each combination of a grid's values, seeds aside, with those that follow from others filled in."""
    for either, other in (("r", "delta"), ("p", "link")):
        derived = either == "r" and all(isinstance(family, Generated) for family in as_list(grid["group"]))
        if grid[either] is None and grid[other] is None and not derived:
            raise ValueError(f"`{either}` is missing. Give `{either}` or `{other}`.")
        if grid[either] is not None and grid[other] is not None:
            raise ValueError(f"{either} = {grid[either]} and {other} = {grid[other]} are both given. Keep one.")
    if grid["d"] is None:
        raise ValueError("`d` is missing. Give the input dimension, as in `d: [36, 64]`.")
    keys = [key for key in grid if key != "seeds"]
    for choices in itertools.product(*(as_list(grid[key]) for key in keys)):
        point = dict(zip(keys, choices, strict=True))
        link = parse_link(point["link"] or {point["p"]: 1})
        teacher = _teachers_group(point["d"], point["r"], point["delta"], point["group"])
        student = _students_group(point["d"], teacher, point["student_r"], point["student_group"])
        point.update(r=teacher.order, p=link.p, link=link.label, activation=point["activation"] or link.label)
        point.update(student_r=student.order, student_group=str(point["student_group"] or point["group"]))
        yield point | {"group": str(point["group"]), "target_error": point["target_error"] or 0.0}


def _rank(d: int, delta: float) -> int:
    r = round(d**delta)
    if abs(d**delta - r) > 1e-6 * r:
        raise ValueError(
            f"delta = {delta:g} gives r = {d**delta:.6g} at d = {d}, which is not whole. Choose a d whose power is "
            "whole, write delta as a fraction such as 1/3, or give `r` instead."
        )
    return r


def _member(d: int, family: Family, key: str, order: int | None) -> Group:
    if order and order > MAX_ORDER and (family, key) != ("cyclic", "r"):
        raise ValueError(f"{key} = {order}: the limit on the order of this group is {MAX_ORDER}. Choose a smaller one.")
    try:
        group = Group.of(family, order)
    except ValueError as error:
        raise ValueError(f"{key} = {order}: {error}") from None
    if d % (sites := group.sites):
        near = f"d = {sites * max(round(d / sites), 1)}"
        if family == "cyclic":
            raise ValueError(f"{key} = {order} does not divide d = {d}. Choose a divisor of d, or {near}.")
        raise ValueError(
            f"{family} of order {group.order} has {sites} sites, and d = {d} is no multiple. Choose {near}."
        )
    return group


def _teachers_group(d: int, r: int | None, delta: float | None, family: Family) -> Group:
    return _member(d, family, "r", r if delta is None else _rank(d, delta))


def _students_group(d: int, teacher: Group, order: int | None, family: Family | None) -> Group:
    if order == 1:
        return TRIVIAL
    if family is None and order in (None, teacher.order):
        return teacher
    if order is None and isinstance(family, str):
        try:
            order = Group.on(family, teacher.sites).order
        except ValueError as error:
            raise ValueError(f"student_group = {family}: {error} Choose a family that fits the teacher's.") from None
        if order > MAX_ORDER:
            raise ValueError(
                f"student_group = {family}: on {teacher.sites} sites its order is past the limit, {MAX_ORDER}."
            )
    student = _member(d, family or teacher.family, "student_r", order)
    whole_group = larger(teacher, student)
    if whole_group.order <= MAX_ORDER and whole_group.places_of(student if whole_group is teacher else teacher) is None:
        raise ValueError(
            f"the student's group ({family or 'the same family'}, of order {student.order}) and the teacher's (of "
            f"order {teacher.order}) are not nested. One must contain the other: cyclic, flips and symmetric do where "
            "one number of sites divides the other, and `student_r: 1` always works. Give any other subgroup by its "
            "generators, as `student_group`."
        )
    return student
