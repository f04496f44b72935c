"""Transforms between a spectrum and the r shifts: dense for small r, and by FFT for large.

A spectrum is one flat array: `padded` real parts, then as many imaginary parts. The FFT is Bluestein's, which turns a
transform of any length, prime or not, into a convolution whose length is a power of two.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import inline, kernel
from .layout import Chain, aligned
from .simd import fma, full_like, item, load8, store

MAX_DENSE_R = 256
"""Beyond this, the FFT is faster than the dense tables, and needs O(r) memory."""


class Fourier(NamedTuple):
    """Each array has a row of real parts and a row of imaginary parts."""

    size: int  # of the convolution, or 0 for dense transforms
    chirp: np.ndarray  # exp(i pi n^2 / r)
    response: np.ndarray  # the conjugate chirp's FFT over `size`, in bit-reversed order
    twiddles: np.ndarray  # exp(-i pi n / span) at span + n
    buffer: np.ndarray


def fourier_plan(r: int, padded: int) -> Fourier:
    if r <= MAX_DENSE_R:
        return Fourier(0, *(aligned(np.zeros((2, padded))) for _ in range(4)))
    bits = (2 * r - 2).bit_length()
    size, n = 2**bits, np.arange(r)
    chirp, taps = np.exp(1j * np.pi * (n * n % (2 * r)) / r), np.zeros(size, complex)
    taps[n] = taps[-n] = chirp.conj()
    response = np.fft.fft(taps).reshape([2] * bits).T.ravel() / size
    twiddles = np.concatenate([[0], *(np.exp(-1j * np.pi * np.arange(2**bit) / 2**bit) for bit in range(bits))])
    return Fourier(size, *(aligned(np.stack([z.real, z.imag])) for z in (chirp, response, twiddles, 0 * taps)))


@inline
def dense_sums(chain: Chain, rows: np.ndarray, start: int, k: int) -> Any:
    """Eight cosine sums of the row that begins at `start`, and eight sine sums of the next row."""
    padded = chain.padded
    even0 = even1 = odd0 = odd1 = full_like(load8(rows, 0), 0)
    for j in range(0, chain.half, 2):
        even0 = fma(load8(chain.cosines, j * padded + k), item(rows, start + j), even0)
        odd0 = fma(load8(chain.sines, j * padded + k), item(rows, start + padded + j), odd0)
        even1 = fma(load8(chain.cosines, (j + 1) * padded + k), item(rows, start + j + 1), even1)
        odd1 = fma(load8(chain.sines, (j + 1) * padded + k), item(rows, start + padded + j + 1), odd1)
    return even0 + even1, odd0 + odd1


@inline
def _butterfly(forward: bool, a_re: Any, a_im: Any, b_re: Any, b_im: Any, w_re: Any, w_im: Any) -> Any:
    if forward:
        re, im = a_re - b_re, a_im - b_im
        return a_re + b_re, a_im + b_im, re * w_re - im * w_im, re * w_im + im * w_re
    re, im = b_re * w_re + b_im * w_im, b_im * w_re - b_re * w_im
    return a_re + re, a_im + im, a_re - re, a_im - im


@inline
def _stage(plan: Fourier, span: int, forward: bool) -> None:
    z, w, size = plan.buffer, plan.twiddles, plan.size
    if span < 8:
        for n in range(span):
            for a in range(n, size, 2 * span):
                b = a + span
                ends = item(z, a), item(z, size + a), item(z, b), item(z, size + b)
                z[0, a], z[1, a], z[0, b], z[1, b] = _butterfly(forward, *ends, w[0, span + n], w[1, span + n])
        return
    for start in range(0, size, 2 * span):
        for n in range(0, span, 8):
            a, b = start + n, start + span + n
            vectors = load8(z, a), load8(z, size + a), load8(z, b), load8(z, size + b)
            out = _butterfly(forward, *vectors, load8(w, span + n), load8(w, size + span + n))
            store(z, a, out[0])
            store(z, size + a, out[1])
            store(z, b, out[2])
            store(z, size + b, out[3])


@inline
def _multiply(z: np.ndarray, factors: np.ndarray, count: int) -> None:
    for n in range(count):
        z[0, n], z[1, n] = (
            z[0, n] * factors[0, n] - z[1, n] * factors[1, n],
            z[0, n] * factors[1, n] + z[1, n] * factors[0, n],
        )


@kernel
def _bluestein(plan: Fourier, given: int, wanted: int) -> None:
    """Replace the buffer's first `given` entries z_j by the first `wanted` sums of z_j exp(2 pi i j k / r)."""
    _multiply(plan.buffer, plan.chirp, given)
    for n in range(given, plan.size):
        plan.buffer[0, n] = plan.buffer[1, n] = 0
    span = plan.size // 2
    while span:  # Out in bit-reversed order, and back from it, so that nothing needs reordering.
        _stage(plan, span, True)
        span //= 2
    _multiply(plan.buffer, plan.response, plan.size)
    span = 1
    while span < plan.size:
        _stage(plan, span, False)
        span *= 2
    _multiply(plan.buffer, plan.chirp, wanted)


@kernel
def to_shifts(chain: Chain, plan: Fourier, spectrum: np.ndarray, out: np.ndarray) -> None:
    """out_k = Re sum_j z_j exp(2 pi i j k / r)."""
    r, half, z = chain.r, chain.half, plan.buffer
    if plan.size:
        for j in range(half):
            z[0, j], z[1, j] = spectrum[j], spectrum[chain.padded + j]
        _bluestein(plan, half, r)
        for k in range(r):
            out[k] = z[0, k]
        return
    for k in range(0, half, 8):
        even, odd = dense_sums(chain, spectrum, 0, k)
        store(z, k, even - odd)
        store(z, chain.padded + k, even + odd)
    for k in range(half):
        out[k] = z[0, k]
    for k in range(1, r - half + 1):
        out[r - k] = z[1, k]


@kernel
def to_spectrum(chain: Chain, plan: Fourier, values: np.ndarray, out: np.ndarray) -> None:
    """out_j = sum_k values_k exp(2 pi i j k / r)."""
    r, half, z = chain.r, chain.half, plan.buffer
    if plan.size:
        for k in range(r):
            z[0, k], z[1, k] = values[k], 0
        _bluestein(plan, r, half)
        for j in range(half):
            out[j], out[chain.padded + j] = z[0, j], z[1, j] * chain.paired[j]
        return
    for k in range(half):
        z[0, k] = z[1, k] = values[k]
    for k in range(1, r - half + 1):
        z[0, k] += values[r - k]
        z[1, k] -= values[r - k]
    for j in range(0, half, 8):
        real, imaginary = dense_sums(chain, z, 0, j)
        store(out, j, real)
        store(out, chain.padded + j, imaginary)
