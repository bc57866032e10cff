"""The sparse linear DAG that agrees with a causal order, and its weights."""

import math
from typing import NamedTuple

import numpy as np

from dagwright.knowledge import Constraints
from dagwright.numerics.dependence import SINGULAR
from dagwright.runtime.jit import Array, kernel, step

_STARTING_T = 2.5


class _Regression(NamedTuple):
    """The parts of a swept correlation matrix that stepwise regression reads."""

    parents: Array
    rows: Array  # row i belongs to parents[i]; the last is scratch
    diagonal: Array  # residual variances; negative for a parent
    cross: Array  # the effect's row


def default_penalty(n: int, d: int) -> float:
    """The extended BIC's multiple of log n, which allows for the number of possible edges."""
    return 1 + 2 * math.log(d) / math.log(n)


def prune(
    correlation: Array, n: int, order: Array, penalty: float, constraints: Constraints | None = None
) -> Array:
    """`edges[cause, effect]`: each variable's parents among those before it, by stepwise BIC."""
    d = len(order)
    place = np.argsort(order)
    allowed, required = place[:, None] < place, np.zeros((d, d), bool)
    if constraints is not None:
        allowed, required = allowed & ~constraints.forbidden, constraints.required
    start = required | (allowed & _significant(correlation, n, order))
    parents, optional = start.T.copy(), (allowed & ~required).T.copy()
    _select(np.ascontiguousarray(correlation), n, penalty * math.log(n), optional, parents)
    return parents.T | required


def regress(correlation: Array, n: int, edges: Array) -> tuple[Array, Array]:
    """The least-squares weights `W[cause, effect]` in standard units, and their standard errors."""
    weights, errors = np.zeros((2, *edges.shape))
    counts = edges.sum(axis=0)
    for count in np.unique(counts[counts > 0]).tolist():  # one batch for each number of parents
        effects = np.flatnonzero(counts == count)[:, None]
        causes = edges.T[effects[:, 0]].nonzero()[1].reshape(-1, count)
        block = correlation[causes[:, :, None], causes[:, None]]
        inverse = np.linalg.inv(block + SINGULAR / 1000 * np.eye(count))
        cross = correlation[causes, effects]
        weights[causes, effects] = slopes = np.einsum("eab,eb->ea", inverse, cross)
        left = np.maximum(1 - (slopes * cross).sum(axis=1, keepdims=True), 0)
        variance = left * np.abs(inverse.diagonal(axis1=1, axis2=2)) / max(n - count - 1, 1)
        errors[causes, effects] = np.sqrt(variance)
    return weights, errors


def _significant(correlation: Array, n: int, order: Array) -> Array:
    """The edges that stand out when each variable is regressed on all before it.

    Starting from these finds parents whose effects cancel, which no single addition would.
    """
    d = len(order)
    found, square = np.zeros((d, d), bool), np.ix_(order, order)
    if n > 2 * d:
        factor = np.linalg.cholesky(correlation[square] + SINGULAR * np.eye(d))
        squares = np.linalg.inv(factor) ** 2
        found[square] = (n * squares > _STARTING_T**2 * (squares.cumsum(axis=0) - squares)).T
    return found


@kernel
def _select(correlation: Array, n: int, cost: float, optional: Array, chosen: Array) -> None:
    """Improve each row of `chosen`, the parents of one variable, by toggling `optional` ones."""
    d = len(correlation)
    fit = _Regression(np.empty(d, np.int64), np.empty((d + 1, d)), np.empty(d), np.empty(d))
    for effect in range(d):
        count = 0
        for a in range(d):
            fit.diagonal[a], fit.cross[a] = 1.0, correlation[effect, a]
        for a in range(d):
            if chosen[effect, a] and fit.diagonal[a] > SINGULAR:
                count = _toggle(fit, correlation, count, a)
        for _ in range(4 * d):  # rounding must not keep it going round
            move = _best_move(fit, optional[effect], effect, count, n, cost)
            if move < 0:
                break
            count = _toggle(fit, correlation, count, move)
        for a in range(d):
            chosen[effect, a] = fit.diagonal[a] < -0.5


@step
def _best_move(
    fit: _Regression, optional: Array, effect: int, count: int, n: int, cost: float
) -> int:
    """A parent to drop, else one to add, else -1."""
    variance = max(fit.cross[effect], SINGULAR / 1000)
    freedom = max(n - count - 1, 1)
    drop, least = -1, variance * math.expm1(cost / freedom)
    add, most = -1, -variance * math.expm1(-cost / max(freedom - 1, 1))
    for a in range(len(optional)):
        if optional[a]:
            change = fit.cross[a] ** 2 / abs(fit.diagonal[a])
            if fit.diagonal[a] < -0.5 and change < least:
                drop, least = a, change
            elif fit.diagonal[a] > SINGULAR and change > most and 2 * (count + 1) < n:
                add, most = a, change
    return drop if drop >= 0 else add


@step
def _toggle(fit: _Regression, correlation: Array, count: int, pivot: int) -> int:
    """Sweep `pivot` into the parents or out of them. Returns their new number."""
    d, row, entering = len(correlation), fit.rows[-1], fit.diagonal[pivot] > 0
    if entering:
        for a in range(d):
            row[a] = correlation[pivot, a]
        for i in range(count):
            subtract(row, correlation[pivot, fit.parents[i]], fit.rows[i])
        for i in range(count):
            row[fit.parents[i]] = fit.rows[i, pivot]
    else:
        slot = 0
        while fit.parents[slot] != pivot:
            slot += 1
        count -= 1
        fit.parents[slot] = fit.parents[count]
        for a in range(d):
            row[a], fit.rows[slot, a] = fit.rows[slot, a], fit.rows[count, a]
    inverse, sign = 1 / fit.diagonal[pivot], 1.0 if entering else -1.0
    for i in range(count + 1):
        other = fit.rows[i] if i < count else fit.cross
        factor = other[pivot] * inverse
        subtract(other, factor, row)
        other[pivot] = sign * factor
    for a in range(d):
        fit.diagonal[a] -= row[a] * row[a] * inverse
        fit.rows[count, a] = row[a] * inverse
    fit.parents[count] = pivot
    fit.diagonal[pivot] = fit.rows[count, pivot] = -inverse
    return count + entering


@step
def subtract(target: Array, factor: float, source: Array) -> None:
    for a in range(len(target)):
        target[a] -= factor * source[a]
