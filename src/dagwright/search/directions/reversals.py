"""Chooses among equivalent DAGs by the likelihood of LiNGAM (after Hoyer et al., 2008)."""

from functools import cache
from typing import NamedTuple

import numpy as np

from dagwright.numerics.negentropy import negentropies
from dagwright.runtime.jit import Array
from dagwright.runtime.watch import Watch
from dagwright.search.directions.pruning import regress

_LEAST_GAIN = 1e-7  # the precision of a negentropy


class Residuals(NamedTuple):
    variance: Array
    negentropy: Array

    @staticmethod
    def of(standardized: Array, correlation: Array, edges: Array) -> "Residuals":
        weights = regress(correlation, len(standardized), edges)[0]
        return Residuals.left_by(np.eye(len(edges)) - weights.T, standardized)

    @staticmethod
    def left_by(filters: Array, standardized: Array) -> "Residuals":
        series = filters @ standardized.T
        variance = np.einsum("ij,ij->i", series, series) / len(standardized)
        series /= np.sqrt(variance)[:, None]
        return Residuals(variance, negentropies(series))

    def log_likelihood(self) -> float:
        """Of one row, up to a constant."""
        return float((self.negentropy - np.log(self.variance) / 2).sum())


def likeliest_equivalent(
    standardized: Array, correlation: Array, edges: Array, barred: Array, watch: Watch
) -> Array:
    """Reverse covered edges, which keeps the class, while that raises the likelihood."""
    edges = edges.copy()

    @cache
    def fit(effect: int, parents: frozenset[int]) -> float:
        causes = sorted(parents)
        slopes = np.linalg.lstsq(correlation[np.ix_(causes, causes)], correlation[causes, effect])
        filters = np.append(-slopes[0], 1)[None]
        return Residuals.left_by(filters, standardized[:, [*causes, effect]]).log_likelihood()

    parents = [frozenset(np.flatnonzero(column).tolist()) for column in edges.T]
    while not watch.out_of_time():
        gains = {
            (a, b): fit(b, parents[a]) + fit(a, parents[a] | {b}) - fit(a, parents[a]) - fit(b, own)
            for b, own in enumerate(parents)
            for a in own
            if own == parents[a] | {a} and not barred[b, a]
        }
        if max(gains.values(), default=0.0) <= _LEAST_GAIN:
            break
        a, b = max(gains, key=gains.__getitem__)
        parents[a], parents[b] = parents[a] | {b}, parents[a]
        edges[a, b], edges[b, a] = False, True
    return edges
