import numba
import numpy as np
import pytest
from scipy import stats

from symlab.kernels.bits import next_bits, philox
from symlab.kernels.draws import PADDING, box_muller, fill_chi_squares, fill_normals
from symlab.kernels.simd import load8, load16, store
from symlab.model.streams import normals, stream_key

# For each of some sixty comparisons, so that a right sampler fails this file once in a thousand keys.
LEVEL = 1e-5


@numba.njit
def run_philox(words, key):
    out = philox(load8(words, 0), load8(words, 8), load8(words, 16), load8(words, 24), key)
    for place in range(4):
        store(words, 8 * place, out[place])


@numba.njit
def run_xoshiro(state, out):
    generator = load8(state, 0), load8(state, 8), load8(state, 16), load8(state, 24)
    for place in range(len(out)):
        generator, bits = next_bits(generator)
        store(out, 8 * place, bits)


@numba.njit
def run_box_muller(first, second, out):
    for place in range(0, len(first), 16):
        left, right = box_muller(load16(first, place), load16(second, place))
        store(out[0], place, left)
        store(out[1], place, right)


def in_lanes(words):
    return np.repeat(np.array(words, np.uint64)[:, None], 8, axis=1)


def chi_squares(freedom, count):
    out = np.full(count + PADDING, np.nan, np.float32)
    fill_chi_squares(stream_key(0, 0, freedom, "test"), 0, 1, freedom, out, count)
    return out[:count].astype(float)


def fit_in_bulk_and_tails(draws, law):
    """The p-value of a chi-square test whose bins reach out to 1e-5 on both sides."""
    tail = np.array([1e-5, 1e-4, 1e-3])
    levels = np.concatenate([[0], tail, np.linspace(0.01, 0.99, 99), 1 - tail[::-1], [1]])
    counts = np.bincount(np.searchsorted(law.ppf(levels[1:-1]), draws), minlength=len(levels) - 1)
    return stats.chisquare(counts, np.diff(levels) * len(draws)).pvalue


@pytest.mark.parametrize(
    "vector",
    [  # Random123's kat_vectors for philox4x32-10: counter, key, result.
        "00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
        "ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd",
        "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1",
    ],
)
def test_philox_gives_its_published_vectors(vector):
    numbers = [int(word, 16) for word in vector.split()]
    words = in_lanes(numbers[:4])
    run_philox(words, np.uint64(numbers[4] | numbers[5] << 32).astype(np.int64))
    np.testing.assert_array_equal(words, in_lanes(numbers[6:]))


def test_xoshiro_gives_its_published_sequence():
    expected = [41943041, 58720359, 3588806011781223, 3591011842654386, 9228616714210784205, 9973669472204895162]
    out = np.zeros((len(expected), 8), np.uint64)
    run_xoshiro(in_lanes([1, 2, 3, 4]), out)
    np.testing.assert_array_equal(out, in_lanes(expected))


def test_box_muller_equals_its_float64_formula_out_to_seven_and_a_half():
    generator = np.random.default_rng(0)
    first = (2.0 ** generator.uniform(-1, 31.9, 2**16)).astype(np.uint32)
    second = generator.integers(2**32, size=2**16, dtype=np.uint32)
    out = np.zeros((2, 2**16), np.float32)
    run_box_muller(first, second, out)
    radius = np.sqrt(-2 * np.log((first + ((second & 255) + 0.5) / 256) / 2**32))
    angle = np.pi * ((second.view(np.int32) >> 9) + 0.5) / 2**23
    sign = np.where(second & 256, -1, 1)
    np.testing.assert_allclose(out, [sign * radius * np.cos(angle), radius * np.sin(angle)], atol=3e-6)
    assert np.abs(out).max() > 7.4


def test_normals_are_normal_in_bulk_and_tails():
    draws = normals(stream_key(1, 1, 0, "test"), 0, 8_000_000)
    assert fit_in_bulk_and_tails(draws, stats.norm) > LEVEL
    assert fit_in_bulk_and_tails(1.005 * draws, stats.norm) < LEVEL
    assert fit_in_bulk_and_tails(draws[np.abs(draws) < 4.2], stats.norm) < LEVEL


def test_far_tails_have_their_share_of_a_billion_normals():
    out, far = np.empty(2**16 + PADDING, np.float32), []
    for position in range(2**14):
        fill_normals(7, position, 0, out, 2**16)
        far.append(np.abs(out[: 2**16]).max())
    for level in (4.5, 5, 5.5, 6):
        chance = -np.expm1(2**16 * np.log1p(-2 * stats.norm.sf(level)))
        assert stats.binomtest(int((np.array(far) > level).sum()), len(far), chance).pvalue > LEVEL


def test_lanes_blocks_and_keys_are_uncorrelated():
    count = 4000
    blocks = np.array([normals(key, position, 48) for position in range(2 * count) for key in (1, 2)])
    columns = blocks.reshape(count, -1)
    correlations = np.corrcoef(np.hstack([columns, columns**2]).T)
    np.fill_diagonal(correlations, 0)
    assert np.abs(correlations).max() < 6.5 / np.sqrt(count)


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 22, 44, 551, 998_999])
def test_chi_squares_in_bulk_and_tails(freedom):
    draws = chi_squares(freedom, 2_000_000)
    assert fit_in_bulk_and_tails(draws, stats.chi2(freedom)) > LEVEL
    if freedom < 1000:
        assert fit_in_bulk_and_tails(draws, stats.chi2(freedom + 1)) < LEVEL


def test_no_degrees_of_freedom_give_zero():
    assert not chi_squares(0, 100).any()
