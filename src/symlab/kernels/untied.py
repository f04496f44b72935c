"""SGD steps of one untied weight.

The state is a (packed), then b at index -2 and a scale at index -1: the weight is scale * (a, b). Applying the scale
one step late lets its square root and division overlap with the next sample's inner product.
"""

import math

import numpy as np

from .draws import horner
from .jit import kernel
from .layout import Chain, Draws
from .simd import convert, fma, full_like, item, load8, sqrt, store, total


@kernel
def untied_steps(chain: Chain, state: np.ndarray, draws: Draws, sample: int, last: int, slack: float) -> tuple:
    """Step until sample `last`, or until the weight may have moved by `slack`. Return both, updated."""
    r, normals, b, scale = chain.r, draws.normals, state[-2], state[-1]
    outside = 1.0 if chain.d > r else 0.0
    # |x| <= |x|^2 / (2 sqrt d) + sqrt(d) / 2 saves a square root; the margin covers rounding.
    per_square, typical = 0.50001 / math.sqrt(chain.d), 0.50001 * math.sqrt(chain.d)
    while sample < last and slack > 0:
        row = sample * (r + 1)
        inner = squares = full_like(load8(state, 0), 0)
        for j in range(0, r, 8):
            z = convert(load8(normals, row + j), np.float64) * load8(chain.kept, j)
            inner = fma(load8(state, j), z, inner)
            squares = fma(z, z, squares)
        beta, rest = outside * item(normals, row + r), np.float64(item(draws.rests, sample))
        x_squared = total(squares) + fma(beta, beta, rest)

        u = fma(b, beta, total(inner)) * scale
        c = horner(chain.slope, u) * (chain.step * item(draws.labels, sample))
        keep = fma(c, -u * scale, scale)
        for j in range(0, r, 8):
            z = convert(load8(normals, row + j), np.float64) * load8(chain.kept, j)
            store(state, j, fma(load8(state, j), keep, z * c))
        along = fma(keep, b, c * beta)
        b = sqrt(fma(along, along, c * c * rest))
        # The step is tangent, so the new squared length is 1 + |step|^2.
        stretch = c * c * fma(u, -u, x_squared)
        # Below 2^-18 the series for (1 + stretch)^(-1/2) is exact to rounding, and much shorter.
        scale = fma(stretch, fma(stretch, 0.375, -0.5), 1.0) if stretch < 2.0**-18 else 1 / sqrt(1 + stretch)

        slack -= fma(abs(c), fma(x_squared, per_square, typical), 1e-15)
        sample += 1
    state[-2], state[-1] = b, scale
    return sample, slack
