"""SGD steps of one tied weight.

The state is Re a, Im a and b, each of length `padded`, then a scale at index -1 that is applied one step late, as in
the untied kernel.
"""

from typing import Any

import numpy as np

from .draws import horner
from .fourier import dense_sums
from .jit import inline, kernel
from .layout import Chain, Draws
from .simd import convert, fma, full_like, item, load8, sqrt, store, total


@inline
def _spectrum(chain: Chain, normals: np.ndarray, start: int, j: int) -> Any:
    """Eight frequencies of a packed spectrum: their real and imaginary parts."""
    real = convert(load8(normals, start + j), np.float64) * load8(chain.kept, j)
    return real, convert(load8(normals, start + chain.half - 1 + j), np.float64) * load8(chain.paired, j)


@kernel
def tied_steps(
    chain: Chain, state: np.ndarray, draws: Draws, work: np.ndarray, sample: int, last: int, slack: float
) -> tuple:
    """Step until sample `last`, or until the weight may have moved by `slack`. Return both, updated."""
    r, half, padded, scale = chain.r, chain.half, chain.padded, state[-1]
    outside = 1.0 if chain.d > r else 0.0
    zero = full_like(load8(state, 0), 0)
    while sample < last and slack > 0:
        row = sample * 2 * r
        for j in range(0, half, 8):  # conj(a) alpha + b beta
            alpha_re, alpha_im = _spectrum(chain, draws.normals, row, j)
            beta_re, beta_im = _spectrum(chain, draws.normals, row + r, j)
            a_re, a_im, b = load8(state, j), load8(state, padded + j), load8(state, 2 * padded + j)
            store(work, j, fma(b, beta_re, fma(a_re, alpha_re, a_im * alpha_im)))
            store(work, padded + j, fma(b, beta_im, a_re * alpha_im - a_im * alpha_re))

        gain, radial = chain.step * item(draws.labels, sample), zero
        for k in range(0, half, 8):  # u and eta c, at the shifts k and -k
            even, odd = dense_sums(chain, work, 0, k)
            u_plus, u_minus = (even - odd) * scale, (even + odd) * scale
            weight = load8(chain.share, k) * gain
            c_plus, c_minus = horner(chain.slope, u_plus) * weight, horner(chain.slope, u_minus) * weight
            store(work, 2 * padded + k, c_plus + c_minus)
            store(work, 3 * padded + k, c_plus - c_minus)
            radial = fma(c_plus, u_plus, fma(c_minus, u_minus, radial))

        keep, squares = (1 - total(radial)) * scale, zero
        for j in range(0, half, 8):  # eta kappa, and the step
            kappa_re, kappa_im = dense_sums(chain, work, 2 * padded, j)
            alpha_re, alpha_im = _spectrum(chain, draws.normals, row, j)
            beta_re, beta_im = _spectrum(chain, draws.normals, row + r, j)
            rest = convert(load8(draws.rests, sample * half + j), np.float64)
            a_re = fma(kappa_re, alpha_re, load8(state, j) * keep) - kappa_im * alpha_im
            a_im = fma(kappa_im, alpha_re, fma(kappa_re, alpha_im, load8(state, padded + j) * keep))
            along_re = fma(kappa_re, beta_re, load8(state, 2 * padded + j) * keep) - kappa_im * beta_im
            along_im = fma(kappa_im, beta_re, kappa_re * beta_im)
            across = fma(kappa_re, kappa_re, kappa_im * kappa_im) * rest
            b_squared = fma(along_re, along_re, fma(along_im, along_im, across)) * outside
            store(state, j, a_re)
            store(state, padded + j, a_im)
            store(state, 2 * padded + j, sqrt(b_squared))
            squares = squares + fma(a_re, a_re, fma(a_im, a_im, b_squared))

        # The step is tangent, so the new squared length is 1 + |step|^2. The margin covers rounding.
        length_squared = total(squares)
        scale = 1 / sqrt(length_squared)
        slack -= sqrt(abs(length_squared - 1) + 1e-14)
        sample += 1
    state[-1] = scale
    return sample, slack
