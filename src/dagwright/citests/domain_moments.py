"""Sums of products by domain, and the regressions that follow from them.

A *cell* holds the rows that share one value of every context, or one window of it if it is a
number. A query merges cells into groups.
"""

import math
from typing import NamedTuple

import numpy as np

from dagwright.data.domains import context_codes
from dagwright.data.streams import MAX_DOMAINS, Totals
from dagwright.data.table import Table
from dagwright.numerics.dependence import SINGULAR
from dagwright.runtime.jit import Array, step

_MAX_STORED = 1 << 25  # sums of products; beyond this, each query reads the rows


class Cells(NamedTuple):
    """Standardised columns with their rows sorted by cell. Column `constant` is all ones."""

    columns: Array  # [column, row], with 0 for a gap
    observed: Array  # [column, row]; empty for complete data
    sums: Array  # [column, column, cell], with the total as the last cell; empty if not stored
    start: Array  # each cell's first row
    codes: Array  # [context, cell]
    first_context: int
    constant: int  # numeric contexts come before it, as columns too


def cells_of(table: Table, windows: bool) -> Cells:
    d = table.n_columns - sum(c in table.levels for c in range(table.n_variables, table.n_columns))
    contexts = context_codes(table, None if windows else 1)
    order = np.lexsort(contexts) if len(contexts) else np.arange(table.n_rows)
    contexts = contexts[:, order]
    changes = np.flatnonzero((contexts[:, 1:] != contexts[:, :-1]).any(axis=0)) + 1
    start = np.concatenate([[0], changes, [table.n_rows]])
    if len(start) - 1 > min(MAX_DOMAINS, table.n_rows / 2):
        raise ValueError(
            f"env has {len(start) - 1} domains for {table.n_rows} rows; the limit is "
            f"{MAX_DOMAINS}, with two rows each on average. For a dose or a time, pass "
            "env_type='numeric'"
        )
    columns = np.ones((d + 1, table.n_rows))
    columns[:d] = table.values[order, :d].T
    observed = np.empty((0, 0), bool)
    if table.is_complete:
        columns[:d] -= table.means[:d, None]
    else:
        observed = ~np.isnan(columns)
        columns[:d] -= np.nanmean(columns[:d], axis=1, keepdims=True)
        columns[~observed] = 0.0
    scale = np.sqrt(np.einsum("ij,ij->i", columns[:d], columns[:d]) / table.n_rows)
    columns[:d] /= scale[:, None]
    products = []
    if table.totals:
        wholes = [table.totals[row] for row in order[start[:-1]].tolist()]
        products = [_products_of(whole, table.means[:d], scale) for whole in wholes]
    elif table.is_complete and len(start) * (d + 1) ** 2 <= _MAX_STORED:
        products = [block @ block.T for block in np.split(columns, changes, axis=1)]
    sums = np.stack([*products, sum(products)], axis=2) if products else np.empty((0, 0, 0))
    codes = np.ascontiguousarray(contexts[:, start[:-1]])
    return Cells(columns, observed, sums, start, codes, table.n_variables, d)


def _products_of(totals: Totals, centre: Array, scale: Array) -> Array:
    means = np.append((totals.means - centre) / scale, 1.0)
    return np.pad(totals.scatter / np.outer(scale, scale), (0, 1)) + totals.count * np.outer(
        means, means
    )


@step
def split_groups(cells: Cells, context: int, groups: Array, table: Array) -> int:
    """Refine each cell's group by one context, and return the number of groups.

    `table` is scratch of zeros, by group and code, and is left as it was.
    """
    count, n_cells = 0, len(cells.start) - 1
    for cell in range(n_cells):
        key = groups[0, cell] * n_cells + cells.codes[context, cell]
        if table[key] == 0:
            groups[1, count] = key
            count += 1
            table[key] = count
        groups[0, cell] = table[key] - 1
    for group in range(count):
        table[groups[1, group]] = 0
    return count


@step
def looks_stable(cells: Cells, x: int, y: int) -> bool:
    """A quick screen: whether two columns' correlation is much the same in every cell."""
    if not len(cells.sums):
        return False
    sums, one, n_cells = cells.sums, cells.constant, len(cells.start) - 1
    weighted = squares = 0.0
    for cell in range(n_cells):
        rows, sum_x, sum_y = sums[one, one, cell], sums[one, x, cell], sums[one, y, cell]
        spread_x = rows * sums[x, x, cell] - sum_x * sum_x
        spread_y = rows * sums[y, y, cell] - sum_y * sum_y
        r = (rows * sums[x, y, cell] - sum_x * sum_y) / math.sqrt(
            max(spread_x * spread_y, SINGULAR)
        )
        weighted += rows * r
        squares += rows * r * r
    scatter = squares - weighted * weighted / sums[one, one, n_cells]
    return scatter < n_cells + 3 * math.sqrt(n_cells)  # about chi-square's 97th percentile


@step
def mark_rows(cells: Cells, columns: Array, width: int, weights: Array) -> None:
    """Weight 1 for the rows in which all these columns are observed, else 0."""
    for row in range(len(weights)):
        weights[row] = 1.0
    for i in range(width if len(cells.observed) else 0):
        observed = cells.observed[columns[i]]
        for row in range(len(weights)):
            weights[row] *= observed[row]


@step
def sum_products(
    cells: Cells,
    columns: Array,
    width: int,
    weights: Array,
    group_of: Array,
    count: int,
    sums: Array,
) -> None:
    """`sums[group, i, j]` for j <= i: the sum of products of two of `columns` over the group."""
    n_cells = len(cells.start) - 1
    for i in range(width):
        for j in range(i + 1):
            if len(cells.sums) and count == 1:
                sums[0, i, j] = cells.sums[columns[i], columns[j], n_cells]
                continue
            for group in range(count):
                sums[group, i, j] = 0.0
            for cell in range(n_cells):
                if len(cells.sums):
                    total = cells.sums[columns[i], columns[j], cell]
                else:
                    first, last = cells.start[cell], cells.start[cell + 1]
                    one, two = (
                        cells.columns[columns[i], first:last],
                        cells.columns[columns[j], first:last],
                    )
                    kept, total = weights[first:last], 0.0
                    for row in range(last - first):
                        total += kept[row] * one[row] * two[row]
                sums[group_of[cell], i, j] += total


@step
def add_sums(sums: Array, target: int, source: int, first: int, width: int, keep: float) -> None:
    """Add one group's sums, from column `first` on, to `keep` times another's."""
    for i in range(first, width):
        for j in range(first, i + 1):
            sums[target, i, j] = (sums[target, i, j] if keep else 0.0) + sums[source, i, j]


@step
def regress_out(sums: Array, group: int, first: int, last: int, width: int, rows: float) -> int:
    """Remove columns `first` to `last - 1` from the later ones in place, and return their rank.

    Column 0 is the constant, so removing it centres. Below each removed column's diagonal stay the
    coefficients of the later columns on it.
    """
    rank = 0
    for k in range(first, last):
        pivot = sums[group, k, k]
        inverse = 1 / pivot if pivot > SINGULAR * rows else 0.0
        rank += inverse > 0
        for i in range(width - 1, k, -1):
            slope = sums[group, i, k] * inverse
            for j in range(k + 1, i + 1):
                sums[group, i, j] -= slope * sums[group, j, k]
            sums[group, i, k] = slope
    return rank


@step
def combined(log_p: float, other_log_p: float, share: float) -> float:
    """One log p from two independent ones, when the first gets `share` of the level (Tippett)."""
    if min(log_p, other_log_p) < -30:
        return min(log_p - math.log(share), other_log_p - math.log(1 - share))
    first = -math.log1p(-min(math.exp(log_p), 1 - 1e-16)) / share
    second = -math.log1p(-min(math.exp(other_log_p), 1 - 1e-16)) / (1 - share)
    return math.log(-math.expm1(-min(first, second)))
