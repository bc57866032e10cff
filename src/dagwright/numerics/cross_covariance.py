"""The statistic that all kernel tests share: the size of the covariance of two sets of features."""

import math

import numpy as np

from dagwright.numerics.orthonormal import dot
from dagwright.numerics.tails import log_chi2_tail
from dagwright.runtime.jit import Array, kernel, step


@kernel
def log_p_uncorrelated(a: Array, b: Array, weights: Array, inflation: float) -> float:
    """Log p for zero covariance of the centred features `a` and `b`, under each row of `weights`.

    The sum of the squared covariances is a weighted sum of chi-squares under the null. Its mean
    is estimated row by row, times `inflation`. The covariance of its terms is taken to be a
    Kronecker product, which keeps the cost linear in the number of features' products.
    """
    n = a.shape[1]
    sizes, scratch = np.zeros((3, n)), np.empty(n)
    _add_squares(a, sizes[0])
    _add_squares(b, sizes[1])
    _add_squares(weights, sizes[2])
    mean = 0.0
    for i in range(n):
        mean += sizes[0, i] * sizes[1, i] * sizes[2, i]
    if not mean > 0:
        return 0.0
    statistic = 0.0
    for w in range(len(weights)):
        for j in range(len(a)):
            for i in range(n):
                scratch[i] = weights[w, i] * a[j, i]
            for k in range(len(b)):
                statistic += dot(scratch, b[k]) ** 2
    squares = cubes = 1.0
    for side, features in enumerate((a, b, weights)):
        one, other = sizes[side - 1], sizes[side - 2]
        covariance = np.empty((len(features), len(features)))
        for j in range(len(features)):
            for i in range(n):
                scratch[i] = features[j, i] * one[i] * other[i]
            for k in range(j + 1):
                covariance[j, k] = covariance[k, j] = dot(scratch, features[k]) / mean
        square, cube = _power_traces(covariance)
        squares, cubes = squares * square, cubes * cube
    excess = (statistic / (mean * inflation) - 1) / math.sqrt(2 * squares)
    return log_skewed_tail(excess, squares**3 / cubes**2)


@step
def log_skewed_tail(excess: float, freedom: float) -> float:
    """Log of the chance that a chi-square lies `excess` standard deviations above its mean."""
    return log_chi2_tail(freedom + excess * math.sqrt(2 * freedom), freedom)


@step
def _add_squares(features: Array, sizes: Array) -> None:
    for j in range(len(features)):
        for i in range(len(sizes)):
            sizes[i] += features[j, i] * features[j, i]


@step
def _power_traces(matrix: Array) -> tuple[float, float]:
    """The traces of a symmetric matrix's square and cube."""
    square = cube = 0.0
    for j in range(len(matrix)):
        for k in range(len(matrix)):
            square += matrix[j, k] * matrix[j, k]
            cube += matrix[j, k] * dot(matrix[j], matrix[k])
    return square, cube
