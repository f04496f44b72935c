"""Finite groups of signed permutations of some sites. A vector is sites x channels, and a group moves whole sites."""

import hashlib
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

MAX_ORDER = 1024
"""The most elements, and sites, of a group that is listed. The paper's own model never lists them."""

Generators = tuple[tuple[int, ...], ...]


def _moves(images: Iterable[np.ndarray]) -> list[np.ndarray]:
    """An element is coded as 2 x (where each site goes), plus 1 where it changes sign."""
    return [2 * np.ravel(image) for image in images]


def _on_grid(n: int, count: int) -> list[np.ndarray]:
    i, j = np.indices((n, n))
    return _moves(n * (row % n) + column % n for row, column in ((i + 1, j), (i, j + 1), (j, -i), (j, i))[:count])


def _on_ring(n: int, second: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
    return _moves([(np.arange(n) + 1) % n, second(np.arange(n)) % n])


class _Family(NamedTuple):
    order: Callable[[int], int]
    generators: Callable[[int], list[np.ndarray]]
    smallest: int = 1
    grid: bool = False


_FAMILIES = {
    "cyclic": _Family(lambda n: n, lambda n: _on_ring(n, lambda i: i)),
    "torus": _Family(lambda n: n * n, lambda n: _on_grid(n, 2), grid=True),
    "dihedral": _Family(lambda n: 2 * n, lambda n: _on_ring(n, lambda i: -i), 3),
    "p4": _Family(lambda n: 4 * n * n, lambda n: _on_grid(n, 3), 3, grid=True),
    "p4m": _Family(lambda n: 8 * n * n, lambda n: _on_grid(n, 4), 3, grid=True),
    "flips": _Family(lambda n: 2**n, lambda n: list(2 * np.arange(n) + np.eye(n, dtype=int))),
    "symmetric": _Family(math.factorial, lambda n: _on_ring(n, lambda i: i ^ (i < 2))),
}
FAMILIES = tuple(_FAMILIES)


def _closure(generators: Iterable[np.ndarray], sites: int) -> np.ndarray:
    """Every product, in sorted order. The identity comes first."""
    generators, waiting = list(generators), [2 * np.arange(sites)]
    found = {waiting[0].tobytes(): waiting[0]}
    while waiting:
        element = waiting.pop()
        for product in (generator[element >> 1] ^ (element & 1) for generator in generators):
            if found.setdefault(product.tobytes(), product) is product:
                waiting.append(product)
        if len(found) > MAX_ORDER:
            raise ValueError(f"the group has more than {MAX_ORDER} elements, which is the limit. Choose a smaller one.")
    codes = np.array(list(found.values()))
    return codes[np.lexsort(codes.T[::-1])]


@dataclass(frozen=True)
class Generated:
    """The group that a user's own permutations generate. Each lists where the sites 0, 1, ... go."""

    name: str
    generators: Generators

    def __post_init__(self) -> None:
        object.__setattr__(self, "generators", tuple(map(tuple, self.generators)))
        if len(lengths := set(map(len, self.generators))) != 1:
            raise ValueError("give one or more generators, all of one length.")
        if any(sorted(row) != list(range(len(row))) for row in self.generators):
            raise ValueError(f"each generator must hold the numbers 0 to {lengths.pop() - 1}, once each.")

    def __str__(self) -> str:
        return self.name


Family = str | Generated


@lru_cache(maxsize=64)
def canonical(own: Generated) -> Generated:
    """One form for a group, whatever its name and its generators."""
    sites, chosen = len(own.generators[0]), []
    elements = _closure(_moves(map(np.array, own.generators)), sites)
    reached = {elements[0].tobytes()}
    for element in elements:
        if element.tobytes() not in reached:
            chosen.append(element)
            reached = {product.tobytes() for product in _closure(chosen, sites)}
    generators = tuple(tuple((element >> 1).tolist()) for element in chosen or elements)
    return Generated(f"own-{hashlib.sha256(repr(generators).encode()).hexdigest()[:8]}", generators)


@dataclass(frozen=True)
class Group:
    """One member of a family.

    >>> group = Group.of("dihedral", 6)
    >>> group.sites, group.orbit(np.array([1, 2, 3])).tolist()
    (3, [[1, 2, 3], [1, 3, 2], [2, 1, 3], [3, 1, 2], [2, 3, 1], [3, 2, 1]])
    """

    family: Family
    side: int  # the number of sites, or of rows if they form a square

    @staticmethod
    @lru_cache(maxsize=256)
    def of(family: Family, order: int | None = None) -> "Group":
        """The member of that order. Generators need none."""
        if isinstance(family, Generated):
            group = Group(canonical(family), len(family.generators[0]))
            if order not in (None, group.order):
                raise ValueError(f"the generators of {family} give a group of order {group.order}, not {order}.")
            return group
        if family not in FAMILIES or not order:
            raise ValueError(f"give an order and one of {', '.join(FAMILIES)}, or a `Generated` group.")
        sides = [order] if family == "cyclic" else count(_FAMILIES[family].smallest)
        group = next(group for side in sides if (group := Group(family, side)).order >= order)
        if group.order != order:
            near = (Group(family, side).order for side in (group.side - 1, group.side) if side >= group._smallest)
            raise ValueError(f"no {family} group has order {order}. Choose {' or '.join(map(str, near))}.")
        return group

    @staticmethod
    def on(family: Family, sites: int) -> "Group":
        """The member that acts on so many sites."""
        if isinstance(family, Generated):
            group = Group.of(family)
        else:
            group = Group(family, math.isqrt(sites) if _FAMILIES[family].grid else sites)
        if group.sites != sites or group.side < group._smallest:
            raise ValueError(f"no {family} group acts on {sites} sites.")
        return group

    @property
    def _smallest(self) -> int:
        return 1 if isinstance(self.family, Generated) else _FAMILIES[self.family].smallest

    @property
    def on_grid(self) -> bool:
        return isinstance(self.family, str) and _FAMILIES[self.family].grid

    @property
    def sites(self) -> int:
        return self.side**2 if self.on_grid else self.side

    @property
    def order(self) -> int:
        return len(self.codes) if isinstance(self.family, Generated) else _FAMILIES[self.family].order(self.side)

    @property
    def negates(self) -> bool:
        """Whether it holds x -> -x, so that odd terms cancel in a sum over it."""
        return self.family == "flips"

    @cached_property
    def codes(self) -> np.ndarray:
        """(order, sites): for each element, 2 x where each site goes, plus 1 where it changes sign."""
        if self.family == "cyclic":
            return 2 * (np.add.outer(np.arange(self.side), np.arange(self.side)) % self.side)
        if isinstance(self.family, Generated):
            return _closure(_moves(map(np.array, self.family.generators)), self.sites)
        return _closure(_FAMILIES[self.family].generators(self.side), self.sites)

    def codes_on(self, sites: int) -> np.ndarray:
        """The group's action, with each site cut into several."""
        parts, codes = sites // self.sites, self.codes[..., None]
        return (2 * (parts * (codes >> 1) + np.arange(parts)) + (codes & 1)).reshape(-1, sites)

    def sources(self, sites: int) -> tuple[np.ndarray, np.ndarray]:
        """(g v)[i] = signs[g, i] v[sources[g, i]], on so many sites."""
        codes = self.codes_on(sites)
        sources = np.argsort(codes, axis=1)
        return sources, 1 - 2 * (np.take_along_axis(codes, sources, 1) & 1)

    @cached_property
    def _sources(self) -> tuple[np.ndarray, np.ndarray]:
        return self.sources(self.sites)

    def orbit(self, vectors: np.ndarray) -> np.ndarray:
        """g v for each g: (..., d) -> (..., order, d)."""
        (sources, signs), outer = self._sources, vectors.shape[:-1]
        moved = vectors.reshape(*outer, self.sites, -1).take(sources, -2)
        if self.negates:
            moved *= signs[..., None]
        return moved.reshape(*outer, len(sources), -1)

    def in_channels(self, vectors: np.ndarray, channels: np.ndarray | slice) -> np.ndarray:
        """Vectors (n, d) with only some channels at each site."""
        return vectors.reshape(len(vectors), self.sites, -1)[..., channels].reshape(len(vectors), -1)

    def places_of(self, other: "Group") -> np.ndarray | None:
        """Where another group's elements stand among these, or None if it is no subgroup."""
        sites = max(self.sites, other.sites)
        if sites % self.sites or sites % other.sites or self.order % other.order:
            return None
        places = {element.tobytes(): place for place, element in enumerate(self.codes_on(sites))}
        found = [places.get(element.tobytes()) for element in other.codes_on(sites)]
        return None if None in found else np.array(found)

    def near_origin(self, reach: int) -> np.ndarray:
        """(sites,): whether each is among the first `reach`, or on a grid, within the square of that side."""
        near = np.arange(self.side) < reach
        return np.outer(near, near).ravel() if self.on_grid else near


TRIVIAL = Group("cyclic", 1)
