"""Planted vectors, the noise beside them, and the bases that an estimator sees. All in float64."""

import math
from functools import cache

import numpy as np
from numpy.random import Generator

SCHEMES = ("ar", "bg", "cbg", "br", "br+")
COVARIANCES = ("random", "diagonal", "identity")
CORRUPTIONS = ("subspace", "gaussian", "bernoulli", "block")
DIGIT_NOISE = {28: (0.05, 12), 14: (0.1, 6)}
"""By the side of the image: the deviation of Gaussian noise, and the side of a painted block."""


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def candidates(scheme: str, count: int, n: int, sparsity: float, generator: Generator) -> np.ndarray:
    """The draws that the scheme keeps out of `count`, before they are scaled to unit length."""
    normal, uniform = generator.standard_normal((count, n)), generator.random((count, n))
    support = uniform < sparsity
    match scheme:
        case "ar":
            drawn = unit(normal)
            drawn = drawn[((drawn**2) ** 2).sum(-1) >= 1 / (sparsity * n)]
        case "bg":
            drawn = support * normal / math.sqrt(sparsity * n)
        case "cbg":
            r = math.sqrt(max((1 - sparsity) * (1 - 3 * sparsity) / 3, 0))
            drawn = normal * np.sqrt(np.where(support, 1 + r / sparsity, 1 - r / (1 - sparsity)) / n)
        case "br":
            drawn = support * np.sign(normal)
        case "br+":
            drawn = support.astype(float)
        case _:
            raise ValueError(f"There is no scheme '{scheme}'. Choose from: {', '.join(SCHEMES)}.")
    return drawn[drawn.any(axis=-1)]


@cache
def check_scheme(scheme: str, n: int, sparsity: float) -> None:
    if scheme == "cbg" and sparsity > 1 / 3:
        raise ValueError(f"the scheme cbg needs a sparsity of at most 1/3, not {sparsity:g}. Lower it, or drop cbg.")
    if len(candidates(scheme, 2000, n, sparsity, np.random.default_rng(0))) < 4:
        raise ValueError(
            f"the scheme {scheme} keeps fewer than 1 draw in 500 at n = {n} and sparsity = {sparsity:g}. "
            f"Raise the sparsity, or drop {scheme}."
        )


def planted_vectors(scheme: str, count: int, n: int, sparsity: float, generator: Generator) -> np.ndarray:
    """(count, n) unit vectors."""
    check_scheme(scheme, n, sparsity)
    kept: list[np.ndarray] = []
    while sum(map(len, kept)) < count:
        kept.append(candidates(scheme, 1000, n, sparsity, generator))
    return unit(np.concatenate(kept)[:count])


def noise_covariance(name: str, n: int, generator: Generator) -> np.ndarray:
    if name == "random":
        root = generator.standard_normal((n, n))
        return root.T @ root + 1e-5 * np.eye(n)
    return {"diagonal": np.diag(generator.uniform(0.5, 1.5, n)), "identity": np.eye(n) / n}[name]


def with_noise(vectors: np.ndarray, d: int, covariance: np.ndarray, generator: Generator) -> np.ndarray:
    """(count, d, n): each vector, and d - 1 Gaussian ones."""
    count, n = vectors.shape
    noise = generator.standard_normal((count * (d - 1), n)) @ np.linalg.cholesky(covariance).T
    return np.concatenate([vectors[:, None], noise.reshape(count, d - 1, n)], axis=1)


def corrupted(corruption: str, images: np.ndarray, d: int, generator: Generator) -> np.ndarray:
    """(count, d, pixels): the vectors that span each image's subspace. Images run from 0 to 255."""
    count, side, _ = images.shape
    raw, (deviation, block) = images.reshape(count, 1, -1), DIGIT_NOISE[side]
    shape = count, d, side * side
    match corruption:
        case "subspace":
            return with_noise(unit(raw[:, 0]), d, np.eye(side * side), generator)
        case "gaussian":
            return unit(raw) + deviation * generator.standard_normal(shape)
        case "bernoulli":
            return np.where(generator.random(shape) < 0.3, generator.integers(256, size=shape), raw)
        case "block":
            offsets = np.arange(side) - generator.integers(side - block, size=(2, count, d, 1))
            rows, columns = (offsets >= 0) & (offsets < block)
            painted = (rows[..., None] & columns[..., None, :]).reshape(shape)
            return np.where(painted, generator.integers(256, size=(count, d, 1)), raw)
    raise ValueError(f"There is no corruption '{corruption}'. Choose from: {', '.join(CORRUPTIONS)}.")


def haar(count: int, d: int, generator: Generator) -> np.ndarray:
    """Uniform orthogonal matrices. QR alone is not uniform: the signs of R's diagonal must be taken out."""
    q, r = np.linalg.qr(generator.standard_normal((count, d, d)))
    return np.asarray(q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None])


def random_bases(spanning: np.ndarray, generator: Generator) -> np.ndarray:
    """(count, n, d): a random orthonormal basis of the span of each set of d vectors."""
    count, d, _ = spanning.shape
    lengths = np.linalg.norm(spanning, axis=-1, keepdims=True)
    columns = (spanning / np.where(lengths > 0, lengths, 1)).swapaxes(1, 2)  # A black block can hide a whole digit.
    return np.asarray(np.linalg.qr(columns @ haar(count, d, generator)).Q)
