"""The parts of the model: a teacher, a student and an optimiser. docs/model.md defines them."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .groups import TRIVIAL, Group
from .links import Link

Part = Any
"""A link or an activation: a built-in `Link`, a `Formula`, or a user's `Frozen` code."""


class TeacherModel(NamedTuple):
    """y = (k r)^(-1/2) sum_i sum_g link(<g w*_i, x>)."""

    group: Group
    link: Part
    orbits: int = 1
    support: int = 0  # 0 for every site
    imperfection: float = 0

    @property
    def directions(self) -> int:
        """Direction i r + g is element g of the group, applied to feature i."""
        return self.orbits * self.group.order

    @property
    def cancels_odd_terms(self) -> bool:
        return self.group.negates and not self.imperfection


class StudentModel(NamedTuple):
    group: Group  # that it ties or augments with. It is trivial for the untied student
    activation: Part
    tied: bool

    @property
    def symmetry(self) -> Group:
        """The group that its output is invariant under, whatever its weights."""
        return self.group if self.tied else TRIVIAL


@dataclass(frozen=True)
class Procedure:
    """How a student uses its group."""

    name: str
    shares_weights: bool  # over the student's group
    copies_inputs: bool  # and trains on the copies

    @property
    def uses_group(self) -> bool:
        return self.shares_weights or self.copies_inputs


TIED = Procedure("tied", shares_weights=True, copies_inputs=False)
AUGMENTED = Procedure("augmented", shares_weights=False, copies_inputs=True)
UNTIED = Procedure("untied", shares_weights=False, copies_inputs=False)
PROCEDURE_NAMED = {procedure.name: procedure for procedure in (TIED, AUGMENTED, UNTIED)}


class Optimiser(NamedTuple):
    sphere: bool = True
    readout_rate: float = 0
    momentum: float = 0
    repeats: int = 1


def larger(first: Group, second: Group) -> Group:
    return first if first.order >= second.order else second


def pulls(teacher: TeacherModel, group: Group, directions: np.ndarray) -> np.ndarray:
    """The directions as a weight meets them through the elements of a group, each equally often."""
    if group.order == 1 or (not teacher.imperfection and group.order <= teacher.group.order):
        return directions
    features = directions if teacher.imperfection else directions[:: teacher.group.order]
    return group.orbit(features).reshape(-1, directions.shape[-1])


class Signal(NamedTuple):
    """What the link and the activation have in common: E link(u) activation(v) = sum_j a_j b_j m^j."""

    sign: float  # of the lowest term. Each readout starts at it
    powers: np.ndarray  # the sum, highest power first
    equivalent: Link | None  # pulls a weight about as hard if it is both link and activation. None without a term


@lru_cache(maxsize=1024)
def signal(link: Part, activation: Part, even_only: bool) -> Signal:
    if not (isinstance(link, Link) and isinstance(activation, Link)):
        return Signal(1.0, np.zeros(2), None)
    others = dict(activation.terms)
    products = {j: a * others[j] for j, a in link.terms if j in others and not (even_only and j % 2)}
    if not products:
        return Signal(1.0, np.zeros(2), None)
    powers = np.array([products.get(j, 0) for j in range(max(products), -1, -1)])
    same = link == activation and len(products) == len(others)
    equivalent = link if same else Link.of({j: math.sqrt(abs(product)) for j, product in products.items()})
    return Signal(math.copysign(1, products[min(products)]), powers, equivalent)
