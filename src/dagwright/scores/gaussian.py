"""The BIC of a linear model with Gaussian noise: the fastest path."""

import math
from typing import NamedTuple

import numpy as np

from dagwright.data.table import Table
from dagwright.numerics.dependence import SINGULAR
from dagwright.numerics.lists import Lists
from dagwright.runtime.jit import Array, specialise, step
from dagwright.scores.interface import (
    Options,
    Score,
    gains_of_adding,
    gains_of_removing,
    improving_parents,
    local_score,
    workspace,
)
from dagwright.scores.moments import moments_of
from dagwright.scores.penalty import Costs, cost_of_family, cost_of_pair, cost_of_size


class Regressions(NamedTuple):
    """Variable v is scored on `rows[group[v]]` rows, with correlations `matrices[group[v]]`."""

    matrices: Array
    group: Array
    rows: Array
    costs: Costs


class Factor(NamedTuple):
    """The inverse Cholesky factor of the last parents. A new family keeps the rows that it shares.

    `left[k]` is the variance that the first k parents leave of every variable.
    """

    inverse: Array
    held: Array
    counts: Array  # the group, the rows of `inverse` that are valid, and those of `left`
    left: Array
    weights: Array  # of the node on its parents
    short: Array  # scratch, one place a parent
    long: Array  # scratch, one place a variable


class GaussianScore(Score):
    def __init__(self, table: Table, options: Options) -> None:
        super().__init__(table, options)
        self._moments = moments = moments_of(table, options.interventions)
        self.core = Regressions(moments.matrices, moments.group, moments.rows, self.costs())

    def weights(self, parents: Lists) -> Array:
        weights = np.empty(len(parents.items))
        for node in parents.lengths().nonzero()[0].tolist():
            group, family = self.core.group[node], parents.row(node)
            matrix, spread = self.core.matrices[group], self._moments.deviations[group]
            solved = np.linalg.lstsq(matrix[np.ix_(family, family)], matrix[family, node])[0]
            scale = spread[node] / np.where(spread[family] > 0, spread[family], np.inf)
            weights[parents.start[node] : parents.start[node + 1]] = solved * scale
        return weights


@specialise(workspace, Regressions, allocates=True)
def _workspace(core: Regressions) -> Factor:
    most, d = len(core.costs.by_size), len(core.group)
    left = np.empty((most, d))
    for j in range(d):
        left[0, j] = 1.0
    return Factor(
        np.empty((most, most)),
        np.zeros(most, np.int64),
        np.zeros(3, np.int64),
        left,
        np.empty(most),
        np.empty(most),
        np.empty(d),
    )


@step
def _project(matrix: Array, work: Factor, parents: Array, size: int, variable: int) -> float:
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
def _regress(core: Regressions, work: Factor, node: int, parents: Array, size: int) -> float:
    """Bring the factor and the weights up to date, and return the node's residual variance."""
    group, counts, kept = core.group[node], work.counts, 0
    matrix = core.matrices[group]
    while kept < min(size, counts[1]) and group == counts[0] and work.held[kept] == parents[kept]:
        kept += 1
    for k in range(kept, size):
        left = _project(matrix, work, parents, k, parents[k])
        scale = 1 / math.sqrt(left) if left > SINGULAR else 0.0  # a determined parent adds nothing
        _weigh(work, k, work.weights)
        for j in range(k):
            work.inverse[k, j] = -scale * work.weights[j]
        work.inverse[k, k], work.held[k] = scale, parents[k]
        counts[0], counts[1], counts[2] = group, k + 1, min(counts[2], k)
    left = _project(matrix, work, parents, size, node)
    _weigh(work, size, work.weights)
    return max(left, SINGULAR)


@step
def _cost_of_next(costs: Costs, size: int) -> float:
    return costs.per_parameter + costs.by_size[size + 1] - costs.by_size[size]


@step
def _fit_gain(rows: float, own: float, other: float, shared: float) -> float:
    """From the two residual variances, and the residual covariance."""
    if other <= SINGULAR:
        return 0.0
    return rows * math.log(own / max(own - shared * shared / other, SINGULAR))


@specialise(local_score, Regressions)
def _local_score(core: Regressions, work: Factor, node: int, parents: Array, size: int) -> float:
    if cost_of_size(core.costs, size) == math.inf:
        return -math.inf
    fit = -core.rows[core.group[node]] * math.log(_regress(core, work, node, parents, size))
    return fit - size * core.costs.per_parameter - cost_of_family(core.costs, node, parents, size)


@specialise(gains_of_adding, Regressions)
def _gains_of_adding(
    core: Regressions,
    work: Factor,
    node: int,
    parents: Array,
    size: int,
    candidates: Array,
    count: int,
    gains: Array,
) -> None:
    if cost_of_size(core.costs, size + 1) == math.inf:
        for i in range(count):
            gains[i] = -math.inf
        return
    matrix, rows = core.matrices[core.group[node]], core.rows[core.group[node]]
    own, cost = _regress(core, work, node, parents, size), _cost_of_next(core.costs, size)
    for i in range(count):
        candidate = candidates[i]
        shared = matrix[node, candidate]
        for k in range(size):
            shared -= work.weights[k] * matrix[parents[k], candidate]
        gain = _fit_gain(rows, own, _project(matrix, work, parents, size, candidate), shared)
        gains[i] = gain - cost - cost_of_pair(core.costs, node, candidate)


@specialise(gains_of_removing, Regressions)
def _gains_of_removing(
    core: Regressions, work: Factor, node: int, parents: Array, size: int, gains: Array
) -> None:
    if cost_of_size(core.costs, size) == math.inf:
        for k in range(size):
            gains[k] = math.inf if cost_of_size(core.costs, size - 1) < math.inf else 0.0
        return
    own, precision = _regress(core, work, node, parents, size), work.short
    for k in range(size):
        precision[k] = 0.0
        for j in range(k + 1):
            precision[j] += work.inverse[k, j] ** 2
    for k in range(size):
        explained = work.weights[k] ** 2 / precision[k] if precision[k] > 0 else 0.0
        saved = _cost_of_next(core.costs, size - 1) + cost_of_pair(core.costs, node, parents[k])
        gains[k] = saved - core.rows[core.group[node]] * math.log(1 + explained / own)


@step
def _combine(matrix: Array, parents: Array, size: int, weights: Array, total: Array) -> None:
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


@specialise(improving_parents, Regressions)
def _improving_parents(
    core: Regressions,
    work: Factor,
    node: int,
    parents: Array,
    size: int,
    found: Array,
    gains: Array,
) -> int:
    """Vector passes over all variables. Only those that clear the cost need a logarithm."""
    matrix, rows = core.matrices[core.group[node]], core.rows[core.group[node]]
    if cost_of_size(core.costs, size + 1) == math.inf or rows == 0:
        return 0
    own, cost = _regress(core, work, node, parents, size), _cost_of_next(core.costs, size)
    long, d = work.long, len(work.long)
    for k in range(work.counts[2], size):
        _combine(matrix, parents, k + 1, work.inverse[k], long)
        before, after = work.left[k], work.left[k + 1]
        for j in range(d):
            after[j] = before[j] - long[j] * long[j]
        work.counts[2] = k + 1
    for j in range(0 if size else d):
        long[j] = 0.0
    _combine(matrix, parents, size, work.weights, long)
    left, row, needed, count = work.left[size], matrix[node], -own * math.expm1(-cost / rows), 0
    for j in range(d):
        if (row[j] - long[j]) ** 2 > needed * left[j] and j != node:
            gain = _fit_gain(rows, own, left[j], row[j] - long[j])
            found[count], gains[count] = j, gain - cost - cost_of_pair(core.costs, node, j)
            count += gains[count] > 0
    return count
