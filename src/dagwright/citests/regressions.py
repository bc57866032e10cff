"""Compares regressions between groups of rows, from their sums of products.

This serves both the domains of `domain_gaussian` and the categories of `conditional_gaussian`.
"""

import math
from typing import NamedTuple

from dagwright.citests.domain_moments import (
    Cells,
    add_sums,
    regress_out,
)
from dagwright.numerics.dependence import SINGULAR
from dagwright.numerics.tails import combined, log_beta_head, log_chi2_tail, log_normal_tails
from dagwright.runtime.jit import Array, step

_OWN_FIT = 8  # spare rows that a group needs for slopes of its own; smaller groups share theirs
_BEYOND_DOUBT = 140.0  # a chi-square excess past which no evidence is worth a pass over the rows
_MEANS, _MEAN_FREEDOM, _SLOPES, _SLOPE_FREEDOM, _SPREADS = range(5)


class Model(NamedTuple):
    cells: Cells
    student: bool
    mean_only: bool


class Scratch(NamedTuple):
    columns: Array  # the constant, the given variables, then the one or two under test
    strata: Array  # [0]: each cell's stratum of the given contexts
    groups: Array  # [0]: each cell's group, which is a stratum split by the tested context
    table: Array
    sums: Array  # by group; the last three are accumulators
    weights: Array
    residuals: Array
    coefficients: Array
    change: Array  # the totals of `add_change`
    spreads: Array  # by group: its absolute residuals, and its rows


@step
def enough_rows(work: Scratch, used: int, n_groups: int, size: int, rows_read: Array) -> bool:
    """Whether test-wise deletion has left enough rows, with no column constant on them."""
    sums, total = work.sums, len(work.sums) - 1
    for group in range(n_groups):
        add_sums(sums, total, group, 0, used, group)
    rows = sums[total, 0, 0]
    rows_read[int(rows)] += 1
    for i in range(1, used):
        if not sums[total, i, i] - sums[total, i, 0] ** 2 / rows > SINGULAR * rows:
            return False
    return rows >= size + 3


@step
def log_p_dependence(core: Model, work: Scratch, used: int, n_strata: int) -> float:
    common, differing = dependence(core, work, used, n_strata)
    return common if math.isnan(differing) else combined(common, differing, 0.8)


@step
def dependence(core: Model, work: Scratch, used: int, n_strata: int) -> tuple[float, float]:
    """Two log p-values from Fisher's z in each stratum: their weighted sum finds a shared
    dependence, and their scatter round it, if there are several, one that changes."""
    sums, shared = work.sums, len(work.sums) - 1
    x, y = used - 2, used - 1
    shared_rows = weighted = squares = total_freedom = 0.0
    fitted, determined, log_p = 0, False, 0.0
    for stratum in range(n_strata + 1):
        if stratum < n_strata:
            group, rows = stratum, sums[stratum, 0, 0] - 1
            regress_out(sums, group, 0, 1, used, 1.0)
            if n_strata > 1 and (core.mean_only or rows - x < _OWN_FIT):
                add_sums(sums, shared, group, 1, used, shared_rows)
                shared_rows += max(rows, 0.0)
                continue
        else:
            group, rows = shared, shared_rows
        freedom = rows - regress_out(sums, group, 1, x, used, rows) - 1 if rows > 1 else 0.0
        if freedom < 1:
            continue
        if not min(sums[group, x, x], sums[group, y, y]) > SINGULAR * rows:
            determined = True
            continue
        r = sums[group, y, x] / math.sqrt(sums[group, x, x] * sums[group, y, y])
        r = max(-1 + 1e-16, min(1 - 1e-16, r))
        z = math.atanh(r)
        weighted += (freedom - 1) * z
        squares += (freedom - 1) * z * z
        total_freedom += freedom - 1
        fitted += 1
        if core.student:
            log_p = log_beta_head(1 - r * r, freedom / 2, 0.5)
    if total_freedom == 0:
        return -math.inf if determined else log_p, math.nan
    common = weighted / math.sqrt(total_freedom)
    if fitted == 1:
        return log_p if core.student else log_normal_tails(common), math.nan
    return log_normal_tails(common), log_chi2_tail(squares - common * common, fitted - 1.0)


@step
def log_p_context(core: Model, work: Scratch, used: int, n_strata: int, n_groups: int) -> float:
    stratum_of = work.groups[1]
    for cell in range(len(stratum_of)):
        stratum_of[work.groups[0, cell]] = work.strata[0, cell]
    for i in range(len(work.change)):
        work.change[i] = 0.0
    for stratum in range(n_strata):
        add_change(core, work, used, stratum, n_groups)
    return log_p_change(work.change, core.mean_only)


@step
def add_change(core: Model, work: Scratch, used: int, stratum: int, n_groups: int) -> None:
    """Three nested regressions in one stratum: one for all, an intercept for each group, and
    slopes for each group too. Their likelihood ratios add up over the strata."""
    sums, change, y = work.sums, work.change, used - 1
    pooled, within, shared = len(sums) - 1, len(sums) - 2, len(sums) - 3
    rows = groups = shared_rows = apart = apart_rank = 0.0
    for group in range(n_groups):
        size = sums[group, 0, 0]
        if work.groups[1, group] != stratum or size == 0:
            continue
        add_sums(sums, pooled, group, 0, used, rows)
        regress_out(sums, group, 0, 1, used, 1.0)
        add_sums(sums, within, group, 1, used, rows)
        rows += size
        groups += 1
        if size - used < _OWN_FIT:
            add_sums(sums, shared, group, 1, used, shared_rows)
            shared_rows += size
        else:
            apart_rank += regress_out(sums, group, 1, y, used, size)
            apart += sums[group, y, y]
    if groups < 2:
        return
    if shared_rows:
        apart_rank += regress_out(sums, shared, 1, y, used, shared_rows)
        apart += sums[shared, y, y]
    pooled_rank = regress_out(sums, pooled, 0, y, used, rows)
    rank = groups + regress_out(sums, within, 1, y, used, rows)
    floor = SINGULAR * rows
    if sums[pooled, y, y] <= floor or rank >= rows or rank <= pooled_rank:
        return
    middle = max(sums[within, y, y], floor)
    change[_MEANS] += likelihood_ratio(sums[pooled, y, y] / middle, rows - rank, rank - pooled_rank)
    change[_MEAN_FREEDOM] += rank - pooled_rank
    if rank < groups + apart_rank < rows:
        extra = groups + apart_rank - rank
        change[_SLOPES] += likelihood_ratio(middle / max(apart, floor), rows - rank - extra, extra)
        change[_SLOPE_FREEDOM] += extra
    if not core.mean_only and change[_MEANS] < _BEYOND_DOUBT + 3 * change[_MEAN_FREEDOM]:
        change[_SPREADS] += _spread_statistic(core.cells, work, used, stratum, n_groups)


@step
def log_p_change(change: Array, mean_only: bool) -> float:
    mean_freedom, slope_freedom = change[_MEAN_FREEDOM], change[_SLOPE_FREEDOM]
    if mean_freedom == 0:
        return -math.inf
    log_p = log_chi2_tail(change[_MEANS], mean_freedom)
    if mean_only:
        return log_p
    other = log_chi2_tail(change[_SPREADS], mean_freedom)
    if slope_freedom:
        other = combined(other, log_chi2_tail(change[_SLOPES], slope_freedom), 0.5)
    return combined(log_p, other, 0.5)


@step
def likelihood_ratio(ratio: float, left: float, extra: float) -> float:
    """With Bartlett's correction, which makes chi-square match the exact F in small samples."""
    return max(left + extra / 2 - 1, 0.5) * math.log(max(ratio, 1.0))


@step
def _spread_statistic(cells: Cells, work: Scratch, used: int, stratum: int, n_groups: int) -> float:
    """Levene's test on the pooled regression's absolute residuals.

    It has to read the rows: a test on variances alone loses its level under heavy tails.
    """
    sums, pooled, coefficients = work.sums, len(work.sums) - 1, work.coefficients
    coefficients[used - 1] = 1.0
    for k in range(used - 2, -1, -1):
        coefficients[k] = 0.0
        for i in range(k + 1, used):
            coefficients[k] -= sums[pooled, i, k] * coefficients[i]
    start, n_cells, cell = cells.start, len(cells.start) - 1, 0
    while cell < n_cells:  # neighbouring cells of the stratum share a pass: short loops are slow
        first = start[cell]
        while cell < n_cells and work.groups[1, work.groups[0, cell]] == stratum:
            cell += 1
        residuals, last = work.residuals[first : start[cell]], start[cell]
        for row in range(last - first):
            residuals[row] = coefficients[0]
        for k in range(1, used):
            column, coefficient = cells.columns[work.columns[k], first:last], coefficients[k]
            for row in range(last - first):
                residuals[row] += coefficient * column[row]
        cell += 1
    between = total = squares = rows = 0.0
    spreads = work.spreads
    for group in range(n_groups):
        spreads[group, 0] = spreads[group, 1] = 0.0
    for cell in range(n_cells):
        group, first, last = work.groups[0, cell], start[cell], start[cell + 1]
        residuals, kept = work.residuals[first:last], work.weights[first:last]
        absolute = size = 0.0
        for row in range(last - first if work.groups[1, group] == stratum else 0):
            absolute += kept[row] * abs(residuals[row])
            squares += kept[row] * residuals[row] * residuals[row]
            size += kept[row]
        spreads[group, 0] += absolute
        spreads[group, 1] += size
    for group in range(n_groups):
        absolute, size = spreads[group, 0], spreads[group, 1]
        total, rows = total + absolute, rows + size
        between += absolute * absolute / max(size, 1.0)
    level = total * total / rows
    variation = squares - level
    return (rows - 1) * (between - level) / variation if variation > SINGULAR * rows else 0.0
