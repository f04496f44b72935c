"""Sums between a spectrum and the r shifts, and polynomials of them, for sixteen lanes at once."""

from typing import Any

import numpy as np

from ..jit import inline, kernel
from ..simd import fma, full_like, item, load16, rolled, store
from .layout import SPARE

PLAIN, TEACHER = 0, 2
"""Where a pair of tables begins in `Model.waves`."""


@kernel
def transform(
    r: int, waves: np.ndarray, table: int, rows: np.ndarray, first: int, second: int, out: np.ndarray
) -> None:
    """Put in the first two sections of `out` the cosine sums of the rows from `first`, and the sine sums from `second`.

    For even r, the waves at k and r/2 - k differ only in the sign of every other frequency, which halves the work.
    """
    rolled()
    half, zero = (r >> 1) + 1, full_like(load16(out, 0), 0)
    size, mirrored = half + SPARE, r & 1 == 0 and r > 6
    for sines in range(2):
        source, target, sign = 16 * (second if sines else first), 16 * sines * size, np.float32(1 - 2 * sines)
        k = 0
        while k < ((r >> 2) + 1 if mirrored else half):
            e0 = e1 = e2 = e3 = o0 = o1 = o2 = o3 = zero
            at, j = (table + sines) * size * size + k, source
            while j < source + 16 * half:
                even, odd = load16(rows, j), load16(rows, j + 16)
                e0, e1 = fma(even, item(waves, at), e0), fma(even, item(waves, at + 1), e1)
                e2, e3 = fma(even, item(waves, at + 2), e2), fma(even, item(waves, at + 3), e3)
                at += size
                o0, o1 = fma(odd, item(waves, at), o0), fma(odd, item(waves, at + 1), o1)
                o2, o3 = fma(odd, item(waves, at + 2), o2), fma(odd, item(waves, at + 3), o3)
                at, j = at + size, j + 32
            if mirrored:
                sums = (e3 - o3) * sign, (e2 - o2) * sign, (e1 - o1) * sign, (e0 - o0) * sign
                _store_rows(out, target + 16 * (half - 4 - k), sums)
            _store_rows(out, target + 16 * k, (e0 + o0, e1 + o1, e2 + o2, e3 + o3))
            k += 4


@inline
def _store_rows(out: np.ndarray, at: int, rows: Any) -> None:
    store(out, at, rows[0])
    store(out, at + 16, rows[1])
    store(out, at + 32, rows[2])
    store(out, at + 48, rows[3])


@inline
def shift_pair(sums: np.ndarray, half: int, k: int) -> Any:
    """The values at the shifts k and -k, from what `transform` gives."""
    even, odd = load16(sums, 16 * k), load16(sums, 16 * (half + SPARE + k))
    return even - odd, even + odd


@inline
def _four_terms(coefficients: np.ndarray, at: int, value: Any, x: Any) -> Any:
    value = fma(fma(value, x, item(coefficients, at)), x, item(coefficients, at + 1))
    return fma(fma(value, x, item(coefficients, at + 2)), x, item(coefficients, at + 3))


@inline
def horner_pair(coefficients: np.ndarray, x: Any, y: Any) -> Any:
    """A polynomial of a degree that is a multiple of 4, at two places."""
    rolled()
    top, at = full_like(x, item(coefficients, 0)), 5
    first, second = _four_terms(coefficients, 1, top, x), _four_terms(coefficients, 1, top, y)
    while at < len(coefficients):
        first, second, at = _four_terms(coefficients, at, first, x), _four_terms(coefficients, at, second, y), at + 4
    return first, second


@inline
def link_sum(link: np.ndarray, paired: np.ndarray, sums: np.ndarray, scale: Any) -> Any:
    """The sum over the shifts of sigma(scale x value)."""
    rolled()
    total = full_like(load16(sums, 0), 0)
    for k in range(len(paired)):
        plus, minus = shift_pair(sums, len(paired), k)
        plus, minus = horner_pair(link, plus * scale, minus * scale)
        total = total + fma(minus, item(paired, k), plus)
    return total
