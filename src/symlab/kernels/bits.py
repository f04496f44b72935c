"""Random bits at any position of a stream.

Philox4x32-10 (Salmon et al., 2011) maps a key and a position to the state of eight xoshiro256++ generators (Blackman
and Vigna, 2021), which are cheaper by the bit and fill one block. A stream therefore has no state to save.
"""

from typing import Any

import numpy as np

from .jit import inline
from .simd import full_like, load8

_LOW = 0xFFFFFFFF
_LANES = np.arange(8, dtype=np.uint64)


@inline
def philox(c0: Any, c1: Any, c2: Any, c3: Any, key: int) -> Any:
    """Four 32-bit words from four, each in the low half of a 64-bit lane."""
    k0, k1 = key & _LOW, (key >> 32) & _LOW
    for _ in range(10):
        first, second = (c0 & _LOW) * 0xD2511F53, (c2 & _LOW) * 0xCD9E8D57
        c0, c1, c2, c3 = (second >> 32) ^ c1 ^ k0, second & _LOW, (first >> 32) ^ c3 ^ k1, first & _LOW
        k0, k1 = (k0 + 0x9E3779B9) & _LOW, (k1 + 0xBB67AE85) & _LOW
    return c0, c1, c2, c3


@inline
def _seed(key: int, positions: Any, members: Any, branch: int) -> Any:
    low, high, branches = positions & _LOW, positions >> 32, full_like(members, branch)
    a0, a1, a2, a3 = philox(low, high, members, branches, key)
    b0, b1, b2, b3 = philox(low, high, members + 8, branches, key)
    return a0 | (b0 << 32), a1 | (b1 << 32), a2 | (b2 << 32), a3 | (b3 << 32)


@inline
def generator_at(key: int, position: int, branch: int) -> Any:
    """The generators of one block. Branches of one position are independent."""
    lanes = load8(_LANES, 0)
    return _seed(key, full_like(lanes, position), lanes, branch)


@inline
def generator_across(key: int, position: int, branch: int, member: int) -> Any:
    """One of the eight generators, for each of the blocks at `position`, `position + 2`, and so on."""
    lanes = load8(_LANES, 0)
    return _seed(key, lanes + lanes + position, full_like(lanes, member), branch)


@inline
def _rotate(x: Any, places: int) -> Any:
    return (x << places) | (x >> (64 - places))


@inline
def next_bits(generator: Any) -> Any:
    """One step of xoshiro256++ in each lane: the new state, and 512 random bits."""
    s0, s1, s2, s3 = generator
    bits = _rotate(s0 + s3, 23) + s0
    s2, s3 = s2 ^ s0, s3 ^ s1
    return (s0 ^ s3, s1 ^ s2, s2 ^ (s1 << 17), _rotate(s3, 45)), bits
