"""Everything about a block of samples that does not depend on the weight."""

from typing import Any

import numpy as np

from .draws import fill_chi_squares, fill_normals
from .jit import inline, kernel, part
from .layout import BLOCK, Chain, Draws
from .simd import fma, full_like, item, load16, total


@inline
def row_length(chain: Chain) -> int:
    return chain.r + 1 if chain.untied else 2 * chain.r


@part
def draw_rests(key: int, block: int, untied: bool, d: int, r: int, rests: np.ndarray, spare: np.ndarray) -> None:
    if untied:
        fill_chi_squares(key, block, 1, max(d - r - 1, 0), rests, BLOCK)
        return
    half, freedom = r // 2 + 1, max(d // r - 2, 0)
    fill_chi_squares(key, block, 1, 2 * freedom, rests, BLOCK * half)
    # Frequencies 0 and r/2 are real, and have half as many degrees of freedom.
    fill_chi_squares(key, block, 3, freedom, spare, 2 * BLOCK)
    for sample in range(BLOCK):
        rests[sample * half] = spare[sample]
        if r % 2 == 0:
            rests[sample * half + half - 1] = spare[BLOCK + sample]


@kernel
def draw_block(chain: Chain, draws: Draws, block: int) -> None:
    fill_normals(chain.key, block, 0, draws.normals, BLOCK * row_length(chain))
    draw_rests(chain.key, block, chain.untied, chain.d, chain.r, draws.rests, draws.spare)


@inline
def _synthesise(draws: Draws, row: int, stride: int, first: int, last: int, column: int, padded: int) -> Any:
    """Sixteen sums over the entries first..last of alpha, for each of four samples."""
    alpha = draws.normals
    v0 = v1 = v2 = v3 = full_like(load16(draws.share, 0), 0)
    for j in range(first, last):
        wave = load16(draws.synthesis, j * padded + column)
        v0 = fma(wave, item(alpha, row + j), v0)
        v1 = fma(wave, item(alpha, row + stride + j), v1)
        v2 = fma(wave, item(alpha, row + 2 * stride + j), v2)
        v3 = fma(wave, item(alpha, row + 3 * stride + j), v3)
    return v0, v1, v2, v3


@inline
def _link_pairs(link: np.ndarray, even: Any, odd: Any) -> Any:
    """sigma(even + odd) + sigma(even - odd) for four samples, by eight interleaved Horner schemes."""
    x0, x1, x2, x3 = even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], even[3] + odd[3]
    x4, x5, x6, x7 = even[0] - odd[0], even[1] - odd[1], even[2] - odd[2], even[3] - odd[3]
    v0 = v1 = v2 = v3 = v4 = v5 = v6 = v7 = full_like(x0, item(link, 0))
    for degree in range(1, len(link)):
        c = item(link, degree)
        v0, v1, v2, v3 = fma(v0, x0, c), fma(v1, x1, c), fma(v2, x2, c), fma(v3, x3, c)
        v4, v5, v6, v7 = fma(v4, x4, c), fma(v5, x5, c), fma(v6, x6, c), fma(v7, x7, c)
    return v0 + v4, v1 + v5, v2 + v6, v3 + v7


@kernel
def label_block(chain: Chain, draws: Draws) -> None:
    """y = r^(-1/2) sum_k sigma(v_k), four samples at a time to keep the multipliers busy."""
    stride = row_length(chain)
    for sample in range(0, BLOCK, 4):
        y0 = y1 = y2 = y3 = full_like(load16(draws.share, 0), 0)
        for k in range(0, chain.half, 16):
            even = _synthesise(draws, sample * stride, stride, 0, chain.half, k, chain.padded)
            odd = _synthesise(draws, sample * stride, stride, chain.half, chain.r, k, chain.padded)
            pairs, share = _link_pairs(draws.link, even, odd), load16(draws.share, k)
            y0, y1 = fma(pairs[0], share, y0), fma(pairs[1], share, y1)
            y2, y3 = fma(pairs[2], share, y2), fma(pairs[3], share, y3)
        draws.labels[sample] = total(y0)
        draws.labels[sample + 1] = total(y1)
        draws.labels[sample + 2] = total(y2)
        draws.labels[sample + 3] = total(y3)
