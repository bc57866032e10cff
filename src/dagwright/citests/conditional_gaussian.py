"""`cond_gauss`: within each stratum of the given categories, numbers are linear and Gaussian.

Two numbers, or a number and a category, are compared as `domain_gaussian` compares them with a
context. Two categories get the G-square test, or its adjusted form when numbers are given too.
"""

import math
from typing import NamedTuple

import numpy as np

from dagwright.citests.adjusted_tables import CURVE_FEATURES, Fits, add_adjusted_table, new_fits
from dagwright.citests.categorical import (
    Categories,
    Counting,
    categories_of,
    count_tables,
    is_too_thin,
    log_p_of,
    mask_strata,
    stratify,
)
from dagwright.citests.domain_gaussian import (
    DomainModel,
    Scratch,
    add_change,
    enough_rows,
    log_p_change,
    log_p_dependence,
)
from dagwright.citests.domain_moments import Cells, combined, sum_products
from dagwright.citests.interface import Batch, IndependenceTest, Options, measure, workspace
from dagwright.citests.trends import log_p_trends
from dagwright.data.table import Table
from dagwright.numerics.contingency import Totals
from dagwright.numerics.orthonormal import admit
from dagwright.runtime.jit import Array, specialise, step


class Mixed(NamedTuple):
    categories: Categories
    numbers: Array  # [column, row], standardised
    is_category: Array
    n_variables: int
    mean_only: bool
    cells: Cells  # of no rows; it lends its empty fields to each query's own


class Gathered(NamedTuple):
    """One query's rows, sorted by stratum."""

    counting: Counting
    numbers: Array  # the columns of the given numbers, then of those under test
    values: Array  # the constant, then those columns
    codes: Array  # [side, row]: of two categories under test
    renumbered: Array  # by level
    regressions: Scratch
    fits: Fits


class ConditionalGaussianTest(IndependenceTest):
    def __init__(self, table: Table, options: Options) -> None:
        super().__init__(table)
        numbers = np.ascontiguousarray(table.standardized().T)
        nothing = np.empty((0, 0))
        cells = Cells(
            nothing,
            nothing > 0,
            np.empty((0, 0, 0)),
            np.empty(0, np.int64),
            nothing.astype(np.int64),
            0,
            0,
        )
        self.core = Mixed(
            categories_of(table, options),
            numbers,
            table.n_levels > 0,
            table.n_variables,
            options.changes == "mean",
            cells,
        )
        self.seconds = 2e-6 + table.n_rows * 5e-9


def cond_gauss(table: Table, options: Options) -> IndependenceTest:
    return ConditionalGaussianTest(table, options)


@specialise(workspace, Mixed, allocates=True)
def _workspace(core: Mixed, width: int, depth: int) -> Gathered:
    counting = workspace(core.categories, 1, depth + 2)
    n, most = core.numbers.shape[1], counting.tabs.by_level.shape[1]
    groups = np.zeros((2, n), np.int64)
    for group in range(n):
        groups[0, group] = group
    regressions = Scratch(
        np.arange(depth + 3),
        groups,
        groups,
        groups[0],
        np.empty((int(min(n, float(most) ** (depth + 1))) + 3, depth + 3, depth + 3)),
        np.ones(n),
        np.empty(n),
        np.empty(depth + 3),
        np.empty(5),
    )
    return Gathered(
        counting,
        np.empty(depth + 2, np.int64),
        np.empty((2 * depth + 3 + CURVE_FEATURES, n)),
        np.empty((2, n), np.int32),
        np.empty(most, np.int64),
        regressions,
        new_fits(most, depth),
    )


@specialise(measure, Mixed)
def _measure(
    core: Mixed, work: Gathered, batch: Batch, width: int, size: int, count: int, kept: int
) -> None:
    splits, given, depth = work.counting.given, 0, 0
    for k in range(size):
        column = batch.variables[batch.given[k]]
        work.numbers[given], splits[depth] = column, column
        given += not core.is_category[column]
        depth += core.is_category[column] | core.categories.has_gaps[column]
    for t in range(count):
        x, y = batch.variables[0], batch.variables[batch.targets[t]]
        if min(x, y) >= core.n_variables:
            batch.strengths[t] = math.inf
        elif core.is_category[x] and core.is_category[y]:
            batch.strengths[t] = -2 * _log_p_categories(core, work, x, y, given, depth, batch)
        else:
            if core.is_category[y] or (y >= core.n_variables and not core.is_category[x]):
                x, y = y, x
            batch.strengths[t] = -2 * _log_p_number(core, work, x, y, given, depth, batch)


@step
def _stratify_observed(core: Mixed, work: Gathered, x: int, y: int, depth: int) -> int:
    """Sort the rows into strata, without those that have a gap. Returns their depth."""
    for k in range(depth):
        stratify(core.categories, work.counting, k, work.counting.given[k], True)
    for column in (x, y):
        if core.categories.has_gaps[column]:
            stratify(core.categories, work.counting, depth, column, False)
            depth += 1
    return depth


@step
def _gather(source: Array, rows: Array, target: Array) -> None:
    for i in range(len(rows)):
        target[i] = source[rows[i]]


@step
def _log_p_number(
    core: Mixed, work: Gathered, x: int, y: int, given: int, depth: int, batch: Batch
) -> float:
    """`y` is a number. `x` is a category, a numeric context or another number."""
    strata, scratch = work.counting.strata, work.regressions
    finest = depth = _stratify_observed(core, work, x, y, depth)
    if core.is_category[x]:
        stratify(core.categories, work.counting, depth, x, True)
        finest += 1
    else:
        work.numbers[given] = x
    used = given + 3 - core.is_category[x]
    work.numbers[used - 2] = y
    n_groups = strata.count[finest]
    start = strata.start[finest, : n_groups + 1]
    rows = strata.rows[finest, : start[n_groups]]
    for i in range(len(rows)):
        work.values[0, i] = 1.0
    for k in range(1, used):
        _gather(core.numbers[work.numbers[k - 1]], rows, work.values[k])
    model = _model(core, work.values, start)
    sum_products(
        model.cells,
        scratch.columns,
        used,
        scratch.weights,
        scratch.groups[0],
        n_groups,
        scratch.sums,
    )
    if len(batch.rows_read):
        batch.rows_read[0] += n_groups == 0
        if n_groups == 0 or not enough_rows(scratch, used, n_groups, -1, batch.rows_read):
            return math.nan
    if core.is_category[x]:
        return _log_p_levels(
            core, work, used, strata.start[depth, : strata.count[depth] + 1], start
        )
    log_p = log_p_dependence(model, scratch, used, n_groups)
    if x < core.n_variables or core.mean_only or log_p == -math.inf:
        return log_p
    return combined(log_p, log_p_trends(work.values, used, start), 0.5)


@step
def _model(core: Mixed, values: Array, start: Array) -> DomainModel:
    cells = core.cells
    cells = Cells(values, cells.observed, cells.sums, start, cells.codes, 0, 0)
    return DomainModel(cells, False, core.mean_only)


@step
def _log_p_levels(core: Mixed, work: Gathered, used: int, strata: Array, groups: Array) -> float:
    """`strata` and `groups` hold first rows. Each stratum is handed over as if it were all data."""
    whole, last = work.regressions, 0
    for i in range(len(whole.change)):
        whole.change[i] = 0.0
    for stratum in range(len(strata) - 1):
        first = last
        while groups[last] < strata[stratum + 1]:
            last += 1
        if last - first > 1:
            part = Scratch(
                whole.columns,
                whole.strata,
                whole.groups,
                whole.table,
                whole.sums[first:],
                whole.weights,
                whole.residuals,
                whole.coefficients,
                whole.change,
            )
            model = _model(core, work.values, groups[first : last + 1])
            add_change(model, part, used, 0, last - first)
    return log_p_change(whole.change, core.mean_only)


@step
def _log_p_categories(
    core: Mixed, work: Gathered, x: int, y: int, given: int, depth: int, batch: Batch
) -> float:
    categories, counting, totals = core.categories, work.counting, Totals(0.0, 0, 0)
    if is_too_thin(categories, counting, x, y, depth):
        return -math.inf
    size = given + depth
    if given == 0:
        n_masks = mask_strata(categories, counting, x, depth)
        totals = count_tables(categories, counting, x, y, depth, n_masks)
        return log_p_of(categories, counting, x, y, depth, totals, True, batch)
    depth, strata = _stratify_observed(core, work, x, y, depth), counting.strata
    for stratum in range(strata.count[depth]):
        rows = strata.rows[depth, strata.start[depth, stratum] : strata.start[depth, stratum + 1]]
        levels = _present_levels(core, work, 0, x, rows), _present_levels(core, work, 1, y, rows)
        if min(levels) < 2:
            totals = Totals(totals.statistic, totals.rows + len(rows), totals.end)
            continue
        count = 0
        for k in range(given):
            _gather(core.numbers[work.numbers[k]], rows, work.values[count])
            count = admit(work.values, count, len(rows))
        totals = add_adjusted_table(
            counting.tabs, work.fits, work.values, count, work.codes, levels, len(rows), totals
        )
    return log_p_of(categories, counting, x, y, size, totals, False, batch)


@step
def _present_levels(core: Mixed, work: Gathered, side: int, column: int, rows: Array) -> int:
    """Gather a column's codes, renumbered to the levels that these rows have; and count those."""
    codes, renumbered, present = work.codes[side, : len(rows)], work.renumbered, 0
    _gather(core.categories.codes[column], rows, codes)
    for level in range(core.categories.levels[column]):
        renumbered[level] = 0
    for code in codes:
        renumbered[np.uint32(code)] = 1
    for level in range(core.categories.levels[column]):
        renumbered[level], present = present, present + renumbered[level]
    for i in range(len(rows) if present < core.categories.levels[column] else 0):
        codes[i] = renumbered[codes[i]]
    return present
