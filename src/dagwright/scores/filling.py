"""Fills the gaps in categories by Gibbs sampling under a graph: a stochastic EM.

The draws are tied to an order of rows and columns that the data decide, so the user's order of
either changes nothing.
"""

from dataclasses import dataclass, replace

import numpy as np

from dagwright.data.table import Table
from dagwright.numerics.lists import Lists
from dagwright.runtime.jit import Array

_SWEEPS = 6
_LEAST_SHARE = 0.1  # rows that hold part of a family tell something of it too
_PRIOR_ROWS = 0.1  # of each cell, so that no level is impossible


@dataclass(frozen=True)
class Filling:
    codes: Array  # [column, row], with no gap
    gaps: Array
    levels: Array
    group: Array
    kept: Array  # [group, row]: the rows that a variable's own mechanism made
    visits: Array  # the order of the columns
    rounds: int = 0

    @staticmethod
    def of(table: Table, group: Array, kept: Array) -> "Filling":
        """Each gap holds a draw from its column's levels, as under a graph with no edges."""
        d, counts = table.n_variables, table.level_counts
        visits = np.array(sorted(range(d), key=lambda c: (counts[c].tolist(), table.names[c])))
        rows = np.lexsort((*table.codes[visits], *kept[group[visits]]))
        codes, kept = np.ascontiguousarray(table.codes[:, rows]), kept[:, rows]
        empty = Filling(np.maximum(codes, 0), codes < 0, table.n_levels, group, kept, visits)
        rng = np.random.default_rng(0)
        for column in visits:
            gaps = empty.gaps[column]
            empty.codes[column, gaps] = rng.choice(codes[column, ~gaps], gaps.sum())
        return empty

    def under(self, parents: Lists) -> "Filling":
        new = replace(self, codes=self.codes.copy(), rounds=self.rounds + 1)
        children = Lists.grouped(len(self.codes), parents.items, parents.owners())
        rng = np.random.default_rng(new.rounds)
        for column in [c for c in self.visits.tolist() if self.gaps[c].any()] * _SWEEPS:
            rows = self.gaps[column].nonzero()[0]
            odds = np.ones((len(rows), self.levels[column]))
            for node in (column, *children.row(column).tolist()):
                odds *= new._likelihoods([*parents.row(node).tolist(), node], column, rows)
                odds /= odds.sum(axis=1, keepdims=True)
            drawn = (odds.cumsum(axis=1)[:, :-1] < rng.random((len(rows), 1))).sum(axis=1)
            new.codes[column, rows] = drawn
        return new

    def shares_seen(self, parents: Lists) -> Array:
        """For each family, the share of the rows that hold all of it."""
        families = ([node, *parents.row(node)] for node in range(len(self.codes)))
        shares = [1 - self.gaps[family].any(axis=0).mean() for family in families]
        return np.maximum(shares, _LEAST_SHARE)

    def _likelihoods(self, family: list[int], column: int, rows: Array) -> Array:
        """The chance of the last variable's level in each of `rows`, at each level of `column`."""
        shape, own = self.levels[family], self.kept[self.group[family[-1]]]
        cells = np.ravel_multi_index(tuple(self.codes[family]), shape)
        table = np.bincount(cells[own], minlength=shape.prod()).reshape(-1, shape[-1]) + _PRIOR_ROWS
        chances = (table / table.sum(axis=1, keepdims=True)).ravel()
        stride = shape[family.index(column) + 1 :].prod()
        shifts = np.arange(self.levels[column]) - self.codes[column, rows, None]
        return np.where(own[rows, None], chances[cells[rows, None] + stride * shifts], 1.0)
