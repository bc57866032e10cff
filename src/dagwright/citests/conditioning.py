"""A conditioning set as the nonlinear tests see it: its rows, its strata, and regression on it."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dagwright.numerics.dependence import SINGULAR
from dagwright.numerics.kernel_features import standardized, tamed
from dagwright.numerics.smoothing import Regression
from dagwright.runtime.jit import Array

_MOST_OWN_FITS = 64


class Noise(NamedTuple):
    """A variable's residuals, on the same scale in every row and domain."""

    values: Array
    inflation: float  # how much more a sum of their products varies than its terms suggest


class Conditioning:
    """The given domains split the `rows` into strata, which lie one after another from `starts`.

    A large stratum is one of the `parts`, with its own regression on the given `points`. The small
    ones share a last part and its curves, and differ in their intercepts and slopes.
    """

    def __init__(
        self,
        columns: Array,
        rows: Array,
        numeric: list[int],
        domains: list[int],
        regress: Callable[[Array, Array], Regression],
    ) -> None:
        sizes, large = np.array([len(rows)]), 0
        if domains:
            rows, sizes = _stratified(rows, columns[domains][:, rows])
            large = (sizes >= max(15 + 5 * len(numeric), len(rows) / _MOST_OWN_FITS)).sum()
        self.rows, self.starts = rows, np.concatenate(([0], sizes.cumsum()))
        self._columns, self._memo = columns, dict[Any, Any]()
        self.points = columns[numeric].take(rows, axis=1)
        bounds = [
            self.starts[a : b + 1] for a, b in pairwise(sorted({*range(large + 1), len(sizes)}))
        ]
        self.parts = [slice(starts[0], starts[-1]) for starts in bounds]
        self._regressions = [
            regress(standardized(np.ascontiguousarray(self.points[:, part])), starts - starts[0])
            for part, starts in zip(self.parts, bounds, strict=True)
        ]

    @property
    def strata(self) -> Array:
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    def values(self, column: int) -> Array:
        return self._columns[column].take(self.rows)

    def noise(self, column: int) -> Noise | None:
        """None when the set determines the column."""
        values, freedom, rows = self.values(column), 0.0, 0
        for part, regression in zip(self.parts, self._regressions, strict=True):
            fit = regression.fit(values[part])
            if fit.residuals @ fit.residuals > SINGULAR * len(fit.residuals):
                values[part] = tamed(fit.residuals[None])
                freedom, rows = freedom + fit.freedom, rows + len(fit.residuals)
            else:
                values[part] = 0.0
        return Noise(values, rows / freedom) if rows else None

    def residuals(self, features: Array) -> Array:
        pairs = zip(self.parts, self._regressions, strict=True)
        left = [regression.residuals(features[:, part]) for part, regression in pairs]
        return left[0] if len(left) == 1 else np.concatenate(left, axis=1)

    def remembered(self, compute: Callable[..., Any], *arguments: Any) -> Any:
        """`compute(self, *arguments)`, which the queries on this set share."""
        key = (compute.__name__, *arguments)
        if key not in self._memo:
            self._memo[key] = compute(self, *arguments)
        return self._memo[key]


def _stratified(rows: Array, codes: Array) -> tuple[Array, Array]:
    """The rows by stratum, largest first, and the strata's sizes. A lone row says nothing."""
    stratum = np.zeros(len(rows), np.int64)
    for row in codes.astype(np.int64):
        stratum = np.unique(stratum * (row.max() + 1) + row, return_inverse=True)[1]
    sizes = np.bincount(stratum)
    order = np.lexsort((stratum, -sizes[stratum]))
    sizes = -np.sort(-sizes[sizes > 1])
    return rows[order[: sizes.sum()]], sizes
