"""One round: each lane steps through its block from its start, and adds up its moves.

With n the weight's length, SGD's step is W <- W + k x, where k = n c / (1 - c u). That needs c u < 1.
"""

import math
from typing import Any

import numpy as np

from ..jit import inline, kernel, part
from ..layout import BLOCK
from ..simd import convert, every, fma, full_like, item, load16, maximum, minimum, rolled, sqrt, store
from .layout import SPARE, Model, Samples, Solution
from .transform import PLAIN, horner_pair, link_sum, shift_pair, transform


@inline
def _extremes(seen: Any, offset: Any, length: Any, keep: Any) -> Any:
    return maximum(seen[0], offset), minimum(seen[1], length), maximum(seen[2], length), minimum(seen[3], keep)


@inline
def _conclude(solution: Solution, seen: Any) -> bool:
    """An overlap is <e, a> / n with |e| <= 1, so it moves by at most (|change of a| + |change of n|) / n."""
    offset, shortest, longest, keep = seen
    store(solution.reach, 0, (sqrt(offset) + (longest - shortest)) / shortest)
    return every(keep > 0.5)


@inline
def _catch_up(
    z: np.ndarray, starts: np.ndarray, moves: np.ndarray, k: Any, last: int, row: int, j: int, sums: Any
) -> Any:
    """Take the last sample's step in one coordinate, and add to <start, z>, <move, z> and |z|^2 for this one."""
    move, value = fma(k, load16(z, last + j), load16(moves, j)), load16(z, row + j)
    store(moves, j, move)
    return fma(load16(starts, j), value, sums[0]), fma(move, value, sums[1]), fma(value, value, sums[2])


@kernel
def untied_round(model: Model, samples: Samples, solution: Solution, rough: bool) -> bool:
    """Return whether every step was an addition. A `rough` round freezes the weight, so that steps can overlap."""
    rolled()
    r, z, starts, moves = model.r, samples.normals, solution.starts, solution.moves
    zero, outside, b_start = full_like(load16(starts, 0), 0), np.float32(model.d > r), load16(starts, 16 * r)
    seen, n_start = (zero, zero + math.inf, zero, zero + 1.0), b_start
    for j in range(r):
        n_start = fma(load16(starts, 16 * j), load16(starts, 16 * j), n_start)
    k = offset = b_gain = n_gain = zero  # The last three are |move of a|^2, and the moves of b^2 and n^2.
    last, b, length = 0, sqrt(b_start), sqrt(n_start)
    scale = 1.0 / length
    for sample in range(BLOCK + 1):
        row, j = 16 * (r + 1) * min(sample, BLOCK - 1), 0
        even = odd = zero, zero, zero
        while j + 16 < 16 * r:
            even = _catch_up(z, starts, moves, k, last, row, j, even)
            odd, j = _catch_up(z, starts, moves, k, last, row, j + 16, odd), j + 32
        if r & 1:
            even = _catch_up(z, starts, moves, k, last, row, j, even)
        if sample == BLOCK:
            break
        moved, squares, beta = even[1] + odd[1], even[2] + odd[2], load16(z, row + 16 * r) * outside
        inner = even[0] + odd[0]
        if not rough:
            b, length, inner = sqrt(b_start + b_gain), sqrt(n_start + n_gain), inner + moved
            scale = length * (1.0 / (n_start + n_gain))  # This division need not wait for the root.
        inner = fma(b, beta, inner)
        u, residual = inner * scale, load16(samples.labels, 16 * sample)
        if model.squared:
            residual = residual - horner_pair(model.link, u, u)[0]
        c = horner_pair(model.slope, u, u)[0] * (residual * model.step)
        keep = fma(c, zero - u, 1.0)
        k, last, rest = length * c / keep, row, fma(beta, beta, load16(samples.rests, 16 * sample))
        offset = fma(k, fma(k, squares, moved + moved), offset)
        b_gain = fma(k, fma(k, rest, (b + b) * beta), b_gain)
        n_gain = fma(k, fma(k, rest + squares, inner + inner), n_gain)
        seen = _extremes(seen, offset, length, keep)
    store(moves, 16 * r, b_gain)
    return _conclude(solution, seen)


@part
def _pull(model: Model, samples: Samples, work: np.ndarray, sample: int, scale: Any) -> Any:
    """Turn the sums that give u into those of eta c at k and -k. Return eta <c, u>."""
    half, radial, y = len(model.paired), full_like(scale, 0), load16(samples.labels, 16 * sample)
    if model.squared and model.one_residual:
        y = y - link_sum(model.link, model.paired, work, scale) * (1 / math.sqrt(model.r))
    for k in range(half):
        u_plus, u_minus = shift_pair(work, half, k)
        u_plus, u_minus, y_plus, y_minus = u_plus * scale, u_minus * scale, y, y
        if model.squared and not model.one_residual:
            f_plus, f_minus = horner_pair(model.link, u_plus, u_minus)
            y_plus, y_minus = y - f_plus, y - f_minus
        if model.shifts:
            y_plus = y_plus * convert(load16(samples.used, 32 * (sample * half + k)), np.float32)
            y_minus = y_minus * convert(load16(samples.used, 32 * (sample * half + k) + 16), np.float32)
        c_plus, c_minus = horner_pair(model.slope, u_plus, u_minus)
        c_plus, c_minus = c_plus * y_plus, c_minus * (y_minus * item(model.paired, k))
        store(work, 16 * (2 * (half + SPARE) + k), c_plus + c_minus)
        store(work, 16 * (3 * (half + SPARE) + k), c_plus - c_minus)
        radial = radial + fma(c_plus, u_plus, c_minus * u_minus)
    return radial * model.step


@kernel
def tied_round(model: Model, samples: Samples, solution: Solution) -> bool:
    """Return whether every step was an addition."""
    rolled()
    r, half, z, starts, moves, work = (
        model.r, len(model.paired), samples.normals, solution.starts, solution.moves, solution.work,
    )  # fmt: skip
    zero, outside, size = full_like(load16(starts, 0), 0), np.float32(model.d > r), half + SPARE
    seen, imaginary = (zero, zero + math.inf, zero, zero + 1.0), 16 * (half - 1)
    for sample in range(BLOCK):
        alpha, beta = 32 * r * sample, 32 * r * sample + 16 * r
        squares = offset = zero
        for j in range(half):  # conj(a) alpha + b beta. The sines ignore the imaginary part of a real frequency.
            at = 16 * j
            move_re, move_im = load16(moves, at), load16(moves, imaginary + at)
            a_re, a_im = (
                load16(starts, at) + move_re,
                (load16(starts, imaginary + at) + move_im) * item(model.paired, j),
            )
            b_squared = load16(starts, 16 * r + at) + load16(moves, 16 * r + at)
            b, alpha_re, alpha_im = sqrt(b_squared), load16(z, alpha + at), load16(z, alpha + imaginary + at)
            store(work, 32 * size + at, fma(b, load16(z, beta + at), fma(a_re, alpha_re, a_im * alpha_im)))
            store(work, 48 * size + at, fma(b, load16(z, beta + imaginary + at), a_re * alpha_im - a_im * alpha_re))
            store(work, 64 * size + at, b + b)
            squares = squares + fma(a_re, a_re, fma(a_im, a_im, b_squared))
            offset = fma(move_re, move_re, fma(move_im, move_im, offset))
        length = sqrt(squares)
        transform(r, model.waves, PLAIN, work, 2 * size, 3 * size, work)
        keep = 1.0 - _pull(model, samples, work, sample, 1.0 / length)
        factor = length * model.step / keep
        transform(r, model.waves, PLAIN, work, 2 * size, 3 * size, work)
        for j in range(half):
            at, paired = 16 * j, item(model.paired, j)
            k_re, k_im = load16(work, at) * factor, load16(work, 16 * size + at) * factor
            alpha_re, alpha_im = load16(z, alpha + at), load16(z, alpha + imaginary + at) * paired
            beta_re, beta_im = load16(z, beta + at), load16(z, beta + imaginary + at) * paired
            store(moves, at, fma(k_re, alpha_re, load16(moves, at)) - k_im * alpha_im)
            store(moves, imaginary + at, fma(k_im, alpha_re, fma(k_re, alpha_im, load16(moves, imaginary + at))))
            across = fma(beta_re, beta_re, fma(beta_im, beta_im, load16(samples.rests, 16 * sample * half + at)))
            along = load16(work, 64 * size + at) * (k_re * beta_re - k_im * beta_im)
            gain = fma(fma(k_re, k_re, k_im * k_im), across, along)
            store(moves, 16 * r + at, fma(gain, outside, load16(moves, 16 * r + at)))
        seen = _extremes(seen, offset, length, keep)
    return _conclude(solution, seen)
