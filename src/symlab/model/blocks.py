"""A group's invariant subspaces of the sites, found without a character table."""

import hashlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .groups import Group


class Blocks(NamedTuple):
    """Every element of the group is block-diagonal in this frame."""

    frame: np.ndarray  # (sites, sites), orthogonal. Its columns come block by block
    rows: list[slice]

    def matrices(self, group: Group) -> list[np.ndarray]:
        """For each block, the matrices of a subgroup's elements, as (rows, rows, order)."""
        # The group keeps the blocks apart, so one probe can hold a vector of each.
        within = np.concatenate([np.arange(block.stop - block.start) for block in self.rows])
        probes = (within == np.arange(within.max() + 1)[:, None]) @ self.frame.T
        moved = (group.orbit(probes) @ self.frame).transpose(2, 0, 1)
        return [moved[at, : at.stop - at.start] for at in self.rows]

    def entries(self, group: Group) -> np.ndarray:
        """(entries, order): the numbers in those matrices, row by row."""
        return np.concatenate([own.reshape(-1, group.order) for own in self.matrices(group)])


def _generic(*shape: int) -> np.ndarray:
    """Numbers with no special relation, and the same on every machine."""
    return np.frombuffer(hashlib.shake_256(b"blocks").digest(4 * int(np.prod(shape))), "<i4").reshape(shape) / 2**31


def _commuting_reflections(group: Group) -> list[int]:
    """The places of a subgroup whose elements commute, and are each their own inverse."""
    codes, places = group.codes, {element.tobytes(): place for place, element in enumerate(group.codes)}

    def product(first: int, second: int) -> int:
        return places[(codes[first][codes[second] >> 1] ^ (codes[second] & 1)).tobytes()]

    found = [0]
    for new in range(group.order):
        if new not in found and not product(new, new) and all(product(new, old) == product(old, new) for old in found):
            found += [product(new, old) for old in found]
    return found


@lru_cache(maxsize=16)
def mirrored_blocks(group: Group, sites: int) -> Blocks:
    """The same blocks, in a frame in which some reflections only change signs. A group's table then has butterflies."""
    frame, rows = blocks_of(group, sites)
    frame, reflections, generic = frame.copy(), _commuting_reflections(group), _generic(sites + 1, sites)
    average = sum(own.T @ own for own in group.orbit(generic[1:])[:, reflections])
    for block in rows:
        vectors = frame[:, block] @ np.linalg.eigh(frame[:, block].T @ average @ frame[:, block])[1]
        frame[:, block] = vectors * np.sign(generic[0] @ vectors)
    return Blocks(frame, rows)


@lru_cache(maxsize=16)
def blocks_of(group: Group, sites: int) -> Blocks:
    """The eigenspaces of a symmetric matrix that has been averaged over the group."""
    site_orbits = len(set((group.codes_on(sites) >> 1).min(0).tolist()))
    # With fewer vectors than orbits of sites, the average would vanish on several blocks, and merge them.
    generic = _generic(site_orbits + 1 + sites, sites)
    values, vectors = np.linalg.eigh(sum(orbit.T @ orbit for orbit in map(group.orbit, generic[sites:])))
    edges = [0, *(1 + np.flatnonzero(np.diff(values) > 1e-7 * values[-1])).tolist(), sites]
    rows = list(map(slice, edges, edges[1:]))
    for block in rows:  # The frame that `eigh` picks within an eigenspace differs between machines.
        inside = vectors[:, block]
        turn, triangle = np.linalg.qr(inside.T @ generic[: inside.shape[1]].T)
        vectors[:, block] = inside @ (turn * np.sign(np.diag(triangle)))
    return Blocks(vectors, rows)
