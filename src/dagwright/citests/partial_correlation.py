"""Partial correlation on complete data from one domain: the fastest path."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from dagwright.citests.interface import Batch, IndependenceTest, Query, measure, workspace
from dagwright.data.table import Table
from dagwright.numerics.dependence import SINGULAR
from dagwright.runtime.jit import Array, kernel, specialise, step


class Correlations(NamedTuple):
    matrix: Array
    n: int


class PartialCorrelationTest(IndependenceTest):
    """Fisher's z, or with `student` the t test.

    The strength is t squared, which costs one division. P-values are computed only for reports.
    """

    seconds = 2e-8

    def __init__(self, table: Table, student: bool) -> None:
        super().__init__(table)
        if table.n_rows < 4:
            raise ValueError(f"too few rows: partial correlation needs 4; got {table.n_rows}")
        self.core = Correlations(table.correlation, table.n_rows)
        self.max_size = table.n_rows - 3
        self._student = student

    def cutoffs(self, alpha: float, sizes: Array) -> Array:
        freedom = self.core.n - 2.0 - sizes
        if self._student:
            from scipy.special import stdtrit

            return stdtrit(freedom, alpha / 2) ** 2
        z = NormalDist().inv_cdf(alpha / 2) / np.sqrt(np.maximum(freedom - 1, 0.1))
        return np.where(freedom > 1, freedom * np.sinh(z) ** 2, np.inf)

    def p_values(self, strengths: Array, sizes: Array) -> Array:
        from scipy.special import ndtr, stdtr

        freedom = self.core.n - 2.0 - sizes
        if self._student:
            return 2 * stdtr(freedom, -np.sqrt(strengths))
        return 2 * ndtr(-np.sqrt(freedom - 1) * np.arcsinh(np.sqrt(strengths / freedom)))

    def statistic(self, query: Query) -> float:
        freedom = query.rows - 2 - len(query.given)
        if self._student:
            return math.sqrt(query.strength)
        return math.sqrt(freedom - 1) * math.asinh(math.sqrt(query.strength / freedom))

    def marginal_strengths(self) -> Array:
        strengths = np.empty_like(self.core.matrix)
        _marginal(self.core.matrix.ravel(), self.core.n - 2.0, strengths.ravel())
        return strengths


@step
def t_squared(covariance: float, variances: float, freedom: float) -> float:
    explained = covariance * covariance
    return freedom * explained / max(variances - explained, 1e-16 * variances)


@kernel
def _marginal(correlations: Array, freedom: float, strengths: Array) -> None:
    for i in range(len(strengths)):
        strengths[i] = t_squared(correlations[i], 1.0, freedom)


@specialise(workspace, Correlations, allocates=True)
def _workspace(core: Correlations, width: int, depth: int) -> Array:
    return np.empty((3, depth + 1, width))


@specialise(measure, Correlations)
def _measure(
    core: Correlations, work: Array, batch: Batch, width: int, size: int, count: int, kept: int
) -> None:
    """Extends a Cholesky factor by one row for each given variable that is new.

    Level k holds, for every variable of the batch, what is left after the first k given ones: its
    variance, and its covariance with the first variable. The last step is taken only for targets.
    """
    factor, variance, covariance = work[0], work[1], work[2]
    matrix, variables = core.matrix, batch.variables
    for i in range(width if kept < 0 else 0):
        variance[0, i], covariance[0, i] = 1.0, matrix[variables[0], variables[i]]
    last = max(size - 1, 0)
    for k in range(max(kept, 0), last):
        pivot = batch.given[k]
        for i in range(width):
            factor[k, i] = matrix[variables[pivot], variables[i]]
        for j in range(k):
            weight = factor[j, pivot]
            for i in range(width):
                factor[k, i] -= weight * factor[j, i]
        scale = inverse_root(variance[k, pivot])
        shared = factor[k, 0] * scale
        for i in range(width):
            entry = factor[k, i] * scale
            factor[k, i] = entry
            variance[k + 1, i] = variance[k, i] - entry * entry
            covariance[k + 1, i] = covariance[k, i] - entry * shared
    pivot = batch.given[last] if size else 0
    scale = inverse_root(variance[last, pivot]) if size else 0.0
    shared = covariance[last, pivot] * scale
    own = variance[last, 0] - shared * shared
    for t in range(count):
        i = batch.targets[t]
        entry = matrix[variables[pivot], variables[i]]
        for j in range(last):
            entry -= factor[j, pivot] * factor[j, i]
        entry *= scale
        other = variance[last, i] - entry * entry
        strength = t_squared(covariance[last, i] - entry * shared, own * other, core.n - 2.0 - size)
        batch.strengths[t] = strength if min(own, other) > SINGULAR else math.inf


@step
def inverse_root(variance: float) -> float:
    """Zero for a variable that the earlier ones determine, so that it adds nothing."""
    return 1 / math.sqrt(variance) if variance > SINGULAR else 0.0
