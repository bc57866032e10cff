"""Features whose inner products approximate a kernel, so that no n by n matrix is ever formed.

Points and features both have one column per observation.
"""

import math

import numpy as np

from dagwright.runtime.jit import Array, kernel

_TAIL_SCALE = 3.0


def standardized(values: Array) -> Array:
    """Each row with mean 0 and variance 1. A constant row becomes 0."""
    centred = values - values[..., :1]  # exact, so that a large offset costs no precision
    centred -= centred.mean(axis=-1, keepdims=True)
    spread = np.sqrt((centred * centred).mean(axis=-1, keepdims=True))
    return centred / np.where(spread > 0, spread, 1.0)


def tamed(centred: Array) -> Array:
    """Each row on the scale of its bulk, with far values drawn in smoothly.

    Gaussian data hardly change. With heavy tails, one kernel width can then serve every row.
    """
    bulk = np.sqrt(np.abs(centred)).mean(axis=-1, keepdims=True) ** 2 / 0.676  # 1 for N(0, 1)
    return _TAIL_SCALE * np.arcsinh(centred / (_TAIL_SCALE * np.where(bulk > 0, bulk, 1.0)))


def mid_ranks(values: Array) -> Array:
    """Ranks as fractions between 0 and 1. Ties share one."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[level] / len(values)


def normal_scores(values: Array) -> Array:
    from scipy.special import ndtri

    return ndtri(mid_ranks(values))


def cholesky_features(points: Array, width: float, rank: int, tolerance: float = 1e-9) -> Array:
    """A pivoted Cholesky factor of the Gaussian kernel of centred points.

    It ends at `rank` features, or when no entry of the kernel is off by more than `tolerance`.
    """
    factor = np.empty((min(rank, points.shape[1]), points.shape[1]))
    return factor[: _pivot(np.ascontiguousarray(points / width), width, tolerance, factor)]


@kernel
def _pivot(points: Array, width: float, tolerance: float, factor: Array) -> int:
    n = points.shape[1]
    left, preference = np.ones(n), np.ones(n)
    # Central points make better pivots than outliers. Measuring from just off the centre settles
    # ties, so that the order of the rows cannot.
    for axis in range(len(points)):
        for i in range(n):
            preference[i] += (points[axis, i] * width - 0.01 / (axis + math.pi)) ** 2
    for i in range(n):
        preference[i] = 1 / preference[i] ** 2
    for k in range(len(factor)):
        pivot, best = -1, 0.0
        for i in range(n):
            if left[i] * preference[i] > best and left[i] > tolerance:
                pivot, best = i, left[i] * preference[i]
        if pivot < 0:
            return k
        feature = factor[k]
        for i in range(n):
            feature[i] = 0.0
        for axis in range(len(points)):
            centre = points[axis, pivot]
            for i in range(n):
                feature[i] += (points[axis, i] - centre) ** 2
        for i in range(n):
            feature[i] = math.exp(-min(feature[i] / 2, 100.0))
        for j in range(k):
            weight = factor[j, pivot]
            for i in range(n):
                feature[i] -= weight * factor[j, i]
        scale = 1 / math.sqrt(left[pivot])
        for i in range(n):
            feature[i] *= scale
            left[i] -= feature[i] * feature[i]
    return len(factor)


def draw_frequencies(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Frequencies of the unit Gaussian kernel, spread more evenly than independent draws."""
    from scipy.special import gammaincinv

    quantiles = (np.arange(count) + rng.uniform(0.3, 0.7, count)) / count
    lengths = np.sqrt(2 * gammaincinv(dimensions / 2, quantiles))
    frames = np.linalg.qr(rng.normal(size=(count // dimensions + 1, dimensions, dimensions))).Q
    return frames.reshape(-1, dimensions)[:count] * lengths[:, None]


def fourier_features(points: Array, frequencies: Array) -> Array:
    """A sine and a cosine for each frequency (Rahimi and Recht, 2007)."""
    # In single precision these are ten times as fast.
    angles = np.dot(frequencies, points).astype(np.float32)
    waves = np.concatenate((np.cos(angles), np.sin(angles)))
    return np.multiply(waves, 1 / math.sqrt(len(frequencies)), dtype=np.float64)


def distance_features(fractions: Array, rank: int) -> Array:
    """The leading eigenfunctions of the kernel of distance covariance, for values in [0, 1]."""
    waves = np.pi * np.arange(1, rank + 1)[:, None]
    return np.cos(waves * fractions) * (2 / waves)
