"""The settings that a recovery study can sweep, and the checks on each combination of them."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from pydantic import create_model

from ..config import values
from ..config.sections import Section, setting
from ..config.values import as_list, choice, number, swept, whole
from ..engines.catalogue import ENGINE_VERSIONS
from ..engines.parsers import MAX_DEGREE, parse_link
from ..engines.settings import DECLARED, DEFAULTS
from ..model.groups import MAX_ORDER, TRIVIAL, Family, Generated, Group
from ..model.parts import larger

_FOLLOWING = {
    "r": {
        "delta": setting(
            None, swept(number(0, 1)), "Sets r = d^delta, which must be whole. Fractions such as 1/3 work."
        ),
        "p": setting(None, swept(whole(1, MAX_DEGREE)), "The degree of a pure Hermite link. Give `p` or `link`."),
    },
    "procedure": {"seeds": setting(10, values.seeds, "A count, for seeds 0 to n - 1, or a list of seeds.")},
    "width": {
        "engine": setting(DEFAULTS["engine"], swept(choice(*ENGINE_VERSIONS)), f"One of {', '.join(ENGINE_VERSIONS)}.")
    },
    "recovery": {
        "max_samples": setting(None, swept(whole(1, 1e100)), "The budget. A run that spends it is censored."),
        "budget_factor": setting(
            50.0,
            swept(number(1e-3, 1e6)),
            "Without `max_samples`, the budget is this many times theory's typical count.",
        ),
    },
}
"""The keys that `RunSettings` does not declare, each under the key that it follows in a cube's dimensions."""


def _section(name: str, *, per_study: bool) -> Any:
    keys: dict[str, Any] = {}
    for key, declared in DECLARED.items():
        if declared.per_study == per_study:
            keys |= {key: setting(declared.asked, declared.parse, declared.meaning)} | _FOLLOWING.get(key, {})
    fields: dict[str, Any] = {key: (Any, field) for key, field in keys.items()}
    return create_model(name, __base__=Section, __module__=__name__, **fields)


Grid: Any = _section("Grid", per_study=False)
"""The keys whose value is one setting, or a list of them."""

Recording: Any = _section("Recording", per_study=True)
"""The settings of a run that hold for a whole study."""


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
