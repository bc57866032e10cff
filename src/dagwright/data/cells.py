"""Sorts rows by their contexts. A *cell* holds the rows that agree on all of them."""

import numpy as np

from dagwright.data.table import Table
from dagwright.numerics.lists import Lists
from dagwright.runtime.jit import Array

_MOST_WINDOWS = 30


def context_codes(table: Table, windows: int | None = None) -> Array:
    """`[context, row]`: the level, or for a number one of some `windows` of about equal size."""
    contexts = range(table.n_variables, table.n_columns)
    codes = np.empty((len(contexts), table.n_rows), np.int64)
    for row, column in enumerate(contexts):
        values = table.values[:, column]
        if column not in table.levels:
            count = windows or int(min(table.n_rows**0.5 / 3, _MOST_WINDOWS) ** (1 / len(contexts)))
            _, values, ties = np.unique(values, return_inverse=True, return_counts=True)
            if len(ties) > count:
                middle = (ties.cumsum() - ties / 2) / table.n_rows
                values = np.unique((middle * count).astype(int), return_inverse=True)[1][values]
        codes[row] = values
    return codes


def rows_by_cell(codes: Array) -> Lists:
    """The rows of each cell, given `context_codes`. Without contexts there is one cell."""
    n = codes.shape[1]
    if not len(codes):
        return Lists(np.array([0, n]), np.arange(n))
    if len(codes) == 1:
        start, rows = Lists.grouped(codes.max() + 1, codes[0], np.arange(n))
        return Lists(np.unique(start), rows)
    rows = np.lexsort(codes)
    changes = np.flatnonzero(np.diff(codes[:, rows]).any(axis=0)) + 1
    return Lists(np.concatenate([[0], changes, [n]]), rows)


def fixed_by_cell(table: Table) -> list[int]:
    """The variables that never vary within a cell."""
    start, rows = rows_by_cell(context_codes(table))
    values, d = table.values, table.n_variables
    firsts, lasts = values[rows[start[:-1]], :d], values[rows[start[1:] - 1], :d]
    suspects = np.flatnonzero(~((firsts < lasts) | (firsts > lasts)).any(axis=0))
    part = values[:, suspects][rows]
    lowest, highest = (pick.reduceat(part, start[:-1]) for pick in (np.fmin, np.fmax))
    return suspects[~(lowest < highest).any(axis=0)].tolist()
