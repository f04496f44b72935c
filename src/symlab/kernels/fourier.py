"""Transforms between a spectrum and the r shifts: dense for small r, and by FFT for large.

A spectrum is one flat array: `padded` real parts, then as many imaginary parts. The FFT is Bluestein's, which turns a
transform of any length, prime or not, into a convolution whose length is a power of two.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import inline, kernel
from .layout import Chain, aligned
from .simd import fma, full_like, item, load8, store, swap1, swap2, swap4

MAX_DENSE_R = 256
"""Beyond this, the FFT is faster than the dense tables, and needs O(r) memory."""


# The three stages that stay within one vector: each lane's sign and twiddle, for spans 1, 2 and 4.
_UPPER = (np.arange(8) & np.array([[1], [2], [4]])) > 0
_TURNS = np.exp(-1j * np.pi * _UPPER * (np.arange(8) / np.array([[1], [2], [4]]) % 1))
_SIGNS, _TURNS_RE, _TURNS_IM = 1.0 - 2 * _UPPER, _TURNS.real.copy(), _TURNS.imag.copy()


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
    chirp = np.pad(chirp, (0, size - r))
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
def _times(re: Any, im: Any, w_re: Any, w_im: Any) -> Any:
    return re * w_re - im * w_im, fma(re, w_im, im * w_re)


@inline
def _times_conjugate(re: Any, im: Any, w_re: Any, w_im: Any) -> Any:
    return fma(re, w_re, im * w_im), im * w_re - re * w_im


@inline
def _stage(z: np.ndarray, twiddles: np.ndarray, size: int, span: int, forward: bool) -> None:
    for start in range(0, size, 2 * span):
        for n in range(0, span, 8):
            a, b, w_re, w_im = start + n, start + span + n, load8(twiddles, span + n), load8(twiddles, size + span + n)
            a_re, a_im, b_re, b_im = load8(z, a), load8(z, size + a), load8(z, b), load8(z, size + b)
            if not forward:
                b_re, b_im = _times_conjugate(b_re, b_im, w_re, w_im)
            store(z, a, a_re + b_re)
            store(z, size + a, a_im + b_im)
            re, im = _times(a_re - b_re, a_im - b_im, w_re, w_im) if forward else (a_re - b_re, a_im - b_im)
            store(z, b, re)
            store(z, size + b, im)


@inline
def _convolve_within(re: Any, im: Any, response_re: Any, response_im: Any) -> Any:
    """The last three stages forward, the product with the response, and the first three stages back."""
    one, two, four = load8(_SIGNS, 0), load8(_SIGNS, 8), load8(_SIGNS, 16)
    re, im = _times(fma(re, four, swap4(re)), fma(im, four, swap4(im)), load8(_TURNS_RE, 16), load8(_TURNS_IM, 16))
    re, im = _times(fma(re, two, swap2(re)), fma(im, two, swap2(im)), load8(_TURNS_RE, 8), load8(_TURNS_IM, 8))
    re, im = _times(fma(re, one, swap1(re)), fma(im, one, swap1(im)), response_re, response_im)
    re, im = _times_conjugate(
        fma(re, one, swap1(re)), fma(im, one, swap1(im)), load8(_TURNS_RE, 8), load8(_TURNS_IM, 8)
    )
    re, im = _times_conjugate(
        fma(re, two, swap2(re)), fma(im, two, swap2(im)), load8(_TURNS_RE, 16), load8(_TURNS_IM, 16)
    )
    return fma(re, four, swap4(re)), fma(im, four, swap4(im))


@inline
def _multiply(z: np.ndarray, factors: np.ndarray, size: int, count: int) -> None:
    for n in range(0, count, 8):
        re, im = _times(load8(z, n), load8(z, size + n), load8(factors, n), load8(factors, size + n))
        store(z, n, re)
        store(z, size + n, im)


@kernel
def _bluestein(plan: Fourier, given: int, wanted: int) -> None:
    """Replace the buffer's first `given` entries z_j by the first `wanted` sums of z_j exp(2 pi i j k / r)."""
    z, size = plan.buffer, plan.size
    for n in range(size - given):
        z[0, given + n] = z[1, given + n] = 0
    _multiply(z, plan.chirp, size, given)
    span = size // 2
    while span >= 8:  # Out to bit-reversed order and back from it, so that nothing needs reordering.
        _stage(z, plan.twiddles, size, span, True)
        span //= 2
    for n in range(0, size, 8):
        re, im = _convolve_within(
            load8(z, n), load8(z, size + n), load8(plan.response, n), load8(plan.response, size + n)
        )
        store(z, n, re)
        store(z, size + n, im)
    while 2 * span < size:
        span *= 2
        _stage(z, plan.twiddles, size, span, False)
    _multiply(z, plan.chirp, size, wanted)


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
