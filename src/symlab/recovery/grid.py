"""The settings that a recovery study can sweep, and the checks on each combination of them."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import create_model, model_validator

from ..config import values
from ..config.sections import Section, key_of, parser_of, setting
from ..config.values import as_list, choice, swept
from ..engines import written
from ..engines.arrays import Rows, frozen_arrays
from ..engines.catalogue import ENGINE_VERSIONS
from ..engines.parsers import MAX_DEGREE, read_function
from ..engines.settings import DECLARED, DEFAULTS
from ..engines.written import label_of, real, several
from ..model.groups import MAX_ORDER, TRIVIAL, Family, Generated, Group
from ..model.parts import Part, larger
from .names import Binding, features_in, parse_let

_FOLLOWING = {
    "d": {
        "let": setting(None, parse_let, "[Names of your own](formulas.md#names) for formulas. A list is a dimension."),
    },
    "r": {
        "delta": setting(
            None, several(real(0, 1)), "Sets r = d^delta, which must be whole. Fractions such as 1/3 work."
        ),
        "p": setting(
            None, several(written.count(1, MAX_DEGREE)), "The degree of a pure Hermite link. Give `p` or `link`."
        ),
    },
    "procedure": {
        "seeds": setting(10, values.seeds, "A count n, for seeds 0 to n - 1; a list; or a range, as in `100 to 149`.")
    },
    "width": {
        "neurons": setting(
            None,
            several(written.count(1, 10**6)),
            "Sets `width` so that each student has so many neurons. A tied weight has one for each group element.",
        ),
        "engine": setting(DEFAULTS["engine"], swept(choice(*ENGINE_VERSIONS)), f"One of {', '.join(ENGINE_VERSIONS)}."),
    },
    "recovery": {
        "max_samples": setting(None, several(written.count(1, 1e100)), "The budget. A run that spends it is censored."),
        "budget_factor": setting(
            50.0,
            several(real(1e-3, 1e6)),
            "Without `max_samples`, the budget is this many times theory's typical count.",
        ),
    },
}
"""The keys that `RunSettings` does not declare, each under the key that it follows in a cube's dimensions."""


class _TakesArrays(Section):
    @model_validator(mode="before")
    @classmethod
    def _freeze_arrays(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: frozen_arrays(key_of(key), value) for key, value in data.items()}


def _section(name: str, *, per_study: bool) -> Any:
    keys: dict[str, Any] = {}
    for key, declared in DECLARED.items():
        if declared.per_study == per_study:
            keys |= {key: setting(declared.asked, declared.parse, declared.meaning)} | _FOLLOWING.get(key, {})
    fields: dict[str, Any] = {key: (Any, field) for key, field in keys.items()}
    return create_model(name, __base__=_TakesArrays, __module__=__name__, **fields)


Grid: Any = _section("Grid", per_study=False)
"""The keys whose value is one setting, or a list of them."""

Recording: Any = _section("Recording", per_study=True)
"""The settings of a run that hold for a whole study."""

_PARSERS = {key: parser_of(field) for key, field in Grid.model_fields.items()}


def count(grid: dict[str, Any]) -> int:
    seeds = grid["seeds"]
    others = math.prod(len(as_list(value)) for key, value in grid.items() if key != "seeds")
    return others * (len(seeds) if isinstance(seeds, list) else seeds)


def _check_required(grid: dict[str, Any]) -> None:
    for either, other in (("r", "delta"), ("p", "link")):
        if grid[either] is not None and grid[other] is not None:
            given = [label_of(grid[key]) for key in (either, other)]
            raise ValueError(f"{either} = {given[0]} and {other} = {given[1]} are both given. Keep one.")
    if grid["r"] is None and grid["delta"] is None:
        for family in as_list(grid["group"]):
            if not isinstance(family, Generated) and family != "cyclic":
                raise ValueError(f"`r` is missing. Give the order of the {family} group.")
    labelled = all(isinstance(data, Rows) and data.labelled for data in as_list(grid["data"]))
    if grid["p"] is None and grid["link"] is None and not (labelled and (grid["activation"] or grid["head"])):
        raise ValueError("`p` is missing. Give `p` or `link`.")
    if grid["d"] is None:
        raise ValueError("`d` is missing. Give the input dimension, as in `d: [36, 64]`.")


def _teacher_at(at: Binding) -> Group:
    order = _rank(at["d"], at["delta"]) if at["delta"] is not None else at["r"]
    return _member(at["d"], at["group"], "r", order or (1 if at["group"] == "cyclic" else None))


def _link_at(at: Binding) -> Part:
    """Labels that the user gives need no link, and a linear one stands in."""
    return read_function(at["link"] or {at["p"] or 1: 1})


def _orbits_at(at: Binding) -> int:
    """At its default of 1, the number of features follows from a link in z1 ... zk, or from an array of them."""
    named, orbits = features_in(at.asked["link"]), at["orbits"]
    if orbits == 1:
        orbits = at.asked["features"].shape[0] if isinstance(at.asked["features"], Rows) else min(named, MAX_ORDER) or 1
    if named > orbits:
        raise ValueError(f"link = {at.asked['link']}: it names z{named}, and there are {orbits} features (`orbits`).")
    return int(orbits)


def _student_at(at: Binding) -> Group:
    return _students_group(at["d"], _teacher_at(at), at["student_r"], at["student_group"])


def _width_at(at: Binding) -> int:
    if (neurons := at["neurons"]) is None:
        return int(at["width"])
    if at["width"] != 1:
        raise ValueError(f"width = {at['width']} and neurons = {neurons} are both given. Keep one.")
    each = _student_at(at).order if at["procedure"] == "tied" else 1
    if neurons % each:
        raise ValueError(f"neurons = {neurons}: a tied weight has {each} of them. Choose a multiple of {each}.")
    return int(_PARSERS["width"](neurons // each))


_DERIVED: dict[str, Callable[[Binding], Any]] = {
    "r": lambda at: _teacher_at(at).order,
    "p": lambda at: getattr(_link_at(at), "p", None),
    "orbits": _orbits_at,
    "width": _width_at,
    "data": lambda at: at["data"].training_rows if isinstance(at["data"], Rows) else at["data"],
}


def combinations(grid: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each combination of a grid's values, seeds aside: as it was asked for, and with all that follows filled in."""
    _check_required(grid)
    keys = [key for key in grid if key != "seeds"]
    for choices in itertools.product(*(as_list(grid[key]) for key in keys)):
        at = Binding(dict(zip(keys, choices, strict=True)), _PARSERS, _DERIVED)
        values, teacher, link = {key: at[key] for key in keys}, _teacher_at(at), _link_at(at)
        values.update(r=teacher.order, link=link, orbits=_orbits_at(at))
        values.update(student_r=_student_at(at).order, width=_width_at(at))
        values.update(student_group=str(values["student_group"] or values["group"]), group=str(values["group"]))
        yield at.asked, values | {"target_error": values["target_error"] or 0.0}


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
