"""`chisq` and `gsq`: contingency tables within each stratum of the given variables.

While the tables have few cells, each is counted from one bit a row, and all targets share a
stratum's bits. With more cells, the rows are sorted into strata once for all targets.
"""

from typing import NamedTuple

import numpy as np

from dagwright.citests.interface import Batch, IndependenceTest, Options, Query, measure, workspace
from dagwright.data.table import Table
from dagwright.numerics.contingency import (
    N_TOTALS,
    ROWS,
    STATISTIC,
    Crosstab,
    add_table,
    log_counts,
    log_p_of_totals,
    new_crosstab,
)
from dagwright.numerics.counts import Strata, new_strata, split_strata
from dagwright.numerics.level_bits import PACKED_LEVELS, count_shared, intersect, packed_levels
from dagwright.runtime.jit import Array, specialise, step

_PACKED_CELLS = 500  # per test; beyond this, one pass over the rows is cheaper


class Categories(NamedTuple):
    codes: Array  # [column, row]
    levels: Array  # 1 for a number
    has_gaps: Array
    bits: Array  # [first_bits[column] + level, word]
    first_bits: Array  # -1 for a column without bits
    logs: Array  # empty for Pearson's statistic


class Counting(NamedTuple):
    given: Array
    targets: Array
    totals: Array  # [target]
    tab: Crosstab
    strata: Strata
    sorted_by: Array  # what refines each depth of `strata`, ended by -1
    masks: Array  # the rows of a stratum at each depth, then of each of its levels of x
    x_counts: Array
    path: Array  # the stratum's level of each given variable


class CategoricalTest(IndependenceTest):
    def __init__(self, table: Table, pearson: bool) -> None:
        super().__init__(table)
        self.core = categories_of(table, pearson)
        self.seconds = 1e-6 + table.n_rows * 5e-10 + float(np.mean(table.n_levels)) ** 2 * 5e-8

    def statistic(self, query: Query) -> float:
        return query.work.totals[0, STATISTIC]


def chisq(table: Table, options: Options) -> IndependenceTest:
    return CategoricalTest(table, pearson=True)


def gsq(table: Table, options: Options) -> IndependenceTest:
    return CategoricalTest(table, pearson=False)


def categories_of(table: Table, pearson: bool = False) -> Categories:
    levels, n = table.n_levels, table.n_rows
    bits, first_bits = packed_levels(table.codes, levels)
    logs = np.empty(0) if pearson else log_counts(n)
    return Categories(
        table.codes, np.maximum(levels, 1), np.isnan(table.means), bits, first_bits, logs
    )


@specialise(workspace, Categories, allocates=True)
def _workspace(core: Categories, width: int, depth: int) -> Counting:
    most = 1
    for levels in core.levels:
        most = max(most, levels)
    sorted_by = np.zeros(depth + 2, np.int64)
    sorted_by[0] = -1
    return Counting(
        np.empty(depth, np.int64),
        np.empty(width, np.int64),
        np.zeros((width, N_TOTALS)),
        new_crosstab(most),
        new_strata(core.codes.shape[1], depth + 1, most),
        sorted_by,
        np.empty((depth + 1 + PACKED_LEVELS, core.bits.shape[1]), np.int64),
        np.zeros(PACKED_LEVELS, np.int64),
        np.zeros(depth + 1, np.int64),
    )


@specialise(measure, Categories)
def _measure(
    core: Categories, work: Counting, batch: Batch, width: int, size: int, count: int, kept: int
) -> None:
    for k in range(size):
        work.given[k] = batch.variables[batch.given[k]]
    for t in range(count):
        work.targets[t] = batch.variables[batch.targets[t]]
    count_tables(core, work, batch.variables[0], size, count)
    for t in range(count):
        batch.strengths[t] = -2 * log_p_of_totals(work.totals[t])
        if len(batch.rows_read):
            batch.rows_read[int(work.totals[t, ROWS])] += 1


@step
def count_tables(core: Categories, work: Counting, x: int, size: int, count: int) -> None:
    """Fill `work.totals`, for `x` and each of `work.targets[:count]` given `work.given[:size]`."""
    packed, cells, y_cells = core.first_bits[x] >= 0, float(core.levels[x]), 0
    for column in work.given[:size]:
        packed &= core.first_bits[column] >= 0
        cells *= core.levels[column]
    for t in range(count):
        packed &= core.first_bits[work.targets[t]] >= 0
        y_cells += core.levels[work.targets[t]] - 1
        for i in range(N_TOTALS):
            work.totals[t, i] = 0.0
    if packed and cells * y_cells <= _PACKED_CELLS * (count + 2):
        _count_bits(core, work, x, size, count)
    else:
        _count_rows(core, work, x, size, count)


@step
def _count_bits(core: Categories, work: Counting, x: int, size: int, count: int) -> None:
    """Walks the strata depth first, and leaves out the branches that have no rows."""
    masks, path = work.masks, work.path
    for word in range(masks.shape[1]):
        masks[0, word] = -1
    depth, path[0] = 0, 0
    while depth >= 0:
        if depth == size:
            _count_stratum(core, work, x, size, count)
            depth -= 1
            continue
        column, level = work.given[depth], path[depth]
        if level == core.levels[column]:
            depth -= 1
            continue
        path[depth] += 1
        if intersect(masks[depth], core.bits[core.first_bits[column] + level], masks[depth + 1]):
            depth += 1
            path[depth] = 0


@step
def _count_stratum(core: Categories, work: Counting, x: int, size: int, count: int) -> None:
    masks, present = work.masks, 0
    for level in range(core.levels[x]):
        of_level = core.bits[core.first_bits[x] + level]
        work.x_counts[present] = intersect(masks[size], of_level, masks[size + 1 + present])
        present += work.x_counts[present] > 0
    for t in range(count if present else 0):
        y = work.targets[t]
        levels = core.levels[y]
        if present == 1 and not core.has_gaps[y]:
            work.totals[t, ROWS] += work.x_counts[0]
            continue
        for i in range(present):
            left = work.x_counts[i]
            for j in range(levels):
                # Without gaps, the last level has the rows that the others leave.
                shared = left
                if left and (j < levels - 1 or core.has_gaps[y]):
                    shared = count_shared(masks[size + 1 + i], core.bits[core.first_bits[y] + j])
                work.tab.cells[i * levels + j] = shared
                left -= shared
        add_table(work.tab, present, levels, core.logs, work.totals[t])


@step
def stratify(core: Categories, work: Counting, depth: int, column: int, by_level: bool) -> None:
    """Drop the rows in which a column has a gap, and perhaps split the strata by its levels.

    Nothing is done if that is how the strata at `depth` were last refined.
    """
    key = 2 * column + by_level
    if work.sorted_by[depth] != key:
        levels = core.levels[column] if by_level else 1
        split_strata(work.strata, depth, core.codes[column], levels, 1)
        work.sorted_by[depth], work.sorted_by[depth + 1] = key, -1


@step
def _count_rows(core: Categories, work: Counting, x: int, size: int, count: int) -> None:
    for k in range(size):
        stratify(core, work, k, work.given[k], True)
    strata, cells = work.strata, work.tab.cells
    for t in range(count):
        y = work.targets[t]
        x_codes, y_codes, y_levels = core.codes[x], core.codes[y], core.levels[y]
        for stratum in range(strata.count[size]):
            for cell in range(core.levels[x] * y_levels):
                cells[cell] = 0
            first, last = strata.start[size, stratum], strata.start[size, stratum + 1]
            for row in strata.rows[size, first:last]:
                if x_codes[row] | y_codes[row] >= 0:
                    cells[np.uint32(x_codes[row] * y_levels + y_codes[row])] += 1
            add_table(work.tab, core.levels[x], y_levels, core.logs, work.totals[t])
