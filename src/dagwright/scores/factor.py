"""Regression from a correlation matrix, on a list of parents that changes a little at a time."""

import math
from typing import NamedTuple

import numpy as np

from dagwright.numerics.dependence import SINGULAR
from dagwright.runtime.jit import Array, kernel, step


class Factor(NamedTuple):
    """The inverse Cholesky factor of the last parents. The next family keeps the rows it can."""

    inverse: Array
    held: Array
    counts: Array  # the group, the rows of `inverse` that are valid, and those of `levels`
    levels: Array  # for a score's own use: one row a parent, one place a variable
    weights: Array  # of the node on its parents
    short: Array  # scratch, one place a parent
    long: Array  # scratch, one place a variable


@kernel
def new_factor(most: int, d: int) -> Factor:
    levels = np.empty((most, d))
    for j in range(d):
        levels[0, j] = 1.0
    return Factor(
        np.empty((most, most)),
        np.zeros(most, np.int64),
        np.zeros(3, np.int64),
        levels,
        np.empty(most),
        np.empty(most),
        np.empty(d),
    )


@step
def project(matrix: Array, work: Factor, parents: Array, size: int, variable: int) -> float:
    """Write the variable's coordinates along the parents to `short`; return the variance left."""
    inverse, short, left = work.inverse, work.short, 1.0
    for k in range(size):
        short[k] = matrix[parents[k], variable]
    for k in range(size - 1, -1, -1):
        total = 0.0
        for j in range(k + 1):
            total += inverse[k, j] * short[j]
        short[k] = total
        left -= total * total
    return left


@step
def _weigh(work: Factor, size: int, weights: Array) -> None:
    """Turn the coordinates in `short` into regression weights."""
    for k in range(size):
        weights[k] = 0.0
        for j in range(k + 1):
            weights[j] += work.short[k] * work.inverse[k, j]


@step
def regress(
    matrices: Array, group: int, work: Factor, node: int, parents: Array, size: int
) -> float:
    """Bring the factor and the weights up to date, and return the node's residual variance."""
    matrix, counts, kept = matrices[group], work.counts, 0
    while kept < min(size, counts[1]) and group == counts[0] and work.held[kept] == parents[kept]:
        kept += 1
    for k in range(kept, size):
        left = project(matrix, work, parents, k, parents[k])
        scale = 1 / math.sqrt(left) if left > SINGULAR else 0.0  # a determined parent adds nothing
        _weigh(work, k, work.weights)
        for j in range(k):
            work.inverse[k, j] = -scale * work.weights[j]
        work.inverse[k, k], work.held[k] = scale, parents[k]
        counts[0], counts[1], counts[2] = group, k + 1, min(counts[2], k)
    left = project(matrix, work, parents, size, node)
    _weigh(work, size, work.weights)
    return max(left, SINGULAR)


@step
def combine(matrix: Array, parents: Array, size: int, weights: Array, total: Array) -> None:
    """A weighted sum of the parents' rows. Four at a time, since stores cost more than sums."""
    for k in range(0, size, 4):
        b, c, e = min(k + 1, size - 1), min(k + 2, size - 1), min(k + 3, size - 1)
        row0, row1 = matrix[parents[k]], matrix[parents[b]]
        row2, row3 = matrix[parents[c]], matrix[parents[e]]
        w0, w1, w2, w3 = (
            weights[k],
            weights[b] * (b > k),
            weights[c] * (c > b),
            weights[e] * (e > c),
        )
        if k == 0:
            for j in range(len(total)):
                total[j] = w0 * row0[j] + w1 * row1[j] + w2 * row2[j] + w3 * row3[j]
        else:
            for j in range(len(total)):
                total[j] += w0 * row0[j] + w1 * row1[j] + w2 * row2[j] + w3 * row3[j]
